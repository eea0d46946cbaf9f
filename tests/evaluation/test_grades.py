from hypothesis import given
from hypothesis import strategies as st

from judging.evaluation.grades import KINDS, SOURCES, Event, Ledger

PAIRS = [("q", "a"), ("q", "b")]
TEXTS = dict.fromkeys(PAIRS, "today")


@st.composite
def logs(draw):
    events = []
    for time in range(draw(st.integers(1, 12))):
        kind, labeller = draw(st.sampled_from(KINDS)), draw(st.sampled_from("xyz"))
        event = Event(str(time), kind, labeller, time, *draw(st.sampled_from(PAIRS)))
        if kind == "undo" and events:
            target = draw(st.sampled_from(events))
            event = event._replace(target=target.request_id, query_id=target.query_id, doc_id=target.doc_id)
        elif kind in ("grade", "adjudicate"):
            text, source = draw(st.sampled_from(["today", "earlier"])), draw(st.sampled_from(SOURCES))
            event = event._replace(grade=draw(st.integers(0, 3)), text_hash=text, source=source)
        events.append(event)
    return events


@given(logs(), st.randoms(use_true_random=False))
def test_the_order_of_arrival_and_repeats_do_not_matter(events, random):
    at_once, piecemeal = Ledger(TEXTS), Ledger(TEXTS)
    at_once.add(events)
    for event in random.sample(events * 2, 2 * len(events)):
        piecemeal.add([event])
    assert piecemeal.standings == at_once.standings


def test_adjudication_overrides_and_withdrawal_can_be_reversed():
    def grade_after(kind, labeller, grade=None):
        ledger.add(
            [Event(str(len(ledger.events)), kind, labeller, len(ledger.events), *PAIRS[0], grade=grade)]
        )
        return ledger.standings[PAIRS[0]].grade

    ledger = Ledger(TEXTS)
    assert [grade_after("grade", who, grade) for who, grade in zip("xyz", (3, 0, 2), strict=True)] == [
        3,
        0,
        2,
    ]
    assert grade_after("withdraw", "z") == 0
    assert grade_after("restore", "z") == 2
    assert grade_after("adjudicate", "lead", 1) == 1
    assert grade_after("grade", "x", 2) == 1
