import uuid

from judging import Workbench
from judging.ui.grader.exchange import PREFETCH, REFILL_BELOW, answer
from tests.browser.labeller import create

QUERIES = 30


def grade_one_by_one(workbench, labeller):
    """Yields each reply to a tab that grades its first card, then asks again."""
    cards, request = {}, {}
    while True:
        reply = answer(workbench, "c", labeller, request)
        yield reply
        if not reply["order"]:
            return
        cards.update({card["pair"]: card for card in reply["cards"]})
        first, *rest = reply["order"]
        entry = {"id": uuid.uuid4().hex, "kind": "grade", "grade": 1}
        entry |= {"pair": first, "text_hash": cards[first]["text_hash"]}
        request = {"entries": [entry], "holding": rest}


def test_cards_come_in_batches_and_a_tab_never_runs_low(workbench):
    create(workbench.workspace.path, "c", queries=QUERIES, each=2)
    replies = list(grade_one_by_one(workbench, "a"))
    assert len(replies) == 4 * QUERIES + 1
    assert len(replies[0]["cards"]) == PREFETCH
    for done, reply in enumerate(replies):
        assert len(reply["order"]) >= min(REFILL_BELOW, 4 * QUERIES - done)
    assert sum(bool(reply["cards"]) for reply in replies) <= 4 * QUERIES / (PREFETCH - REFILL_BELOW)


def test_a_claim_made_through_another_workbench_is_respected(workbench):
    create(workbench.workspace.path, "c", queries=QUERIES, each=2)
    tabs = [grade_one_by_one(workbench, "a"), grade_one_by_one(Workbench(workbench.workspace.path), "b")]
    handed = [set(), set()]
    for _ in range(30):
        for tab, pairs in zip(tabs, handed, strict=True):
            pairs.update(next(tab)["order"])
    assert min(map(len, handed)) > 30
    assert not handed[0] & handed[1]
