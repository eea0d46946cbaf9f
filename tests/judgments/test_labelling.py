import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pytest

from judging import StorageError, Workbench
from judging.judgments.labelling import handouts, plans
from judging.reports import layout
from judging.state.comparison import load_state
from tests import small

OLD = {f"q{n}": [f"old{rank}" for rank in range(3)] for n in range(12)}
NEW = {f"q{n}": [f"new{rank}" for rank in range(3)] for n in range(12)}
DOCS = {
    f"{run}{rank}": f"text {rank} of {len(run) + place}"
    for place, run in enumerate(("old", "new"))
    for rank in range(3)
}


@pytest.fixture
def labelling(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", docs=DOCS)
    return workbench.labelling


def entry(card, grade=1, **changes):
    fields = {"id": uuid.uuid4().hex, "kind": "grade", "pair": card.pair, "text_hash": card.text_hash}
    return {**fields, "grade": grade, **changes}


def graded(workbench):
    return {
        (q, d): grade
        for q, row in load_state(workbench.workspace, "c").graded.items()
        for d, grade in row.items()
    }


def work_through(labelling, labeller, grade=1):
    done = []
    while cards := labelling.hand_out("c", labeller).cards:
        assert len(labelling.submit("c", labeller, [entry(cards[0], grade)]).saved) == 1
        done.append(cards[0])
    return done


def test_a_card_tells_nothing_of_its_run(labelling):
    for card in labelling.hand_out("c", "a").cards:
        assert not any(word in str(vars(card).values()) for word in ("old", "new", "baseline", "candidate"))


def test_an_entry_is_saved_once_however_often_it_is_sent(workbench, labelling):
    sent = entry(labelling.hand_out("c", "a").cards[0], 2)
    for outbox in ([sent, sent], [sent], [sent | {"grade": 0}]):
        assert set(labelling.submit("c", "a", outbox).saved) == {sent["id"]}
    assert len(load_state(workbench.workspace, "c").events) == 1
    assert list(graded(workbench).values()) == [2]


@pytest.mark.parametrize(
    "change",
    [
        {"grade": 4},
        {"grade": 1.5},
        {"grade": True},
        {"grade": "1"},
        {"grade": None},
        {"grade": 10**400},
        {"pair": "unknown"},
        {"pair": ["a"]},
        {"kind": "adjudicate"},
        {"kind": "withdraw"},
        {"kind": "undo", "target": "unknown"},
        {"text_hash": "x"},
        {"id": "a" * 81},
    ],
)
def test_a_bad_entry_is_rejected_and_the_rest_saved(workbench, labelling, change):
    first, second = labelling.hand_out("c", "a").cards[:2]
    bad, good = entry(first) | change, entry(second, note="half \ud83d", seconds=float("nan"))
    receipt = labelling.submit("c", "a", [None, {"id": 3}, bad, good])
    assert (receipt.saved, list(receipt.rejected)) == ((good["id"],), [bad["id"]])
    assert len(graded(workbench)) == 1


def test_undo_brings_back_the_earlier_grade_and_then_the_pair(workbench, labelling):
    card = labelling.hand_out("c", "a").cards[0]
    first, second = entry(card, 1), entry(card, 3)
    labelling.submit("c", "a", [first, second])
    assert [own.grade for own in labelling.own_grades("c", "a")] == [3]
    assert labelling.submit("c", "b", [{"id": "theirs", "kind": "undo", "target": second["id"]}]).rejected
    labelling.submit("c", "a", [{"id": "u2", "kind": "undo", "target": second["id"]}])
    assert list(graded(workbench).values()) == [1]
    labelling.submit("c", "a", [{"id": "u1", "kind": "undo", "target": first["id"]}])
    assert graded(workbench) == {}
    assert labelling.hand_out("c", "a", holding=[card.pair]).cards[0] == card


def test_cannot_judge_is_never_a_zero_and_goes_to_someone_else(workbench, labelling):
    card = labelling.hand_out("c", "a").cards[0]
    labelling.submit("c", "a", [entry(card, 0, kind="skip")])
    assert card not in work_through(labelling, "a")
    workload = workbench.comparisons.workload("c")
    assert (workload.graded, workload.skipped, workload.queued) == (71, 1, 0)
    assert len(labelling.queue("c", labeller="b").pairs) == 1
    assert work_through(labelling, "b") == [card]


def test_labellers_get_whole_queries_and_never_the_same_pair(workbench, labelling):
    # Before any grade: a later plan may find a single pair left of a group.
    hands = [[card.query_key for card in labelling.hand_out("c", who, count=4).cards] for who in "abcd"]
    assert sum(len(set(hand)) for hand in hands) == len(set().union(*hands))
    for hand in hands:
        assert min(len(list(group)) for _, group in groupby(hand)) >= 2
    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(lambda who: work_through(labelling, who), "abcd"))
    assert sum(map(len, shares)) == len(graded(workbench)) == 72


def test_a_newcomer_takes_over_a_query_held_in_reserve(labelling):
    everything = labelling.hand_out("c", "a", count=100).cards
    taken = labelling.hand_out("c", "b").cards
    kept = labelling.hand_out("c", "a", holding=[card.pair for card in everything], count=100).cards
    assert taken
    assert kept[0] == everything[0]
    assert not {card.query_key for card in taken} & {card.query_key for card in kept}


def test_an_idle_tab_loses_its_claim_even_if_it_keeps_asking(workbench, monkeypatch):
    labelling = workbench.labelling
    workbench.comparisons.create({"q": ["a"]}, {"q": ["b"]}, name="c")
    held = [card.pair for card in labelling.hand_out("c", "idle").cards]
    start = time.time()
    monkeypatch.setattr(time, "time", lambda: start + handouts.CLAIM_SECONDS * 0.9)
    labelling.hand_out("c", "idle", holding=held)
    waiting = labelling.hand_out("c", "b")
    assert (waiting.cards, waiting.progress.held_by_others) == ((), 2)
    monkeypatch.setattr(time, "time", lambda: start + handouts.CLAIM_SECONDS * 1.1)
    assert len(labelling.hand_out("c", "b").cards) == 2
    assert labelling.hand_out("c", "idle", holding=held).cards == ()


def test_an_overlap_goes_to_a_second_person_and_disagreement_resolves(workbench, labelling):
    workbench.comparisons.configure("c", overlap=0.3)
    assert len(work_through(labelling, "a", 3)) == 72
    twice = len(work_through(labelling, "b", 1))
    assert 8 <= twice <= 36
    assert work_through(labelling, "c") == []
    assert list(graded(workbench).values()).count(1) == twice
    workbench.comparisons.configure("c", disagreements="first")
    assert set(graded(workbench).values()) == {3}
    assert workbench.comparisons.configure("c", disagreements="hold").disputed == twice


def test_model_grades_count_only_when_asked_and_never_over_a_persons(workbench, labelling):
    labelling.record("c", {"q0": {"old0": 3, "new0": 3}}, labeller="llm", model=True)
    assert (graded(workbench), labelling.queue("c").total, labelling.own_grades("c", "llm")) == ({}, 72, [])
    labelling.record("c", {"q0": {"old0": 0}}, labeller="a")
    workbench.comparisons.configure("c", count_model_grades=True)
    assert graded(workbench) == {("q0", "old0"): 0, ("q0", "new0"): 3}
    assert labelling.hand_out("c", "a").progress.done == 1
    assert ("Graded by people or a model", "2 of 72") in layout.figures(workbench.reports.report("c")).values


@pytest.mark.parametrize(("team", "waits"), [("a", 6), ("ab", 6), ("abc", 2)])
def test_only_a_small_team_waits_for_the_answer_after_each_grade(labelling, monkeypatch, team, waits):
    known = {q: {**dict.fromkeys(OLD[q], 0), **dict.fromkeys(NEW[q], 3)} for q in list(OLD)[:9]}
    labelling.record("c", known, labeller="a")
    monkeypatch.setattr(plans, "_QUICK_SECONDS", 60)
    monkeypatch.setattr(plans, "_SECONDS_BETWEEN_PLANS", 600)
    monkeypatch.setattr(plans, "_REST", 10**6)
    cards = {who: list(labelling.hand_out("c", who, count=6 // len(team)).cards) for who in team}
    waited, prepare = [], plans.Planner.prepare
    monkeypatch.setattr(plans.Planner, "prepare", lambda *given: (waited.append(1), prepare(*given)))
    for who in team * (6 // len(team)):
        assert labelling.submit("c", who, [entry(cards[who].pop(), seconds=2)]).saved
        holding = [card.pair for card in cards[who]]
        assert labelling.hand_out("c", who, holding=holding, count=1).progress.may_stop
    assert len(waited) == waits


def test_a_hurried_save_gets_no_advice_rather_than_old_advice(workbench, labelling, monkeypatch):
    known = {q: {**dict.fromkeys(OLD[q], 0), **dict.fromkeys(NEW[q], 3)} for q in list(OLD)[:9]}
    labelling.record("c", known, labeller="a")
    monkeypatch.setattr(plans, "_QUICK_SECONDS", 60)
    monkeypatch.setattr(plans, "_REST", 10**6)
    first = labelling.hand_out("c", "a", hurried=True)
    assert first.progress.may_stop is True
    labelling.submit("c", "a", [entry(first.cards[0], seconds=2)])
    hurried = labelling.hand_out("c", "a", hurried=True).progress
    assert (hurried.may_stop, hurried.done) == (None, first.progress.done + 1)
    labelling.finish()
    assert labelling.hand_out("c", "a", hurried=True).progress.may_stop is True

    for query_id in list(known)[:7]:
        for doc_id in known[query_id]:
            small.answer(workbench, "a", (query_id, doc_id), None, seconds=2)
    assert not workbench.reports.report("c").answer.may_stop
    assert labelling.hand_out("c", "a", hurried=True).progress.may_stop is None
    labelling.finish()
    assert labelling.hand_out("c", "a", hurried=True).progress.may_stop is False


def test_the_labeller_may_stop_once_the_margin_is_settled(workbench, labelling):
    assert not labelling.hand_out("c", "a").progress.may_stop
    known = {q: {**dict.fromkeys(OLD[q], 0), **dict.fromkeys(NEW[q], 3)} for q in list(OLD)[:9]}
    labelling.record("c", known, labeller="a")
    deadline = time.monotonic() + 30
    while not (progress := labelling.hand_out("c", "a").progress).may_stop:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert (progress.done, progress.remaining) == (54, 18)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("q1 0 new0 7", "line 2: the grade 7 .* is not on the scale"),
        ("q1 0 new0 -1", "line 2: the grade -1 .* is not on the scale"),
        ("q1 0 elsewhere 1", "line 2: .* are not among the pairs"),
        ("q99 0 new0 1", "line 2: .* are not among the pairs"),
        ("q0 0 old0 2", "line 2: .* two grades"),
    ],
)
def test_a_file_is_saved_whole_or_not_at_all(workbench, labelling, tmp_path, line, message):
    (tmp_path / "grades.txt").write_text(f"q0 0 old0 1\n{line}\n")
    with pytest.raises(StorageError, match=message):
        labelling.record("c", tmp_path / "grades.txt", labeller="a")
    assert graded(workbench) == {}


def test_a_file_saves_only_what_is_new(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", qrels={"q0": {"old1": 2}})
    grades = {"q0": {"old0": 1, "old1": 2}}
    assert [workbench.labelling.record("c", grades, labeller="a").saved for _ in range(2)] == [1, 0]
    extra = {"q0": {"old0": 3, "old1": 0, "elsewhere": 1}}
    with pytest.raises(StorageError, match="they never change"):
        workbench.labelling.record("c", extra, labeller="a")
    recorded = workbench.labelling.record("c", extra, labeller="a", ignore_extra=True)
    assert (recorded.saved, recorded.ignored, graded(workbench)) == (1, 2, {("q0", "old0"): 3})


def test_the_queue_as_a_frame_goes_back_in(labelling):
    frame = labelling.queue("c", limit=5).to_frame()
    frame.loc[:2, "grade"] = 2
    assert labelling.record("c", frame, labeller="a").saved == 3


def test_grading_sees_what_another_process_does_between_two_grades(workbench, labelling):
    first, second = labelling.hand_out("c", "a").cards[:2]
    labelling.submit("c", "a", [entry(first)])
    with Workbench(workbench.workspace.path) as other:
        other.labelling.submit("c", "b", [entry(second)])
        other.comparisons.configure("c", guidelines="Be strict.")
    assert labelling.hand_out("c", "a").progress.done == 2
    assert labelling.brief("c").guidelines == "Be strict."
    workbench.comparisons.configure("c", guidelines="Be kind.")
    assert labelling.brief("c").guidelines == "Be kind."


def test_the_grading_page_counts_as_results_does(workbench):
    small.create(workbench, disagreements="hold")
    first, second, third, fourth = small.PAIRS[:4]
    steps = [
        (lambda: [small.answer(workbench, "ann", pair, 1) for pair in (first, second)], (2, 8)),
        (lambda: small.answer(workbench, "bob", third, None), (2, 8)),
        (lambda: workbench.labelling.record("c", {first[0]: {first[1]: 3}}, labeller="bob"), (1, 8)),
        (lambda: small.answer(workbench, "ann", fourth, 0), (2, 8)),
        (lambda: workbench.review.withdraw("c", "ann"), (1, 8)),
        (lambda: workbench.removal.erase(docs=["end"]), (1, 6)),
    ]
    for step, expected in steps:
        step()
        progress = workbench.labelling.hand_out("c", "cy").progress
        workload = workbench.comparisons.workload("c")
        assert (progress.done, progress.total) == (workload.graded, workload.total) == expected


def test_the_query_asked_for_last_comes_before_the_pairs_already_held(workbench, labelling):
    def queries(cards):
        return [card.query for card in cards]

    held = labelling.hand_out("c", "a", count=20).cards
    *_, earlier, later = sorted(OLD.keys() - set(queries(held)))
    workbench.comparisons.configure("c", whole_queries=[later, earlier])
    # A tab that is open keeps the pair on its screen.
    assert queries(labelling.hand_out("c", "a", [card.pair for card in held]).cards)[:7] == [
        held[0].query,
        *[later] * 6,
    ]
    assert [card.query for card in work_through(labelling, "a")][:12] == [later] * 6 + [earlier] * 6
