import pytest

from judging.core.measures import Measure
from judging.errors import JudgingError

NAMES = {
    "precision@5": ["P@5", "P_5", "P.5", "precision_at_5"],
    "recall@100": ["R@100", "recall_100", "recall.100"],
    "ndcg@10": ["nDCG@10", "ndcg_cut_10", "ndcg_cut.10", "ndcg_at_10", "ndcg_cut@10"],
    "mrr@10": ["RR@10", "recip_rank@10", "mrr_at_10"],
    "map@100": ["AP@100", "map_cut_100"],
    "hit_rate@5": ["Success@5", "success_5", "accuracy@5", "hit-rate@5"],
}


@pytest.mark.parametrize("ours", NAMES)
def test_other_tools_names(ours):
    assert {str(Measure.parse(name)) for name in NAMES[ours]} == {ours}


@pytest.mark.parametrize(
    ("name", "message"), [("recip_rank", "as in mrr@10"), ("P_0", "needs a cutoff"), ("hits@5", "Unknown")]
)
def test_a_name_that_means_something_else_is_refused(name, message):
    with pytest.raises(JudgingError, match=message):
        Measure.parse(name)
