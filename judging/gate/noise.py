"""How far a metric moves when nothing has changed."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from judging.evaluation.measures import EPSILON

# One more run falls outside the range of n runs with probability 2 / (n + 1).
ENOUGH_RUNS = 5


@dataclass(frozen=True)
class Spread:
    values: tuple[float, ...]
    mean: float
    deviation: float
    # The largest delta between any two of the runs.
    band: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        width = max(values) - min(values)
        band = width if width > EPSILON else 0.0
        return cls(tuple(values), statistics.fmean(values), statistics.stdev(values), band)
