"""A comparison of three runs or more, from the queue to the gate."""

import re
import shlex
from pathlib import Path

import pytest
import pytrec_eval
from markdown_it import MarkdownIt

import diffset as front_door
from tests.browser.engineer import AWKWARD
from tests.sweep import Sweep

SWEEP = Sweep.of({"old": 1.5, "close": 0.9, "best": 0.4, "poor": 6}, queries=20)


@pytest.fixture
def compared(diffset, tmp_path):
    diffset("compare", *SWEEP.write(tmp_path), "--name", "s")


@pytest.fixture
def settled(compared, workbench):
    return SWEEP.grade_until_settled(workbench, "s")


def gate_file(rule):
    Path("ship-gate.yaml").write_text(f"gates:\n  - {{metric: {rule}, on_fail: block}}\n")


def test_with_no_grades_nothing_is_claimed(compared, diffset):
    report = diffset("report", "s", "--json").json
    assert report["best"]["settled"] is False
    assert [(row["forecast"], row["chance_best"]) for row in report["leaderboard"]] == [(None, None)] * 4
    assert "Not known yet" in diffset("report", "s").stdout
    assert "gate" not in diffset("report", "s").stdout


def test_the_winner_is_settled_everywhere_at_once(settled, diffset, workbench):
    report = diffset("report", "s", "--json").json
    assert (report["best"]["run"], report["best"]["settled"]) == ("best", True)
    assert [row["run"] for row in report["leaderboard"]] == ["best", "close", "old", "poor"]
    assert report["leaderboard"][0]["costs"]["p95_latency_ms"] == 30
    assert 0 < report["workload"]["graded"] < report["workload"]["queued"]
    assert workbench.labelling.hand_out("s", "two").progress.may_stop
    assert "better" in diffset("list").stdout
    printed = diffset("report", "s", "-m", "recall@20", "--per-query").stdout
    assert "Better" in printed and "flattered" in printed and "window=24" in printed
    workbench.review.withdraw("s", "one")
    assert not diffset("report", "s", "--json").json["best"]["settled"]
    assert not workbench.labelling.hand_out("s", "two").progress.may_stop


def test_scores_are_pytrec_evals_on_the_export(diffset, workbench, tmp_path):
    base = [(query, doc) for query, docs in SWEEP.runs["old"].items() for doc in docs[:3]]
    workbench.comparisons.create(*SWEEP.write(tmp_path), name="s", qrels=SWEEP.grades(base))
    SWEEP.grade_until_settled(workbench, "s")
    diffset("export", "s", "--with-base", "-o", "all.txt")
    qrels = pytrec_eval.parse_qrel(Path("all.txt").read_text().splitlines())
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10", "recall.10"})
    rows = {row["run"]: row for row in diffset("report", "s", "--json").json["leaderboard"]}
    for name, row in rows.items():
        found = evaluator.evaluate(pytrec_eval.parse_run(Path(name, "run.trec").read_text().splitlines()))
        for ours, theirs in ((row["score"], "ndcg_cut_10"), (row["scores"]["recall@10"], "recall_10")):
            assert ours == pytest.approx(sum(one[theirs] for one in found.values()) / len(SWEEP.truth))
        assert row["delta"] == pytest.approx(row["score"] - rows["old"]["score"])


def test_one_candidate_has_the_leaderboards_figures(settled, diffset):
    for entry in settled.entries:
        if not entry.is_baseline:
            report = diffset("report", "s", "--candidate", entry.run, "-m", "ndcg@10", "--json").json
            main = report["metrics"]["ndcg@10"]
            assert (main["baseline"], main["candidate"]) == pytest.approx(
                (settled.baseline.score, entry.score)
            )
            assert main["forecast"]["delta"] == pytest.approx(entry.forecast.delta, abs=1e-5)
            assert pytest.approx(main["p_value"]) == entry.p_value <= entry.p_adjusted
            assert any("two of the 4 runs" in warning for warning in report["warnings"])
    lists = diffset(
        "report", "s", "--query", "q3", "--baseline", "poor", "--candidate", "close", "--json"
    ).json
    assert [one["doc_id"] for one in lists["baseline"]] == SWEEP.runs["poor"]["q3"]
    assert [one["doc_id"] for one in lists["candidate"]] == SWEEP.runs["close"]["q3"]
    assert "'best'" in diffset("report", "s", "--candidate", "bset", status=2).stderr
    assert "is the baseline" in diffset("report", "s", "--candidate", "old", status=2).stderr


def test_the_printed_command_takes_the_winner_to_the_gate(settled, diffset):
    gate_file("p95_latency_ms, rule: ratio <= 2.5")
    printed = diffset("report", "s").stdout
    command = next(line for line in printed.splitlines() if "diffset gate" in line)
    assert diffset(*shlex.split(command)[1:], "--json", status=1).json["gates"][0]["candidate"] == 30
    diffset("gate", "--comparison", "s", status=1)
    diffset("gate", "--comparison", "s", "--candidate", "close")


def test_a_dropped_run_changes_no_text_and_comes_back_with_its_settings(compared, diffset, workbench):
    def row(run):
        rows = diffset("report", "s", "--json").json["leaderboard"]
        return next({key: one[key] for key in ("settings", "costs")} for one in rows if one["run"] == run)

    workbench.labelling.record("s", SWEEP.grades(SWEEP.pool[::2]), labeller="one")
    before = row("poor")
    assert "has changed" not in diffset("drop", "s", "poor").stderr
    diffset("add", "s", "poor")
    assert row("poor") == before and before["costs"]["p95_latency_ms"] == 40
    assert "best of 3 candidates is" in diffset("report", "s", "--details").stdout


def test_another_run_under_a_dropped_name_is_one_more_candidate(compared, workbench):
    workbench.comparisons.drop("s", "poor")
    workbench.comparisons.add("s", {q: ids[::-1] for q, ids in SWEEP.runs["old"].items()}, run_names=["poor"])
    board = workbench.reports.report("s")
    assert "4 candidates (1 since dropped)" in board.uncertainties[-1].answer
    assert not next(one for one in board.entries if one.run == "poor").costs


def test_two_lists_are_printed_under_their_runs_names(compared, diffset):
    lines = diffset("report", "s", "--query", "q1", "--baseline", "poor", "--candidate", "close").stdout
    assert [line for line in lines.splitlines() if line in SWEEP.runs] == ["poor", "close"]


@pytest.mark.slow
def test_the_queue_goes_on_to_serve_a_gate_on_any_candidate(settled, diffset, workbench):
    gate_file("precision@5, rule: delta >= 0.1")
    asked = workbench.gates.check("ship-gate.yaml", comparison="s", candidate="close")
    assert asked.status == "needs_labels" and "--gate-run close" in asked.command
    workbench.comparisons.configure("s", **asked.labelling.changes)
    SWEEP.grade_until_settled(workbench, "s")
    assert workbench.gates.check("ship-gate.yaml", comparison="s", candidate="close").status != "needs_labels"


@pytest.mark.slow
def test_each_candidate_is_settled_on_request(compared, diffset, workbench):
    diffset("configure", "s", "--settle", "each", "--scope", "auto")
    board = SWEEP.grade_until_settled(workbench, "s")
    assert board.headline.startswith("Settled: of 3 candidates")
    for entry in board.entries:
        if not entry.is_baseline:
            assert entry.outcome == workbench.reports.report("s", candidate=entry.run).answer.outcome


def test_a_tie_with_the_baseline_is_said_plainly(workbench):
    runs = [{"q": {"good": 2, other: 1}} for other in "abc"]
    workbench.comparisons.create(*runs, name="s", run_names=["x", "y", "z"], answer_for="these-queries")
    workbench.labelling.record("s", {"q": {"good": 3, "a": 0, "b": 0, "c": 0}}, labeller="one")
    board = workbench.reports.report("s")
    assert (board.best.run, board.best.ties, board.answer.final) == ("x", ("y", "z"), True)
    assert (
        board.headline.startswith("About the same")
        and "x, y and z are level, so quality gives no reason" in board.headline
    )
    assert [entry.chance_best for entry in board.entries] == pytest.approx([1 / 3] * 3)


def test_names_stay_text_in_every_form(workbench):
    name = "<img src=x> *b* | [l](u)"
    runs = [
        {query: {doc: -rank for rank, doc in enumerate(docs)} for query, docs in run.items()}
        for run in SWEEP.runs.values()
    ]
    comparison = front_door.compare(
        *runs,
        name="s",
        run_names=["old", "close", name, "poor"],
        queries=dict.fromkeys(SWEEP.truth, AWKWARD),
        qrels=SWEEP.truth,
        workspace=workbench.workspace.path,
    )
    with comparison:
        board = comparison.report()
        assert comparison.report(candidate="poor").answer.outcome == "worse"
    assert list(board.summary().index) == [name, "close", "old", "poor"]
    assert board.to_frame().groupby("run").score.mean()[name] == pytest.approx(board.summary().score[name])
    for page in (board._repr_html_(), workbench.reports.html("s")):
        assert "<img" not in page and "&lt;img src=x&gt;" in page and "ds-leaderboard" in page
    shown = MarkdownIt().enable("table").render(workbench.reports.markdown(board))
    assert "&lt;img" in shown and not re.search("<(img|a|em)\\b", shown)


def test_where_answers_are_rare_the_range_shown_is_the_deltas(compared, workbench):
    pairs = workbench.labelling.queue("s", 60).pairs
    grades = {
        query: {doc: 3 * (grade == 3) for doc, grade in row.items()}
        for query, row in SWEEP.grades(pairs).items()
    }
    workbench.labelling.record("s", grades, labeller="one")
    board = workbench.reports.report("s")
    cells = board.cells(board.best_candidate)
    assert cells["ndcg@10"] == "-"
    assert cells["95% range"] == "{:+.3f} to {:+.3f}".format(*board.gain(board.best_candidate).interval)


def test_swapping_two_runs_turns_the_forecast_round(diffset, workbench, tmp_path):
    diffset("compare", *SWEEP.write(tmp_path)[:2], "--name", "s")
    workbench.labelling.record("s", SWEEP.grades(workbench.labelling.queue("s", 60).pairs), labeller="one")
    forward, back = (
        diffset("report", "s", "--baseline", old, "--candidate", new, "--json").json["metrics"]["ndcg@10"][
            "forecast"
        ]
        for old, new in (("old", "close"), ("close", "old"))
    )
    assert forward["delta"] == pytest.approx(-back["delta"], abs=0.005) and abs(back["delta"]) > 0.02


def test_a_gate_on_the_winners_folder_finds_the_races_grades(settled, workbench):
    Path("old/queries.csv").write_text(
        "query_id,text\n" + "".join(f"{query},text\n" for query in SWEEP.truth)
    )
    Path("ship-gate.yaml").write_text(
        "baseline: old\ngates:\n  - {metric: ndcg@10, rule: delta >= 0, on_fail: block}\n"
    )
    found = workbench.gates.check("ship-gate.yaml", run="best")
    assert (found.status, found.in_workspace.status) == ("needs_labels", "ok")
