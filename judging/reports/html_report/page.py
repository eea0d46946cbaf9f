"""A report as one HTML file."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from judging.render import html
from judging.render.blocks import Block, Heading
from judging.reports import layout
from judging.reports.details import SideBySide, TrendPoint
from judging.reports.html_report import PARTS, RACE_PARTS, charts, race_charts
from judging.reports.leaderboard.results import Leaderboard
from judging.reports.results import Report

_QUERIES_EACH_WAY = 5
_MOST_SETTINGS, _MOST_QUERIES = 4, 6


def of_report(report: Report, trend: Sequence[TrendPoint], lists_of: Callable[[str], SideBySide]) -> str:
    measure, draw = report.shown_measure, partial(html.drawing, PARTS)
    blocks = [
        *layout.opening(report),
        Heading("How sure that is"),
        layout.questions(report),
        layout.figures(report),
        draw("charts", report, measure, charts.narrowing(report, trend), charts.per_query(report, measure)),
        Heading("All measures"),
        *layout.measures(report),
        draw("glossary"),
        *layout.strata(report, measure),
        *layout.first_look(report.first_look),
    ]
    extremes = report.metrics[measure].extremes(_QUERIES_EACH_WAY)
    for title, changes in zip(("Largest losses", "Largest gains"), extremes, strict=True):
        if queries := [(one, lists_of(one.query_id)) for one in changes]:
            blocks += [Heading(title), draw("extremes", report, measure, queries)]
    return _document(report, blocks)


def of_leaderboard(board: Leaderboard, lists_of: Callable[[str], SideBySide]) -> str:
    """`lists_of` gives a query's lists from the baseline and the best candidate."""
    draw, query_ids = partial(html.drawing, RACE_PARTS), list(board.queries)
    blocks = [
        *layout.opening(board),
        Heading("How sure that is"),
        layout.questions(board),
        layout.figures(board),
        draw("scatters", board, race_charts.scatters(board, board.varying[:_MOST_SETTINGS])),
        Heading("Query by query"),
        draw("heat_map", board, race_charts.heat_map(board)),
    ]
    gaps = np.abs(board.best_candidate.expected_values - board.baseline.expected_values).round(6)
    if rows := [row for row in np.argsort(-gaps, kind="stable")[:_MOST_QUERIES].tolist() if gaps[row]]:
        blocks.append(Heading(f"Where {board.best_candidate.run} differs most from the baseline"))
        blocks.append(draw("extremes", board, [(row, lists_of(query_ids[row])) for row in rows]))
    return _document(board, [*blocks, Heading("All measures"), *layout.measures(board)])


def _document(report: Report | Leaderboard, blocks: list[Block]) -> str:
    failing = [Heading("Queries that find nothing"), *layout.failures(report)]
    return html.document(report.name, [*blocks, *failing, *layout.notes(report)])
