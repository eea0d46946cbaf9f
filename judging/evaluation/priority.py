"""Which pairs to grade first: those that can move the answer most."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from judging.evaluation.analysis import Analysis, Contrast
from judging.evaluation.backlog import blind_order
from judging.evaluation.bounds import formulas
from judging.evaluation.diffset import Pair
from judging.evaluation.forecast.information import InformationGain, Target
from judging.evaluation.forecast.model import SEED
from judging.evaluation.measures import Floats, Measure, join
from judging.evaluation.slots import Flags, Ints, PairTable, shares_of

ROUND = 20
# These two only save time: the queries that a round looks at, and the steps in which a later round is chosen.
_SHORTLIST, _STEPS = 100, 8
# So many pairs are chosen one after another. The rest only keep their order until the next plan.
_PLANNED = 600
# Between these numbers of open queries, chance goes from having no say to its full one.
_MANY_QUERIES = (50, 250)


class _Aims:
    """What a grade would teach about all of the targets."""

    def __init__(self, analysis: Analysis, targets: Sequence[Target], representative: bool) -> None:
        slots = analysis.plain.unjudged
        self._parts = [
            InformationGain(analysis.plain, [one for one in targets if one.measure == measure])
            for measure in dict.fromkeys(one.measure for one in targets)
        ]
        scatter = representative * np.interp(np.log(len(slots)), np.log(_MANY_QUERIES), (0, 1))
        luck = np.random.default_rng(SEED).standard_normal(len(analysis.evidence.query_ids))
        self._favour = np.exp(scatter * luck[slots.rows, None])

    def gains(self, waiting: Flags, rows: Ints) -> Floats:
        """Negative just where a slot is not waiting."""
        gains = np.fmax(sum(part.gains(rows) for part in self._parts), 0) * self._favour[rows]
        return np.where(waiting[rows], gains, -1)

    def learn(self, rows: Ints, slots: Ints) -> None:
        for part in self._parts:
            part.learn(rows, slots)


def in_turn(
    analysis: Analysis,
    open_pairs: Iterable[Pair],
    targets: Sequence[Target],
    *,
    seed: str,
    representative: bool = False,
) -> Iterator[Pair]:
    """All the open pairs, in rounds: weightiest first, grouped by query, and shuffled within each group.

    The order is planned only as far as it is read. Of many queries few are ever read, and the weightiest tend to
    be of one kind. With `representative`, chance has a say in which, so that they can stand for the rest.
    """
    left, slots = set(open_pairs), analysis.plain.unjudged
    waiting = slots.spread([pair in left for pair in slots.pairs]) > 0
    if waiting.any() and targets:
        aims = _Aims(analysis, targets, representative)
        for row, group in chain(_in_rounds(aims, waiting), _by_gain(aims, waiting)):
            pairs = [(slots.query_ids[row], slots.doc_ids[row][slot]) for slot in group]
            left.difference_update(pairs)
            yield from blind_order(seed, pairs)
    yield from blind_order(seed, left)


def _in_rounds(aims: _Aims, waiting: Flags) -> Iterator[tuple[int, list[int]]]:
    """Rows, each with a few of its slots. A round supposes that the rounds before it have been graded."""
    served = 0
    while served < _PLANNED and len(rows := np.flatnonzero(waiting.any(axis=1))):
        # Small rounds matter at the head of the queue. The rest is planned again before its turn comes.
        size = max(ROUND, served)
        promise = aims.gains(waiting, rows).max(axis=1)
        shortlist = rows[np.argsort(-promise, kind="stable")[: max(size, _SHORTLIST)]]
        yield from _round(aims, waiting, shortlist, size).items()
        served += size


def _by_gain(aims: _Aims, waiting: Flags) -> Iterator[tuple[int, list[int]]]:
    """The same for the rest, by gain alone, in rounds that double."""
    rows, slots = np.nonzero(waiting)
    ranked = np.argsort(-aims.gains(waiting, np.arange(len(waiting)))[rows, slots], kind="stable")
    start, size = 0, _PLANNED
    while len(taken := ranked[start : start + size]):
        groups: dict[int, list[int]] = {}
        for row, slot in zip(rows[taken].tolist(), slots[taken].tolist(), strict=True):
            groups.setdefault(row, []).append(slot)
        yield from groups.items()
        start, size = start + size, 2 * size


def _round(aims: _Aims, waiting: Flags, rows: Ints, size: int) -> dict[int, list[int]]:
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
            best = aims.gains(waiting, rows).max(axis=1)
            chosen = np.argsort(-best, kind="stable")[: min(at_once, np.count_nonzero(left))]
        taken = rows[chosen]
        slots = aims.gains(waiting, taken).argmax(axis=1)
        aims.learn(taken, slots)
        waiting[taken, slots] = False
        counts[chosen] += 1
        for row, slot in zip(taken.tolist(), slots.tolist(), strict=True):
            groups.setdefault(row, []).append(slot)
    return groups


def stakes(contrast: Contrast, pairs: Iterable[Pair], measure: Measure) -> dict[Pair, float]:
    """How far the mean delta moves when a pair's grade goes one step up or down, whichever moves it more."""
    found, evidence = dict.fromkeys(pairs, 0.0), contrast.evidence
    slots = PairTable.where(
        evidence, lambda query_id, doc_ids: {doc_id for doc_id in doc_ids if (query_id, doc_id) in found}
    )
    lifted = set(slots.pairs)
    rest = {
        query_id: {doc_id: grade for doc_id, grade in grades.items() if (query_id, doc_id) not in lifted}
        for query_id, grades in evidence.grades.items()
    }
    joined = {
        run: join(evidence.query_ids, evidence.runs[run], rest, measure.k, measure.scoring(evidence.scoring))
        for run in contrast.places
    }
    for formula in formulas(measure, slots.blocks, joined):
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
