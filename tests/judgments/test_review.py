import json
import re
from dataclasses import asdict

import pytest

from judging import JudgingError
from tests.small import DOCS, PAIRS, answer, create, state, undo

TOP, LOW = ("q1", "top"), ("q1", "low")


@pytest.fixture
def review(workbench):
    create(workbench)
    return workbench.review


def disagree(workbench, pair, first, second):
    answer(workbench, "labeller-a", pair, first)
    answer(workbench, "labeller-b", pair, second)


def listed(cases):
    return [(case.query_id, case.doc_id) for case in cases.listed]


def test_work_counts_current_answers_only(workbench, review):
    answer(workbench, "labeller-a", PAIRS[0], 0, seconds=100)
    answer(workbench, "labeller-a", PAIRS[0], 3, seconds=4)
    answer(workbench, "labeller-a", PAIRS[1], 3, seconds=600)
    answer(workbench, "labeller-a", PAIRS[2], None, seconds=6)
    undo(workbench, "labeller-a", answer(workbench, "labeller-a", PAIRS[3], 1))
    workbench.labelling.record("c", {"q1": {"was": 1, "end": 2}}, labeller="labeller-b")

    overview = review.overview("c")
    first, second = overview.people
    assert (first.graded, first.skipped, first.seconds_per_pair, first.lean) == (2, 1, 6, 1.5)
    assert first.distribution == {0: 0, 1: 0, 2: 0, 3: 2}
    assert (second.graded, second.seconds_per_pair, second.lean) == (2, None, -1.5)
    assert (overview.agreement.pairs, overview.agreement.exact, overview.agreement.within_one) == (2, 0, 0.5)
    assert [(two.first, two.second) for two in overview.between] == [("labeller-a", "labeller-b")]
    assert listed(overview.skipped) == [PAIRS[2]]


@pytest.mark.parametrize("counting", [False, True])
def test_a_model_stands_apart_and_is_measured_against_people(workbench, review, counting):
    workbench.comparisons.configure("c", count_model_grades=counting)
    workbench.labelling.record("c", {"q1": {"top": 3, "low": 1, "was": 2}}, labeller="llm", model=True)
    answer(workbench, "labeller-a", TOP, 3)
    answer(workbench, "labeller-a", LOW, 0)

    overview = review.overview("c")
    (model,) = overview.models
    assert [one.labeller for one in overview.people] == ["labeller-a"]
    assert (overview.agreement, overview.disagreements.total) == (None, 0)
    assert (model.graded, model.agreement.pairs, model.agreement.exact, model.lean) == (3, 2, 0.5, 0.5)


@pytest.mark.parametrize("rule", ["median", "first", "hold"])
def test_disagreements_come_in_the_order_of_what_they_move(workbench, review, rule):
    workbench.comparisons.configure("c", disagreements=rule, scope="union")
    disagree(workbench, LOW, 0, 1)
    disagree(workbench, TOP, 0, 1)
    disagree(workbench, ("q2", "top"), 3, 0)
    disagree(workbench, ("q2", "low"), 0, 0)

    cases = review.overview("c").disagreements
    assert listed(cases) == [("q2", "top"), TOP, LOW]
    assert listed(review.overview("c", limit=1).disagreements) == [("q2", "top")]
    assert (cases.listed[1].query, cases.listed[1].text) == ("first question", "Text of top")

    deltas = []
    for pair, grade in ((LOW, 0), (TOP, 0), (TOP, 1)):
        review.adjudicate("c", *pair, grade)
        deltas.append(workbench.reports.report("c").main.delta)
    assert cases.listed[1].stake == pytest.approx(deltas[2] - deltas[1])


def test_a_review_tells_nothing_of_runs_or_ranks(workbench, review):
    disagree(workbench, TOP, 0, 3)
    assert not re.search("baseline|candidate|rank|score", json.dumps(review.overview("c").to_json()))


def test_an_adjudication_overrides_until_it_is_taken_back(workbench, review):
    disagree(workbench, TOP, 1, 3)
    assert review.adjudicate("c", *TOP, 3).before == 1
    for _ in range(2):
        review.adjudicate("c", *TOP, 2, by="labeller-c", note="Buried")
    answer(workbench, "labeller-b", TOP, 0)

    overview = review.overview("c")
    assert state(workbench).graded == {"q1": {"top": 2}}
    assert len(state(workbench).events) == 5
    assert overview.disagreements.total == 0
    assert asdict(overview.adjudicated.listed[0].ruling) == {
        "labeller": "labeller-c",
        "grade": 2,
        "note": "Buried",
    }
    assert review.reopen("c", *TOP).grade == 0
    assert listed(review.overview("c").disagreements) == [TOP]
    assert workbench.upkeep.check().problems == ()


def test_an_adjudication_is_tied_to_its_text(workbench, review):
    disagree(workbench, TOP, 1, 3)
    (case,) = review.overview("c").disagreements.listed
    review.adjudicate("c", *TOP, 2, text_hash=case.text_hash)
    create(workbench, docs=DOCS | {"top": "Rewritten"})

    assert state(workbench).graded == {}
    with pytest.raises(JudgingError, match="text has changed"):
        review.adjudicate("c", *TOP, 2, text_hash=case.text_hash)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["q1", "top", 4], "not on the scale. Give one of 0, 1, 2, 3"),
        (["q1", "tops", 1], "Did you mean 'top'"),
        (["q11", "top", 1], "Did you mean 'q1'"),
        (["q1", "kept", 1], "base qrels judge"),
        (["same", "kept", 1], "same list"),
        (["q1", "top"], "Give a GRADE"),
        (["q1", "top", "--undo"], "not been adjudicated"),
    ],
)
def test_a_bad_adjudication_is_refused(diffset, workbench, review, arguments, message):
    assert message in diffset("adjudicate", "c", *arguments, status=2).stderr
    assert not state(workbench).events


def test_withdrawing_requeues_and_bringing_back_restores(diffset, workbench, review):
    disagree(workbench, TOP, 0, 3)
    answer(workbench, "labeller-a", LOW, 2)
    review.adjudicate("c", "q2", "top", 1, by="labeller-a")
    before = state(workbench)

    assert "Did you mean 'labeller-a'" in diffset("withdraw", "c", "Labeller-A", status=2).stderr
    assert (
        "Withdrew 3 grades by labeller-a. 7 pairs to grade." in diffset("withdraw", "c", "labeller-a").stdout
    )
    assert not diffset("withdraw", "c", "labeller-a", "--json").json["changed"]
    overview = review.overview("c")
    assert state(workbench).graded == {"q1": {"top": 3}}
    assert [(one.graded, one.withdrawn) for one in overview.people] == [(2, True), (1, False)]
    assert overview.agreement is None
    with pytest.raises(JudgingError, match="withdrawn"):
        review.adjudicate("c", *TOP, 1, by="labeller-a")

    diffset("withdraw", "c", "labeller-a", "--undo")
    after = state(workbench)
    assert after.graded == before.graded
    assert after.events[:-2] == before.events


def test_the_command_prints_people_s_text_as_text(diffset, workbench, review):
    assert "Nobody has graded c yet" in diffset("review", "c").stdout
    answer(workbench, "[red]labeller-a", TOP, 0, note="\x1b[2J wiped")
    assert "--overlap" in diffset("review", "c").stdout
    answer(workbench, "labeller-b", TOP, 3)

    printed = diffset("review", "c").stdout
    assert "[red]labeller-a and labeller-b" in printed
    assert r"[red]labeller-a: 0 (\x1b[2J wiped)" in printed
    assert diffset("review", "c", "--json").json["disagreements"]["listed"][0]["doc_id"] == "top"
    assert "now has grade 2. It had grade 0." in diffset("adjudicate", "c", *TOP, 2).stdout


def test_in_a_large_team_only_those_who_pull_hardest_get_an_answer_of_their_own(workbench):
    create(workbench, scope="union")
    for number in range(12):
        answer(workbench, f"p{number:02}", ("q1", "top"), 1 if number % 3 else 3)
        answer(workbench, f"p{number:02}", ("q2", "top"), (0, 1, 2, 3)[number % 4])
    people = workbench.reports.report("c").labellers
    differing = sorted((one for one in people if one.differing), key=lambda one: (one.delta, one.labeller))
    assert len(people) == 12
    assert [one.verdict is None for one in differing] == [False] * 4 + [True] * 2 + [False] * 4
