"""What the unjudged documents could still do to a measure. Queries are independent, so each is bounded alone."""

from collections.abc import Mapping

from judging.core.bounds.additive import Judged, Ndcg, Precision, Rbp, Recall
from judging.core.bounds.average_precision import AveragePrecision
from judging.core.bounds.first_hit import HitRate, Mrr
from judging.core.bounds.formula import Formula
from judging.core.measures import GradedLists, Measure
from judging.core.slots import Slots

FORMULAS: dict[str, type[Formula]] = {
    "ndcg": Ndcg,
    "recall": Recall,
    "precision": Precision,
    "mrr": Mrr,
    "map": AveragePrecision,
    "hit_rate": HitRate,
    "judged": Judged,
    "rbp": Rbp,
}


def formulas(measure: Measure, slots: Slots, joined: Mapping[int, GradedLists]) -> list[Formula]:
    """One for each of the slots' blocks."""
    return [FORMULAS[measure.family](measure, block, joined) for block in slots.blocks]
