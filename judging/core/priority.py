"""Which pairs to grade first: those that can move the verdict most."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from judging.core.backlog import blind_order
from judging.core.bounds import formulas, join_runs
from judging.core.diffset import Pair
from judging.core.evidence import Evidence
from judging.core.forecast.doubt import Doubt
from judging.core.forecast.model import model_of
from judging.core.measures import Floats, Measure
from judging.core.slots import Flags, Ints, Slots

ROUND = 20
# These two only save time: the queries that a round looks at, and the steps in which a later round is chosen.
_SHORTLIST, _STEPS = 100, 8


def order(evidence: Evidence, open_pairs: Iterable[Pair], measure: Measure, *, seed: str) -> list[Pair]:
    """All the open pairs, in rounds: weightiest first, grouped by query, and shuffled within each group."""
    return list(in_turn(evidence, open_pairs, measure, seed=seed))


def in_turn(evidence: Evidence, open_pairs: Iterable[Pair], measure: Measure, *, seed: str) -> Iterator[Pair]:
    """The same order, planned only as far as it is read."""
    left, slots = set(open_pairs), Slots.unjudged(evidence)
    waiting = slots.spread([pair in left for pair in slots.pairs]) > 0
    if waiting.any():
        doubt = Doubt(model_of(evidence), slots, formulas(measure, slots, join_runs(evidence, measure.k)))
        for row, group in _groups(doubt, waiting):
            pairs = [(slots.query_ids[row], slots.doc_ids[row][slot]) for slot in group]
            left.difference_update(pairs)
            yield from blind_order(seed, pairs)
    yield from blind_order(seed, left)


def _groups(doubt: Doubt, waiting: Flags) -> Iterator[tuple[int, list[int]]]:
    """Rows, each with a few of its slots. A round supposes that the rounds before it have been graded."""
    served = 0
    while len(rows := np.flatnonzero(waiting.any(axis=1))):
        # Small rounds matter at the head of the queue. The rest is planned again before its turn comes.
        size = max(ROUND, served)
        promise = _gains(doubt, waiting, rows).max(axis=1)
        shortlist = rows[np.argsort(-promise, kind="stable")[: max(size, _SHORTLIST)]]
        yield from _round(doubt, waiting, shortlist, size).items()
        served += size


def _round(doubt: Doubt, waiting: Flags, rows: Ints, size: int) -> dict[int, list[int]]:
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
            best = _gains(doubt, waiting, rows).max(axis=1)
            chosen = np.argsort(-best, kind="stable")[: min(at_once, np.count_nonzero(left))]
        taken = rows[chosen]
        slots = _gains(doubt, waiting, taken).argmax(axis=1)
        doubt.learn(taken, slots)
        waiting[taken, slots] = False
        counts[chosen] += 1
        for row, slot in zip(taken.tolist(), slots.tolist(), strict=True):
            groups.setdefault(row, []).append(slot)
    return groups


def _gains(doubt: Doubt, waiting: Flags, rows: Ints) -> Floats:
    """Negative just where a slot is not waiting."""
    return np.where(waiting[rows], np.fmax(doubt.gains(rows), 0), -1)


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
        found.update(zip(block.pairs, (moves[block.filled] / len(evidence.query_ids)).tolist(), strict=True))
    return found
