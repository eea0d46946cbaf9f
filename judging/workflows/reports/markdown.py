"""A report or a leaderboard as Markdown, for a pull request or a wiki."""

from judging.render import markdown
from judging.render.blocks import Block, Heading, Headline, Notes, Paragraph, Questions, Table
from judging.workflows.reports.race.results import Leaderboard
from judging.workflows.reports.results import Report


def to_markdown(report: Report | Leaderboard) -> str:
    if isinstance(report, Leaderboard):
        rows = report.rows()
    else:
        rows = [{"Measure": name, **metric.cells()} for name, metric in report.metrics.items()]
    words = ("Run", "Measure", "Standing", "Settings")
    numeric = [place for place, heading in enumerate(rows[0]) if heading not in words]
    blocks: list[Block] = [
        Headline(report.name, more=report.headline),
        Table(list(rows[0]), [list(row.values()) for row in rows], numeric, quoted=[0]),
        *([Paragraph(report.next_step.text, "Next:")] if report.next_step else []),
        Questions([(one.question, one.answer) for one in report.uncertainties]),
        Paragraph(report.footnote),
    ]
    if report.warnings:
        blocks += [Heading("Warnings"), Notes(report.warnings)]
    return markdown.render(blocks)
