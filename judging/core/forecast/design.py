"""What the model may know about a pair before it is graded, and what it assumes before seeing any grade.

A grade is climbed a step at a time: is it above the lowest? If so, is it above the next? Each step's log-odds is a
sum of shared effects, which hold for the whole comparison, and of the query's own.
"""

from dataclasses import dataclass

import numpy as np

from judging.core.measures import Floats
from judging.core.slots import Ints, Slots

# Prior standard deviations in log-odds, where 1 takes even odds to 73%.
WIDE, MODERATE, NARROW = 2.0, 1.0, 0.5


@dataclass(frozen=True)
class Design:
    # By query, slot, step and effect.
    shared: Floats
    own: Floats
    shared_spread: Floats
    # Own effects of one kind have one spread. These are first guesses, which the grades correct.
    own_kinds: Ints
    own_spread: Floats


def design(slots: Slots) -> Design:
    evidence = slots.evidence
    steps = len(evidence.scale) - 1
    ranks = slots.ranks(evidence.depth)[..., None]
    listed = np.isfinite(ranks).astype(np.float64)
    # 1 at the top, falling to 0 just past the end of the list.
    height = np.maximum(1 - np.log(ranks) / np.log(evidence.depth + 1), 0)
    both = listed[0] * listed[1]
    standing, lead, side = height[1] + height[0] - 0.6, height[1] - height[0], listed[1] - listed[0]
    peak = height**3
    each_step = list(np.eye(steps))
    climb = np.linspace(-1, 1, steps) if steps > 1 else np.zeros(1)
    one = np.ones(1)
    base_grade, base_share = _base_labels(slots)

    shared = [
        (one, WIDE),
        *((step, MODERATE) for step in each_step),
        (standing, WIDE),
        (peak[1] + peak[0], MODERATE),
        (both - 0.5, MODERATE),
        (both * standing, NARROW),
        (climb * standing, NARROW),
        (climb * both, NARROW),
        # Which run is better: where only one lists a document, and where both do, at the top and further down.
        (side, NARROW),
        (lead, MODERATE),
        (lead * both, NARROW),
        (peak[1] - peak[0], NARROW),
        (climb * lead, NARROW),
        (base_grade, WIDE),
        (base_share, MODERATE),
    ]
    own = [
        ([one], MODERATE),
        (each_step, MODERATE),
        ([standing], MODERATE),
        ([lead + side / 2], NARROW),
    ]
    shape = (*slots.filled.shape, steps)
    return Design(
        shared=_columns([column for column, _ in shared], shape),
        own=_columns([column for columns, _ in own for column in columns], shape),
        shared_spread=np.array([spread for _, spread in shared]),
        own_kinds=np.repeat(np.arange(len(own)), [len(columns) for columns, _ in own]),
        own_spread=np.array([spread for _, spread in own]),
    )


def _columns(columns: list[Floats], shape: tuple[int, ...]) -> Floats:
    table = np.empty((*shape, len(columns)))
    for place, column in enumerate(columns):
        table[..., place] = column
    return table


def _base_labels(slots: Slots) -> tuple[Floats, Floats]:
    """How high the base labels of each query's listed documents are, and how many of them there are.

    Nobody knows how base labels were chosen, so they are never examples of what an unjudged document gets.
    They only describe a query, and the comparison's own grades decide what that description is worth.
    """
    evidence = slots.evidence
    lowest, highest = evidence.scale[0], evidence.scale[-1]
    described = np.zeros((2, len(slots), 1, 1))
    for row, query_id in enumerate(slots.query_ids):
        if base := evidence.base.get(query_id):
            listed = {
                *evidence.baseline[query_id][: evidence.depth],
                *evidence.candidate[query_id][: evidence.depth],
            }
            grades = sorted(min(max(base[doc_id], lowest), highest) for doc_id in listed if doc_id in base)
            above_middle = (sum(grades) - len(grades) * (lowest + highest) / 2) / (highest - lowest)
            described[:, row, 0, 0] = 2 * above_middle / (len(grades) + 2), len(grades) / len(listed)
    return described[0], described[1]
