import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

from judging.evaluation.analysis import Analysis
from judging.evaluation.answer import BETTER, ON_MODEL, WORSE
from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import FAMILIES, Measure, evaluate
from judging.evaluation.new_queries import holm
from judging.evaluation.question import Question
from judging.evaluation.settings import THESE_QUERIES, Settings
from judging.evaluation.slots import PairTable
from tests.sweep import NDCG, Sweep

SWEEP = Sweep.of({"old": 1.5, "best": 0.5, "close": 0.8, "poor": 6})
QUALITY = [family for family in FAMILIES if family != "judged"]


def race(evidence, **settings):
    return Question(Analysis(evidence), Settings(answer_for=THESE_QUERIES, **settings))


def play(sweep, leaves=lambda pair: False, start=None, **settings):
    graded, passed_over, waiting = [], set(), sweep.pool
    while (
        not (
            now := race(sweep.evidence(graded, passed_over=set(passed_over), **start or {}), **settings)
        ).answer.may_stop
        and waiting
    ):
        taken = list(itertools.islice(now.in_turn(waiting, seed=""), 40))
        passed_over.update(filter(leaves, taken))
        graded += [pair for pair in taken if pair not in passed_over]
        waiting = [pair for pair in waiting if pair not in taken]
    return now, graded


@pytest.mark.parametrize("family", QUALITY)
def test_a_winner_is_proved_just_when_every_grading_of_the_rest_keeps_it_close(family):
    chance, measure, proved = random.Random(family), Measure(family, 2), 0
    for _ in range(30):
        runs = [{query: chance.sample("abcde", 3) for query in "xy"} for _ in range(3)]
        start = Evidence("xy", runs, depth=3, scale=(0, 1, 2))
        pool = PairTable.unjudged(start).pairs
        known = {pair: chance.choice(start.scale) for pair in pool}
        left = chance.sample(pool, 3)

        def grades(given):
            return {
                query: {doc: grade for (one, doc), grade in given.items() if one == query} for query in "xy"
            }

        ends = np.array(
            [
                [
                    evaluate("xy", run, grades(known | dict(zip(left, rest, strict=True))), [measure])[
                        measure
                    ].mean()
                    for run in runs
                ]
                for rest in itertools.product(start.scale, repeat=3)
            ]
        )
        safe = (ends >= ends.max(axis=1, keepdims=True) - 0.02 - 1e-9).all(axis=0)
        graded = grades({pair: grade for pair, grade in known.items() if pair not in left})
        finish = race(
            replace(start, graded=graded), measure=str(measure), margin=0.02, confidence=1
        ).ranking.lead
        assert safe[finish.winner] if finish.winner is not None else not safe.any()
        proved += finish.basis == "bounds"
    assert 0 < proved < 30


@pytest.mark.slow
@pytest.mark.parametrize("family", QUALITY)
def test_the_queue_finds_the_best_by_any_measure_without_grading_everything(family):
    measure = Measure(family, 1 if family == "hit_rate" else 10)
    settled, graded = play(SWEEP, measure=str(measure), relevant_from=1, margin=0.02)
    final = SWEEP.scores(SWEEP.grades(SWEEP.pool), measure)
    assert final[settled.ranking.lead.winner] >= final.max() - 0.02
    assert len(graded) < len(SWEEP.pool) * 0.75


def test_the_queue_stops_spending_on_a_run_that_is_out():
    sweep = Sweep.of({"one": 0.7, "two": 0.7, "poor": 50}, documents=100)
    now = race(sweep.evidence(graded := random.Random(0).sample(sweep.pool, 120)))
    waiting = [pair for pair in sweep.pool if pair not in graded]
    queue = list(now.in_turn(waiting, seed=""))
    only_poor = [not any(doc in sweep.runs[run][query] for run in ("one", "two")) for query, doc in queue]
    assert sorted(queue) == sorted(waiting)
    assert now.ranking.forecast.chances_close[2] == 0
    assert np.mean(only_poor) > 0.3 and sum(only_poor[:100]) <= 2


def test_a_long_queue_holds_each_pair_once():
    sweep = Sweep.of({"one": 1, "two": 2, "three": 3}, queries=80)
    assert sorted(race(sweep.evidence()).in_turn(sweep.pool, seed="")) == sorted(sweep.pool)


def test_two_of_the_runs_have_the_races_own_forecast():
    now = race(SWEEP.evidence(random.Random(0).sample(SWEEP.pool, 80)))
    prospects = now.ranking.forecast
    for run in (1, 2, 3):
        shared = now.analysis.contrast(0, run).forecast(NDCG)
        assert shared == Analysis(now.analysis.evidence).contrast(0, run).forecast(NDCG)
        assert shared.delta == pytest.approx(prospects.scores[run] - prospects.scores[0], abs=1e-5)
    assert prospects.chances_best.sum() == pytest.approx(1)


@pytest.mark.slow
def test_each_candidate_can_be_settled_against_the_baseline():
    settled, graded = play(SWEEP, settle="each", grade_until="known")
    assert [one.outcome for one in settled.against_baseline.values()] == [BETTER, BETTER, WORSE]
    assert len(graded) < len(SWEEP.pool) / 2


@pytest.mark.slow
def test_passing_over_one_runs_bad_documents_does_not_make_it_win():
    def flatters(pair):
        query, doc = pair
        return (
            doc in SWEEP.runs["old"][query]
            and doc not in SWEEP.runs["best"][query]
            and not SWEEP.truth[query][doc]
        )

    left = set(filter(flatters, SWEEP.pool))
    rest = [pair for pair in SWEEP.pool if pair not in left]
    now = race(SWEEP.evidence(rest, passed_over=left))
    final, (low, high) = (
        SWEEP.scores(SWEEP.grades(SWEEP.pool)),
        now.analysis.contrast().forecast(NDCG).interval,
    )
    assert now.ranking.lead.winner in (None, 1)
    assert low - 1e-6 <= final[1] - final[0] <= high + 1e-6
    assert Analysis(SWEEP.evidence(rest)).contrast().forecast(NDCG).interval[1] < final[1] - final[0]


def test_hand_picked_grades_give_no_forecast():
    good = [(q, doc) for q, docs in SWEEP.runs["poor"].items() for doc in docs if SWEEP.truth[q][doc]]
    picked = [*good, *[pair for pair in SWEEP.pool if not SWEEP.truth[pair[0]][pair[1]]][:3]]
    now = race(SWEEP.evidence(picked, picked=dict.fromkeys(picked, 0)))
    assert now.ranking.forecast is None and not now.answer.may_stop


def test_weights_choose_the_winner():
    runs = [{"x": ["a"], "y": ["b"]}, {"x": ["b"], "y": ["a"]}, {"x": ["b"], "y": ["b"]}]
    graded = {query: {"a": 3, "b": 0} for query in "xy"}
    for weights, winner in (({"x": 9, "y": 1}, 0), ({"x": 1, "y": 9}, 1)):
        evidence = Evidence("xy", runs, graded=graded, weights=weights)
        assert race(evidence).ranking.lead.winner == winner


@pytest.mark.slow
def test_a_good_guide_saves_grades_and_settles_nothing_alone():
    sweep = Sweep.of({"old": 1.5, "best": 0.7, "close": 0.8, "third": 0.9})
    assert not race(sweep.evidence(guide=sweep.truth)).answer.may_stop
    assert len(play(sweep, start={"guide": sweep.truth})[1]) < len(play(sweep)[1])


def test_a_winner_on_a_models_grades_says_so():
    now = race(SWEEP.evidence(SWEEP.pool, by_model=set(SWEEP.pool)))
    assert (now.ranking.lead.winner, now.answer.basis, now.answer.final) == (1, ON_MODEL, False)
    assert race(SWEEP.evidence(SWEEP.pool, by_model=set(SWEEP.pool[:1]))).answer.basis == "bounds"


def test_holm_counts_the_runs_that_were_dropped():
    assert holm([0.04, 0.01, 0.03, 0.6], 4) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([0.04, 0.01], 4) == pytest.approx([0.12, 0.04])


def test_grading_one_of_three_equal_runs_does_not_make_it_significantly_better():
    found = []
    for seed in range(10):
        sweep = Sweep.of({"one": 1, "two": 1, "three": 1}, seed=seed)
        favoured = [(query, doc) for query, docs in sweep.runs["two"].items() for doc in docs]
        contrast = Analysis(sweep.evidence(favoured)).contrast()
        assert contrast.delta(NDCG) > 0.1
        found.append(contrast.estimate(NDCG).p_value)
    assert sum(one < 0.05 for one in found) <= 1


def test_every_runs_range_allows_for_the_pairs_passed_over():
    left = set(
        random.Random(0).sample([pair for pair in SWEEP.pool if not SWEEP.truth[pair[0]][pair[1]]], 200)
    )
    rest = [pair for pair in SWEEP.pool if pair not in left]
    ranking = race(SWEEP.evidence(rest, passed_over=left)).ranking
    low, high = np.transpose(
        [(0, 0), *(ranking.contrast(0, run).forecast(NDCG).interval for run in (1, 2, 3))]
    )
    final = SWEEP.scores(SWEEP.grades(SWEEP.pool))
    assert (low - 1e-6 <= final - final[0]).all() and (final - final[0] <= high + 1e-6).all()
