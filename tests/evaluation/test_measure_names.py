import pytest

from judging.errors import JudgingError
from judging.evaluation.measures import Measure
from tests.gate_folders import ranked, write_baseline, write_folder, write_gate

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


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("P(rel=2)@10", "precision(rel=2)@10"),
        ("RBP(p=0.9)", "rbp(p=0.9)@10"),
        ("RBP(rel=2, p=.80)@5", "rbp(rel=2)@5"),
        ("nDCG(dcg='exp-log2', cutoff=5)", "ndcg(dcg=exp-log2)@5"),
        ("RR(rel=0.000001)@3", "mrr(rel=0.000001)@3"),
    ],
)
def test_each_measure_has_one_name(given, name):
    assert str(Measure.parse(given)) == name == str(Measure.parse(name))


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ("P(judged_only=True)@10", "precision takes rel"),
        ("nDCG(rel=2)@10", "ndcg takes dcg"),
        ("RBP(p=1)", "between 0 and 1"),
        ("P(rel=nan)@10", "rel must be"),
        ("P(rel=1,rel=2)@10", "twice"),
        ("AP(rel=2)", r"needs a cutoff .* as in map\(rel=2\)@10"),
        ("P(rel=2@10", "Unknown measure"),
    ],
)
def test_a_parameter_is_never_passed_over(given, problem):
    with pytest.raises(JudgingError, match=problem):
        Measure.parse(given)


def test_a_comparison_a_report_and_a_gate_take_parameters(diffset):
    write_baseline("base", ranked([1, 1]))
    write_folder("new", ranked([2, 2]))
    diffset("compare", "base", "new", "--name", "c", "-k", "5", "--measure", "RBP(p=0.5)")
    metrics = diffset("report", "c", "-m", "RBP(p=0.5)", "-m", "P(rel=2)@5", "--json").json["metrics"]
    assert metrics["rbp(p=0.5)@5"]["delta"] == pytest.approx(0.25 - 0.5)
    assert metrics["precision(rel=2)@5"]["baseline"] == 0
    assert "the scale ends at 3" in diffset("configure", "c", "--measure", "P(rel=4)@5", status=2).stderr
    write_gate('{metric: "RBP(p=0.5):stratum=error", rule: delta >= -0.01}')
    (rule,) = diffset("gate", "--run", "new", "--json", status=1).json["gates"]
    assert (rule["metric"], rule["baseline"], rule["candidate"]) == ("rbp(p=0.5)@10:stratum=error", 0.5, 0.25)
