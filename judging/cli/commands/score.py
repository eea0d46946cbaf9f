from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.options import common_options, read_options
from judging.cli.render import emit, progress, say, show_table
from judging.errors import counted
from judging.evaluation.measures import FAMILIES, GAINS

if TYPE_CHECKING:
    from judging import ReadOptions
    from judging.scoring import Scores


@click.command("score")
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("qrels", type=click.Path(path_type=Path))
@click.option(
    "-m",
    "--measure",
    "measures",
    multiple=True,
    metavar="MEASURE",
    help=f"One of {', '.join(f'{family}@k' for family in FAMILIES)}. Repeatable. Default: all, at 10.",
)
@click.option(
    "--gain",
    type=click.Choice(list(GAINS)),
    help="nDCG's gain: the grade, or 2^grade - 1.  [default: an export's own, or else linear]",
)
@click.option(
    "--relevant-from",
    type=float,
    metavar="GRADE",
    help="The lowest grade that counts as relevant.  [default: an export's own, or else 1]",
)
@click.option(
    "--queries",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Query ids and texts, to match a file that is keyed by query text, and their weights.",
)
@click.option(
    "--weighted/--no-weighted",
    default=None,
    help="Whether each query counts by the weight column of --queries. By default it does, if there is one.",
)
@click.option("--parent-separator", metavar="S", help="Roll chunks up to documents: '#' reads faq#3 as faq.")
@click.option("--allow-other-run", is_flag=True, help="Score a run that diff-only qrels were not made for.")
@click.option("--per-query", is_flag=True, help="Print each query's scores too.")
@read_options
@common_options
def command(
    run: Path,
    qrels: Path,
    measures: tuple[str, ...],
    gain: str | None,
    relevant_from: float | None,
    queries: Path | None,
    parent_separator: str | None,
    allow_other_run: bool,
    per_query: bool,
    weighted: bool | None,
    options: "ReadOptions",
) -> None:
    """Score one run against qrels. It needs no workspace."""
    from judging.scoring import score

    with progress() as report:
        scores = score(
            run,
            qrels,
            measures,
            gain=gain,
            relevant_from=relevant_from,
            options=options,
            queries=queries,
            parent_separator=parent_separator,
            allow_other_run=allow_other_run,
            progress=report,
            weighted=weighted,
        )
    emit(scores.to_json(), scores.warnings, lambda: _show(scores, per_query))


def _show(scores: "Scores", per_query: bool) -> None:
    if per_query:
        rows = ([query_id, *(f"{v:.4f}" for v in row.values())] for query_id, row in scores.per_query.items())
        show_table(["Query", *scores.mean], rows, numeric=range(1, len(scores.mean) + 1))
        say()
    columns = {"Weighted mean" if scores.weighted else "Mean": scores.mean}
    if scores.by_traffic and not scores.weighted:
        columns["By traffic"] = scores.by_traffic
    means = ([name, *(f"{column[name]:.4f}" for column in columns.values())] for name in scores.mean)
    show_table(["Measure", *columns], means, numeric=[1, 2])
    effective = f" ({scores.effective_queries:,.1f} effective by traffic)" if scores.effective_queries else ""
    say(f"\n{counted(len(scores.per_query), 'query', 'queries')}{effective}; {scores.scoring}.")
    if scores.manifest and scores.manifest.diff_only:
        say(f"Diff-only grades: these scores hold for the comparison {scores.manifest.comparison} only.")
