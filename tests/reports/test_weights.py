"""Scores by traffic, against a direct calculation, and what a shop asks before any grade."""

import json
from pathlib import Path

import numpy as np
import pytest
import pytrec_eval

from tests.gate_folders import ranked, write_baseline, write_folder, write_gate

WEIGHTS = [900, 60, *[5] * 8]
# The candidate is better on the eight rare queries, and worse on the two common ones.
OLD, NEW = ranked([1, 1, *[4] * 8]), ranked([5, 2, *[1] * 8])
GATE = ("gate", "--run", "new", "--json")


def direct(lists, rows=range(10)):
    run = {query: {doc: -rank for rank, doc in enumerate(docs)} for query, docs in lists.items()}
    scores = pytrec_eval.RelevanceEvaluator({query: {"hit": 1} for query in lists}, {"ndcg_cut.10"}).evaluate(
        run
    )
    return np.average([scores[f"q{n}"]["ndcg_cut_10"] for n in rows], weights=[WEIGHTS[n] for n in rows])


def write_queries(weights):
    rows = (f"q{n},about q{n},{'error' if n % 2 else 'billing'},{size}\n" for n, size in enumerate(weights))
    Path("base/queries.csv").write_text("query_id,text,stratum,weight\n" + "".join(rows))


@pytest.fixture
def shop(diffset):
    write_baseline("base", OLD)
    write_folder("new", NEW)
    Path("base/queries.tsv").unlink()
    write_queries(WEIGHTS)


def test_unused_weights_that_disagree_are_named_beside_the_headline(diffset, shop):
    diffset("compare", "base", "new", "--name", "c", "--no-weighted", "--answer-for", "these-queries")
    report = diffset("report", "c", "--json").json
    assert (report["answer"]["outcome"], report["weighted"]) == ("better", False)
    assert report["by_traffic"]["delta"] == pytest.approx(direct(NEW) - direct(OLD))
    assert [alert["changes"] for alert in report["alerts"] if alert["changes"]] == [{"weighted": True}]
    assert report["warnings"][0].startswith("By traffic, the answer differs: it is 'worse'")
    assert "diffset configure c --weighted" in diffset("report", "c").stdout


@pytest.mark.parametrize("more", [(), ("third",)], ids=["pair", "many runs"])
def test_ignored_weights_are_mentioned_wherever_the_answer_is(diffset, shop, more):
    write_folder("third", ranked([1, 1, *[2] * 8]))
    write_gate("{metric: ndcg@10, rule: delta >= -1}")
    views = [("report", "c"), ("gate", "--comparison", "c"), ("list",)]
    diffset("compare", "base", "new", *more, "--name", "c", "--no-weighted")
    # A repeat keeps the setting.
    diffset("compare", "base", "new", *more, "--name", "c")
    for mentioned in (True, False):
        for view in views:
            said = " ".join(diffset(*view).output.split())
            assert ("this comparison ignores" in said or "weights ignored" in said) == mentioned, view
        diffset("configure", "c", "--weighted")


def test_weights_count_from_when_a_comparison_gets_them(diffset, shop):
    for weights, used in (([""] * 10, False), (WEIGHTS, True)):
        write_queries(weights)
        diffset("compare", "base", "new", "--name", "c")
        assert diffset("report", "c", "--json").json["weighted"] == used


def test_every_figure_of_a_weighted_report_follows_the_weights(diffset, shop):
    diffset("compare", "base", "new", "--name", "c")
    report = diffset("report", "c", "--json").json
    metric = report["metrics"]["ndcg@10"]
    assert (metric["baseline"], metric["candidate"]) == pytest.approx((direct(OLD), direct(NEW)))
    assert [*metric["bounds"], metric["forecast"]["delta"]] == pytest.approx([metric["delta"]] * 3)
    assert report["answer"]["delta"] == pytest.approx(metric["delta"])
    # One query carries nine tenths of the weight, and is no sample of any others.
    assert report["answer"]["outcome"] == "too close to call"
    assert report["effective_queries"] == pytest.approx(sum(WEIGHTS) ** 2 / sum(w * w for w in WEIGHTS))
    odd = range(1, 10, 2)
    stratum = report["strata"]["error"]["metrics"]["ndcg@10"]
    assert stratum["delta"] == pytest.approx(direct(NEW, odd) - direct(OLD, odd))
    diffset("bundle", "export", "c", "-o", "c.diffset")
    diffset("bundle", "import", "c.diffset", "--workspace", "other")
    assert diffset("report", "c", "--json", "--workspace", "other").json["metrics"] == report["metrics"]


def test_grades_go_where_the_traffic_is(diffset, shop):
    Path("base/qrels.txt").unlink()
    write_queries([*[1] * 9, 1000])
    diffset("compare", "base", "new", "--name", "c", "--scope", "union")
    assert {pair["query_id"] for pair in diffset("queue", "c", "--limit", "5", "--json").json["pairs"]} == {
        "q9"
    }


def test_score_takes_the_weights_from_the_queries(diffset, shop):
    command = ("score", "new", "base/qrels.txt", "-m", "ndcg@10", "--json")
    assert "--queries" in diffset(*command, "--weighted", status=2).stderr
    weighted = diffset(*command, "--queries", "base/queries.csv").json
    plain = diffset(*command, "--queries", "base/queries.csv", "--no-weighted").json
    assert weighted["mean"] == plain["by_traffic"] == {"ndcg@10": pytest.approx(direct(NEW))}
    assert plain["mean"] != weighted["mean"]
    write_queries(WEIGHTS[:9])
    assert "(q9)" in diffset(*command, "--queries", "base/queries.csv", status=2).stderr


def test_the_gate_a_frozen_baseline_and_the_monitor_follow_the_weights(diffset, shop):
    diffset("baseline", "freeze", "base", "-o", "frozen")
    rule, trigger = "{metric: ndcg@10, rule: delta >= -0.01}", "{metric: ndcg@10, rule: drop > 0.03}"
    write_gate(rule, baseline="frozen", rollback_trigger=trigger, weighted="false")
    assert diffset(*GATE).json["warnings"][0].startswith("By traffic, ndcg@10 fails")
    diffset("ship", "--run", "base")
    write_gate(rule, baseline="frozen", rollback_trigger=trigger)
    # What shipped on a plain mean is watched on one.
    assert diffset("monitor", "--run", "new", "--json").json["later"] > direct(NEW)
    result = diffset(*GATE, status=1).json
    assert result["gates"][0]["candidate"] == pytest.approx(direct(NEW))
    assert [loss["query_id"] for loss in result["worst_queries"]] == ["q0", "q1"]
    diffset("ship", "--run", "base")
    assert diffset("monitor", "--run", "new", "--json", status=1).json["later"] == pytest.approx(direct(NEW))
    write_gate(rule, baseline="frozen", rollback_trigger=trigger, weighted="false")
    assert "The weights differ" in diffset("monitor", "--run", "new", status=2).stderr


@pytest.mark.parametrize(
    ("weights", "fault"),
    [
        ([1, -2, *[1] * 8], "line 3: the weight of query 'q1' is '-2'"),
        ([1, 1, "", *[1] * 7], "line 4: the weight of query 'q2' is missing"),
        (["heavy", *[1] * 9], "line 2: the weight 'heavy' is not a number"),
        (["inf", *[1] * 9], "line 2: the weight of query 'q0' is 'inf'"),
        ([0] * 10, "every weight is 0"),
        ([""] * 10, "no query has a weight"),
    ],
)
def test_bad_weights_are_refused_unless_they_are_ignored(diffset, shop, weights, fault):
    write_queries(weights)
    write_gate("{metric: ndcg@10, rule: delta >= 0}", weighted="true")
    assert fault in diffset(*GATE, status=2).stderr
    assert fault in diffset("compare", "base", "new", "--name", "c", "--weighted", status=2).stderr
    if any(size != "" for size in weights):
        assert fault in diffset("compare", "base", "new", "--name", "c", status=2).stderr
        assert fault in diffset("baseline", "freeze", "base", "-o", "frozen", status=2).stderr
    assert not diffset("list", "--json").json["comparisons"]
    warnings = diffset("compare", "base", "new", "--name", "c", "--no-weighted", "--json").json["warnings"]
    assert any("the weights are left out" in warning for warning in warnings) == any(
        size != "" for size in weights
    )
    assert "cannot be weighted" in diffset("configure", "c", "--weighted", status=2).stderr
    assert not diffset("report", "c", "--json").json["weighted"]


def test_queries_that_were_sampled_with_certainty_give_an_answer(diffset, shop):
    rows = (f"q{n},about q{n},{size},{min(size / 50, 1)}\n" for n, size in enumerate(WEIGHTS))
    Path("base/queries.csv").write_text("query_id,text,weight,chance\n" + "".join(rows))
    diffset("compare", "base", "new", "--name", "c")
    assert diffset("report", "c", "--json").json["answer"]["outcome"] == "worse"


def test_queries_with_few_or_no_results_are_known_before_any_grade(diffset, shop):
    Path("base/qrels.txt").unlink()
    write_folder("new", {**NEW, "q1": [], "q2": [], "q3": ["hit"]})
    diffset("compare", "base", "new", "--name", "c")
    report = diffset("report", "c", "--json").json
    look = report["first_look"]
    assert [one["query_id"] for one in look["no_results"]["new"]] == ["q1", "q2"]
    assert look["no_results"]["candidate_share"] == pytest.approx(65 / 1000)
    assert [(one["query_id"], one["candidate"]) for one in look["few_results"]["new"]] == [("q3", 1)]
    assert [one["query_id"] for one in look["most_changed"][:3]] == ["q0", "q1", "q2"]
    assert "returns nothing for 2 queries (6.5% of the traffic)" in json.dumps(report["alerts"])

    rule = "{metric: no_results_share, rule: delta <= 0.1}"
    write_gate(rule, '{metric: "no_results_share:stratum=error", rule: delta <= 0.5}', weighted="false")
    assert [gate["candidate"] for gate in diffset(*GATE, status=1).json["gates"]] == [0.2, 0.2]
    write_gate(rule)
    for source in (GATE, ("gate", "--comparison", "c", "--json")):
        assert diffset(*source).json["gates"][0]["candidate"] == pytest.approx(0.065)
