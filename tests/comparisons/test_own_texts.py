"""Which ids are one document, and which texts a run that is given by its stored name has."""

import pytest

from judging import JudgingError
from judging.comparisons import Stored
from tests.comparisons.test_adding import grade_all
from tests.comparisons.test_chunks import LARGE, LARGE_TEXTS, SMALL, SMALL_TEXTS, texts_queued

RUN = {"q": ["c1", "c2"]}
QUERIES = {"q": "a query"}


def rows(*results):
    return [{"qid": "q", "rank": rank, **result} for rank, result in enumerate(results, 1)]


def ids(results):
    return [result.doc_id for result in results]


@pytest.mark.parametrize("unit", [None, "chunk"])
def test_products_that_share_a_title_stay_apart(workbench, unit):
    old, new = (rows(*({"docid": one, "title": "Oak chair"} for one in docs)) for docs in ("ab", "ca"))
    made = workbench.comparisons.create(old, new, name="c", scope="union", unit=unit)
    assert (made.unit, made.queued) == (unit or "document", 3)
    workbench.labelling.record("c", {"q": {"a": 0, "b": 0, "c": 3}}, labeller="ann")
    assert ids(workbench.reports.side_by_side("c", "q").candidate) == ["c", "a"]
    assert workbench.reports.report("c").main.delta == 1


@pytest.mark.parametrize("unit", ["document", "chunk"])
def test_equal_texts_keep_their_own_urls(workbench, unit):
    docs = {one: {"text": "A chair", "url": f"https://shop.test/{one}"} for one in "ab"}
    workbench.comparisons.create({"q": ["a"]}, {"q": ["b"]}, name="c", docs=docs, unit=unit)
    cards = workbench.labelling.hand_out("c", "ann").cards
    assert sorted(card.url for card in cards) == ["https://shop.test/a", "https://shop.test/b"]


@pytest.fixture
def chunked(workbench):
    own = {"baseline_docs": {"c1": "old", "c2": "same"}, "candidate_docs": {"c1": "new", "n2": "same"}}
    workbench.comparisons.create(RUN, {"q": ["c1", "n2"]}, name="c", queries=QUERIES, scope="union", **own)


def test_the_report_shows_each_runs_own_ids(workbench, chunked):
    lists = workbench.reports.side_by_side("c", "q")
    assert (ids(lists.baseline), ids(lists.candidate)) == (["c1", "c2"], ["c1", "n2"])
    assert [result.change for result in lists.candidate] == ["entered", "unmoved"]


def test_a_stored_run_keeps_its_own_texts(workbench, chunked):
    grade_all(workbench)
    third = {"c1": "third", "c2": "new"}
    made = workbench.comparisons.create("candidate", RUN, name="d", docs=third, queries=QUERIES, pool="texts")
    assert (made.unit, list(texts_queued(workbench, "d").values())) == ("chunk", ["third"])


def test_stored_runs_keep_the_documents_that_they_shared(workbench):
    workbench.comparisons.create({"q": ["a"]}, {"q": ["b"]}, docs={"a": "A", "b": "B"})
    made = workbench.comparisons.create("candidate", "baseline", name="c")
    assert (made.unit, texts_queued(workbench)) == ("document", {"a": "A", "b": "B"})


def test_a_stored_run_keeps_its_passages(workbench):
    own = {"baseline_docs": SMALL_TEXTS, "candidate_docs": LARGE_TEXTS, "parent_separator": "#"}
    workbench.comparisons.create(SMALL, LARGE, name="c", scope="union", **own)
    workbench.comparisons.create("candidate", "baseline", name="d", scope="union")
    assert texts_queued(workbench, "d") == texts_queued(workbench)
    own = {"candidate_docs": {"tour#7": "third tour"}, "parent_separator": "#"}
    workbench.comparisons.create("baseline", {"q": ["tour#7"]}, name="e", scope="union", **own)
    assert texts_queued(workbench, "e")["tour"] == "small tour\n\n[…]\n\nthird tour"


def test_a_comparisons_texts_give_each_run_its_own(workbench, chunked):
    workbench.comparisons.create({"q": ["c1", "n2"]}, RUN, name="d", docs=Stored("c"))
    lists = workbench.reports.side_by_side("d", "q")
    assert [side[0].document.text for side in (lists.baseline, lists.candidate)] == ["new", "old"]
    with pytest.raises(JudgingError, match="one id stands for different texts"):
        workbench.comparisons.create(RUN, {"q": ["c1"]}, docs=Stored("c"))
    own = {"baseline_docs": Stored("c"), "candidate_docs": Stored("c")}
    workbench.comparisons.create(RUN, {"q": ["c1"]}, name="e", **own)
    assert workbench.reports.side_by_side("e", "q").candidate[0].document.text == "new"
