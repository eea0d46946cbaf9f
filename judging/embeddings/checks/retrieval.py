"""How well ranked rows answer the queries, by the same measures as any other run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judging.embeddings.checks.rows import NEAR_DUPLICATE, Matrix, Rows, spans, unit
from judging.evaluation.measures import DEFAULT_SCORING, Grades, Measure, evaluate

# The retrieval block's keys, and the measure family behind each.
QUALITY_KEYS = {f"{family}_at_k": family for family in ("ndcg", "recall", "mrr", "hit_rate")}
EMPTY = -1


@dataclass(frozen=True)
class Judgments:
    """Qrels, with the ids that the rows of the queries and of the corpus have in them."""

    grades: Grades
    query_ids: Sequence[str]
    doc_ids: Sequence[str]

    def has_relevant(self, query_id: str) -> bool:
        return max(self.grades.get(query_id, {}).values(), default=0) >= DEFAULT_SCORING.relevant_from

    @property
    def unscored_queries(self) -> tuple[str, ...]:
        return tuple(query_id for query_id in self.query_ids if not self.has_relevant(query_id))

    @property
    def relevant_docs(self) -> set[str]:
        return {
            doc_id
            for query_id in self.query_ids
            for doc_id, grade in self.grades.get(query_id, {}).items()
            if grade >= DEFAULT_SCORING.relevant_from
        }


def top_slots(ranked: Rows, k: int) -> Rows:
    """The first k results of each line with the padding squeezed out, and EMPTY where there are fewer."""
    filled_first = np.argsort(ranked < 0, axis=1, kind="stable")[:, :k]
    slots = np.maximum(np.take_along_axis(ranked, filled_first, axis=1), EMPTY)
    return np.pad(slots, ((0, 0), (0, k - slots.shape[1])), constant_values=EMPTY)


def _repeated(slots: Rows) -> Rows:
    """1 where a slot holds the same row as a higher one."""
    order = np.argsort(slots, axis=1, kind="stable")
    repeated = np.zeros_like(slots)
    np.put_along_axis(repeated, order[:, 1:], np.diff(np.take_along_axis(slots, order, axis=1)) == 0, axis=1)
    return repeated


def measure_slots(corpus: Matrix, slots: Rows, judgments: Judgments | None) -> dict[str, float]:
    quality = _quality(slots, judgments) if judgments else {}
    return quality | {"duplicate_result_share": duplicate_result_share(corpus, slots)}


def _quality(slots: Rows, judgments: Judgments) -> dict[str, float]:
    """Means over the queries with a relevant judgment. A repeated row takes a slot and earns nothing."""
    credited = np.where(_repeated(slots), EMPTY, slots).tolist()
    lists = {
        query_id: ["" if row == EMPTY else judgments.doc_ids[row] for row in line]
        for query_id, line in zip(judgments.query_ids, credited, strict=True)
        if judgments.has_relevant(query_id)
    }
    measures = {key: Measure(family, slots.shape[1]) for key, family in QUALITY_KEYS.items()}
    values = evaluate(list(lists), lists, judgments.grades, list(measures.values()))
    return {key: float(values[measure].mean()) for key, measure in measures.items()}


def duplicate_result_share(corpus: Matrix, slots: Rows) -> float:
    """The share of filled slots that are a copy or a near copy of a higher slot."""
    duplicates = 0
    for span in spans(len(slots), max(1, 512 // slots.shape[1])):
        filled = slots[span] != EMPTY
        found = unit(corpus[slots[span]]) * filled[..., None]
        echoes = np.tril(found @ found.transpose(0, 2, 1) >= NEAR_DUPLICATE, -1).any(axis=2)
        duplicates += int(np.count_nonzero((echoes | _repeated(slots[span])) & filled))
    return duplicates / max(1, int(np.count_nonzero(slots != EMPTY)))


def overlap(slots: Rows, exact: Rows) -> float:
    """Shared rows over k, averaged over all queries."""
    shared = sum(
        len(set(one) & set(other)) for one, other in zip(slots.tolist(), exact.tolist(), strict=True)
    )
    return shared / exact.size
