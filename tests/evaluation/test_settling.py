"""When a rule is settled, how often that is right, and how many more labels it is said to need."""

import random
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from benchmarks.labels_cases import NDCG, Shape, made_up, near
from judging.evaluation.evidence import Evidence
from judging.evaluation.forecast.stopping import chance_of_room, doubt_allowed
from judging.evaluation.priority import ROUND
from judging.evaluation.settling import Decision
from tests.sweep import contrast_of, in_turn, settled

SMALL = Shape(16, (0.6, 1.3, 2), churn=0.6)
THRESHOLD = -0.012


def until_settled(case, confidence=0.99):
    """The settlement at each look, by the number of grades."""
    pairs, graded, looks = case.pairs("union"), [], {}
    while True:
        evidence = case.after(graded)
        looks[len(graded)] = last = settled(contrast_of(evidence), NDCG, THRESHOLD, confidence=confidence)
        if last.holds is not None:
            return looks
        graded += islice(in_turn(evidence, set(pairs) - set(graded), NDCG, seed=""), ROUND)


@pytest.fixture(scope="module")
def played():
    cases = [made_up(SMALL, seed, THRESHOLD + (0.05 if seed % 2 else -0.05)) for seed in range(16)]
    return [(case, until_settled(case)) for case in cases]


@pytest.mark.slow
def test_clear_cases_settle_early_and_rightly(played):
    assert all(looks[max(looks)].holds == (case.final_delta >= THRESHOLD) for case, looks in played)
    assert np.median([max(looks) / len(case.pairs("union")) for case, looks in played]) < 0.5


def test_the_labels_said_to_be_needed_are_about_those_that_were(played):
    ratios = [
        look.labels_needed / (max(looks) - count)
        for _, looks in played
        for count, look in looks.items()
        if look.holds is None and look.probability is not None
    ]
    assert 0.67 < np.median(ratios) < 1.5
    assert np.mean(abs(np.log2(ratios)) <= 1) > 0.5


@pytest.mark.slow
def test_close_calls_wait_for_most_of_the_labels():
    right, shares = [], []
    for case in near(THRESHOLD, 0.01, SMALL, 20, seed=0):
        looks = until_settled(case)
        right.append(looks[max(looks)].holds == (case.final_delta >= THRESHOLD))
        shares.append(max(looks) / len(case.pairs("union")))
    assert np.mean(right) >= 0.9 and np.median(shares) > 0.6


def test_a_confidence_of_one_waits_for_the_bounds():
    case = made_up(SMALL, 0, -0.15)
    likely, proved = until_settled(case), until_settled(case, confidence=1)
    assert likely[max(likely)].basis == "forecast" and max(likely) < max(proved)
    assert proved[max(proved)] == Decision(False, "bounds", 0, 0)


def test_a_delta_on_the_threshold_meets_it_from_both_sides():
    evidence = Evidence(["q"], ({"q": ["a"]}, {"q": ["b"]}), graded={"q": {"a": 3, "b": 2}})
    delta = float(-1 / (3 + 2 / np.log2(3)))
    for at_least, slip in ((True, 1e-12), (False, -1e-12)):
        assert settled(contrast_of(evidence), NDCG, delta + slip, at_least=at_least).holds is True
        assert settled(contrast_of(evidence), NDCG, delta + slip * 1e6, at_least=at_least).holds is False


def test_an_open_rule_asks_for_at_least_one_label_and_no_more_than_there_are():
    case = made_up(SMALL, 1, 0)
    pairs = random.Random(0).sample(case.pairs("union"), len(case.pairs("union")))
    for count in (0, 19, 60, len(pairs) - 15, len(pairs) - 3):
        contrast = contrast_of(case.after(pairs[:count]))
        forecast = contrast.forecast(NDCG)
        for confidence in (0.99, 1):
            found = settled(contrast, NDCG, forecast.delta if forecast else 0, confidence=confidence)
            assert found.holds is None and 0 < found.labels_needed <= len(pairs) - count


def test_a_file_of_positives_settles_nothing():
    case = made_up(SMALL, 2, 0.1)
    assert settled(contrast_of(replace(case.start, graded=case.truth)), NDCG, THRESHOLD).holds is None


def test_the_chance_is_never_surer_than_its_worlds():
    # A normal curve would miss the few that fail narrowly, and a count would be certain where none fails.
    assert chance_of_room(np.r_[np.ones(194), np.full(6, -0.01)]) == 0.97
    assert 0.95 < chance_of_room(np.linspace(0, 1, 200)) < 0.96
    assert chance_of_room(np.linspace(10, 11, 200)) > 0.9999


def test_late_looks_need_more_certainty():
    allowed = [doubt_allowed(0.99, graded, 400 - graded) for graded in (20, 100, 200, 399)]
    assert allowed == pytest.approx([0.01, 0.01, 0.001, 0.001])
