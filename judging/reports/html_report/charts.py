"""Where the marks of the report's two charts go. parts.html draws them as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judging.reports.details import TrendPoint
from judging.reports.metric import Metric, QueryScore
from judging.reports.results import Report

_MOST_BARS = 160
_WIDEST_BAR = 28
_TICKS = 6
_TICK_SPACING = 19
# Bounds this many times as wide as the forecasts and the margin would flatten those into one line.
_DWARFING = 5
# Smaller than any real change, and larger than the rounding error of two equal scores.
_TIE = 1e-12


@dataclass(frozen=True)
class Axis:
    """Called with a value, it gives the place in the picture."""

    low: float
    high: float
    start: float
    end: float
    # If set, the scale is even up to about this far from 0, and logarithmic beyond.
    knee: float = 0

    def __call__(self, value: float) -> float:
        low, high, at = (
            math.asinh(one / self.knee) if self.knee else one for one in (self.low, self.high, value)
        )
        return round(self.start + (at - low) / (high - low) * (self.end - self.start), 1)

    def ticks(self, smallest_step: float = 0) -> list[float]:
        if self.knee:
            return self._spreading_ticks()
        rough = max((self.high - self.low) / _TICKS, smallest_step)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = unit * next(factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.85)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [round(index * step, 10) for index in range(first, last + 1)]

    def _spreading_ticks(self) -> list[float]:
        sizes = [0.0]
        for size in (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1):
            if abs(self(size) - self(sizes[-1])) >= _TICK_SPACING:
                sizes.append(size)
        return [
            tick for tick in sorted({*sizes, *(-size for size in sizes)}) if self.low <= tick <= self.high
        ]


def _across(high: float) -> Axis:
    return Axis(0, max(high, 1), 52, 544)


def _up(values: Iterable[float]) -> Axis:
    ends = [0, *values]
    room = max((max(ends) - min(ends)) * 0.08, 0.005)
    return Axis(min(ends) - room, max(ends) + room, 226, 6)


@dataclass(frozen=True)
class Narrowing:
    x: Axis
    y: Axis
    points: Sequence[TrendPoint]
    # As SVG's lists of points.
    bounds: str
    likely: str
    forecast: str


@dataclass(frozen=True)
class PerQuery:
    x: Axis
    y: Axis
    # Worst first, by forecast.
    bars: Sequence[QueryScore]
    bar_width: float
    # More than there are bars, when they do not all fit.
    changed: int
    worse: int = 0
    better: int = 0


def changed_queries(metric: Metric) -> list[QueryScore]:
    """Worst first."""
    return [one for one in metric.worst_first.values() if abs(one.delta) > _TIE or not one.complete]


def narrowing(report: Report, points: Sequence[TrendPoint]) -> Narrowing:
    x = _across(points[-1].grades + min(report.answer.labels_needed, report.workload.queued))
    forecasts = [(point.grades, point.forecast) for point in points if point.forecast]
    likely = [0, -report.settings.margin, *(end for _, forecast in forecasts for end in forecast.interval)]
    y = _up([*likely, *(end for point in points for end in point.bounds)])
    width = max(likely) - min(likely)
    if forecasts and y.high - y.low > _DWARFING * width:
        y = replace(y, knee=width / 2)

    def line(vertices: Iterable[tuple[int, float]]) -> str:
        return " ".join(f"{x(grades)},{y(value)}" for grades, value in vertices)

    def band(ranges: Sequence[tuple[int, tuple[float, float]]]) -> str:
        return line([*((at, low) for at, (low, _) in ranges), *((at, top) for at, (_, top) in ranges[::-1])])

    return Narrowing(
        x,
        y,
        points,
        bounds=band([(point.grades, point.bounds) for point in points]),
        likely=band([(grades, forecast.interval) for grades, forecast in forecasts]),
        forecast=line((grades, forecast.delta) for grades, forecast in forecasts),
    )


def per_query(report: Report, measure: str) -> PerQuery:
    """Of too many queries, evenly spaced ones stand for all: that keeps the shape, and both extremes."""
    changed = changed_queries(report.metrics[measure])
    places = np.linspace(0, len(changed) - 1, min(len(changed), _MOST_BARS))
    bars = [changed[round(place)] for place in places.tolist()]
    x = _across(len(bars))
    width = min((x.end - x.start) / x.high * 0.8, _WIDEST_BAR)
    y = _up(value for bar in bars for value in bar.likely)
    worse, better = (
        sum(sign * one.expected > _TIE for one in changed if one.forecast or one.complete) for sign in (-1, 1)
    )
    return PerQuery(x, y, bars, round(width, 2), len(changed), worse, better)
