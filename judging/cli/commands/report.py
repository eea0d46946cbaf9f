import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.options import common_options, open_workbench, wants_json
from judging.cli.render import emit, say, show_table
from judging.cli.workload import command_line
from judging.core.measures import FAMILIES
from storage.atomic import write_text

if TYPE_CHECKING:
    from judging.workflows.reports import Metric, Report, SideBySide

_WIDTH = 100


@click.command("report")
@click.argument("name")
@click.option(
    "-m",
    "--measure",
    "measures",
    multiple=True,
    metavar="MEASURE",
    help=f"One of {', '.join(f'{family}@k' for family in FAMILIES)}. Repeatable. Default: all, at the depth.",
)
@click.option("--per-query", is_flag=True, help="Print each changed query's scores too, worst first.")
@click.option("--query", "query_id", metavar="ID", help="Print one query's two lists instead.")
@click.option(
    "--html",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE",
    help="Also write the report as one self-contained HTML file.",
)
@common_options
def command(
    name: str, measures: tuple[str, ...], per_query: bool, query_id: str | None, html: Path | None
) -> None:
    """Score both runs of a comparison, on its base and diff-only grades."""
    reports = open_workbench().reports
    if html is not None:
        write_text(html, reports.html(name, measures))
        click.echo(f"Wrote {html}.", err=True)
    if query_id is not None:
        lists = reports.side_by_side(name, query_id)
        emit(lists.to_json(), (), lambda: _show_lists(lists))
        return
    report = reports.report(name, measures)
    emit(report.to_json() if wants_json() else {}, report.warnings, lambda: _show(report, per_query))


def _paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def _show(report: "Report", per_query: bool) -> None:
    workload = report.workload
    say(f"{report.name}: {workload.baseline} (baseline) against {workload.candidate}\n")
    say(_paragraph(report.headline), bold=True)
    if step := report.next_step:
        say(_paragraph(step.text))
        if step.scope:
            say(f"  {command_line('configure', report.name, '--scope', step.scope)}")
        elif report.answer.labels_needed and workload.queued:
            say(f"  {command_line('queue', report.name, '--open')}")
    for uncertainty in report.uncertainties:
        say(f"\n{uncertainty.question}\n{_paragraph(uncertainty.answer, '  ')}")
    say()
    _show_metrics("Measure", report.metrics)
    shown = (
        report.settings.measure if report.settings.measure in report.metrics else next(iter(report.metrics))
    )
    if report.strata:
        say()
        groups = {f"{name} ({group.queries:,})": group for name, group in report.strata.items()}
        by_stratum = {label: group.metrics[shown] for label, group in groups.items()}
        _show_metrics(f"{shown} by stratum", by_stratum, {label: one.judged for label, one in groups.items()})
    if per_query:
        say()
        _show_queries(report, shown)
    judged = report.judged
    say(
        f"\nJudged share of the top {workload.depth}: baseline {judged['baseline']:.0%}, "
        f"candidate {judged['candidate']:.0%}."
    )
    say(_paragraph(report.footnote))


def _show_metrics(
    title: str, metrics: Mapping[str, "Metric"], judged: Mapping[str, Mapping[str, float]] | None = None
) -> None:
    rows = [{title: label, **metric.cells()} for label, metric in metrics.items()]
    if judged:
        for row in rows:
            row["Judged"] = "{baseline:.0%} / {candidate:.0%}".format_map(judged[row[title]])
    if all(metric.is_final for metric in metrics.values()):
        rows = [{key: cell for key, cell in row.items() if key not in ("Bounds", "Forecast")} for row in rows]
    show_table(list(rows[0]), (list(row.values()) for row in rows), numeric=range(1, len(rows[0])))


def _show_queries(report: "Report", measure: str) -> None:
    changed = [item for item in report.metrics[measure].per_query.items() if item[1]["delta"]]
    rows = (
        [
            key,
            f"{row['baseline']:.4f}",
            f"{row['candidate']:.4f}",
            f"{row['delta']:+.4f}",
            report.queries[key].text,
        ]
        for key, row in sorted(changed, key=lambda item: item[1]["delta"])
    )
    show_table([f"{measure} by query", "Baseline", "Candidate", "Delta", ""], rows, numeric=[1, 2, 3])


def _show_lists(lists: "SideBySide") -> None:
    say(f"{lists.query_id}: {lists.query.text}", bold=True)
    for title, results in (("Baseline", lists.baseline), ("Candidate", lists.candidate)):
        say()
        rows = (
            [
                one.rank,
                one.doc_id,
                one.status if one.grade is None else f"{one.grade:g} ({one.status})",
                one.change,
                one.document.title if one.document else "",
            ]
            for one in results
        )
        show_table(["Rank", title, "Grade", "Change", "Title"], rows, numeric=[0])
