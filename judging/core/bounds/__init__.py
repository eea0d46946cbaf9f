"""What the unjudged documents could still do to a measure. Queries are independent, so each is bounded alone."""

from judging.core.bounds.additive import Judged, Ndcg, Precision, Rbp, Recall
from judging.core.bounds.average_precision import AveragePrecision
from judging.core.bounds.first_hit import HitRate, Mrr
from judging.core.bounds.formula import Formula
from judging.core.evidence import Evidence
from judging.core.measures import GradedLists, Measure, join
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


def join_runs(evidence: Evidence, k: int) -> tuple[GradedLists, GradedLists]:
    baseline, candidate = (
        join(evidence.query_ids, run, evidence.grades, k, evidence.scoring)
        for run in (evidence.baseline, evidence.candidate)
    )
    return baseline, candidate


def formulas(measure: Measure, slots: Slots, joined: tuple[GradedLists, GradedLists]) -> list[Formula]:
    """One for each of the slots' blocks."""
    return [FORMULAS[measure.family](measure, block, joined) for block in slots.blocks]
