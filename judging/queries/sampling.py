"""Which queries of a log to sample, and how much traffic each then stands for.

A log is given as a histogram: how many queries were searched once, twice, and so on. Within a stratum, a query's
chance is in proportion to its searches, up to certainty, and its weight is its searches over its chance. A
stratum's weights then add up to its traffic in every sample, so the weighted mean is exactly unbiased.
"""

import random
from collections.abc import Mapping
from fractions import Fraction
from math import ceil
from typing import NamedTuple, TypeAlias

from judging.errors import JudgingError, Message, Option

STRATA = ("head", "torso", "tail")
Histogram: TypeAlias = Mapping[int, int]


class Draw(NamedTuple):
    """What to take from the queries that were searched equally often."""

    stratum: str
    queries: int
    weight: float
    chance: float


def traffic(histogram: Histogram) -> int:
    return sum(searches * queries for searches, queries in histogram.items())


def stratified(histogram: Histogram) -> dict[str, Histogram]:
    """Thirds of the traffic, most searched first. Equally frequent queries stay together, so one may be absent."""
    strata: dict[str, dict[int, int]] = {}
    total, before = traffic(histogram), 0
    for searches, queries in sorted(histogram.items(), reverse=True):
        # By where the group's middle lies, so that one large group is not all called head.
        third = 3 * (2 * before + searches * queries) // (2 * total)
        if not before and len(histogram) > 1:
            third = 0
        strata.setdefault(STRATA[third], {})[searches] = queries
        before += searches * queries
    return dict(strata)


def plan_draws(strata: Mapping[str, Histogram], size: int, seed: int) -> dict[int, Draw]:
    """By number of searches. In all, `size` queries are taken, or every one if there are fewer."""
    if size < len(strata):
        raise JudgingError(
            Message("Give ", Option("n"), f" of {len(strata)} or more: each stratum needs a query.")
        )
    generator = random.Random(str(seed))
    draws: dict[int, Draw] = {}
    for name, places in _allocated(strata, size).items():
        start = Fraction(generator.random())
        draws |= {
            searches: Draw(name, queries, weight, min(1.0, searches / weight))
            for searches, (queries, weight) in _systematic(strata[name], places, start).items()
        }
    return draws


def _allocated(strata: Mapping[str, Histogram], size: int) -> dict[str, int]:
    """In proportion to traffic. What a small stratum cannot fill goes to the others."""
    room = {name: sum(histogram.values()) for name, histogram in strata.items()}
    totals = {name: traffic(histogram) for name, histogram in strata.items()}
    places = dict.fromkeys(strata, 1)
    for _ in range(min(size, sum(room.values())) - len(strata)):
        unfilled = (name for name in strata if places[name] < room[name])
        places[max(unfilled, key=lambda name: totals[name] / (places[name] + 0.5))] += 1
    return places


def _systematic(histogram: Histogram, places: int, start: Fraction) -> dict[int, tuple[int, float]]:
    """Lays the stratum's searches end to end, and takes the queries under evenly spaced marks."""
    taken: dict[int, tuple[int, float]] = {}
    remaining, position = traffic(histogram), Fraction(0)
    for searches, queries in sorted(histogram.items(), reverse=True):
        if not position and searches * places >= remaining:
            # Wider than the space between marks, so certain to be taken, and standing for itself alone.
            taken[searches] = queries, searches
            places, remaining = places - queries, remaining - searches * queries
            continue
        end = position + Fraction(searches * queries * places, remaining)
        if marks := ceil(end - start) - ceil(position - start):
            taken[searches] = marks, remaining / places
        position = end
    return taken
