from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.leaderboard import show_leaderboard
from judging.cli.options import common_options, open_workbench, wants_json
from judging.cli.render import emit, paragraph, say, show_table
from judging.cli.workload import command_line
from judging.core.answer import ON_MODEL
from judging.core.measures import FAMILIES
from judging.core.settings import Changes
from judging.errors import Option
from judging.workflows.files import write_report

if TYPE_CHECKING:
    from judging.workflows.reports import FirstLook, Leaderboard, Metric, Report, SideBySide

_MOST_LISTED = 10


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
@click.option(
    "--per-query", is_flag=True, help="Print each changed query's scores too, worst forecast first."
)
@click.option("--query", "query_id", metavar="ID", help="Print one query's two lists instead.")
@click.option(
    "--html",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE",
    help="Also write the report as one self-contained HTML file.",
)
@click.option(
    "--markdown",
    type=click.Path(path_type=Path, dir_okay=False, allow_dash=True),
    metavar="FILE",
    help="Also write the answer and its table as Markdown. '-' prints that instead.",
)
@click.option(
    "--candidate", metavar="RUN", help="Of three runs or more, report on this one beside the baseline."
)
@click.option("--baseline", metavar="RUN", help="Set that candidate beside this run instead.")
@common_options
def command(
    name: str,
    measures: tuple[str, ...],
    per_query: bool,
    query_id: str | None,
    html: Path | None,
    markdown: Path | None,
    candidate: str | None,
    baseline: str | None,
) -> None:
    """Score the runs of a comparison, on its base and diff-only grades. Three or more give a leaderboard."""
    from judging.workflows.reports import Leaderboard

    prints_markdown = markdown == Path("-")
    if prints_markdown and (wants_json() or query_id is not None):
        raise click.UsageError("Only one of --json, --markdown and --query can go to standard output.")
    reports = open_workbench().reports
    snapshot = reports.snapshot(name).between(candidate, baseline)
    report = snapshot.report(measures) if query_id is None or html or markdown else None
    for path, kind, render in (
        (html, "html", snapshot.html),
        (None if prints_markdown else markdown, "markdown", reports.markdown),
    ):
        if report and path:
            write_report(path, kind, render(report))
            click.echo(f"Wrote {path}.", err=True)
    if query_id is not None:
        lists = snapshot.side_by_side(query_id)
        emit(lists.to_json(), (), lambda: _show_lists(lists))
    elif report and wants_json():
        emit(report.to_json(), report.warnings, lambda: None)
    elif report and prints_markdown:
        emit({}, (), lambda: click.echo(reports.markdown(report), nl=False))
    elif isinstance(report, Leaderboard):
        emit({}, report.other_warnings, lambda: _show_race(report, bool(measures), per_query))
    elif report:
        emit({}, report.other_warnings, lambda: _show(report, per_query))


def _flags(changes: Changes) -> list[str]:
    options = (Option(name, None if value is True else str(value)) for name, value in changes.items())
    return [word for option in options for word in str(option).split(" ", 1)]


def _show_answer(report: "Report | Leaderboard") -> None:
    say(paragraph(report.headline), bold=True)
    for alert in report.alerts:
        say(paragraph(alert.text if alert.kind == "provisional" else f"Warning: {alert.text}"))
        if alert.changes:
            say(f"  {command_line('configure', report.name, *_flags(alert.changes))}")


def _show_next_step(report: "Report | Leaderboard") -> None:
    if step := report.next_step:
        say(paragraph(step.text))
        if changes := step.changes or (step.scope and Changes(scope=step.scope)):
            say(f"  {command_line('configure', report.name, *_flags(changes))}")
        elif (report.answer.labels_needed and report.workload.queued) or report.answer.basis == ON_MODEL:
            say(f"  {command_line('queue', report.name, '--open')}")


def _show_race(board: "Leaderboard", with_measures: bool, per_query: bool) -> None:
    say(f"{board.name}: {len(board.entries)} runs, by {board.settings.measure}\n")
    _show_answer(board)
    _show_next_step(board)
    show_leaderboard(board, with_measures=with_measures, per_query=per_query)


def _show(report: "Report", per_query: bool) -> None:
    workload = report.workload
    say(f"{report.name}: {workload.baseline} (baseline) against {workload.candidate}\n")
    _show_answer(report)
    if (traffic := report.traffic) and not traffic.used:
        effective = f"{traffic.effective_queries:,.1f} effective queries"
        say(f"By traffic, {report.settings.measure} changes by {traffic.change} ({effective}).")
    _show_next_step(report)
    for uncertainty in report.uncertainties:
        say(f"\n{uncertainty.question}\n{paragraph(uncertainty.answer, '  ')}")
    say()
    _show_metrics("Measure", report.metrics)
    shown = (
        report.settings.measure if report.settings.measure in report.metrics else next(iter(report.metrics))
    )
    if report.strata:
        say()
        groups = {f"{name} ({group.queries:,})": group for name, group in report.strata_by(shown).items()}
        by_stratum = {label: group.metrics[shown] for label, group in groups.items()}
        _show_metrics(f"{shown} by stratum", by_stratum, {label: one.judged for label, one in groups.items()})
    if report.first_look:
        _show_first_look(report.first_look, with_changes=per_query or not workload.graded)
    if per_query:
        say()
        _show_queries(report, shown)
    judged = report.judged
    say(
        f"\nJudged share of the top {workload.depth}: baseline {judged['baseline']:.0%}, "
        f"candidate {judged['candidate']:.0%}."
    )
    say(paragraph(report.footnote))


def _show_metrics(
    title: str, metrics: Mapping[str, "Metric"], judged: Mapping[str, Mapping[str, float]] | None = None
) -> None:
    from judging.workflows.reports.metric import span

    rows = [{title: label, **metric.cells()} for label, metric in metrics.items()]
    if judged:
        for row in rows:
            row["Judged"] = "{baseline:.0%} / {candidate:.0%}".format_map(judged[row[title]])
            if all(metric.forecast for metric in metrics.values()):
                row["Likely"] = span(metrics[row[title]].likely)
    if all(metric.is_final for metric in metrics.values()):
        rows = [
            {key: cell for key, cell in row.items() if key not in ("Bounds", "Forecast", "Likely")}
            for row in rows
        ]
    show_table(list(rows[0]), (list(row.values()) for row in rows), numeric=range(1, len(rows[0])))


def _show_first_look(look: "FirstLook", *, with_changes: bool) -> None:
    tables = {f"{name}: {look.sentence(one)}": one.new for name, one in look.shortfalls.items()}
    if with_changes and look.most_changed:
        tables["Changed most, by traffic:" if look.by_traffic else "Changed most:"] = look.most_changed
    for title, changes in tables.items():
        say(f"\n{title}")
        rows = [
            [
                one.query_id,
                f"{one.share:.1%}",
                f"{one.baseline} to {one.candidate}",
                f"{one.change:.0%}",
                one.text,
            ]
            for one in changes[:_MOST_LISTED]
        ]
        if rows:
            share = "Traffic" if look.by_traffic else "Share"
            show_table(["Query", share, "Results", "List changed", ""], rows, numeric=[1, 2, 3])
        if more := len(changes) - len(rows):
            say(f"And {more:,} more, which --json lists.")


def _show_queries(report: "Report", measure: str) -> None:
    changed = [one for one in report.metrics[measure].worst_first.values() if one.delta or not one.complete]
    incomplete = [one for one in changed if not one.complete]
    rows = (
        [
            one.query_id,
            f"{one.baseline:.4f}",
            f"{one.candidate:.4f}",
            f"{one.delta:+.4f}",
            *(["" if one.complete else one.in_words] if incomplete else []),
            report.queries[one.query_id].text,
        ]
        for one in changed
    )
    headings = [
        f"{measure} by query",
        "Baseline",
        "Candidate",
        "Delta",
        *(["Incomplete"] if incomplete else []),
        "",
    ]
    show_table(headings, rows, numeric=[1, 2, 3])
    if incomplete:
        command = command_line("configure", report.name, "--grade-query", incomplete[0].query_id)
        say(f"To grade one query in full, first: {command}")


def _show_lists(lists: "SideBySide") -> None:
    say(f"{lists.query_id}: {lists.query.text}", bold=True)
    sides = {"Baseline": lists.baseline, "Candidate": lists.candidate}
    for run, (title, results) in zip(lists.runs, sides.items(), strict=True):
        say(f"\n{run}")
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
