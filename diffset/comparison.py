"""One comparison, with the calls that take it from two runs to a verdict."""

import os
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from diffset.wording import errors_in_python_words, in_python_words
from judging import ReadOptions, Source
from judging.comparisons import Workload
from judging.inputs.sources import Given
from judging.judgments.labelling import Recorded
from judging.judgments.versions.exporting import Export
from judging.reports import Leaderboard, Report
from judging.workbench import Workbench

if TYPE_CHECKING:
    import pandas as pd

    from judging.answers.api import ExportedVotes
    from judging.answers.report import AnswersReport
    from judging.judgments.pregrading import Pregraded

Path = str | os.PathLike[str]


class Comparison:
    """A comparison in a workspace. It holds no grades itself, so it always shows those given on the pages too."""

    def __init__(self, workbench: Workbench, name: str) -> None:
        self.workbench = workbench
        self.name = name

    @property
    @errors_in_python_words()
    def workload(self) -> Workload:
        """How the runs differ, and how many pairs are graded and queued."""
        return in_python_words(self.workbench.comparisons.workload(self.name))

    @errors_in_python_words()
    def queue(self, limit: int | None = None, *, labeller: str | None = None) -> "pd.DataFrame":
        """The pairs to grade next, most useful first, with their texts and a blank `grade` column.

        The order adapts to the grades, so take a few dozen at a time. With `labeller`, the queue also holds the pairs
        that want this person's second opinion.
        """
        queue = self.workbench.labelling.queue(self.name, limit, labeller)
        warn(in_python_words(queue).warnings)
        return queue.to_frame()

    @errors_in_python_words()
    def grade(self, grades: Source, *, labeller: str, **arguments: Any) -> Recorded:
        """Saves all of the grades, or none. Give the filled-in queue, a dict of dicts, or a file's path.

        `model=True` marks them as a model's. `ignore_extra=True` leaves out pairs that the comparison lacks.
        """
        return in_python_words(
            self.workbench.labelling.record(self.name, grades, labeller=labeller, **arguments)
        )

    @errors_in_python_words()
    def pregrade(self, **arguments: Any) -> "Pregraded":
        """Has a model read the pairs, so that people need to grade fewer of them.

        Give a server's `url` and `model`, or a `cross_encoder`. `dry_run=True` sends nothing, and tells where the
        texts would go. The other arguments are those of `Workbench.pregrading.pregrade`.
        """
        done = in_python_words(self.workbench.pregrading.pregrade(self.name, **arguments))
        warn(done.warnings)
        return done

    @errors_in_python_words()
    def report(
        self, measures: str | Iterable[str] = (), **arguments: Any
    ) -> "Report | Leaderboard | AnswersReport":
        """The answer and the scores behind it. `summary()` gives them as a DataFrame.

        Three runs or more give a leaderboard, unless `candidate=` names one to set beside the baseline.
        """
        if self.workbench.answers.are_compared_in(self.name) and not (measures or arguments):
            return in_python_words(self.workbench.answers.report(self.name))
        chosen = [measures] if isinstance(measures, str) else measures
        return in_python_words(self.workbench.reports.report(self.name, chosen, **arguments))

    @errors_in_python_words()
    def export(
        self, path: Path | None = None, *, format: str | None = None, with_base: bool = False
    ) -> "Export | ExportedVotes":
        """Writes the diff-only qrels, by default in TREC format and under the version's name.

        A comparison of answers gives its votes as JSON Lines, with the chosen and the rejected text.
        """
        if self.workbench.answers.are_compared_in(self.name) and format in (None, "jsonl"):
            return self.workbench.answers.export(self.name, path)
        return in_python_words(
            self.workbench.versions.export(self.name, path, format=format, with_base=with_base)
        )

    @errors_in_python_words()
    def configure(self, **settings: Any) -> Workload:
        """Changes settings such as `margin`, `tolerance` or `scope`. Every grade stays."""
        return in_python_words(self.workbench.comparisons.configure(self.name, **settings))

    @errors_in_python_words()
    def reuse(self) -> Workload:
        """Draws on other comparisons' grades even where a text is missing, and only the ids match."""
        return in_python_words(self.workbench.comparisons.reuse(self.name))

    @errors_in_python_words()
    def add(
        self, *runs: Given, queries: "Given | None" = None, docs: "Given | None" = None, **arguments: Any
    ) -> Workload:
        """Brings in runs, queries or corrected texts, and keeps every grade that still holds.

        `run_names` names the runs. `keep_grades=True` is for a typo that changes no meaning.
        """
        workload = self.workbench.comparisons.add(self.name, *runs, queries=queries, docs=docs, **arguments)
        warn(in_python_words(workload).warnings)
        return in_python_words(workload)

    @errors_in_python_words()
    def drop(self, run: str) -> Workload:
        """Takes a candidate out, by its name. No grade is deleted."""
        return in_python_words(self.workbench.comparisons.drop(self.name, run))

    def close(self) -> None:
        """Lets go of the workspace at once. It is let go anyway after two idle seconds."""
        self.workbench.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Comparison {self.name!r} in {str(self.workbench.workspace.path)!r}>"

    def _repr_html_(self) -> str:
        return self.workload._repr_html_()


@errors_in_python_words()
def compare(
    baseline: Given,
    candidate: "Given | None" = None,
    *more: Given,
    name: str | None = None,
    qrels: "Given | None" = None,
    queries: "Given | None" = None,
    docs: "Given | None" = None,
    workspace: Path | None = None,
    options: ReadOptions | None = None,
    answers: bool = False,
    **arguments: Any,
) -> Comparison:
    """Compares a baseline run with one candidate or several. Each input is a path, a DataFrame or a dict.

    `qrels` are the grades that you have already, and `queries` and `docs` the texts that a labeller reads. The
    workspace is `workspace`, else $DIFFSET_WORKSPACE, else ./diffset-workspace. Repeating a call keeps the grades.

    Grades that other comparisons in the workspace gave to the same texts count here too, unless `pool="off"`. The
    other arguments are those of `Workbench.comparisons.create`, such as `depth`, `scope`, `margin` and `scale`.

    `answers=True` compares two systems' generated answers: run folders, or tables with `query_id` and `answer`.
    """
    workbench = Workbench(workspace)
    create: Callable[..., Workload] = workbench.answers.compare if answers else workbench.comparisons.create
    workload = create(
        baseline, candidate, *more, name=name, qrels=qrels, queries=queries, docs=docs,
        options=options or ReadOptions(), **arguments,
    )  # fmt: skip
    warn(in_python_words(workload).warnings)
    return Comparison(workbench, workload.name)


@errors_in_python_words()
def open(name: str, *, workspace: Path | None = None) -> Comparison:
    """A comparison that was made earlier, by a command, on a page or in Python."""
    workbench = Workbench(workspace)
    return Comparison(workbench, workbench.labelling.brief(name).name)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        # Past this function, its caller, and the wrapper that rewords errors.
        warnings.warn(message, stacklevel=4)
