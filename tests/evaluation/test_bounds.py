"""Bounds and simulated scores against brute force: every grading, scored by the ordinary measures."""

import itertools
import random

import numpy as np
import pytest

from judging.evaluation.bounds import FORMULAS
from judging.evaluation.bounds.formula import Formula
from judging.evaluation.evidence import Evidence, overlay
from judging.evaluation.measures import FAMILIES, FORMS, Measure, Scoring, evaluate
from judging.evaluation.slots import PairTable
from tests.sweep import contrast_of, settled

SCALES = [(0, 1), (0, 1, 2, 3), (1, 2, 3), (0, 2, 7)]
NDCG = Measure("ndcg", 10)

WITH_PARAMETERS = ("P(rel=2)@3", "RBP(p=0.5,rel=3)@4", "AP(rel=2)@4", "RR(rel=2)@4", "nDCG(dcg=exp-log2)@4")


def small_case(seed):
    """One query with up to five unjudged documents. A third of them differ in order alone."""
    rng = random.Random(seed)
    depth, docs = rng.randint(2, 5), [f"d{n}" for n in range(9)]
    baseline = rng.sample(docs, rng.randint(0, 8))
    candidate = rng.sample(docs, rng.randint(1, 8))
    if seed % 3 == 0:
        candidate = rng.sample(baseline[:depth], len(baseline[:depth])) + baseline[depth:]
    unjudged = rng.sample(docs, rng.randint(1, 5))
    choices = rng.choice([[0], [0, 0, 1, 2, 3], [-1, 0, 0.5, 1.5, 9]])
    base = {doc: rng.choice(choices) for doc in docs if doc not in unjudged}
    scoring = Scoring(rng.choice(["linear", "exponential"]), rng.choice([1, 1, 2, 8]))
    return Evidence(
        ["q"], ({"q": baseline}, {"q": candidate}), {"q": base}, {}, depth, rng.choice(SCALES), scoring
    )


def every_grading(evidence, measures):
    """The levels of each grading, and both runs' scores under it."""
    docs = [doc for _, doc in PairTable.unjudged(evidence).pairs]
    levels = list(itertools.product(range(len(evidence.scale)), repeat=len(docs)))
    worlds = {
        str(n): evidence.grades.get("q", {})
        | {d: evidence.scale[at] for d, at in zip(docs, world, strict=True)}
        for n, world in enumerate(levels)
    }
    scores = [
        evaluate(list(worlds), dict.fromkeys(worlds, run["q"]), worlds, measures, evidence.scoring)
        for run in evidence.runs
    ]
    return np.array(levels, dtype=np.int8), {m: np.stack([run[m] for run in scores]) for m in measures}


def test_every_measure_has_a_formula():
    assert FORMULAS.keys() == FORMS.keys()


@pytest.mark.parametrize("seed", range(120))
def test_bounds_and_scores_equal_brute_force(seed):
    evidence = small_case(seed)
    measures = [Measure(family, k) for family in FAMILIES for k in (1, evidence.depth, 7)]
    measures += map(Measure.parse, WITH_PARAMETERS)
    levels, scores = every_grading(evidence, measures)
    contrast = contrast_of(evidence)
    for measure, (baseline, candidate) in scores.items():
        deltas = candidate - baseline
        low, high = contrast.bounds(measure)
        assert low - 1e-9 <= deltas.min() and deltas.max() <= high + 1e-9, measure
        assert contrast.exact(measure) or measure.family == "judged"
        if contrast.exact(measure):
            assert (low, high) == pytest.approx((deltas.min(), deltas.max()), abs=1e-9), measure
        for formula in contrast.analysis.plain.formulas(measure, (0, 1)):
            assert formula.scores(levels.T[None])[:, 0] == pytest.approx(scores[measure], abs=1e-6), measure


@pytest.mark.parametrize("seed", range(20))
def test_the_short_cut_to_a_slots_effect_equals_scoring_it_again(seed):
    evidence = small_case(seed)
    for family in ("ndcg", "recall", "precision", "rbp"):
        for formula in contrast_of(evidence).analysis.plain.formulas(Measure(family, 4), (0, 1)):
            shape = (2, *formula.slots.filled.shape, 5)
            levels, others = np.random.default_rng(seed).integers(
                len(evidence.scale), size=shape, dtype=np.int8
            )
            assert formula._moves(levels, others) == pytest.approx(
                Formula._moves(formula, levels, others), abs=1e-6
            )


@pytest.mark.parametrize("seed", range(40))
def test_ratio_rules_are_proved_just_when_every_grading_agrees(seed):
    evidence = small_case(seed)
    _, scores = every_grading(evidence, [Measure(family, 4) for family in FAMILIES if family != "judged"])
    contrast = contrast_of(evidence)
    for (measure, (baseline, candidate)), ratio, at_least in itertools.product(
        scores.items(), (0, 0.7, 1, 1.6), (True, False)
    ):
        verdicts = set(((candidate - ratio * baseline) * (1 if at_least else -1) >= -1e-9).tolist())
        found = settled(contrast, measure, ratio, at_least=at_least, kind="ratio", confidence=1)
        assert found.holds == (verdicts.pop() if len(verdicts) == 1 else None), (measure, ratio)


@pytest.mark.parametrize("seed", range(6))
def test_average_precision_stays_valid_when_too_big_to_enumerate(seed):
    rng = random.Random(seed)
    docs = [f"d{n}" for n in range(13)]
    baseline, candidate = docs[:10], rng.sample([*docs[10:], *rng.sample(docs[:10], 7)], 10)
    evidence = Evidence(["q"], ({"q": baseline}, {"q": candidate}), {"q": {"d4": seed % 2}}, scale=(0, 1))
    measure = Measure("map", 10)
    before, after = every_grading(evidence, [measure])[1][measure]
    low, high = contrast_of(evidence).bounds(measure)
    assert not contrast_of(evidence).exact(measure)
    assert -1 <= low <= (after - before).min() + 1e-9 and (after - before).max() - 1e-9 <= high <= 1


def test_a_swap_of_the_first_two_is_bounded_by_hand():
    contrast = contrast_of(
        Evidence(["q", "same"], ({"q": ["a", "b"], "same": ["x"]}, {"q": ["b", "a"], "same": ["x"]}))
    )
    reach = (1 - 1 / np.log2(3)) / 2
    assert contrast.bounds(NDCG) == pytest.approx((-reach, reach))
    assert contrast.bounds(Measure("recall", 10)) == (0, 0)
    assert contrast.bounds(NDCG, rows=[0]) == pytest.approx((-2 * reach, 2 * reach))
    assert contrast.bounds(NDCG, rows=[1]) == (0, 0)


@pytest.mark.parametrize("family", FAMILIES)
def test_many_queries_are_bounded_as_each_is_alone(family):
    rng, measure = random.Random(1), Measure(family, 10)
    ids, docs = [f"q{n}" for n in range(130)], [f"d{n}" for n in range(22)]
    runs = [{query: rng.sample(docs, rng.randint(0, 10)) for query in ids} for _ in range(2)]
    base = {query: {doc: rng.randint(0, 3) for doc in rng.sample(docs, rng.randint(0, 22))} for query in ids}
    alone = [contrast_of(Evidence([query], runs, {query: base[query]})).bounds(measure) for query in ids]
    assert contrast_of(Evidence(ids, runs, base)).bounds(measure) == pytest.approx(np.mean(alone, axis=0))

    complete = contrast_of(
        Evidence(ids, runs, overlay({query: dict.fromkeys(docs, 1) for query in ids}, base))
    )
    assert complete.bounds(measure) == (complete.delta(measure),) * 2
    assert complete.forecast(measure).delta == complete.delta(measure)
