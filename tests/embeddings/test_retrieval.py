import math

import numpy as np
import pytest

from judging.embeddings.checks.retrieval import Judgments, measure_slots, overlap, top_slots

# Row 3 is a near copy of row 0.
CORPUS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [2, 0.1, 0]])


def test_padding_repeats_and_unscored_queries_by_hand():
    slots = top_slots(np.array([[1, -1, 1, 2], [0, 3, -1, -5], [2, 1, 0, 3]]), 3)
    assert slots.tolist() == [[1, 1, 2], [0, 3, -1], [2, 1, 0]]
    grades = {"a": {"x": 1, "y": 2}, "b": {"y": 1}, "c": {"w": 0}}
    judgments = Judgments(grades, ["a", "b", "c"], ["w", "x", "y", "z"])
    assert judgments.unscored_queries == ("c",)
    assert measure_slots(CORPUS, slots, judgments) == pytest.approx(
        {
            "ndcg_at_k": (1 + 2 / 2) / (2 + 1 / math.log2(3)) / 2,
            "recall_at_k": 1 / 2,
            "mrr_at_k": 1 / 2,
            "hit_rate_at_k": 1 / 2,
            "duplicate_result_share": 2 / 8,
        }
    )


def test_overlap_counts_a_repeat_once_and_divides_by_k():
    assert overlap(np.array([[0, 0, -1], [3, 2, 1]]), np.array([[0, 1, 2], [1, 2, 3]])) == 4 / 6
