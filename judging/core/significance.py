"""Would other queries agree? A paired bootstrap and a randomisation test over queries, both seeded."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from judging.core.measures import Floats
from judging.core.weights import shares

SEED = 0
TIE = 1e-12
# z(0.975) + z(0.8): the standard errors that a delta must span to be found four times in five.
_DETECTION_ERRORS = 2.8
_CELLS_AT_ONCE = 500_000
_MOST_TO_ENUMERATE = 13
_MANY = 1_000
_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * 2.0 - 1
# A Poisson count with a mean of 1 for each value of a byte. Its mean and variance are 1 to within 0.4%.
_POISSON = np.repeat(np.arange(6.0), [94, 94, 47, 16, 4, 1])


@dataclass(frozen=True)
class PairedTest:
    # 95%, by the percentile method.
    ci: tuple[float, float]
    # Two-sided, and never 0.
    p_value: float
    wins: int
    ties: int
    losses: int
    # The smallest mean delta that this many queries would usually detect.
    detectable: float


def paired_test(deltas: Floats, weights: Floats | None = None) -> PairedTest:
    """Tests one measure's per-query deltas."""
    return paired_tests(np.asarray(deltas, dtype=np.float64)[:, None], weights)[0]


def paired_tests(deltas: Floats, weights: Floats | None = None) -> list[PairedTest]:
    """Tests each column of a queries-by-measures table. All share the same draws, which are most of the cost.

    With `weights`, of the weighted mean: a resampled query brings its weight along.
    """
    every = np.where(np.abs(deltas) > TIE, deltas, 0)
    # Scaled to a mean of 1, so that equal weights give just what no weights give.
    sizes = np.ones(len(every)) if weights is None else shares(weights, len(every))
    deltas, sizes = every[sizes > 0], sizes[sizes > 0] / sizes[sizes > 0].mean()
    count, parts = len(deltas), deltas * sizes[:, None]
    random, table = np.random.default_rng(SEED), np.column_stack([parts, sizes])
    sums = np.concatenate([_resample(random, size, count) @ table for size in _batches(count)])
    flipped = np.concatenate([_signs(random, size, count) @ parts for size in _batches(count)])
    low, high = np.quantile(sums[:, :-1] / sums[:, -1:], [0.025, 0.975], axis=0)
    return [
        PairedTest(
            ci=(float(low[index]), float(high[index])),
            p_value=_p_value(parts[:, index], flipped[:, index]),
            wins=int((column > 0).sum()),
            ties=int((column == 0).sum()),
            losses=int((column < 0).sum()),
            detectable=_DETECTION_ERRORS * standard_error(deltas[:, index], sizes) if count > 1 else 1.0,
        )
        for index, column in enumerate(every.T)
    ]


def standard_error(deltas: Floats, weights: Floats | None = None) -> float:
    """Of the mean, taking every query's delta to vary alike. 0 for a single query."""
    parts = shares(weights, len(deltas))
    unevenness = float(parts @ parts)
    if unevenness >= 1:
        return 0.0
    variance = parts @ (deltas - parts @ deltas) ** 2 / (1 - unevenness)
    return float(np.sqrt(variance * unevenness))


def _batches(count: int) -> Iterator[int]:
    """10,000 draws, or 2,000 for large query sets, in batches that keep memory flat."""
    draws = 10_000 if count <= _MANY else 2_000
    size = max(_CELLS_AT_ONCE // count, 1)
    for start in range(0, draws, size):
        yield min(size, draws - start)


def _resample(random: np.random.Generator, size: int, count: int) -> Floats:
    """How often each query is drawn, for `size` draws with replacement.

    Among many queries those counts are as good as independent Poisson ones, which are far quicker to draw.
    """
    if count > _MANY:
        return _POISSON.take(random.integers(256, size=(size, count), dtype=np.uint8))
    drawn = random.integers(count, size=(size, count)) + np.arange(size)[:, None] * count
    return np.bincount(drawn.ravel(), minlength=size * count).reshape(size, count).astype(np.float64)


def _signs(random: np.random.Generator, size: int, count: int) -> Floats:
    packed = random.integers(256, size=(size, (count + 7) // 8), dtype=np.uint8)
    return _SIGNS.take(packed, axis=0).reshape(size, -1)[:, :count]


def _p_value(deltas: Floats, flipped_sums: Floats) -> float:
    as_extreme = abs(deltas.sum()) - 1e-9
    changed = deltas[deltas != 0]
    if len(changed) <= _MOST_TO_ENUMERATE:
        every_flip = (np.arange(2 ** len(changed))[:, None] >> np.arange(len(changed)) & 1) * 2.0 - 1
        return float((np.abs(every_flip @ changed) >= as_extreme).mean())
    return float((1 + (np.abs(flipped_sums) >= as_extreme).sum()) / (1 + len(flipped_sums)))
