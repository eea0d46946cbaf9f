"""Fills in the HTML report of a comparison of three runs or more."""

from collections.abc import Callable
from datetime import date

import numpy as np

from judging.display import as_html
from judging.render.html import _environment as environment
from judging.workflows.reports.details import SideBySide
from judging.workflows.reports.html_report import race_charts
from judging.workflows.reports.html_report.page import FOLDER
from judging.workflows.reports.race.results import Leaderboard

PARTS = FOLDER / "race.html"
STYLES = FOLDER / "race.css"

_MOST_SETTINGS, _MOST_QUERIES = 4, 6


def for_notebook(board: Leaderboard) -> str:
    template = environment(FOLDER).get_template("race_notebook.html")
    return as_html(template.render(board=board, axis=race_charts.score_axis(board.entries)))


def document(board: Leaderboard, lists_of: Callable[[str], SideBySide]) -> str:
    """`lists_of` gives a query's lists from the baseline and the best candidate."""
    gaps = np.abs(board.best_candidate.expected_values - board.baseline.expected_values).round(6)
    rows = [row for row in np.argsort(-gaps, kind="stable")[:_MOST_QUERIES].tolist() if gaps[row]]
    query_ids = list(board.queries)
    settings = [race_charts.against_setting(board, name) for name in board.varying[:_MOST_SETTINGS]]
    return (
        environment(FOLDER)
        .get_template("race_document.html")
        .render(
            report=board,
            today=date.today(),
            axis=race_charts.score_axis(board.entries),
            scatters=[*race_charts.against_costs(board), *settings],
            heat=race_charts.heat_map(board),
            extremes=[(row, lists_of(query_ids[row])) for row in rows],
        )
    )
