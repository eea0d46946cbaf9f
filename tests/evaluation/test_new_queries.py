"""The answer about new queries: its test, its range, and what may not move it."""

import random
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
from scipy import stats

from judging.evaluation.analysis import Analysis
from judging.evaluation.answer import BETTER, NO_WORSE, NOT_KNOWN, SAME, TOO_CLOSE, WORSE
from judging.evaluation.evidence import Evidence
from judging.evaluation.new_queries import Distribution, Estimate, Sample
from judging.evaluation.question import Question
from judging.evaluation.settings import Settings
from tests.sweep import NDCG, Sweep


def estimate_of(deltas, weights=None, chances=0):
    shares = np.ones(len(deltas)) if weights is None else np.array(weights, dtype=float)
    return Estimate.of(
        np.array(deltas, dtype=float), Sample(shares / shares.sum(), chances * np.ones(len(deltas)))
    )


def ask(evidence, **settings):
    return Question(Analysis(evidence), Settings(**settings))


def wins_and_losses(wins, losses, ties=0, **more):
    """Fully graded, with one relevant document that either run may find."""
    ids = [f"q{number}" for number in range(wins + losses + ties)]
    before = {one: ["good" if place >= wins else "bad"] for place, one in enumerate(ids)}
    after = {one: ["bad" if wins <= place < wins + losses else "good"] for place, one in enumerate(ids)}
    return Evidence(ids, (before, after), {one: {"good": 1, "bad": 0} for one in ids}, **more)


def play(sweep, **settings):
    graded, waiting = [], sweep.pool
    while not (now := ask(sweep.evidence(graded), **settings)).answer.may_stop:
        assert now.answer.outcome == NOT_KNOWN and now.answer.labels_needed > 0
        graded += islice(now.in_turn(set(waiting) - set(graded), seed=""), 20)
    return now, len(graded)


@pytest.mark.parametrize("freedom", [1, 2.5, 7, 42, 6999])
def test_one_world_is_students_t(freedom):
    one = Distribution(np.array([0.1]), np.array([0.02]), freedom)
    oracle = stats.t(freedom, 0.1, 0.02)
    assert one.below(0.05) == pytest.approx(oracle.cdf(0.05), abs=1e-5)
    assert one.quantile(0.975) == pytest.approx(oracle.ppf(0.975), rel=1e-4)


def test_many_graded_queries_give_nearly_the_paired_t_test():
    deltas = np.random.default_rng(0).normal(0.01, 0.1, 400)
    found, oracle = estimate_of(deltas), stats.ttest_1samp(deltas, 0)
    assert found.interval == pytest.approx(tuple(oracle.confidence_interval(0.96)), abs=1e-4)
    assert oracle.pvalue < found.p_value < oracle.pvalue + 0.005


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 6])
def test_a_handful_with_one_delta_is_no_surer_than_a_sign_test(count):
    assert estimate_of([0.3] * count).p_value >= min(0.95 * 2 / 2**count, 0.5)
    assert ask(wins_and_losses(count, 0)).answer.outcome == (BETTER if count == 6 else TOO_CLOSE)


def test_a_few_level_queries_do_not_show_that_different_runs_are_the_same():
    def outcome(count):
        ids = [f"q{number}" for number in range(count)]
        runs = [{one: ["good", other] for one in ids} for other in "ab"]
        return ask(Evidence(ids, runs, {one: {"good": 1, "a": 0, "b": 0} for one in ids})).answer.outcome

    assert (outcome(5), outcome(50)) == (TOO_CLOSE, SAME)


def test_uneven_weights_do_not_make_false_calls():
    random, weights = np.random.default_rng(0), 1 / np.arange(1, 41) ** 1.5
    assert np.mean([estimate_of(random.normal(size=40), weights).p_value < 0.05 for _ in range(400)]) <= 0.05


def test_queries_that_were_taken_with_certainty_add_no_error():
    deltas, weights = [-0.4, -0.1, -0.6, *[0.2, -0.1] * 20], [300, 250, 230, *[5] * 40]
    assert estimate_of(deltas, weights).interval[1] > 0
    assert estimate_of(deltas, weights, np.array([1] * 3 + [0.01] * 40)).interval[1] < -0.25


def test_chances_count_only_with_the_weights():
    evidence = wins_and_losses(12, 9)
    certain = replace(evidence, chances=dict.fromkeys(evidence.query_ids, 1))
    assert [ask(one).answer.outcome for one in (certain, replace(certain, weights=certain.chances))] == [
        TOO_CLOSE,
        BETTER,
    ]


def test_the_widest_error_is_at_least_that_of_any_grading():
    random = np.random.default_rng(0)
    for _ in range(50):
        lows, highs = np.sort(random.uniform(-1, 1, (2, 4)) * (random.random(4) < 0.8), axis=0)
        sample = Sample(random.dirichlet(np.ones(4)), random.choice([0, 0.5, 1], 4))
        gradings = np.array(list(product(*np.linspace(lows, highs, 4).T))).T
        assert sample.errors(gradings).max() <= sample.widest_error(lows, highs) + 1e-12


@pytest.mark.parametrize(
    ("counts", "outcome"),
    [((20, 3), BETTER), ((3, 20), WORSE), ((12, 9), TOO_CLOSE), ((0, 0, 30), SAME), ((3, 1, 600), NO_WORSE)],
)
def test_fully_graded_outcomes_are_final(counts, outcome):
    answer = ask(wins_and_losses(*counts), margin=0.005).answer
    assert (answer.outcome, answer.verdict, answer.final, answer.may_stop) == (outcome, outcome, True, True)
    assert answer.interval[0] <= answer.delta <= answer.interval[1]


def test_the_queries_said_to_be_needed_would_tell():
    needed = ask(wins_and_losses(12, 9)).answer.queries_needed
    assert ask(wins_and_losses(needed * 12 // 21, needed * 9 // 21)).answer.outcome == BETTER
    assert ask(wins_and_losses(needed * 4 // 21, needed * 3 // 21)).answer.outcome == TOO_CLOSE


def test_with_no_grades_there_is_no_estimate():
    answer = ask(Sweep.of({"old": 1, "new": 1}).evidence()).answer
    assert (answer.outcome, answer.delta, answer.interval, answer.labels_needed) == (
        NOT_KNOWN,
        None,
        None,
        40,
    )


@pytest.mark.parametrize("others", [0, 1])
def test_a_run_that_only_appends_is_no_worse_and_no_winner(others):
    ids = [f"q{number}" for number in range(30)]
    runs = [dict.fromkeys(ids, "abc"[:length]) for length in (1, 3, *[1] * others)]
    answer = ask(Evidence(ids, runs)).answer
    assert (answer.outcome, answer.final, answer.may_stop) == (NO_WORSE, False, True)


def test_a_clear_gain_is_found_and_a_near_tie_given_up_on_early():
    clear, grades = play(sweep := Sweep.of({"old": 3, "new": 0.5}))
    assert clear.answer.outcome == BETTER and grades <= 60
    close, grades = play(sweep := Sweep.of({"old": 1, "new": 1}, seed=1))
    assert close.answer.outcome == TOO_CLOSE and grades < len(sweep.pool) / 2
    assert close.answer.interval[0] < 0 < close.answer.interval[1]


@pytest.mark.parametrize("seed", range(3))
def test_telling_a_near_tie_apart_is_not_offered_as_a_few_more_grades(seed):
    close, grades = play(Sweep.of({"old": 1, "new": 1}, seed=seed))
    assert close.answer.outcome == TOO_CLOSE and close.answer.labels_to_know > 2 * grades


def test_of_many_queries_the_queue_does_not_read_one_kind_alone():
    docs, ids = list("abcdefghij"), [f"q{number}" for number in range(300)]
    candidate = {one: [*docs[: 2 + place % 2], *"qrstuvwx"][:10] for place, one in enumerate(ids)}
    question = ask(Evidence(ids, (dict.fromkeys(ids, docs), candidate)))
    head = islice(question.in_turn(question.analysis.plain.unjudged.pairs, seed=""), 40)
    assert {int(query_id[1:]) % 2 for query_id, _ in head} == {0, 1}


def test_the_best_of_many_has_to_clear_a_higher_bar():
    alone = ask(wins_and_losses(14, 4)).answer
    among = ask(wins_and_losses(14, 4, dropped=7)).answer
    assert (alone.outcome, among.outcome) == (BETTER, TOO_CLOSE)
    assert among.delta == alone.delta and among.interval[0] < 0 < alone.interval[0]


@pytest.mark.parametrize(("seed", "count"), list(product(range(3), (2, 3))))
def test_neither_a_copied_run_nor_their_order_moves_a_figure(seed, count):
    sweep = Sweep.of(dict(zip("abc"[:count], (2, 1, 1.2), strict=False)), seed=seed)
    strata = {"first": range(10), "rest": range(10, 30)}
    evidence = sweep.evidence(random.Random(seed).sample(sweep.pool, 60), strata=strata)
    baseline, *candidates = evidence.runs

    def figures(runs):
        question = ask(replace(evidence, runs=runs))
        contrast = question.analysis.contrast(0, runs.index(candidates[0]))
        ranges = [
            contrast.forecast(NDCG, rows).interval + contrast.estimate(NDCG, rows).interval
            for rows in strata.values()
        ]
        return question.answer.outcome, pytest.approx(
            np.r_[question.answer.interval, np.ravel(ranges)].tolist(), abs=1e-6
        )

    outcome, numbers = figures(evidence.runs)
    for runs in ([baseline, baseline, *candidates], [baseline, *candidates[::-1], candidates[0]]):
        assert figures(runs)[0] == outcome and figures(runs)[1].expected == numbers


def test_a_third_run_leaves_a_stratum_as_open_as_it_was():
    sweep = Sweep.of({"old": 1, "new": 1}, queries=60)
    graded = random.Random(0).sample([pair for pair in sweep.pool if int(pair[0][1:]) >= 20], 80)
    two = sweep.evidence(graded, strata={"ungraded": range(20), "rest": range(20, 60)})
    nearly_the_baseline = {**two.runs[0], "q59": two.runs[1]["q59"]}
    three = replace(two, runs=[*two.runs, nearly_the_baseline])
    widths = [np.ptp(Analysis(one).contrast().forecast(NDCG, range(20)).interval) for one in (two, three)]
    assert widths[1] == pytest.approx(widths[0], rel=0.25)
