"""What the model may know about a pair before it is graded, and what it assumes before seeing any grade.

A grade is climbed a step at a time: is it above the lowest? If so, is it above the next? Each step's log-odds
is a sum of shared effects, which hold for the whole comparison, and of the query's own. Every effect starts
centred on 0: nothing is assumed about which run is better, or about how much is relevant.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from judging.core.evidence import Evidence
from judging.core.measures import Floats
from judging.core.slots import Ints, Slots

# Prior standard deviations in log-odds, where 1 takes even odds to 73%.
WIDE, MODERATE, NARROW, SLIGHT = 2.0, 1.0, 0.5, 0.25
# The odds of each spread. One run's advantage is left wide, so that the forecast does not lean to "no change".
_EVEN_ODDS = {MODERATE: 4, WIDE: 1}
_UNEVEN_ODDS = {SLIGHT / 2: 27, SLIGHT: 9, NARROW: 3, MODERATE: 1}
# Either queries have about one answer each, which the search so far says much about, or they do not.
SEARCH_ODDS = {SLIGHT / 2: 1, WIDE: 1}
# The place among the shared effects of having found a relevant document already.
FOUND = 0
# Relevant documents are rare once they are fewer than this share of the examples, and of ten imagined ones.
_RARE, _IMAGINED = 0.25, 10
# Any further strata are the smallest, and have only their queries' own effects.
_MOST_STRATA = 32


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
class Design:
    # By query, slot, step and effect.
    shared: Floats
    own: Floats
    prior: Prior


def design(slots: Slots) -> Design:
    evidence = slots.evidence
    steps = len(evidence.scale) - 1
    ranks = slots.ranks(evidence.depth)[..., None]
    listed = np.isfinite(ranks).astype(np.float64)
    both, side = listed[0] * listed[1], listed[1] - listed[0]
    height = height_at(ranks, evidence.depth)
    standing, lead, peak = height[1] + height[0] - 0.6, height[1] - height[0], height**3
    # How much more the candidate makes of the document. Off a list, it is taken to stand twice as deep.
    favour = lead + side * np.log(2) / np.log(evidence.depth + 1)
    direction = np.sign(lead)
    each_step, one = list(np.eye(steps)), np.ones(1)
    climb = np.linspace(-1, 1, steps) if steps > 1 else np.zeros(1)
    overlap, base_grade, base_share = _about_queries(slots)
    # A run that fails on a query shares next to nothing with the other, so such queries may differ far more.
    apart = ((1 - overlap) / 2) ** 4
    found, missed = search_so_far(slots)
    unseen = (
        _rarity(evidence)
        * slots.spread([pair[1] not in evidence.grades.get(pair[0], ()) for pair in slots.pairs])[..., None]
    )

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
    sizes = list(itertools.product(SEARCH_ODDS, _EVEN_ODDS, _UNEVEN_ODDS))
    spreads = [
        [search, search, *(spread for _, spread in shared), even, *[size] * len(uneven)]
        for search, even, size in sizes
    ]
    odds = [SEARCH_ODDS[search] * _EVEN_ODDS[even] * _UNEVEN_ODDS[size] for search, even, size in sizes]
    own = [
        ([one], MODERATE),
        (each_step, MODERATE),
        ([standing], MODERATE),
        ([favour], MODERATE),
        ([favour * apart], WIDE),
    ]
    shape = (*slots.filled.shape, steps)
    return Design(
        shared=as_table([found - 0.5, missed, *(column for column, _ in shared), favour, *uneven], shape),
        own=as_table([column for columns, _ in own for column in columns], shape),
        prior=Prior(
            shared_spreads=np.array(spreads),
            shared_odds=np.array(odds),
            uneven_count=len(uneven),
            own_kinds=np.repeat(np.arange(len(own)), [len(columns) for columns, _ in own]),
            own_spread=np.array([spread for _, spread in own]),
        ),
    )


def _rarity(evidence: Evidence) -> float:
    """From 0, where relevant documents are common, to 1."""
    above_lowest, count = evidence.graded_counts
    return max(1 - (above_lowest + _IMAGINED / 2) / (count + _IMAGINED) / _RARE, 0)


def _strata(slots: Slots) -> Floats:
    """By stratum and query: whether it is in there, less the share that are, so that the whole is unaffected."""
    members = slots.evidence.members[:_MOST_STRATA]
    return np.asarray(members[:, slots.rows] - members.mean(axis=1, keepdims=True))[..., None, None]


def as_table(columns: list[Floats], shape: tuple[int, ...]) -> Floats:
    table = np.empty((*shape, len(columns)))
    for place, column in enumerate(columns):
        table[..., place] = column
    return table


def search_so_far(slots: Slots) -> Floats:
    """Whether a relevant document came before each slot and, if none did, how much was searched in vain.

    Where a query has just one answer, finding it makes the rest less likely, and missing it makes them more so.
    A query's own effects can only say the opposite. Base labels come first, then the grades from the top of the
    lists down, and then the unjudged, so that no grade helps to explain itself.
    """
    evidence = slots.evidence
    described: list[float] = []
    runs, lowest = evidence.runs, evidence.scale[0]
    heights = (height_at(np.arange(1.0, evidence.depth + 1), evidence.depth) / len(runs)).tolist()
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


def height_at(ranks: Floats, depth: int) -> Floats:
    """1 at the top, falling to 0 just past the end of the list."""
    return np.asarray(np.maximum(1 - np.log(ranks) / np.log(depth + 1), 0))


def _about_queries(slots: Slots) -> Floats:
    """How far each query's two lists overlap, how high their base labels are, and how many have one.

    Nobody knows how base labels were chosen, so they are never examples of what an unjudged document gets.
    They only describe a query, and the comparison's own grades decide what that description is worth.
    """
    evidence = slots.evidence
    lowest, highest = evidence.scale[0], evidence.scale[-1]
    described = []
    for query_id in slots.query_ids:
        before, after = (run[query_id][: evidence.depth] for run in (evidence.baseline, evidence.candidate))
        listed, base = {*before, *after}, evidence.base.get(query_id, {})
        overlap = (len(before) + len(after) - len(listed)) / max(len(before), len(after))
        grades = sorted(min(max(base[doc_id], lowest), highest) for doc_id in listed if doc_id in base)
        above_middle = (sum(grades) - len(grades) * (lowest + highest) / 2) / (highest - lowest)
        described.append((2 * overlap - 1, 2 * above_middle / (len(grades) + 2), len(grades) / len(listed)))
    return np.array(described, dtype=np.float64).reshape(-1, 3).T[..., None, None]
