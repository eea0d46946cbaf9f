"""The forecast against made-up comparisons whose every grade is known. The model does not share their recipe."""

import random
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from benchmarks.labels_cases import NDCG, SHAPES, Case, Shape, made_up
from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import parse_measures
from tests.sweep import contrast_of, in_turn

SMALL = Shape(24, (0.6, 1.3, 2), churn=0.6)


def head(case, count):
    """The first grades of a queue that is planned again half way."""
    graded = []
    for _ in range(2):
        graded += islice(in_turn(case.after(graded), case.pairs("union"), NDCG, seed=""), count // 2)
    return graded


def errors(cases, count):
    """Each forecast's error, in half widths of its interval: 95% should lie within 1."""
    found = []
    for case in cases:
        forecast = contrast_of(case.after(head(case, count))).forecast(NDCG)
        found.append(2 * (forecast.delta - case.final_delta) / np.ptp(forecast.interval))
    return np.array(found)


@pytest.mark.slow
@pytest.mark.parametrize("count", [40, 180])
def test_intervals_are_neither_too_narrow_nor_too_wide(count):
    found = errors([made_up(SMALL, seed, (seed % 5 - 2) * 0.03) for seed in range(30)], count)
    assert (abs(found) <= 1).mean() >= 0.85
    # It is 0.51 for a forecast that is just right.
    assert 0.35 < np.sqrt((found**2).mean()) < 0.7


@pytest.mark.slow
def test_a_few_broken_queries_are_not_lost_among_the_rest():
    found = errors([made_up(SHAPES["few broken"], seed, -0.02) for seed in range(12)], 40)
    assert (abs(found) <= 1).mean() >= 0.8
    assert found.mean() < 0.25


@pytest.mark.slow
def test_sparse_labels_with_half_of_the_positives_as_base_are_forecast_fairly():
    cases = []
    for seed in range(12):
        case = made_up(SHAPES["sparse"], seed, -0.012)
        chance = random.Random(seed)
        base = {q: {d: 1 for d in row if chance.random() < 0.5} for q, row in case.truth.items()}
        cases.append(Case(case.name, replace(case.start, base=base), case.truth))
    found = errors(cases, 100)
    assert (abs(found) <= 1).mean() >= 0.8
    assert abs(found.mean()) < 0.4


def test_positives_in_the_base_do_not_teach_that_the_rest_is_relevant():
    ids = [f"q{n}" for n in range(40)]
    baseline, candidate = ({q: [f"{run}{n}" for n in range(10)] for q in ids} for run in "bc")
    base = {q: {f"b{n}": 1 for n in range(10)} for q in ids}
    unseen = Evidence(ids, (baseline, candidate), base, scale=(0, 1))
    assert contrast_of(unseen).forecast(NDCG) is None

    seen = replace(unseen, graded={q: {"c0": 0, "c3": 0, "c8": 0} for q in ids[:20]})
    assert contrast_of(seen).forecast(NDCG).delta < -0.85


def test_no_forecast_rests_on_few_grades_few_queries_or_positives_alone():
    case = made_up(SMALL, 0, 0)
    pairs = random.Random(0).sample(case.pairs("union"), 150)
    assert contrast_of(case.after(pairs[:19])).forecast(NDCG) is None
    assert contrast_of(case.after(pairs[:20])).forecast(NDCG) is not None
    assert contrast_of(case.after(case.pairs("union")[:40])).forecast(NDCG) is None
    positives = [(q, d) for q, d in pairs if d in case.truth[q]]
    assert len(positives) > 40 and contrast_of(case.after(positives)).forecast(NDCG) is None


def test_grades_of_the_top_ranks_are_not_taken_for_the_low_ones():
    """Only the candidate's first result is relevant, so its precision@10 is 0.1, not the graded pairs' mean."""
    ids = [f"q{n}" for n in range(60)]
    baseline, candidate = ({q: [f"{run}{n}" for n in range(10)] for q in ids} for run in "bc")
    graded = {q: {"c0": 1, "b0": 0, f"c{1 + n % 5}": 0} for n, q in enumerate(ids)}
    contrast = contrast_of(Evidence(ids, (baseline, candidate), graded=graded, scale=(0, 1)))
    assert contrast.forecast(*parse_measures(["precision@10"])).delta == pytest.approx(0.1, abs=0.04)


def test_swapping_the_runs_mirrors_the_forecast():
    case = made_up(SMALL, 1, 0.05)
    evidence = case.after(head(case, 60))
    forward = contrast_of(evidence).forecast(NDCG)
    back = contrast_of(replace(evidence, runs=evidence.runs[::-1])).forecast(NDCG)
    assert (-back.delta, -back.interval[1], -back.interval[0]) == pytest.approx(
        (forward.delta, *forward.interval), abs=1e-6
    )


@pytest.mark.parametrize("measure", parse_measures([]), ids=str)
def test_a_forecast_repeats_lies_within_the_bounds_and_ends_at_the_final_delta(measure):
    case = made_up(SMALL, 2, -0.04)
    pairs = random.Random(0).sample(case.pairs("union"), 80)
    contrast = contrast_of(case.after(pairs))
    forecast, (low, high) = contrast.forecast(measure), contrast.bounds(measure)
    assert low <= forecast.interval[0] <= forecast.delta <= forecast.interval[1] <= high
    assert contrast_of(case.after(pairs[::-1])).forecast(measure) == forecast

    final = case.delta(case.grades(case.pairs("union")), measure)
    assert contrast_of(case.after(case.pairs("union"))).forecast(measure).interval == pytest.approx(
        (final, final)
    )


def test_a_stratum_is_forecast_from_its_own_queries():
    ids = [f"q{n}" for n in range(20)]
    baseline, candidate = ({q: [f"{run}{n}" for n in range(10)] for q in ids} for run in "bc")
    graded = {
        q: {f"{run}{rank}": 3 * ((run == "c") == (n < 10)) for run in "bc" for rank in (0, 2, 5)}
        for n, q in enumerate(ids)
    }
    contrast = contrast_of(Evidence(ids, (baseline, candidate), graded=graded))
    gained, lost = (contrast.forecast(NDCG, rows) for rows in (range(10), range(10, 20)))
    assert gained.interval[0] > 0.5 and lost.interval[1] < -0.5
    assert contrast.forecast(NDCG).delta == pytest.approx((gained.delta + lost.delta) / 2, abs=1e-5)
