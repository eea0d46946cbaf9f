"""The delta on other queries like these, allowing for the choice of queries and for the missing grades.

Each simulated draw gives every query a delta, and so a mean and its standard error. Student's t, averaged over
the draws, is one distribution that holds both kinds of doubt.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from judging.evaluation.measures import Floats

# Of one test. Every look is another chance to be misled, and with those the 5% of a 95% range is used up.
LEVEL = 0.04
# z(0.975) + z(0.8): the standard errors that a delta must span to be found four times in five.
_DETECTION_ERRORS = 2.8
# Draws are scored in single precision.
_TIE, _LEAST_ERROR, _DIGITS = 1e-6, 1e-12, 7
_HALVINGS = 30
# However little the queries so far have moved, the next may move by this much.
_LEAST_SIZE = 0.1


class Sample:
    """The queries of a mean, as a sample of those to come."""

    def __init__(self, shares: Floats, chances: Floats, *, runs_differ: bool = True) -> None:
        """A query that was drawn with chance p adds the share 1 - p of its sampling error."""
        self.shares, self._least_size = shares, _LEAST_SIZE * runs_differ
        drawn, parts = shares * (1 - chances), shares**2 * (1 - chances)
        self._centring = drawn / (drawn.sum() or 1)
        # A heavy query draws the centre towards itself, which hides part of its own error.
        self._parts = parts / np.where(self._centring < 1, 1 - self._centring, 1)
        self._typical_part = float(parts @ self._centring)
        self.freedom = max(parts.sum() ** 2 / ((parts @ parts) or 1) - 1, 1.0)

    def errors(self, deltas: Floats) -> Floats:
        """The standard error of the mean in each draw. `deltas` is by query and draw."""
        centre = self._centring @ deltas
        return self._errors((deltas - centre) ** 2, np.abs(deltas), np.abs(centre))

    def widest_error(self, lows: Floats, highs: Floats) -> float:
        """No grading that keeps each query's delta between these has a larger standard error."""
        ends = np.stack([lows, highs], axis=1)
        centres = self._centring @ ends
        squares = ((ends - centres[::-1]) ** 2).max(axis=1, keepdims=True)
        sizes = np.full_like(squares, np.abs(ends[self._parts > 0]).max(initial=0))
        return float(self._errors(squares, sizes, np.abs(centres).max(keepdims=True))[0])

    def _errors(self, squares: Floats, sizes: Floats, centre: Floats) -> Floats:
        """One imagined query goes the other way, so that a handful with one delta cannot pass for certainty.

        For so few queries the p-value then comes close to a sign test's.
        """
        differing = self._parts @ (sizes > _TIE)
        typical = np.sqrt(self._parts @ sizes**2 / np.where(differing > 0, differing, np.inf))
        variances = (
            self._parts @ squares + self._typical_part * (np.maximum(typical, self._least_size) + centre) ** 2
        )
        return np.maximum(np.sqrt(variances), _LEAST_ERROR)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Of the delta on new queries, under one reading of the grades."""

    # By draw.
    means: Floats
    errors: Floats
    freedom: float

    def below(self, value: float) -> float:
        return float(np.interp((value - self.means) / self.errors, *self._student).sum() / len(self.means))

    def quantile(self, share: float) -> float:
        """As a delta is given: rounded, and from -1 to 1."""
        ends = self.means + self.errors * np.interp(share, *self._student[::-1])
        low, high = float(ends.min()), float(ends.max())
        for _ in range(_HALVINGS):
            if _as_given(low) == _as_given(high):
                break
            middle = (low + high) / 2
            low, high = (middle, high) if self.below(middle) < share else (low, middle)
        return _as_given((low + high) / 2)

    def critical(self, level: float) -> float:
        """The standard errors that a two-sided test at this level asks for."""
        return float(np.interp(1 - level / 2, *self._student[::-1]))

    def share_past(self, threshold: float, side: int, level: float) -> float:
        """The share of draws in which the delta is significantly above (1) or below (-1) the threshold."""
        return float((side * (self.means - threshold) >= self.critical(level) * self.errors).mean())

    @cached_property
    def _student(self) -> tuple[Floats, Floats]:
        return _student(round(self.freedom, 2))


def _as_given(delta: float) -> float:
    return min(max(round(delta, _DIGITS), -1.0), 1.0)


@lru_cache(maxsize=64)
def _student(freedom: float) -> tuple[Floats, Floats]:
    """Values of t and the chance below each. In the angle whose tangent is t / sqrt(freedom), the density is smooth."""
    edges = np.linspace(-1, 1, 4001) * min(math.pi / 2 - 1e-9, 12 / math.sqrt(freedom))
    density = np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)
    return math.sqrt(freedom) * np.tan(edges), np.r_[0, density.cumsum()] / density.sum()


@dataclass(frozen=True)
class Estimate:
    delta: float
    # 95%, and wide enough to hold for every candidate at once.
    interval: tuple[float, float]
    # Two-sided, for this candidate alone.
    p_value: float
    # The standard error that would be left with everything graded.
    error: float

    @classmethod
    def of(cls, deltas: Floats, sample: Sample) -> "Estimate":
        """Where every query's delta is known."""
        means = sample.shares @ deltas[:, None]
        return cls.spanning(
            float(means[0]), [Distribution(means, sample.errors(deltas[:, None]), sample.freedom)]
        )

    @classmethod
    def spanning(cls, delta: float, readings: Sequence[Distribution], candidates: int = 1) -> "Estimate":
        tail = LEVEL / candidates / 2
        low = min(one.quantile(tail) for one in readings)
        high = max(one.quantile(1 - tail) for one in readings)
        below, above = (
            max(one.below(_TIE / 10) for one in readings),
            1 - min(one.below(-_TIE / 10) for one in readings),
        )
        return cls(
            delta,
            (min(low, delta) + 0.0, max(high, delta) + 0.0),
            min(2 * below, 2 * above, 1),
            round(max(float(one.errors.mean()) for one in readings), _DIGITS),
        )

    @property
    def detectable(self) -> float:
        """The smallest delta that this many queries would usually detect."""
        return _DETECTION_ERRORS * self.error

    def queries_to_tell(self, queries: int, smallest: float) -> int | None:
        """How many would usually show a delta of this size, or of `smallest`. None if there are enough."""
        size = max(abs(self.delta), smallest)
        if not size or self.detectable <= size:
            return None
        needed = queries * (self.detectable / size) ** 2
        step = 10 ** max(int(math.log10(needed)) - 1, 0)
        return int(math.ceil(needed / step) * step)


def holm(p_values: Sequence[float], tests: int) -> list[float]:
    """Corrected for that many tests. Any that are not listed count as having found nothing."""
    given = np.array(p_values)
    order = np.argsort(given)
    corrected = np.empty(len(given))
    corrected[order] = np.maximum.accumulate(given[order] * np.maximum(tests - np.arange(len(given)), 1))
    return [min(one, 1.0) for one in corrected.tolist()]
