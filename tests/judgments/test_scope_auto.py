"""Scope auto, and the stop banner beside the report."""

import pytest

from tests import small

QUERIES = [f"q{number}" for number in range(8)]
OLD = dict.fromkeys(QUERIES, ("a", "b", "old"))
NEW = dict.fromkeys(QUERIES, ("b", "a", "new"))
DIFF = {(query, doc) for query in QUERIES for doc in ("old", "new")}
MOVED = {(query, doc) for query in QUERIES for doc in "ab"}


def queued(workbench):
    return set(workbench.labelling.queue("c").pairs)


def record(workbench, labeller="ada", **grades):
    workbench.labelling.record("c", dict.fromkeys(QUERIES, grades), labeller=labeller)


def test_the_moved_documents_are_queued_with_the_diff_while_the_answer_is_open(workbench):
    assert workbench.comparisons.create(OLD, NEW, name="c").queued_by_scope["diff"] == len(DIFF)
    assert queued(workbench) == DIFF | MOVED
    record(workbench, old=0, new=0)
    assert queued(workbench) == MOVED
    record(workbench, a=0, b=3)
    assert queued(workbench) == set()
    assert workbench.reports.report("c").answer.outcome == "better"


def test_scope_diff_queues_the_symmetric_difference_alone(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", scope="diff")
    assert queued(workbench) == DIFF


def test_the_queries_that_carry_the_traffic_come_first_though_their_documents_only_moved(workbench):
    old, new = OLD | {"head": ("x", "y")}, NEW | {"head": ("y", "x")}
    queries = [{"query_id": one, "text": one, "weight": 100 if one == "head" else 1} for one in old]
    workbench.comparisons.create(old, new, name="c", queries=queries)
    assert set(workbench.labelling.queue("c", 2).pairs) == {("head", "x"), ("head", "y")}


def test_nothing_is_added_once_there_is_an_answer(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", scope="auto", measure="precision@10")
    record(workbench, old=1, new=0)
    assert (queued(workbench), workbench.reports.report("c").answer.outcome) == (set(), "worse")


def test_queries_that_cannot_move_the_measure_are_left_out(workbench):
    old, new = OLD | {"fixed": ("hit", "a", "b")}, NEW | {"fixed": ("hit", "b", "a")}
    qrels = {"fixed": {"hit": 3}}
    workbench.comparisons.create(old, new, name="c", qrels=qrels, scope="auto", measure="mrr@10")
    record(workbench, old=0, new=0)
    assert queued(workbench) == MOVED


def test_a_labeller_is_never_left_without_a_pair_or_an_answer(workbench):
    workbench.comparisons.create(OLD, NEW, name="c", scope="auto")
    tokens, served = small.state(workbench).contents.pair_by_token, []
    while (handout := workbench.labelling.hand_out("c", "ada")).cards:
        served.append(pair := tokens[handout.cards[0].pair])
        small.answer(workbench, "ada", pair, 3 * (pair[1] == "a"), seconds=2)
    assert set(served) >= DIFF and MOVED.intersection(served[: len(DIFF)])
    assert handout.progress.remaining == 0
    assert workbench.reports.report("c").answer.outcome == "worse"


@pytest.mark.parametrize("scope", ["auto", "union"])
def test_the_banner_agrees_with_the_report_straight_after_a_withdrawal(workbench, scope):
    def both():
        banner = workbench.labelling.hand_out("c", "bo").progress.may_stop
        return banner, workbench.reports.report("c").answer.may_stop

    workbench.comparisons.create(OLD, NEW, name="c", scope=scope)
    assert both() == (False, False)
    record(workbench, old=0, new=0, a=0, b=3)
    assert both() == (True, True)
    workbench.review.withdraw("c", "ada")
    assert both() == (False, False)
