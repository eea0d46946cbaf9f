"""Searching for the best settings."""

from typing import TYPE_CHECKING, Any

from diffset.comparison import Path, warn
from diffset.wording import errors_in_python_words, in_python_words
from judging import Source
from judging.workbench import Workbench

if TYPE_CHECKING:
    from judging.tuning import Tuned


@errors_in_python_words()
def tune(name: str, queries: Source, *, workspace: Path | None = None, **arguments: Any) -> "Tuned":
    """Searches for better settings than today's, and tests the winner on held-out queries.

    Give a `retriever` or an `engine`, today's `settings`, and `ranges` such as {"b": (0.0, 1.0)} or a `grid` of
    choices. While the result names a `comparison`, grade that and repeat the call. Then it has `best` and `answer`.
    The other arguments are those of `Workbench.tuning.tune`.
    """
    with Workbench(workspace) as workbench:
        tuned = in_python_words(workbench.tuning.tune(name, queries, **arguments))
    warn(tuned.warnings)
    return tuned
