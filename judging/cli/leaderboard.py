"""A comparison of three runs or more, on the terminal."""

from typing import TYPE_CHECKING

from judging import shell
from judging.cli.options import workspace_path
from judging.cli.render import paragraph, say, show_table
from judging.cli.workload import command_line

if TYPE_CHECKING:
    from judging.workflows.reports import Leaderboard


def show_leaderboard(board: "Leaderboard", *, with_measures: bool, per_query: bool) -> None:
    """What follows the answer and its next step."""
    rows = board.rows()
    figures = [place for place, heading in enumerate(rows[0]) if heading in board.cells(board.baseline)]
    say()
    show_table(list(rows[0]), (list(row.values()) for row in rows), numeric=figures)
    for uncertainty in board.uncertainties:
        say(f"\n{uncertainty.question}\n{paragraph(uncertainty.answer, '  ')}")
    if with_measures:
        measures = list(board.baseline.scores)
        scores = ([one.run, *(f"{value:.4f}" for value in one.scores.values())] for one in board.entries)
        say("\nWith unjudged documents as 0:" if board.unjudged else "")
        show_table(["Run", *measures], scores, numeric=range(1, len(measures) + 1))
    if per_query:
        _show_queries(board)
    candidate = board.best_candidate.run
    say(f"\nOne run beside the baseline:\n  {command_line('report', board.name, '--candidate', candidate)}")
    if board.best.settled and board.best.run == candidate:
        workspace = ["--workspace", str(path)] if (path := workspace_path()) else []
        which = ["--comparison", board.name, "--candidate", candidate, *workspace]
        gate = shell.command_line(["diffset", "gate", "--config", "ship-gate.yaml", *which])
        say(f"Take the winner to the gate, with your rules in ship-gate.yaml:\n  {gate}")
    say(f"\n{paragraph(board.footnote)}")


def _show_queries(board: "Leaderboard") -> None:
    from judging.workflows.reports.html_report.race_charts import by_spread

    query_ids, baseline = list(board.queries), board.baseline
    rows = (
        [
            query_ids[row],
            *(f"{entry.expected_values[row]:.4f}" for entry in board.entries),
            "" if baseline.complete[row] else "forecast" if baseline.forecast else "so far",
            board.queries[query_ids[row]].text,
        ]
        for row in by_spread(board)
    )
    say()
    headings = [f"{board.settings.measure} by query", *(entry.run for entry in board.entries), "", ""]
    show_table(headings, rows, numeric=range(1, len(board.entries) + 1))
