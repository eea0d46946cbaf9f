from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging import shell
from judging.cli.options import common_options, open_workbench, wants_json, workspace_path
from judging.cli.render import emit, show
from judging.cli.workload import command_line
from judging.errors import Option
from judging.evaluation.measures import FAMILIES
from judging.evaluation.settings import Changes
from judging.render.blocks import Block, Command, Paragraph
from judging.render.text import WIDTH

if TYPE_CHECKING:
    from judging.answers.report import AnswersReport
    from judging.reports import Leaderboard, Report


@click.command("report")
@click.argument("name")
@click.option(
    "--details", is_flag=True, help="Print the full tables, how sure the answer is, and every note."
)
@click.option("--failures", is_flag=True, help="List the queries for which no run finds anything relevant.")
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
    details: bool,
    failures: bool,
    measures: tuple[str, ...],
    per_query: bool,
    query_id: str | None,
    html: Path | None,
    markdown: Path | None,
    candidate: str | None,
    baseline: str | None,
) -> None:
    """Say whether the candidate is better, and what to do next. Three runs or more give a leaderboard."""
    from judging.reports import layout

    prints_markdown = markdown == Path("-")
    if prints_markdown and (wants_json() or query_id is not None):
        raise click.UsageError("Only one of --json, --markdown and --query can go to standard output.")
    workbench = open_workbench()
    reports = workbench.reports
    snapshot = reports.snapshot(name)
    if snapshot.of_answers:
        if measures or query_id or candidate or baseline:
            raise click.UsageError("--measure, --query, --candidate and --baseline are for rankings.")
        _report_answers(workbench.answers.report(name), details or per_query or failures, html, markdown)
        return
    snapshot = snapshot.between(candidate, baseline)
    report = snapshot.report(measures) if query_id is None or html or markdown else None
    for path, kind, render in (
        (html, "html", snapshot.html),
        (None if prints_markdown else markdown, "markdown", reports.markdown),
    ):
        if report and path:
            _write(path, kind, render(report))
    if query_id is not None:
        lists = snapshot.side_by_side(query_id)
        emit(lists.to_json(), (), lambda: show(layout.two_lists(lists)))
    elif report and wants_json():
        emit(report.to_json() | (report.failing.to_json() if failures else {}), report.warnings, lambda: None)
    elif report and prints_markdown:
        emit({}, (), lambda: click.echo(reports.markdown(report), nl=False))
    elif report:
        emit({}, (), lambda: show(_blocks(report, details or bool(measures), per_query, failures)))


def _report_answers(report: "AnswersReport", in_full: bool, html: Path | None, markdown: Path | None) -> None:
    from judging.render.html import document
    from judging.render.markdown import render

    prints_markdown, whole = markdown == Path("-"), report.blocks(len(report.cases), warnings=True)
    for path, kind in ((html, "html"), (None if prints_markdown else markdown, "markdown")):
        if path:
            _write(path, kind, document(report.name, whole) if kind == "html" else render(whole))
    if prints_markdown:
        emit({}, (), lambda: click.echo(render(whole), nl=False))
        return
    command = _command(report.name, {}) if report.answer.labels_needed else ""
    blocks = report.blocks(report.workload.queries if in_full else 2, command)
    emit(report.to_json(), report.warnings, lambda: show(blocks))


def _write(path: Path, kind: str, text: str) -> None:
    from judging.files import write_report

    write_report(path, kind, text)
    click.echo(f"Wrote {path}.", err=True)


def _blocks(report: "Report | Leaderboard", details: bool, per_query: bool, failures: bool) -> list[Block]:
    from judging.reports import Leaderboard, Report, layout

    commands, blocks = partial(_command, report.name), list[Block]()
    to_gate = _to_the_gate(report) if isinstance(report, Leaderboard) and report.has_winner else []
    if details:
        blocks += [*layout.details(report, commands), *to_gate]
        if isinstance(report, Leaderboard):
            beside = command_line("report", report.name, "--candidate", report.best_candidate.run)
            blocks += [Paragraph("One run beside the baseline:"), Command(beside)]
    elif not failures:
        blocks += layout.one_screen(report, commands, "Add --details for the tables", to_gate)
    if per_query:
        blocks += layout.per_query(report)
        scores = report.metrics[report.shown_measure].worst_first if isinstance(report, Report) else {}
        if worst := next((one.query_id for one in scores.values() if not one.complete), None):
            grade = command_line("configure", report.name, "--grade-query", worst)
            blocks += [Paragraph("To grade one query in full, first:"), Command(grade)]
    return blocks + (layout.failures(report, commands) if failures else [])


def _command(name: str, changes: Changes) -> str:
    options = (Option(key, None if value is True else str(value)) for key, value in changes.items())
    flags = [word for option in options for word in str(option).split(" ", 1)]
    return _folded(
        command_line("configure", name, *flags) if flags else command_line("queue", name, "--open")
    )


def _folded(line: str) -> str:
    return shell.folded(line, " --workspace ") if len(line) + 2 > WIDTH and workspace_path() else line


def _to_the_gate(board: "Leaderboard") -> list[Block]:
    workspace = ["--workspace", str(path)] if (path := workspace_path()) else []
    words = ["diffset", "gate", "--comparison", board.name, "--candidate", board.best.run, *workspace]
    return [Paragraph("Take the winner to the gate:"), Command(_folded(shell.command_line(words)))]
