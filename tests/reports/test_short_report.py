"""The default report fits a screen, and no figure in it counts ungraded documents as irrelevant."""

import re

import pytest

from judging.evaluation.analysis import Forecast
from judging.reports.metric import QueryScore
from tests import small

QUERIES = [f"q{n}" for n in range(30)]
OLD = {query_id: ["old", "shared"] for query_id in QUERIES}
NEW = {query_id: ["new", "shared"] for query_id in QUERIES}


def every_query(**grades):
    return dict.fromkeys(QUERIES, grades)


def on_one_screen(printed):
    lines = (printed.stderr + printed.stdout).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100, printed.stdout
    return " ".join(printed.stdout.split())


@pytest.mark.parametrize("candidates", [1, 3, 19])
def test_it_fits_a_screen_with_long_names_and_alerts(diffset, workbench, candidates):
    queries = {
        key: {"text": f"{key} " + "long words " * 30, "stratum": f"s{n % 6}", "weight": n + 1}
        for n, key in enumerate(QUERIES)
    }
    runs = [{key: [f"new{run}", "shared"] for key in QUERIES[1:]} for run in range(candidates)]
    names = [f"a-run-with-a-rather-long-name-{run}" for run in range(candidates + 1)]
    workbench.comparisons.create(OLD, *runs, name="c", queries=queries, run_names=names, weighted=False)
    assert "weights" in on_one_screen(diffset("report", "c"))
    grades = {
        key: {"shared": 1, "old": 3 * (n % 6 == 1)}
        | {f"new{run}": 2 * (n % 6 != 1) for run in range(candidates) if n}
        for n, key in enumerate(QUERIES)
    }
    workbench.labelling.record("c", grades, labeller="a")
    short = on_one_screen(diffset("report", "c"))
    assert workbench.reports.report("c").headline in short and "Would other queries agree?" not in short
    assert "Would other queries agree?" in diffset("report", "c", "--details").stdout


def test_a_runs_own_score_waits_for_the_grades_that_make_it_known(diffset, workbench):
    workbench.comparisons.create(OLD, NEW, name="c", scope="diff")
    blank = diffset("report", "c", "--details").stdout
    assert "0.0000" not in blank and "p = " not in blank and "ndcg" not in diffset("list").stdout

    workbench.labelling.record("c", every_query(old=3, new=0), labeller="a")
    main = diffset("report", "c", "--json").json["metrics"]["ndcg@10"]
    assert (main["baseline"], main["candidate"]) == (1, 0)
    report, printed = workbench.reports.report("c"), diffset("report", "c", "--details", "--per-query").stdout
    for shown in (
        printed,
        workbench.reports.markdown(report),
        workbench.reports.html("c"),
        diffset("list").stdout,
    ):
        assert not re.search(r"(?<![-+])1\.0000", shown)
    assert "30 more grades would give them" in printed and "diffset configure c --scope union" in printed

    workbench.comparisons.configure("c", **report.own_scores.to_set)
    workbench.labelling.record("c", every_query(shared=3), labeller="a")
    assert "ndcg@10 goes from 1.0000 to 0.3869." in diffset("report", "c").stdout


def test_a_leaderboard_has_no_scores_before_the_grades(diffset, workbench):
    third = {query_id: ["third", "shared"] for query_id in QUERIES}
    workbench.comparisons.create(OLD, NEW, third, name="c", qrels=every_query(old=1))
    printed = diffset("report", "c", "--details", "--per-query").stdout
    assert not re.search(r"\b[01]\.00", printed)
    assert diffset("report", "c", "--json").json["leaderboard"][0]["score"] == pytest.approx(1)


def test_a_run_that_only_appends_is_no_winner(workbench):
    longer, longest = ({key: [*OLD[key], *more] for key in QUERIES} for more in (["a"], ["a", "b"]))
    workbench.comparisons.create(OLD, longest, name="two")
    workbench.comparisons.create(OLD, longer, longest, name="three")
    assert workbench.reports.report("two").headline.startswith("No worse")
    board = workbench.reports.report("three")
    assert board.headline.startswith(("No worse", "Not known yet")) and not board.has_winner


def test_the_comment_opens_with_the_answer_and_shows_no_false_score(diffset, workbench, tmp_path):
    old = {key: ["old", *"abc"] for key in QUERIES}
    new = {key: ["new", *"abc"] for key in QUERIES}
    workbench.comparisons.create(old, new, name="c", scope="diff")
    workbench.labelling.record("c", every_query(old=3, new=0), labeller="a")
    (tmp_path / "gate.yaml").write_text(
        "gates:\n  - {metric: ndcg@10, rule: delta >= -0.01, on_fail: block}\n"
    )
    asked = ("gate", "--config", "gate.yaml", "--comparison", "c")
    comment = diffset(*asked, "--markdown", "-", status=1).stdout
    low, high = workbench.reports.report("c").answer.interval
    assert re.match(r"### Worse by about 0\.\d\d in `ndcg@10`\. Blocked", comment)
    assert "| `ndcg@10` | - | - | about -0." in comment and f"{low:+.3f} to {high:+.3f}" in comment
    assert "| 1.0000" not in comment and diffset(*asked, "--json", status=1).json["gates"][0]["baseline"] == 1


def test_failures_are_told_from_ungraded_queries_by_few_grades(diffset, workbench):
    qrels = {"q0": dict.fromkeys(("old", "new", "shared"), 0), "q1": {"elsewhere": 3}}
    qrels |= {key: {"shared": 1} for key in QUERIES[3:]}
    workbench.comparisons.create(OLD, NEW, name="c", qrels=qrels, scope="diff")
    found = diffset("report", "c", "--failures", "--json").json
    assert (found["failures"], found["ungraded"]) == (["q0"], ["q1", "q2"])
    assert "diffset configure c --find-failures" in diffset("report", "c", "--failures").stdout

    diffset("configure", "c", "--find-failures")
    head = [tuple(pair) for pair in workbench.labelling.queue("c").pairs[:6]]
    assert [doc_id == "shared" for _, doc_id in head] == [False] * 4 + [True] * 2
    workbench.labelling.record("c", {"q1": {"old": 2}, "q2": qrels["q0"]}, labeller="a")
    found = diffset("report", "c", "--failures", "--json").json
    assert (found["failures"], found["ungraded"]) == (["q0", "q2"], [])
    assert ("q1", "shared") not in map(tuple, workbench.labelling.queue("c").pairs)


def test_the_grades_for_a_first_forecast_count_down_among_skips(workbench):
    workbench.comparisons.create(OLD, NEW, name="c")
    for number, query_id in enumerate(QUERIES[:12]):
        small.answer(workbench, "a", (query_id, "old"), None)
        small.answer(workbench, "a", (query_id, "shared"), None)
        small.answer(workbench, "a", (query_id, "new"), number % 2)
    report = workbench.reports.report("c")
    assert "Grade about 28 of" in report.next_step.text and "about 28 more grades" in report.workload.prospect


def test_a_disputed_pair_is_not_called_blank(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", disagreements="hold")
    for labeller, grade in (("a", 0), ("b", 3)):
        small.answer(workbench, labeller, ("q0", "new"), grade)
    (alert,) = workbench.reports.report("c").alerts
    assert "1 in dispute" in alert.text and "blank" not in alert.text and not alert.offer


def test_the_workload_leads_with_the_symmetric_difference(diffset, workbench):
    workbench.comparisons.create(OLD, NEW, name="c")
    printed = " ".join(diffset("configure", "c", "--margin", "0.02").stdout.split())
    assert "Unjudged pairs in the difference 60 Pairs to grade, at most 90" in printed


@pytest.mark.parametrize(
    ("bounds", "forecast", "side"),
    [
        ((-0.1, 0.1), -0.004, 0),
        ((-0.1, 0.1), -0.02, -1),
        ((-0.1, 0.1), None, 0),
        ((0.01, 0.1), None, 1),
        ((-0.002, -0.002), -0.002, -1),
    ],
)
def test_a_query_is_listed_as_a_loss_only_where_its_figure_shows_one(bounds, forecast, side):
    ahead = forecast and Forecast(forecast, bounds)
    score = QueryScore("q", 0, 0, bounds[0], bounds, ahead, share=1, graded=False)
    assert (score.moves(-1), score.moves(1)) == (side < 0, side > 0)
