"""The value of each finding. Rows named in the details are rows of the whole corpus, sampled or not."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from judging.embeddings.checks.findings import Measurement
from judging.embeddings.checks.rows import NEAR_DUPLICATE, Rows
from judging.embeddings.checks.space import Space, variation
from judging.evaluation.measures import Floats

EXAMPLES = 10
MAD_TO_SIGMA = 1.4826
ISLAND_SHARE = 0.005


def _skewness(counts: Rows) -> float:
    deviations = counts - counts.mean()
    return float((deviations**3).mean() / deviations.std() ** 3) if deviations.any() else 0.0


def _median_and_mad(values: Floats) -> tuple[float, float]:
    median = float(np.median(values))
    return median, float(np.median(np.abs(values - median)))


def _examples(space: Space, strength: Floats | Rows | NDArray[np.bool_]) -> list[int]:
    """The rows where `strength` is highest, among those where it is above 0."""
    strongest = np.argsort(-strength.astype(np.float64), kind="stable")[:EXAMPLES]
    return [int(space.rows[row]) for row in strongest if strength[row] > 0]


def components(count: int, one_end: Rows, other_end: Rows) -> Rows:
    """For each node of an undirected graph, the lowest node that it is connected to."""
    roots = np.arange(count)
    while (open_edges := roots[one_end] != roots[other_end]).any():
        one_end, other_end = roots[one_end[open_edges]], roots[other_end[open_edges]]
        np.minimum.at(roots, np.maximum(one_end, other_end), np.minimum(one_end, other_end))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    return roots


def noise_distance(count: int, width: int, above: float) -> float:
    """The median nearest-neighbour distance, among those `above`, that Gaussian noise of this shape has.

    The angle between two such rows has a density proportional to sin^(width - 2), so no noise is drawn.
    """
    edges = np.linspace(0, np.pi, 100_001)
    density = np.sin((edges[1:] + edges[:-1]) / 2) ** (width - 2)
    nearer = np.concatenate([[0], density.cumsum() / density.sum()])
    distances = 1 - np.cos(edges)
    farther = (1 - np.interp(above, distances, nearer)) * 0.5 ** (1 / (count - 1))
    return float(np.interp(1 - farther, nearer, distances))


def _hubness(space: Space) -> Measurement:
    counts = space.occurrences
    return Measurement(_skewness(counts), {"most_lists": int(counts.max()), "rows": _examples(space, counts)})


def _antihubs(space: Space) -> Measurement:
    unlisted = space.occurrences == 0
    excess = max(0.0, float(unlisted.mean()) - math.exp(-space.k))
    return Measurement(excess, {"rows": _examples(space, unlisted)})


def _anisotropy(space: Space) -> Measurement:
    return Measurement(space.anisotropy)


def _effective_rank(space: Space) -> Measurement:
    spectrum = space.spectrum
    rank = float(spectrum.sum() ** 2 / (spectrum @ spectrum)) if spectrum.any() else 0.0
    return Measurement(rank / min(len(space.column_variances), len(space.rows) - 1), {"dimensions": rank})


def _collapse(space: Space) -> Measurement:
    # A sample seldom holds both of two copies, so exact ones are counted over every row.
    has_copy = space.copies.has_copy
    only_near = (space.neighbours.cosines[:, 0] >= NEAR_DUPLICATE) & ~has_copy[space.rows]
    details = {
        "exact_copies": len(space.copies.repeats),
        "near_copies": int(only_near.sum()),
        "rows": (space.copies.repeats[:EXAMPLES].tolist() + _examples(space, only_near))[:EXAMPLES],
    }
    return Measurement(min(1.0, float(has_copy.mean() + only_near.mean())), details)


def _rogue_dimensions(space: Space) -> Measurement:
    variances = space.column_variances
    ratio = float(variances.max() / variances.mean()) if variances.any() else 0.0
    return Measurement(ratio, {"column": int(variances.argmax())})


def _norms(space: Space) -> Measurement:
    details = {
        "zero_rows": len(space.zero_rows),
        "shortest": float(space.lengths.min()),
        "longest": float(space.lengths.max()),
        "rows": space.zero_rows[:EXAMPLES].tolist(),
    }
    return Measurement(variation(space.lengths), details)


def _metric_mismatch(space: Space) -> Measurement:
    if space.neighbours.by_dot_product is None:
        return Measurement(1.0)
    both = np.sort(np.hstack([space.neighbours.rows, space.neighbours.by_dot_product]), axis=1)
    return Measurement(int(np.count_nonzero(np.diff(both, axis=1) == 0)) / space.neighbours.rows.size)


def _distance_concentration(space: Space) -> Measurement | None:
    if not len(space.distinct_distances):
        return None
    contrast = (1 - space.anisotropy) / float(np.median(space.distinct_distances))
    of_noise = 1 / noise_distance(len(space.rows), len(space.column_variances), 1e-4)
    return Measurement(contrast / of_noise, {"contrast": contrast, "contrast_of_noise": of_noise})


def _outliers(space: Space) -> Measurement:
    if not len(space.distinct_distances):
        return Measurement(0.0)
    median, mad = _median_and_mad(space.distinct_distances)
    cutoff = median + 3 * MAD_TO_SIGMA * mad if mad else 4 * median
    details = {"cutoff_distance": cutoff, "rows": _examples(space, space.distances - cutoff)}
    return Measurement(float((space.distances > cutoff).mean()), details)


def _connectivity(space: Space) -> Measurement:
    count, k = len(space.rows), space.k
    island_size = max(k + 1, math.ceil(ISLAND_SHARE * count))
    sources, targets = np.arange(count).repeat(k), space.neighbours.rows.ravel()
    roots = components(count, sources, targets)
    stranded = np.bincount(roots)[roots] < island_size
    near = space.neighbours.cosines.ravel() >= NEAR_DUPLICATE
    group_sizes = np.bincount(components(count, sources[near], targets[near]))
    details = {
        "islands": len(np.unique(roots[stranded])),
        "island_size": island_size,
        # More than k near copies fill each other's lists, and so cut themselves off.
        "duplicate_islands": int(((group_sizes > k) & (group_sizes < island_size)).sum()),
        "rows": _examples(space, stranded),
    }
    return Measurement(float(stranded.mean()), details)


def _query_gap(space: Space) -> Measurement | None:
    if space.query_hits is None or not len(space.distinct_distances):
        return None
    return Measurement(float(np.median(space.query_distances) / np.median(space.distinct_distances)))


def _query_hubness(space: Space) -> Measurement | None:
    if space.query_hits is None:
        return None
    counts = np.bincount(space.query_hits.rows.ravel(), minlength=len(space.rows))
    # Random results make each count binomial, which is very skewed when few queries meet many rows.
    share = space.k / len(space.rows)
    by_chance = (1 - 2 * share) / math.sqrt(len(space.query_distances) * share * (1 - share))
    details = {"by_chance": by_chance, "most_lists": int(counts.max()), "rows": _examples(space, counts)}
    return Measurement(_skewness(counts), details, scale=max(1.0, by_chance))


MEASUREMENTS: dict[str, Callable[[Space], Measurement | None]] = {
    "hubness": _hubness,
    "antihubs": _antihubs,
    "anisotropy": _anisotropy,
    "effective_rank": _effective_rank,
    "collapse": _collapse,
    "rogue_dimensions": _rogue_dimensions,
    "norms": _norms,
    "metric_mismatch": _metric_mismatch,
    "distance_concentration": _distance_concentration,
    "outliers": _outliers,
    "connectivity": _connectivity,
    "query_gap": _query_gap,
    "query_hubness": _query_hubness,
}


def measure(space: Space) -> dict[str, Measurement]:
    """Every finding that has a value here. `query_shift` needs a baseline, and so stands apart."""
    return {name: found for name, value_of in MEASUREMENTS.items() if (found := value_of(space))}


def query_cutoff(space: Space) -> float | None:
    """The distance past which a later audit counts a query as shifted."""
    if space.query_hits is None:
        return None
    median, mad = _median_and_mad(space.query_distances)
    return median + 3 * mad


def query_shift(space: Space, cutoff: float) -> Measurement:
    # With no spread in the baseline, rounding alone would put the same queries past the cutoff.
    shifted = space.query_distances > cutoff + 1e-6
    details = {"cutoff_distance": cutoff, "query_rows": np.flatnonzero(shifted)[:EXAMPLES].tolist()}
    return Measurement(float(shifted.mean()), details)
