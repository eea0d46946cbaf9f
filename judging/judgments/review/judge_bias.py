"""Whether a model favours one run's documents beyond what people's grades for them explain."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from judging.evaluation.diffset import Pair
from judging.evaluation.measures import Lists

_FEWEST_A_SIDE, _FEWEST_QUERIES = 5, 3


class Lean(NamedTuple):
    # How much higher it puts the documents that the candidate ranks higher, in the model's own units.
    size: float
    # 95%.
    interval: tuple[float, float]
    pairs: int


def lean_towards(
    candidate: Lists, baseline: Lists, model: Mapping[Pair, float], people: Mapping[Pair, float]
) -> Lean | None:
    """Documents are compared within one of people's grades. Otherwise a model that is merely noisy would seem
    to favour the worse run, whose documents have more room to be overrated. None with too few on either side."""
    from scipy.special import stdtrit

    gaps = {pair: _rank(baseline, pair) - _rank(candidate, pair) for pair in people if pair in model}
    pairs = [pair for pair, gap in gaps.items() if gap]
    side = np.array([gaps[pair] > 0 for pair in pairs], float)
    _, query = np.unique([pair[0] for pair in pairs], return_inverse=True)
    queries = len(set(query.tolist()))
    if min(side.sum(), len(side) - side.sum()) < _FEWEST_A_SIDE or queries < _FEWEST_QUERIES:
        return None
    _, level = np.unique([people[pair] for pair in pairs], return_inverse=True)
    side, values = (
        column - (np.bincount(level, column) / np.bincount(level))[level]
        for column in (side, np.array([model[pair] for pair in pairs]))
    )
    if (spread := side @ side) < 1:
        return None
    size = float(side @ values / spread)
    # A model's errors go together within a query.
    by_query = np.bincount(query, side * (values - size * side))
    error = np.sqrt(by_query @ by_query * queries / (queries - 1)) / spread
    reach = float(stdtrit(queries - 1, 0.975) * error)
    return Lean(size, (size - reach, size + reach), len(pairs))


def _rank(run: Lists, pair: Pair) -> float:
    listed = run.get(pair[0], ())
    return listed.index(pair[1]) if pair[1] in listed else 1e9
