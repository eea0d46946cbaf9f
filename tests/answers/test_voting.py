import json

import pytest

from judging import JudgingError, Workbench
from judging.judgments.review import tables
from storage.errors import InputError, StorageError
from tests.answers.systems import answers, compare, questions, side_of, vote


@pytest.fixture
def workbench(tmp_path):
    with Workbench(tmp_path / "workspace") as workbench:
        yield workbench


def counts(workbench, name="trial"):
    preference = workbench.answers.report(name).preference
    return preference.wins, preference.ties, preference.losses


def test_a_few_votes_answer_and_identical_answers_are_ties(workbench):
    workload = compare(workbench, count=100, same=range(20))
    assert (workload.queries, workload.identical, workload.queued) == (100, 20, 80)
    rows = workbench.labelling.queue("trial").to_json()["pairs"]
    assert set(rows[0]) == {"query_id", "left", "right"}
    assert 25 < sum(side_of(row, "new") == "left" for row in rows) < 55
    assert workbench.answers.report("trial").answer.interval is None

    vote(workbench, "new", 10, unsupported="old")
    assert workbench.answers.report("trial").answer.outcome == "not known yet"
    assert not workbench.labelling.hand_out("trial", "two").progress.may_stop
    vote(workbench, "new", 1, unsupported="old")
    report = workbench.answers.report("trial")
    assert (report.answer.outcome, report.answer.final) == ("better", False)
    assert (counts(workbench), report.answer.delta) == ((11, 20, 0), pytest.approx(0.8))
    assert (report.unsupported_share.baseline, report.unsupported_share.candidate) == (1, 0)
    assert workbench.labelling.hand_out("trial", "two").progress.may_stop
    assert workbench.comparisons.history()[0].results.outcome == "better"


@pytest.mark.parametrize(
    ("winner", "settings", "outcome"),
    [
        ("old", {}, "worse"),
        (lambda n: ("old", "new")[n % 2], {}, "too close to call"),
        (lambda n: ("old", "new")[n % 2], {"answer_for": "these-queries"}, "about the same"),
        (lambda n: "new" if n % 2 else None, {}, "not known yet"),
        (lambda n: "new" if n < 9 else "tie", {"margin": 0.1}, "no worse and perhaps better"),
    ],
)
def test_the_outcomes(workbench, winner, settings, outcome):
    compare(workbench, count=60, **settings)
    vote(workbench, winner)
    assert workbench.answers.report("trial").answer.outcome == outcome


def test_passed_over_questions_are_the_next_step_once_only_they_keep_the_answer_open(workbench):
    compare(workbench, count=100)
    queue = [int(row["query_id"][1:]) for row in workbench.labelling.queue("trial").to_json()["pairs"]]
    vote(workbench, lambda n: "new" if n in queue[1:8:2] else None)
    assert not workbench.answers.report("trial").answer.held_up_by

    vote(workbench, lambda n: "new" if n in queue[9:30:2] else None)
    report = workbench.answers.report("trial")
    assert (report.answer.outcome, report.answer.labels_needed) == ("not known yet", 15)
    assert "First get votes on the 15 passed-over questions" in str(report.blocks(0))
    vote(workbench, "tie", 15)
    assert workbench.answers.report("trial").answer.outcome == "better"


def test_votes_follow_the_texts_whichever_system_is_the_baseline(workbench, tmp_path):
    compare(workbench, count=20)
    vote(workbench, "new", unsupported="old")
    assert compare(workbench, "swapped", 20, systems=("new", "old")).queued == 0
    assert counts(workbench, "swapped") == (0, 0, 20)
    assert workbench.answers.report("swapped").unsupported_share.candidate == 1
    assert compare(workbench, "reworded", 20, queries=questions(20) | {"q3": "Something else?"}).queued == 1
    assert compare(workbench, "other", 20, systems=("old", "newer")).queued == 20
    assert not workbench.upkeep.backup(tmp_path / "backup.zip").problems
    workbench.removal.delete("other")
    assert counts(workbench) == (20, 0, 0)


def test_giving_the_questions_later_keeps_the_votes_and_rewording_one_is_refused(workbench):
    compare(workbench, count=20, queries=None)
    vote(workbench, "new")
    assert compare(workbench, count=20).queued == 0
    assert counts(workbench) == (20, 0, 0)
    with pytest.raises(JudgingError, match="has changed since"):
        compare(workbench, count=20, queries=questions(20) | {"q3": "Something else?"})


def test_two_people_who_disagree_make_a_tie_until_one_is_withdrawn(workbench):
    compare(workbench, count=12, overlap=1)
    vote(workbench, "new")
    vote(workbench, "old", labeller="two")
    assert counts(workbench) == (0, 12, 0)
    assert workbench.review.overview("trial").agreement.exact == 0
    assert {case.grade for case in workbench.review.overview("trial").disagreements.listed} == {1}
    overview = workbench.review.overview("trial")
    assert {"Gave left", "Gave tie", "Gave right"} < set(
        tables.work(overview.people, overview.settings.scale)[0]
    )
    workbench.review.withdraw("trial", "one")
    assert counts(workbench) == (0, 0, 12)


def test_a_models_votes_are_a_first_look_until_they_are_made_to_count(workbench):
    compare(workbench)
    vote(workbench, "new", labeller="judge", model=True)
    vote(workbench, lambda n: "old", 4)
    report = workbench.answers.report("trial")
    assert (report.answer.outcome, report.workload.queued) == ("not known yet", 36)
    assert [(look.net, look.agreed, look.checked) for look in report.models] == [(1, 0, 4)]
    assert workbench.review.overview("trial").models
    workbench.comparisons.configure("trial", count_model_grades=True)
    answer = workbench.answers.report("trial").answer
    assert (answer.outcome, answer.basis) == ("better", "model")
    vote(workbench, "old", 10)
    assert workbench.answers.report("trial").answer.outcome == "worse"


def test_weights_and_strata(workbench):
    asked = [
        {"query_id": key, "text": text, "stratum": "head" if n < 4 else "tail", "weight": 10 if n < 4 else 1}
        for n, (key, text) in enumerate(questions(24).items())
    ]
    compare(workbench, count=24, queries=asked)
    vote(workbench, lambda n: "old" if n < 4 else "new")
    report = workbench.answers.report("trial")
    assert (report.answer.delta, report.unweighted) == pytest.approx((-20 / 60, 16 / 24))
    assert {name: one.net for name, one in report.strata.items()} == pytest.approx({"head": -1, "tail": 1})
    assert {case.query_id for case in report.cases} == {"q0", "q1", "q2", "q3"}


def test_it_says_when_the_longer_answer_wins(workbench):
    for name, longer in (("trial", "much-much-longer"), ("even", "new")):
        compare(workbench, name, 12, systems=("old", longer))
        vote(workbench, longer, name=name)
        assert workbench.answers.report(name).lengths.nearly_always == (name == "trial")


def test_losses_are_set_beside_the_grades_of_their_passages(workbench):
    compare(workbench, count=6)
    runs = [{f"q{n}": [f"{system}-{n}"] for n in range(6)} for system in ("old", "new")]
    grades = {f"q{n}": {f"old-{n}": 2, f"new-{n}": 0 if n < 2 else 2} for n in range(5)}
    workbench.comparisons.create(
        *runs, name="lists", run_names=("old", "new"), queries=questions(6), qrels=grades
    )
    vote(workbench, lambda n: "new" if n == 4 else "old")
    assert workbench.answers.report("trial").passages == {
        "losses": {"worse": 2, "as good": 2, "not graded": 1},
        "wins": {"as good": 1},
    }


def test_passages_in_another_order_are_not_as_good_until_they_are_graded(workbench):
    orders = {"old": ["a", "b"], "new": ["b", "a"]}
    sets = [
        [one | {"passages": [], "passage_ids": ids} for one in answers(name, 2)]
        for name, ids in orders.items()
    ]
    workbench.answers.compare(*sets, name="trial", run_names=list(orders), queries=questions(2))
    runs = [dict.fromkeys(questions(2), ids) for ids in orders.values()]
    workbench.comparisons.create(*runs, name="lists", run_names=list(orders), queries=questions(2))
    vote(workbench, "old")
    assert not workbench.answers.report("trial").passages

    workbench.labelling.record("lists", {"q0": {"a": 3, "b": 0}}, labeller="one")
    assert workbench.answers.report("trial").passages["losses"] == {"worse": 1, "not graded": 1}


def test_votes_travel_in_a_bundle_and_outlast_an_erasure(workbench, tmp_path):
    compare(workbench, count=12)
    vote(workbench, "new", 6, unsupported="new")
    workbench.bundles.export("trial", tmp_path / "trial.diffset")
    with Workbench(tmp_path / "other") as other:
        other.bundles.merge(tmp_path / "trial.diffset")
        assert (
            other.answers.report("trial").unsupported_share
            == workbench.answers.report("trial").unsupported_share
        )
        assert counts(other) == (6, 0, 0)

    voted = workbench.answers.report("trial").cases[0].query_id
    waiting, another = (pair.query_id for pair in workbench.labelling.queue("trial", 2).pairs)
    workbench.removal.erase(queries=[voted, waiting], docs=[f"old-{another[1:]}"])
    assert counts(workbench) == (6, 0, 0)
    assert voted not in workbench.answers.as_json_lines("trial").replace('"', " ").split()
    rows = workbench.labelling.queue("trial").to_json(with_text=True)["pairs"]
    assert len(rows) == 4 and not {waiting, another} & {row["query_id"] for row in rows}
    assert rows[0]["left_passages"][0].startswith("A passage that")
    assert not workbench.upkeep.check().problems


def test_the_export_has_the_chosen_and_rejected_texts(workbench, tmp_path):
    compare(workbench, count=3)
    vote(workbench, lambda n: ("old", "tie", "new")[n])
    for _ in range(2):
        exported = workbench.answers.export("trial", tmp_path / "votes.jsonl")
    lines = [json.loads(line) for line in exported.path.read_text().splitlines()]
    assert [(one["prompt"], one["chosen"], one["rejected"]) for one in lines] == [
        ("What about 0?", "The old answer to question 0.", "The new answer to question 0."),
        ("What about 2?", "The new answer to question 2.", "The old answer to question 2."),
    ]
    (tmp_path / "mine.jsonl").write_text("{}")
    with pytest.raises(StorageError, match="left as it is"):
        workbench.answers.export("trial", tmp_path / "mine.jsonl")


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ({"vote": "A"}, "Give one of left, tie, right"),
        ({"unsupported": "yes"}, "Give one of left, right, both"),
        ({"vote": "", "unsupported": "left"}, "there is no vote"),
        ({"query_id": "q0"}, "the same answer from both"),
        ({"query_id": "q9"}, "not in this comparison"),
        ({"query_id": "q1", "vote": "right"}, "two votes"),
        ({"left": "An answer of another comparison."}, "is not the one in this comparison"),
    ],
)
def test_a_faulty_file_of_votes_saves_nothing(workbench, row, fault):
    compare(workbench, count=3, same=[0])
    sound = {"query_id": "q1", "vote": "left", "unsupported": "", "left": ""}
    with pytest.raises(InputError, match=fault):
        workbench.labelling.record("trial", [sound, {**sound, "query_id": "q2", **row}], labeller="one")
    assert counts(workbench) == (0, 1, 0)


def test_a_mark_can_be_added_to_a_vote(workbench):
    compare(workbench, count=1)
    for unsupported in ("", "both"):
        votes = [{"query_id": "q0", "vote": "tie", "unsupported": unsupported}]
        assert workbench.labelling.record("trial", votes, labeller="one").saved == 1
    assert workbench.answers.report("trial").unsupported_share.baseline == 1


def test_what_is_for_rankings_is_refused(workbench, tmp_path):
    compare(workbench, count=3)
    vote(workbench, "new")
    for call in (
        lambda: workbench.reports.report("trial"),
        lambda: workbench.versions.promote("trial"),
        lambda: workbench.versions.export("trial", tmp_path / "qrels.txt"),
        lambda: workbench.comparisons.add("trial", {"q0": ["a"]}),
        lambda: workbench.comparisons.drop("trial", "new"),
        lambda: workbench.comparisons.configure("trial", scope="auto"),
        lambda: compare(workbench, "other", scale="binary"),
    ):
        with pytest.raises(JudgingError, match="compares answers"):
            call()
    assert workbench.versions.list() == ()


def test_missing_and_empty_answers_are_named_and_still_voted_on(workbench):
    new = answers("new", 3)
    new[0]["answer"] = None
    workload = workbench.answers.compare(answers("old", 4), new, queries=questions(5))
    assert (workload.queries, workload.queued) == (4, 4)
    assert workload.warnings == (
        "Neither system answers 1 question: q4.",
        "candidate has no answer, which counts as an empty one, to 1 question: q3.",
        "candidate has an empty answer to 1 question: q0.",
    )
    with pytest.raises(JudgingError, match="No question has an answer from both"):
        workbench.answers.compare({"a": "Yes."}, {"b": "No."})
