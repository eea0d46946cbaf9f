"""The list of comparisons: its answers, its search, and that it is never behind."""

import json
from datetime import date

import pytest

from judging.state import summaries
from tests.example import write_run
from tests.small import BASE, NEW, OLD, answer, create, state

GOOD = {query_id: {"top": 3, "low": 3, "was": 0, "end": 0} for query_id in ("q1", "q2")}
BAD = {query_id: {doc_id: 3 - grade for doc_id, grade in row.items()} for query_id, row in GOOD.items()}


def outcomes(workbench):
    return {entry.summary.name: entry.results.outcome for entry in workbench.comparisons.history()}


@pytest.fixture
def worked_out(monkeypatch):
    """The names of the comparisons whose answers had to be worked out."""
    names, results_of = [], summaries.results_of
    monkeypatch.setattr(summaries, "results_of", lambda one: names.append(one.record.name) or results_of(one))
    return names


def test_an_answer_follows_grades_settings_and_the_pool(workbench):
    create(workbench, "first")
    create(workbench, "second", pool="texts")
    assert set(outcomes(workbench).values()) == {"not known yet"}
    for grades, outcome in ((GOOD, "better"), (BAD, "worse")):
        workbench.labelling.record("first", grades, labeller="labeller-a")
        assert outcomes(workbench) == {"first": outcome, "second": outcome}
    workbench.comparisons.configure("first", margin=1)
    assert outcomes(workbench) == {"first": "about the same", "second": "worse"}
    workbench.review.withdraw("first", "labeller-a")
    assert outcomes(workbench)["second"] == "not known yet"
    workbench.review.withdraw("first", "labeller-a", False)
    assert outcomes(workbench)["second"] == "worse"
    workbench.removal.delete("first")
    assert outcomes(workbench) == {"second": "not known yet"}


def test_only_what_a_grade_bears_on_is_worked_out_again(workbench, worked_out):
    create(workbench, "first")
    create(workbench, "pooling", pool="texts")
    create(workbench, "apart", pool="off")
    create(workbench, "other pairs", candidate=OLD | {"q2": NEW["q2"]}, pool="texts")
    kept = workbench.comparisons.history()
    worked_out.clear()
    assert workbench.comparisons.history() == kept
    answer(workbench, "labeller-a", ("q1", "top"), 3, "first")
    outcomes(workbench)
    assert worked_out == ["pooling", "first"]


def test_an_offer_follows_the_pool(workbench):
    create(workbench, "first")
    create(workbench, "second", pool="off")
    for count, doc_id in enumerate(["top", "low"]):
        assert workbench.comparisons.history(limit=1, with_offers=True)[0].offer.pairs == count
        answer(workbench, "labeller-a", ("q1", doc_id), 3, "first")


def test_list_shows_the_answer_and_the_settings_that_differ(workbench, diffset, tmp_path):
    for name, run, boost in (("old", OLD, 1), ("new", NEW, 3)):
        (tmp_path / name).mkdir()
        write_run(tmp_path / name / "run.trec", run)
        (tmp_path / name / "manifest.json").write_text(json.dumps({"model": "e5", "title": {"boost": boost}}))
    workbench.comparisons.create(
        tmp_path / "old", tmp_path / "new", name="boosted", qrels=BASE, answer_for="these-queries"
    )
    workbench.labelling.record("boosted", GOOD, labeller="labeller-a")
    create(workbench, "plain")

    def found(*words):
        return [one["name"] for one in diffset("list", *words, "--json").json["comparisons"]]

    listed = diffset("list", "--json").json["comparisons"][1]
    assert listed["differing_settings"] == {"title.boost": [1, 3]}
    assert listed["answer"]["outcome"] == "better"
    assert listed["delta"] == pytest.approx(workbench.reports.report("boosted").main.delta)
    (row,) = [line for line in diffset("list").stdout.splitlines() if line.startswith("boosted")]
    assert all(
        one in row for one in ("better", f"{listed['delta']:+.4f}", str(date.today()), "title.boost: 1 → 3")
    )
    assert found("BETTER", "boost=3") == found("--search", "old new") == ["boosted"]
    assert (found("not", "known"), found("e5")) == (["plain"], [])


def test_one_unreadable_comparison_hides_no_other(workbench, diffset):
    create(workbench, "sound")
    create(workbench, "damaged", candidate=OLD | {"q1": ["low"]})
    workbench.workspace.bulk.path("run", state(workbench, "damaged").record.candidate_hash).unlink()
    listed = diffset("list")
    assert "cannot be read" in listed.stdout
    assert "not known yet" in listed.stdout
    assert "missing or damaged" in listed.stderr
