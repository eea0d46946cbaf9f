"""Scoring one run."""

from collections.abc import Iterable
from typing import Any

from diffset.wording import errors_in_python_words, in_python_words
from judging import Source
from judging.scoring import Scores
from judging.workbench import Workbench


@errors_in_python_words()
def score(run: Source, qrels: Source, measures: str | Iterable[str] = (), **arguments: Any) -> Scores:
    """Scores one run against qrels, with no workspace. Each is a path, a DataFrame or a dict.

    The result has `mean`, `per_query` and `to_frame()`. The other arguments are those of `Workbench.score`, such as
    `gain`, `relevant_from` and `options`.
    """
    chosen = [measures] if isinstance(measures, str) else measures
    return in_python_words(Workbench.score(run, qrels, chosen, **arguments))
