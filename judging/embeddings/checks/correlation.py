"""Spearman's correlation over a few states, with its interval, its p-value and Holm's adjustment."""

import functools
import itertools

import numpy as np

from judging.embeddings.checks.rows import Rows, spans
from judging.evaluation.measures import Floats

EXHAUSTIVE_UP_TO = 8
PERMUTATIONS = 20_000
RESAMPLES = 2_000
SEED = 0


def _standard_ranks(values: Floats) -> Floats:
    """Mean ranks along the last axis, centred and scaled to length 1. All zero where the values are equal."""
    ranks = np.sign(values[..., :, None] - values[..., None, :]).sum(axis=-1)
    lengths = np.linalg.norm(ranks, axis=-1, keepdims=True)
    scaled: Floats = ranks / np.where(lengths > 0, lengths, 1)
    return scaled


def spearman(one: Floats, other: Floats) -> float:
    # Rounded, so that a correlation of exactly 0.5 does not fall short of it.
    return round(float(_standard_ranks(one) @ _standard_ranks(other)), 12)


def bootstrap_interval(one: Floats, other: Floats) -> tuple[float, float]:
    """The 95% percentile interval. A resample in which either side is constant has no correlation."""
    draws = np.random.default_rng(SEED).integers(len(one), size=(RESAMPLES, len(one)))
    varied = draws[(np.ptp(one[draws], axis=1) > 0) & (np.ptp(other[draws], axis=1) > 0)]
    correlations = [
        np.vecdot(_standard_ranks(one[varied[span]]), _standard_ranks(other[varied[span]]))
        for span in spans(len(varied), 100)
    ]
    low, high = np.percentile(np.concatenate(correlations).round(12), [2.5, 97.5])
    return float(low), float(high)


@functools.lru_cache(maxsize=2)
def _orders(count: int) -> Rows:
    if count <= EXHAUSTIVE_UP_TO:
        return np.array(list(itertools.permutations(range(count))))
    orders = np.tile(np.arange(count), (PERMUTATIONS, 1))
    # The observed order stays among them, so that no p-value is 0.
    orders[1:] = np.random.default_rng(SEED).permuted(orders[1:], axis=1)
    return orders


def permutation_p(one: Floats, other: Floats) -> float:
    """The chance of a correlation at least this high when the two are unrelated."""
    shuffled = _standard_ranks(one)[_orders(len(one))] @ _standard_ranks(other)
    return float((shuffled >= spearman(one, other) - 1e-9).mean())


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)
