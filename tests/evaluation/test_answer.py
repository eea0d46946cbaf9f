from dataclasses import replace
from functools import partial
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.evaluation.answer import BETTER, NO_WORSE, NOT_KNOWN, OUTCOMES, SAME, WORSE, answer_between
from judging.evaluation.evidence import Evidence
from judging.evaluation.settings import THESE_QUERIES, Settings
from tests.sweep import contrast_of

fixed_set = partial(Settings, answer_for=THESE_QUERIES)
DOCS = "abcd"
LISTS = st.lists(st.sampled_from(DOCS), max_size=3, unique=True)
GRADES = st.fixed_dictionaries({doc: st.sampled_from([0, 0, 1, 2, None]) for doc in DOCS})


@given(
    queries=st.lists(st.tuples(LISTS, LISTS, GRADES, st.sampled_from([0, 1, 1, 9])), min_size=1, max_size=2),
    family=st.sampled_from(["ndcg", "recall", "precision", "mrr", "map", "hit_rate", "rbp"]),
    margin=st.sampled_from([0, 0.01, 0.2, 0.5]),
    tolerance=st.sampled_from([0, 0, 0.1]),
)
def test_what_is_called_final_or_proved_survives_every_completion(queries, family, margin, tolerance):
    ids = [f"q{place}" for place in range(len(queries))]
    before, after, grades, weights = (
        dict(zip(ids, column, strict=True)) for column in zip(*queries, strict=True)
    )
    known = {
        key: {doc: grade for doc, grade in row.items() if grade is not None} for key, row in grades.items()
    }
    evidence = Evidence(ids, (before, after), known, depth=3, scale=(0, 1, 2), weights=weights | {"q0": 1})
    settings = fixed_set(depth=3, measure=f"{family}@3", margin=margin, tolerance=tolerance)
    answer = answer_between(contrast_of(evidence), settings)
    assert answer.outcome in OUTCOMES
    assert answer.may_stop == (answer.outcome != NOT_KNOWN)
    if answer.basis != "bounds":
        assert not answer.final
        return
    allowed = {answer.outcome} if answer.final else {SAME, BETTER}
    missing = [(key, doc) for key in ids for doc in {*before[key], *after[key]} if doc not in known[key]]
    for completion in product((0, 1, 2), repeat=len(missing)):
        graded = {key: {} for key in ids}
        for (key, doc), grade in zip(missing, completion, strict=True):
            graded[key][doc] = grade
        delta = contrast_of(replace(evidence, graded=graded)).delta(settings.main_measure)
        assert (BETTER if delta > margin + 1e-9 else WORSE if delta < -margin - 1e-9 else SAME) in allowed


@pytest.fixture
def replaced_zeros():
    ids = [f"q{number}" for number in range(10)]
    lists = (dict.fromkeys(ids, ("kept", doc)) for doc in ("old", "new"))
    return contrast_of(Evidence(ids, tuple(lists), {key: {"kept": 1, "old": 0} for key in ids}))


def test_replacing_irrelevant_documents_is_no_worse_and_not_final(replaced_zeros):
    answer = answer_between(replaced_zeros, fixed_set())
    assert (answer.outcome, answer.verdict, answer.final) == (NO_WORSE, "within the margin", False)
    assert (answer.may_stop, answer.labels_needed, answer.labels_to_know) == (True, 0, 10)
    going_on = answer_between(replaced_zeros, fixed_set(grade_until="known"))
    assert (going_on.outcome, going_on.may_stop, going_on.labels_needed) == (NO_WORSE, False, 10)


def test_a_tolerance_announces_no_gain_before_any_grade(replaced_zeros):
    assert answer_between(replaced_zeros, fixed_set(tolerance=0.05)).outcome == NO_WORSE
