"""Where the marks of a leaderboard's charts go. race.html draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judging.evaluation.analysis import Forecast
from judging.reports.html_report.charts import Axis
from judging.reports.leaderboard.results import Entry, Leaderboard
from judging.reports.metric import UNKNOWN

_Gains = dict[Entry, Forecast]

_MOST_ROWS = 40
_LEAST_SPAN, _PADDING = 0.02, 0.08
# Costs or settings that span more than this factor are spaced by their logarithm.
_EVEN_UP_TO = 30
_LABEL_HEIGHT, _LETTER_WIDTH, _LONGEST_LABEL = 11, 7, 24


@dataclass(frozen=True)
class Mark:
    entry: Entry
    gain: Forecast
    value: str
    x: float
    # Empty where it would cover another.
    label: str
    label_leftwards: bool


@dataclass(frozen=True)
class Scatter:
    title: str
    up: Axis
    # Each one's place and text.
    ticks: Sequence[tuple[float, str]]
    marks: Sequence[Mark]


def scatters(board: Leaderboard, settings: Sequence[str]) -> list[Scatter]:
    """Against each cost and these settings. There are none until every run's change has an estimate."""
    gains = {entry: gain for entry in board.entries if (gain := board.gain(entry))}
    if len(gains) < len(board.entries):
        return []
    priced = {
        title: {one: one.costs[name] for one in gains if name in one.costs}
        for name, title in board.costs.items()
    }
    plots = [_scatter(title, values, gains) for title, values in priced.items() if len(values) > 1]
    return [*plots[:1], *(_against_setting(name, gains) for name in settings), *plots[1:]]


def _against_setting(name: str, gains: _Gains) -> Scatter:
    stated = {one: one.settings[name] for one in gains if name in one.settings}
    if all(type(value) in (int, float) and abs(value) < 1e300 for value in stated.values()):
        return _scatter(name, stated, gains)
    kinds = sorted({one.setting(name) for one in stated})
    places = Axis(-0.5, len(kinds) - 0.5, 52, 544)
    longest = max(70 // len(kinds), 3)
    ticks = [(places(place), _short(kind, longest)) for place, kind in enumerate(kinds)]
    marks = {one: (places(kinds.index(one.setting(name))), one.setting(name)) for one in stated}
    return _labelled(name, ticks, marks, gains)


def _scatter(title: str, values: dict[Entry, float], gains: _Gains) -> Scatter:
    low, high = min(values.values()), max(values.values())
    scaled = math.log if low > 0 and high > _EVEN_UP_TO * low else float
    padding = (scaled(high) - scaled(low) or abs(high) or 1) * _PADDING
    across = Axis(scaled(low) - padding, scaled(high) + padding, 52, 544)
    ticks: list[tuple[float, str]] = []
    for tick in across.ticks() if scaled is float else sorted(set(values.values())):
        if not ticks or across(scaled(tick)) - ticks[-1][0] > 50:
            ticks.append((across(scaled(tick)), f"{tick:,.6g}"))
    marks = {one: (across(scaled(value)), f"{value:,.6g}") for one, value in values.items()}
    return _labelled(title, ticks, marks, gains)


def _labelled(
    title: str, ticks: list[tuple[float, str]], places: dict[Entry, tuple[float, str]], gains: _Gains
) -> Scatter:
    """The best runs get their labels first."""
    ends = [end for entry in places for end in gains[entry].interval]
    padding = max(max(ends) - min(ends), _LEAST_SPAN) * _PADDING
    up = Axis(min(ends) - padding, max(ends) + padding, 216, 8)
    dots = {entry: (x - 5, x + 5, up(gains[entry].delta)) for entry, (x, _) in places.items()}
    taken: list[tuple[float, float, float]] = []
    marks = []
    for entry, (x, value) in places.items():
        label, y = _short(entry.run, _LONGEST_LABEL), up(gains[entry].delta)
        others = [*taken, *(dot for other, dot in dots.items() if other is not entry)]
        width = _LETTER_WIDTH * len(label) + 10
        free = [
            left
            for left in (x, x - width)
            if 52 <= left <= 556 - width
            and not any(a < left + width and left < b and abs(y - at) < _LABEL_HEIGHT for a, b, at in others)
        ]
        taken += [(left, left + width, y) for left in free[:1]]
        marks.append(Mark(entry, gains[entry], value, x, label if free else "", bool(free) and free[0] < x))
    return Scatter(title, up, ticks, marks)


def _short(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


@dataclass(frozen=True)
class HeatRow:
    query_id: str
    # For each run, best first: its score in words, and from -1 to 1 how far that is from the query's mean.
    cells: Sequence[tuple[str, float]]


def heat_map(board: Leaderboard) -> list[HeatRow]:
    rows, query_ids = board.by_spread()[:_MOST_ROWS], list(board.queries)
    scores = np.array([entry.expected_values[rows] for entry in board.entries]).T
    apart = scores - scores.mean(axis=1, keepdims=True)
    shades = (apart / max(np.quantile(np.abs(apart), 0.95), _LEAST_SPAN)).clip(-1, 1)
    found = []
    for row, shade in zip(rows, shades.tolist(), strict=True):
        cells = [entry.at(row) for entry in board.entries]
        found.append(
            HeatRow(
                query_ids[row],
                [(cell, one * (UNKNOWN not in cells)) for cell, one in zip(cells, shade, strict=True)],
            )
        )
    return found
