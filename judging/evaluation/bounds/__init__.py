"""What the unjudged documents could still do to a measure. Queries are independent, so each is bounded alone."""

from collections.abc import Mapping

from judging.evaluation.bounds.additive import EveryHit, Judged, Ndcg, Recall
from judging.evaluation.bounds.average_precision import AveragePrecision
from judging.evaluation.bounds.first_hit import FirstHit
from judging.evaluation.bounds.formula import Formula
from judging.evaluation.measures import FAMILIES, GradedLists, Measure
from judging.evaluation.slots import PairTable

FORMULAS: dict[str, type[Formula]] = {
    "ndcg": Ndcg,
    "recall": Recall,
    "average precision": AveragePrecision,
    "judged": Judged,
    "every hit": EveryHit,
    "first hit": FirstHit,
}


def formulas(measure: Measure, blocks: list[PairTable], joined: Mapping[int, GradedLists]) -> list[Formula]:
    return [FORMULAS[FAMILIES[measure.family].form](measure, block, joined) for block in blocks]
