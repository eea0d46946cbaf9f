"""Which pairs to grade first: those that can move the verdict most."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from judging.core.backlog import blind_order
from judging.core.bounds import formulas, join_runs
from judging.core.diffset import Pair
from judging.core.evidence import Evidence
from judging.core.forecast.information import InformationGain
from judging.core.forecast.scenarios import at_face_value
from judging.core.measures import Floats, Measure
from judging.core.slots import Flags, Ints, Rows, Slots, shares_of

ROUND = 20
# These two only save time: the queries that a round looks at, and the steps in which a later round is chosen.
_SHORTLIST, _STEPS = 100, 8


class Target(NamedTuple):
    """A mean that the grades are to narrow: a measure's delta, over a stratum's queries or over all."""

    measure: Measure
    rows: Rows = None


class Aim(Protocol):
    """Something that grades teach, by query and slot."""

    def gains(self, rows: Ints | slice) -> Floats: ...

    def learn(self, rows: Ints, slots: Ints) -> None: ...


def order(
    evidence: Evidence, open_pairs: Iterable[Pair], measure: Measure | Sequence[Target], *, seed: str
) -> list[Pair]:
    """All the open pairs, in rounds: weightiest first, grouped by query, and shuffled within each group."""
    return list(in_turn(evidence, open_pairs, measure, seed=seed))


def in_turn(
    evidence: Evidence, open_pairs: Iterable[Pair], measure: Measure | Sequence[Target], *, seed: str
) -> Iterator[Pair]:
    """The same order, planned only as far as it is read."""
    shares: dict[Measure, list[Floats]] = {}
    for target in [Target(measure)] if isinstance(measure, Measure) else measure:
        shares.setdefault(target.measure, []).append(shares_of(evidence, target.rows))
    left, scenario = set(open_pairs), at_face_value(evidence)
    slots = scenario.unjudged
    waiting = slots.spread([pair in left for pair in slots.pairs]) > 0
    if waiting.any() and shares:
        aims = [
            InformationGain(scenario.model, slots, scenario.formulas(one), np.stack(means))
            for one, means in shares.items()
        ]
        for row, group in in_groups(aims, waiting):
            pairs = [(slots.query_ids[row], slots.doc_ids[row][slot]) for slot in group]
            left.difference_update(pairs)
            yield from blind_order(seed, pairs)
    yield from blind_order(seed, left)


def in_groups(aims: Sequence[Aim], waiting: Flags) -> Iterator[tuple[int, list[int]]]:
    """Rows, each with a few of its slots. A round supposes that the rounds before it have been graded."""
    served = 0
    while len(rows := np.flatnonzero(waiting.any(axis=1))):
        # Small rounds matter at the head of the queue. The rest is planned again before its turn comes.
        size = max(ROUND, served)
        promise = _gains(aims, waiting, rows).max(axis=1)
        shortlist = rows[np.argsort(-promise, kind="stable")[: max(size, _SHORTLIST)]]
        yield from _round(aims, waiting, shortlist, size).items()
        served += size


def _round(aims: Sequence[Aim], waiting: Flags, rows: Ints, size: int) -> dict[int, list[int]]:
    """Takes slots out of `waiting`, each time the one that would teach most after those already taken."""
    groups: dict[int, list[int]] = {}
    counts = np.zeros(len(rows), dtype=np.intp)
    at_once = 1 if size == ROUND else max(min(size // _STEPS, len(rows) // 4), 1)
    while (left := waiting[rows].sum(axis=1)).any():
        # Nobody reads a query for one pair alone, now or later.
        chosen = np.flatnonzero((counts == 1) & (left > 0) | (counts > 0) & (left == 1))
        if not len(chosen):
            if counts.sum() >= size:
                break
            best = _gains(aims, waiting, rows).max(axis=1)
            chosen = np.argsort(-best, kind="stable")[: min(at_once, np.count_nonzero(left))]
        taken = rows[chosen]
        slots = _gains(aims, waiting, taken).argmax(axis=1)
        for aim in aims:
            aim.learn(taken, slots)
        waiting[taken, slots] = False
        counts[chosen] += 1
        for row, slot in zip(taken.tolist(), slots.tolist(), strict=True):
            groups.setdefault(row, []).append(slot)
    return groups


def _gains(aims: Sequence[Aim], waiting: Flags, rows: Ints) -> Floats:
    """Negative just where a slot is not waiting."""
    return np.where(waiting[rows], np.fmax(sum(aim.gains(rows) for aim in aims), 0), -1)


def stakes(evidence: Evidence, pairs: Iterable[Pair], measure: Measure) -> dict[Pair, float]:
    """How far the mean delta moves when a pair's grade goes one step up or down, whichever moves it more."""
    found = dict.fromkeys(pairs, 0.0)
    slots = Slots.where(
        evidence, lambda query_id, doc_ids: {doc_id for doc_id in doc_ids if (query_id, doc_id) in found}
    )
    lifted = set(slots.pairs)
    rest = {
        query_id: {doc_id: grade for doc_id, grade in grades.items() if (query_id, doc_id) not in lifted}
        for query_id, grades in evidence.grades.items()
    }
    for formula in formulas(measure, slots, join_runs(replace(evidence, base={}, graded=rest), measure.k)):
        block = formula.slots
        width = block.filled.shape[1]
        steps = np.hstack([np.zeros((width, 1)), np.eye(width), -np.eye(width)]).astype(np.int8)
        baseline, candidate = formula.scores(
            (block.nearest_levels()[..., None] + steps).clip(0, len(evidence.scale) - 1)
        )
        deltas = candidate - baseline
        moves = np.abs(deltas[:, 1:] - deltas[:, :1]).reshape(len(block), 2, width).max(axis=1)
        moves *= shares_of(evidence)[block.rows, None]
        found.update(zip(block.pairs, moves[block.filled].tolist(), strict=True))
    return found
