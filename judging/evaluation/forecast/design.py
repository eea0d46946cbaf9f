"""What the model may know about a pair before it is graded, and what it assumes before seeing any grade.

A grade is climbed a step at a time: is it above the lowest? If so, is it above the next? Each step's log-odds
is a sum of shared effects, which hold for the whole comparison, and of the query's own. Every effect starts
centred on 0: nothing is assumed about which run is better, or about how much is relevant.
"""

import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from judging.evaluation.measures import Floats
from judging.evaluation.slots import Ints, PairTable

# Prior standard deviations in log-odds, where 1 takes even odds to 73%.
WIDE, MODERATE, NARROW, SLIGHT = 2.0, 1.0, 0.5, 0.25
# The odds of each spread. One run's advantage is left wide, so that the forecast does not lean to "no change".
_EVEN_ODDS = {MODERATE: 4, WIDE: 1}
_UNEVEN_ODDS = {SLIGHT / 2: 27, SLIGHT: 9, NARROW: 3, MODERATE: 1}
# Either queries have about one answer each, which the search so far says much about, or they do not.
_SEARCH_ODDS = {SLIGHT / 2: 1, WIDE: 1}
# The place among the shared effects of having found a relevant document already.
FOUND = 0
# Any further strata are the smallest, and have only their queries' own effects.
_MOST_STRATA, _MOST_STRATUM_EFFECTS = 32, 192
_UNEVEN_ODDS_AMONG_MANY = {SLIGHT: 6, MODERATE: 1}


@dataclass(frozen=True)
class Prior:
    # Several sets of spreads, one a row, and the odds of each.
    shared_spreads: Floats
    shared_odds: Floats
    # The last shared effects are one run's even advantage, and then this many ways in which it may vary.
    uneven_count: int
    # Own effects of one kind have one spread. These are first guesses, which the grades correct.
    own_kinds: Ints
    own_spread: Floats
    # What each row of spreads is centred on, if not on 0.
    shared_means: Floats | None = None

    def spreads_given(self, shared: Floats) -> Floats:
        """A large advantage may also vary more. Without a limit, the two would drive each other up."""
        spreads, count = self.shared_spreads.copy(), self.uneven_count
        excess = np.clip(abs(shared[-count - 1]) - NARROW, 0, MODERATE)
        spreads[:, -count:] = np.hypot(spreads[:, -count:], excess)
        return spreads


@dataclass(frozen=True)
class _FixedPrior(Prior):
    """Its last shared effects are two for each run, whose spreads are fixed."""

    def spreads_given(self, shared: Floats) -> Floats:
        return self.shared_spreads


@dataclass(frozen=True)
class Design:
    # By query, slot, step and effect.
    shared: Floats
    own: Floats
    prior: Prior


def design(slots: PairTable) -> Design:
    return _of_two(slots) if len(slots.evidence.distinct) == 2 else _of_many(slots)


def _of_two(slots: PairTable) -> Design:
    """Swapping the runs only turns the sign of some effects, so neither is favoured."""
    evidence = slots.evidence
    steps = len(evidence.scale) - 1
    ranks = slots.ranks(evidence.depth, evidence.distinct)[..., None]
    listed = np.isfinite(ranks).astype(np.float64)
    both, side = listed[0] * listed[1], listed[1] - listed[0]
    height = _height_at(ranks, evidence.depth)
    standing, lead, peak = height[1] + height[0] - 0.6, height[1] - height[0], height**3
    # How much more the second run makes of the document. Off a list, it is taken to stand twice as deep.
    favour = lead + side * np.log(2) / np.log(evidence.depth + 1)
    direction = np.sign(lead)
    each_step, one = list(np.eye(steps)), np.ones(1)
    climb = np.linspace(-1, 1, steps) if steps > 1 else np.zeros(1)
    overlaps, base_grade, base_share = _about_queries(slots)
    overlap = 2 * overlaps[0] - 1
    # A run that fails on a query shares next to nothing with the other, so such queries may differ far more.
    apart = ((1 - overlap) / 2) ** 4
    found, missed = _search_so_far(slots)
    unseen = evidence.rarity * _unjudged(slots)

    shared = [
        # How relevant the documents are.
        (one, WIDE),
        *((step, WIDE) for step in each_step),
        (standing, WIDE),
        (peak[1] + peak[0], MODERATE),
        (both - 0.5, WIDE),
        (both * standing, MODERATE),
        (climb * standing, NARROW),
        (climb * both, NARROW),
        (overlap, MODERATE),
        (overlap * both, MODERATE),
        (overlap * standing, MODERATE),
        (base_grade, WIDE),
        (base_share, MODERATE),
        # The queue favours queries whose lists differ most, and the better run there may not be the better one.
        (favour * apart, MODERATE),
        # A few relevant documents near the top say little of the depths, so the rest may differ from them.
        (unseen, NARROW),
        (unseen * direction, NARROW),
        # A stratum may fall while the whole rises, and by moves of a place or two.
        *((stratum * lean, MODERATE) for stratum in _strata(slots) for lean in (favour, direction)),
    ]
    # Which run is better: one even advantage, and the ways in which it may vary with rank and grade.
    uneven = [side, lead, lead * both, peak[1] - peak[0], climb * lead, favour * overlap]
    sizes = list(itertools.product(_SEARCH_ODDS, _EVEN_ODDS, _UNEVEN_ODDS))
    spreads = [
        [search, search, *(spread for _, spread in shared), even, *[size] * len(uneven)]
        for search, even, size in sizes
    ]
    odds = [_SEARCH_ODDS[search] * _EVEN_ODDS[even] * _UNEVEN_ODDS[size] for search, even, size in sizes]
    own = [
        ([one], MODERATE),
        (each_step, MODERATE),
        ([standing], MODERATE),
        ([favour], MODERATE),
        ([favour * apart], WIDE),
    ]
    shape = (*slots.filled.shape, steps)
    return Design(
        shared=_as_table([found - 0.5, missed, *(column for column, _ in shared), favour, *uneven], shape),
        own=_as_table([column for columns, _ in own for column in columns], shape),
        prior=Prior(
            shared_spreads=np.array(spreads),
            shared_odds=np.array(odds),
            uneven_count=len(uneven),
            own_kinds=np.repeat(np.arange(len(own)), [len(columns) for columns, _ in own]),
            own_spread=np.array([spread for _, spread in own]),
        ),
    )


def _of_many(slots: PairTable) -> Design:
    """An effect belongs to the documents that a run makes more of than the others do.

    So two runs with nearly the same lists are forecast nearly alike, and a grade for one also tells on the rest.
    """
    evidence = slots.evidence
    steps, runs = len(evidence.scale) - 1, len(evidence.distinct)
    ranks = slots.ranks(evidence.depth, evidence.distinct)[..., None]
    listed, height = np.isfinite(ranks).astype(np.float64), _height_at(ranks, evidence.depth)
    standing, popularity = 2 * height.mean(axis=0) - 0.6, listed.mean(axis=0) - 0.5
    # Off a list, a document is taken to stand twice as deep.
    favour = _beside_the_rest(height + listed * np.log(2) / np.log(evidence.depth + 1))
    lead = _beside_the_rest(height - listed / 3)
    each_step, one = list(np.eye(steps)), np.ones(1)
    climb = np.linspace(-1, 1, steps) if steps > 1 else np.zeros(1)
    overlaps, base_grade, base_share = _about_queries(slots)
    found, missed = _search_so_far(slots)
    rare = evidence.rarity
    top = rare * (1 / ranks).mean(axis=0) * each_step[0]
    unseen = _unjudged(slots)
    direction = _beside_the_rest(np.sign(_beside_the_rest(height).round(9)) / 2)
    strata = _strata(slots)[: _MOST_STRATUM_EFFECTS // (2 * runs)]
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
        # Between any two runs these come to the same spread as where there are only two.
        *((stratum * lean, MODERATE * 2**0.5) for stratum in strata for lean in (*favour, *direction)),
    ]
    sizes = list(itertools.product(_SEARCH_ODDS, _EVEN_ODDS, _UNEVEN_ODDS_AMONG_MANY))
    spreads = [
        [search, search, *(spread for _, spread in shared), *[even] * runs, *[uneven] * runs]
        for search, even, uneven in sizes
    ]
    odds = [
        _SEARCH_ODDS[search] * _EVEN_ODDS[even] * _UNEVEN_ODDS_AMONG_MANY[size]
        for search, even, size in sizes
    ]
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
        shared=_as_table([found - 0.5, missed, *(column for column, _ in shared), *favour, *lead], shape),
        own=_as_table([column for columns, _ in own for column in columns], shape),
        prior=_FixedPrior(
            shared_spreads=np.array(spreads),
            shared_odds=np.array(odds),
            uneven_count=2 * runs,
            own_kinds=np.repeat(np.arange(len(own)), [len(columns) for columns, _ in own]),
            own_spread=np.array([spread for _, spread in own]),
        ),
    )


def _unjudged(slots: PairTable) -> Floats:
    grades = slots.evidence.grades
    return slots.spread([doc_id not in grades.get(query_id, ()) for query_id, doc_id in slots.pairs])[
        ..., None
    ]


def _strata(slots: PairTable) -> Floats:
    """By stratum and query: whether it is in there, less the share that are, so that the whole is unaffected."""
    members = slots.evidence.members[:_MOST_STRATA]
    return np.asarray(members[:, slots.rows] - members.mean(axis=1, keepdims=True))[..., None, None]


def _as_table(columns: list[Floats], shape: tuple[int, ...]) -> Floats:
    table = np.empty((*shape, len(columns)))
    for place, column in enumerate(columns):
        table[..., place] = column
    return table


def _search_so_far(slots: PairTable) -> Floats:
    """Whether a relevant document came before each slot and, if none did, how much was searched in vain.

    Where a query has just one answer, finding it makes the rest less likely, and missing it makes them more so.
    A query's own effects can only say the opposite. Base labels come first, then the grades from the top of the
    lists down, and then the unjudged, so that no grade helps to explain itself.
    """
    evidence = slots.evidence
    described: list[float] = []
    runs, lowest = [evidence.runs[place] for place in evidence.distinct], evidence.scale[0]
    heights = (_height_at(np.arange(1.0, evidence.depth + 1), evidence.depth) / len(runs)).tolist()
    for query_id, doc_ids in zip(slots.query_ids, slots.doc_ids, strict=True):
        grades, base = evidence.grades.get(query_id, {}), evidence.base.get(query_id, {})
        standings: dict[str, float] = {}
        for run in runs:
            for doc_id, height in zip(run[query_id], heights, strict=False):
                if doc_id in grades:
                    standings[doc_id] = standings.get(doc_id, 0) + height
        # The search in vain before each document, up to the first relevant one. After that it is -1.
        before, searched = {}, 0.0
        for _, depth, doc_id in sorted(
            [(one not in base, -height, one) for one, height in standings.items()]
        ):
            before[doc_id] = searched
            if grades[doc_id] > lowest:
                searched = -1
                break
            searched -= depth
        described += map(before.get, doc_ids, itertools.repeat(searched))
    searches = np.array(described, dtype=np.float64)
    hits, misses = (searches < 0).astype(np.float64), searches.clip(min=0)
    return np.stack([slots.spread(hits), slots.spread(np.tanh(misses))])[..., None]


def _height_at(ranks: Floats, depth: int) -> Floats:
    """1 at the top, falling to 0 just past the end of the list."""
    return np.asarray(np.maximum(1 - np.log(ranks) / np.log(depth + 1), 0))


def _beside_the_rest(values: Floats) -> Floats:
    """By run: how far each stands from the mean of all."""
    return np.asarray(values - values.mean(axis=0))


def _about_queries(slots: PairTable) -> tuple[Floats, Floats, Floats]:
    """How far each run's list overlaps the others', how high the base labels are, and how many have one.

    Nobody knows how base labels were chosen, so they are never examples of what an unjudged document gets.
    They only describe a query, and the comparison's own grades decide what that description is worth.
    """
    evidence = slots.evidence
    lowest, highest, others = evidence.scale[0], evidence.scale[-1], len(evidence.distinct) - 1
    described = []
    for query_id in slots.query_ids:
        lists = [evidence.runs[place][query_id][: evidence.depth] for place in evidence.distinct]
        holders, base = Counter(itertools.chain(*lists)), evidence.base.get(query_id, {})
        longest = max(map(len, lists))
        overlaps = [(sum(map(holders.__getitem__, one)) - len(one)) / others / longest for one in lists]
        grades = sorted(min(max(base[doc_id], lowest), highest) for doc_id in holders.keys() & base.keys())
        above_middle = (sum(grades) - len(grades) * (lowest + highest) / 2) / (highest - lowest)
        described.append((*overlaps, 2 * above_middle / (len(grades) + 2), len(grades) / len(holders)))
    table = np.array(described, dtype=np.float64).reshape(-1, others + 3).T[..., None, None]
    return table[:-2], table[-2], table[-1]
