"""Which pairs to grade first: those that can move the verdict most."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from judging.core.backlog import blind_order
from judging.core.bounds import formulas, join_runs
from judging.core.diffset import Pair
from judging.core.evidence import Evidence
from judging.core.measures import Measure
from judging.core.slots import Slots


def order(evidence: Evidence, open_pairs: Iterable[Pair], measure: Measure, *, seed: str) -> list[Pair]:
    """All the open pairs, in rounds: weightiest first, grouped by query, and shuffled within each group."""
    weights = stakes(evidence, sorted(set(open_pairs)), measure)
    by_query: dict[str, list[Pair]] = {}
    for pair in sorted(weights, key=lambda pair: -weights[pair]):
        by_query.setdefault(pair[0], []).append(pair)
    groups = [pairs[start : start + 4] for pairs in by_query.values() for start in range(0, len(pairs), 4)]
    groups.sort(key=lambda group: -sum(weights[pair] for pair in group))
    return [pair for group in groups for pair in blind_order(seed, group)]


def stakes(evidence: Evidence, pairs: Iterable[Pair], measure: Measure) -> dict[Pair, float]:
    """How far the mean delta moves when a pair's grade goes one step up or down, whichever moves it more."""
    found = dict.fromkeys(pairs, 0.0)
    slots = Slots.where(evidence, lambda *pair: pair in found)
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
