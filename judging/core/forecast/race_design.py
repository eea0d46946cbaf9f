"""The model's effects where three runs or more share one pool. No run is treated differently from another.

An effect belongs to the documents that a run makes more of than the others do. So two runs with nearly the same
lists are forecast nearly alike, and a grade that one run asked for also tells on the rest.
"""

import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from judging.core.evidence import Evidence
from judging.core.forecast.design import (
    MODERATE,
    NARROW,
    SEARCH_ODDS,
    SLIGHT,
    WIDE,
    Design,
    Prior,
    as_table,
    height_at,
    search_so_far,
)
from judging.core.measures import Floats
from judging.core.slots import Slots

_EVEN_ODDS = {MODERATE: 4, WIDE: 1}
_UNEVEN_ODDS = {SLIGHT: 6, MODERATE: 1}


@dataclass(frozen=True)
class _RacePrior(Prior):
    """Its last shared effects are two for each run, whose spreads are fixed."""

    def spreads_given(self, shared: Floats) -> Floats:
        return self.shared_spreads


def rarity(evidence: Evidence) -> float:
    """From 0, where a quarter or more of the grades are above the lowest, to 1 where none is."""
    grades = [grade for row in evidence.graded.values() for grade in row.values()]
    # Ten imagined grades, half of them relevant, keep the first few from deciding it.
    return max(1 - 4 * (sum(grade > evidence.scale[0] for grade in grades) + 5) / (len(grades) + 10), 0)


def race_design(slots: Slots) -> Design:
    evidence = slots.evidence
    steps, runs = len(evidence.scale) - 1, len(evidence.runs)
    ranks = slots.every_rank[..., None]
    listed, height = np.isfinite(ranks).astype(np.float64), height_at(ranks, evidence.depth)
    standing, popularity = 2 * height.mean(axis=0) - 0.6, listed.mean(axis=0) - 0.5
    # Off a list, a document is taken to stand twice as deep.
    favour = _beside_the_rest(height + listed * np.log(2) / np.log(evidence.depth + 1))
    lead = _beside_the_rest(height - listed / 3)
    each_step, one = list(np.eye(steps)), np.ones(1)
    climb = np.linspace(-1, 1, steps) if steps > 1 else np.zeros(1)
    overlaps, base_grade, base_share = _about_queries(slots)
    found, missed = search_so_far(slots)
    rare = rarity(evidence)
    top = rare * (1 / ranks).mean(axis=0) * each_step[0]
    unseen = slots.spread(
        [doc_id not in evidence.grades.get(query_id, ()) for query_id, doc_id in slots.pairs]
    )[..., None]
    shared = [
        (one, WIDE),
        *((step, WIDE) for step in each_step),
        (standing, WIDE),
        (2 * (height**3).mean(axis=0), MODERATE),
        (height.max(axis=0) - 0.3, MODERATE),
        (popularity * standing, NARROW),
        (climb * standing, NARROW),
        (climb * popularity, NARROW),
        (2 * overlaps.mean(axis=0) - 1, MODERATE),
        (base_grade, WIDE),
        (base_share, MODERATE),
        # Rare answers gather where every run puts them first. The queue seldom asks there, as it decides nothing.
        (top, WIDE),
        (top * unseen, WIDE),
        (rare * unseen * each_step[0], NARROW),
        (popularity, MODERATE),
    ]
    sizes = list(itertools.product(SEARCH_ODDS, _EVEN_ODDS, _UNEVEN_ODDS))
    spreads = [
        [search, search, *(spread for _, spread in shared), *[even] * runs, *[uneven] * runs]
        for search, even, uneven in sizes
    ]
    odds = [SEARCH_ODDS[search] * _EVEN_ODDS[even] * _UNEVEN_ODDS[size] for search, even, size in sizes]
    # A run that fails on a query shares next to nothing with the others, so it may differ far more there.
    licence = np.hypot(1, WIDE * (1 - overlaps) ** 4)
    own = [
        ([one], MODERATE),
        (each_step, MODERATE),
        ([standing], MODERATE),
        (list(favour * licence), MODERATE),
    ]
    shape = (*slots.filled.shape, steps)
    return Design(
        shared=as_table([found - 0.5, missed, *(column for column, _ in shared), *favour, *lead], shape),
        own=as_table([column for columns, _ in own for column in columns], shape),
        prior=_RacePrior(
            shared_spreads=np.array(spreads),
            shared_odds=np.array(odds),
            uneven_count=2 * runs,
            own_kinds=np.repeat(np.arange(len(own)), [len(columns) for columns, _ in own]),
            own_spread=np.array([spread for _, spread in own]),
        ),
    )


def _beside_the_rest(values: Floats) -> Floats:
    """By run: how far each stands from the mean of all."""
    return np.asarray(values - values.mean(axis=0))


def _about_queries(slots: Slots) -> tuple[Floats, Floats, Floats]:
    """How far each run's list overlaps the others', how high the base labels are, and how many have one."""
    evidence = slots.evidence
    lowest, highest, others = evidence.scale[0], evidence.scale[-1], len(evidence.runs) - 1
    described = []
    for query_id in slots.query_ids:
        lists = [run[query_id][: evidence.depth] for run in evidence.runs]
        holders, base = Counter(itertools.chain(*lists)), evidence.base.get(query_id, {})
        longest = max(map(len, lists))
        overlaps = [(sum(map(holders.__getitem__, one)) - len(one)) / others / longest for one in lists]
        grades = sorted(min(max(base[doc_id], lowest), highest) for doc_id in holders.keys() & base.keys())
        above_middle = (sum(grades) - len(grades) * (lowest + highest) / 2) / (highest - lowest)
        described.append((*overlaps, 2 * above_middle / (len(grades) + 2), len(grades) / len(holders)))
    table = np.array(described, dtype=np.float64).reshape(-1, others + 3).T[..., None, None]
    return table[:-2], table[-2], table[-1]
