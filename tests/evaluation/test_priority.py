"""The queue's order."""

import random
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from benchmarks.labels_cases import NDCG, SHAPES, Shape, made_up
from judging.evaluation.backlog import by_query
from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import Measure, parse_measures
from judging.evaluation.priority import ROUND, stakes
from tests.sweep import contrast_of, in_turn

SMALL = Shape(24, (0.6, 1.3, 2), churn=0.6)


def order(evidence, pairs, measure, seed):
    return list(in_turn(evidence, pairs, measure, seed))


@pytest.mark.parametrize("measure", [m for m in parse_measures([]) if m.family != "judged"], ids=str)
@pytest.mark.parametrize("scope", ["diff", "union"])
def test_every_open_pair_is_served_once_however_it_is_listed(measure, scope):
    case = made_up(SMALL, 0, 0)
    pairs = random.Random(0).sample(case.pairs(scope), len(case.pairs(scope)))
    evidence, waiting = case.after(pairs[:30]), pairs[35:]
    served = order(evidence, waiting, measure, seed="s")
    assert sorted(served) == sorted(waiting)
    assert order(evidence, waiting[::-1], measure, seed="s") == served


def test_pairs_that_weigh_nothing_come_last():
    evidence = Evidence(["q", "same"], ({"q": ["a"], "same": ["x"]}, {"q": ["b"], "same": ["x"]}))
    assert order(evidence, [("same", "x"), ("q", "a")], NDCG, seed="") == [("q", "a"), ("same", "x")]
    assert order(evidence, [], NDCG, seed="") == []


def test_the_first_round_goes_to_changes_at_the_top():
    ids, docs = [f"q{n}" for n in range(40)], [f"d{n}" for n in range(10)]
    candidate = {q: ["new", *docs[1:]] if n % 4 == 0 else [*docs[:8], "d9", "d8"] for n, q in enumerate(ids)}
    evidence = Evidence(ids, (dict.fromkeys(ids, docs), candidate))
    pairs = [(q, d) for q in ids for d in {*docs, *candidate[q]}]
    assert set(order(evidence, pairs, NDCG, seed="")[:ROUND]) == {
        (q, d) for q in ids[::4] for d in ("d0", "new")
    }


def test_the_head_of_the_queue_narrows_the_forecast_more_than_twice_as_many_random_pairs():
    widths = []
    for seed in range(4):
        case = made_up(SHAPES["graded"], seed, 0)
        pairs, graded = case.pairs("union"), []
        for _ in range(4):
            graded += islice(in_turn(case.after(graded), pairs, NDCG, seed=""), ROUND)
        both = (graded, random.Random(seed).sample(pairs, 2 * len(graded)))
        widths.append([np.ptp(contrast_of(case.after(chosen)).forecast(NDCG).interval) for chosen in both])
    queue, chance = np.mean(widths, axis=0)
    assert queue < chance


def test_the_order_adapts_to_the_grades():
    """A query with little that is relevant has a small ideal, so each of its grades moves nDCG further."""
    ids = [f"q{n}" for n in range(12)]
    baseline, candidate = ({q: [*"abcdef", f"{run}1", f"{run}2"] for q in ids} for run in "xy")
    pairs = [(q, d) for q in ids for d in ("x1", "x2", "y1", "y2")]
    for poor in (ids[:6], ids[6:]):
        graded = {
            q: dict(zip("abcdef", [1, 0, 0, 1, 0, 0] if q in poor else [3] * 6, strict=True)) for q in ids
        }
        served = order(Evidence(ids, (baseline, candidate), graded=graded), pairs, NDCG, seed="")
        assert {q for q, _ in served[:12]} <= set(poor)


def test_a_round_keeps_each_query_together_and_reveals_no_run():
    case = made_up(SHAPES["graded"], 3, 0)
    pairs, start = case.pairs("diff"), case.start
    orders = [order(start, pairs, NDCG, seed=str(seed)) for seed in range(8)]
    first_round = [group[0][0] for group in by_query(orders[0][:ROUND])]
    assert len(first_round) == len(set(first_round))
    assert min(map(len, by_query(orders[0]))) >= 2

    leaders = [group[0] for served in orders for group in by_query(served) if len(group) > 1]
    assert np.mean([doc_id in start.runs[0][q] for q, doc_id in leaders]) == pytest.approx(0.5, abs=0.07)
    assert len(set(map(tuple, orders))) == len(orders)


def test_stakes_are_what_one_step_of_a_grade_does_to_the_mean():
    lists = {"q": ["a", "b"], "other": ["x"]}
    evidence = Evidence(
        list(lists), (lists, {**lists, "q": ["c", "b"]}), graded={"q": {"a": 1, "b": 0, "c": 3}}
    )
    pairs = [("q", "a"), ("q", "b"), ("q", "c"), ("other", "x")]
    assert list(stakes(contrast_of(evidence), pairs, Measure("precision", 2)).values()) == pytest.approx(
        [0.25, 0, 0, 0]
    )

    def delta(grade):
        return contrast_of(replace(evidence, graded={"q": {"a": grade, "b": 0, "c": 3}})).delta(NDCG)

    moves = [abs(delta(grade) - delta(1)) for grade in (0, 2)]
    assert stakes(contrast_of(evidence), pairs, NDCG)["q", "a"] == pytest.approx(max(moves), abs=1e-6)
