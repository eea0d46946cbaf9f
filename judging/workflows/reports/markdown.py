"""A report or a leaderboard as Markdown, for a pull request or a wiki."""

import re

from judging.markdown import code, table
from judging.workflows.reports.race.results import Leaderboard
from judging.workflows.reports.results import Report


def to_markdown(report: Report | Leaderboard) -> str:
    workload = report.workload
    if isinstance(report, Leaderboard):
        runs, rows = [entry.run for entry in report.entries], report.rows()
    else:
        runs = [workload.baseline, workload.candidate]
        rows = [{"Measure": name, **metric.cells()} for name, metric in report.metrics.items()]
        runs += [one.labeller for one in report.labellers]
    names = sorted({*runs, report.version, workload.base or report.version}, key=len, reverse=True)
    # A name of letters and digits alone is harmless, and may also be a word of the sentence.
    named = re.compile(
        "|".join(rf"(?<!\w){re.escape(name)}(?!\w)" for name in names if not name.isalnum()) or "(?!)"
    )

    def prose(text: str) -> str:
        return named.sub(lambda found: code(found.group()), text)

    cells = (
        [code(cell) if heading in ("Run", "Measure", "Settings") else cell for heading, cell in row.items()]
        for row in rows
    )
    words = ("Run", "Measure", "Standing", "Settings")
    blocks = [
        f"### {code(report.name)}",
        prose(report.headline),
        table(list(rows[0]), cells, [place for place, heading in enumerate(rows[0]) if heading not in words]),
        *([f"**Next:** {report.next_step.text}"] if report.next_step else []),
        "\n".join(f"- **{one.question}** {prose(one.answer)}" for one in report.uncertainties),
        prose(report.footnote),
    ]
    if report.warnings:
        blocks += ["#### Warnings", "\n".join(f"- {code(warning)}" for warning in report.warnings)]
    return "\n\n".join(blocks) + "\n"
