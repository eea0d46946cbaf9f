"""Scores, with the ordering of ties, against other evaluators."""

import math

import ir_measures
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from judging import ReadOptions
from judging.evaluation.measures import FAMILIES
from judging.scoring import score

TREC_EVAL = {
    "ndcg": "ndcg_cut",
    "recall": "recall",
    "precision": "P",
    "map": "map_cut",
    "hit_rate": "success",
}
# Ties go by the ids' bytes, so these differ in case, length and script.
DOCS = st.sampled_from(["1", "2", "10", "02", "a", "B", "ab", "Z", "é", "日", "d-1", "d_1", "x", "y"])
# Few values make many ties. All are exact in single precision, which is what pytrec_eval compares in.
SCORES = st.integers(-3, 3).map(lambda n: n / 4) | st.integers(-1000, 1000).map(float)
CUTOFFS = st.integers(1, 16)
BY_SCORE = ReadOptions(order_by="score")


def by_query(results):
    return st.fixed_dictionaries({"q1": results}, optional={"q2": results, "q3": results})


RUNS = by_query(st.dictionaries(DOCS, SCORES, min_size=1))
QRELS = by_query(st.dictionaries(DOCS, st.integers(0, 3), min_size=1))


def ours(run, qrels, measure, **scoring):
    scores = score(run, qrels, [measure], options=BY_SCORE, **scoring)
    return {query_id: values[measure] for query_id, values in scores.per_query.items()}


def theirs(run, qrels, measure, relevant_from=1):
    found = pytrec_eval.RelevanceEvaluator(qrels, {measure}, relevant_from).evaluate(run)
    values = {query_id: found[query_id][measure.replace(".", "_")] for query_id in found}
    return dict.fromkeys(qrels, 0) | values


def test_every_family_is_checked_here():
    assert set(FAMILIES) == {*TREC_EVAL, "mrr", "judged", "rbp"}


@pytest.mark.parametrize("family", TREC_EVAL)
@given(RUNS, QRELS, CUTOFFS, st.integers(1, 3))
def test_against_pytrec_eval(family, run, qrels, k, relevant_from):
    expected = theirs(run, qrels, f"{TREC_EVAL[family]}.{k}", relevant_from)

    assert ours(run, qrels, f"{family}@{k}", relevant_from=relevant_from) == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize("name", ["P", "R", "AP", "Success"])
@given(RUNS, QRELS, CUTOFFS, st.integers(1, 3))
def test_a_measure_as_ir_measures_spells_it(name, run, qrels, k, rel):
    measure = getattr(ir_measures, name)(rel=rel) @ k
    expected = {one.query_id: one.value for one in ir_measures.pytrec_eval.iter_calc([measure], qrels, run)}

    # Beside another measure, which keeps the usual threshold.
    scores = score(
        run, qrels, [f"{name}(rel={rel})@{k}", "precision@3"], relevant_from=2, options=BY_SCORE
    ).per_query
    own, other = ({key: list(row.values())[place] for key, row in scores.items()} for place in (0, 1))
    assert own == pytest.approx(dict.fromkeys(qrels, 0) | expected, abs=1e-12)
    assert other == pytest.approx(theirs(run, qrels, "P.3", 2), abs=1e-12)


def test_rbp_with_no_cutoff_reads_the_whole_list():
    run, qrels = {"q": [str(rank) for rank in range(200)]}, {"q": {"1": 2, "2": 1, "150": 2}}
    (value,) = score(run, qrels, ["RBP(p=0.99, rel=2)"]).mean.values()
    assert value == pytest.approx(0.01 * (0.99 + 0.99**150))


@given(RUNS, QRELS, CUTOFFS, st.integers(1, 3))
def test_mrr(run, qrels, k, relevant_from):
    uncut = theirs(run, qrels, "recip_rank", relevant_from)
    expected = {query_id: value if value >= 1 / k else 0 for query_id, value in uncut.items()}

    assert ours(run, qrels, f"mrr@{k}", relevant_from=relevant_from) == pytest.approx(expected, abs=1e-12)


@given(RUNS, QRELS, CUTOFFS)
def test_exponential_gain(run, qrels, k):
    gains = {query_id: {doc: 2**grade - 1 for doc, grade in row.items()} for query_id, row in qrels.items()}

    assert ours(run, qrels, f"ndcg@{k}", gain="exponential") == pytest.approx(
        theirs(run, gains, f"ndcg_cut.{k}")
    )
    assert ours(run, qrels, f"ndcg(dcg=exp-log2)@{k}") == pytest.approx(theirs(run, gains, f"ndcg_cut.{k}"))


@given(by_query(st.lists(DOCS, min_size=1, unique=True)), QRELS, CUTOFFS)
def test_judged_against_ir_measures(lists, qrels, k):
    # With no ties, since ir_measures breaks them the other way for this measure.
    run = {query_id: {doc: -float(rank) for rank, doc in enumerate(docs)} for query_id, docs in lists.items()}
    expected = {
        one.query_id: one.value for one in ir_measures.iter_calc([ir_measures.Judged @ k], qrels, run)
    }

    assert ours(run, qrels, f"judged@{k}") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("rbp@10", 0.2 * (0.8 + 0.8**3)),
        ("rbp@3", 0.2 * 0.8),
        ("judged@3", 2 / 3),
        ("judged@10", 3 / 4),
        ("ndcg@10", (3 / math.log2(3) + 1 / math.log2(5)) / (3 + 1 / math.log2(3))),
    ],
)
def test_worked_values_with_a_negative_grade(measure, expected):
    run, qrels = {"q": ["spam", "best", "unjudged", "fair"]}, {"q": {"spam": -2, "best": 3, "fair": 1}}

    assert ours(run, qrels, measure) == {"q": pytest.approx(expected)}
