"""An index that changes under a capture, or between two, never passes for a change of the ranking."""

from pathlib import Path

import pytest

from tests.engines.stand_ins import PRODUCTS, Elasticsearch, Http, Meilisearch

GATE = ("gate", "--config", "gate.yaml", "--run", "new")


@pytest.fixture
def gate_file():
    Path("gate.yaml").write_text("baseline: old\ngates: [{metric: p95_latency_ms, rule: ratio <= 100000}]")


def holding(server, documents):
    """A fault that answers as usual, and leaves the index with these documents."""

    def fault(answer):
        server.documents = list(documents)
        return answer

    return fault


def filler(count):
    return [{"id": f"x{number}", "title": "Lamp"} for number in range(count)]


@pytest.mark.parametrize("kind", [Elasticsearch, Http])
@pytest.mark.parametrize("refilled", [False, True])
def test_an_index_that_is_emptied_fails_the_capture_and_the_same_command_takes_it_again(
    start, capture, kind, refilled
):
    server, queries = start(kind), ["red"] * 9
    server.faults = [holding(server, []), *[None] * 5, holding(server, PRODUCTS if refilled else [])]
    error = capture(server.recipe(), queries=queries, status=2).error
    assert "during the capture" in error and "run the same capture again" in error
    assert not Path("out").exists()
    server.documents, server.faults = list(PRODUCTS), []
    assert capture(server.recipe(), queries=queries).lists == [["007", "c"]] * 9


def test_an_index_that_loses_much_or_never_held_anything_fails_the_capture(start, capture):
    server = start(Elasticsearch)
    server.documents += filler(97)
    server.faults = [holding(server, PRODUCTS + filler(77))]
    assert "from 100 to 80 documents" in capture(server.recipe(), queries=["red"] * 2, status=2).error
    server.documents = []
    assert "holds no documents" in capture(server.recipe(), status=2).error


def test_queries_that_find_nothing_are_no_fault(start, capture):
    assert capture(start(Http).recipe(), queries=["red", *["sofa"] * 4]).lists == [["007", "c"], *[[]] * 4]


@pytest.mark.parametrize(
    ("kind", "said"),
    [(Elasticsearch, "new: it went from 3 to 4 documents"), (Meilisearch, "nothing by meaning for 1 query")],
)
def test_a_doubt_stays_with_the_run_and_shows_beside_every_answer(
    start, capture, diffset, gate_file, kind, said
):
    server = start(kind)
    recipe = server.recipe(request={"query": "{{query}}", "q": "{{query}}", "hybrid": {"embedder": "e"}})
    capture(recipe, out="old")
    server.faults = [
        holding(server, PRODUCTS + filler(1)),
        lambda answer: answer | {"semanticHitCount": 0},
        lambda answer: answer | {"semanticHitCount": 2},
    ]
    assert said.removeprefix("new") in capture(recipe, out="new").warnings
    diffset("compare", "old", "new", "--name", "c")
    diffset("baseline", "freeze", "new", "-o", "frozen/new")
    for command in (("report", "c"), GATE, ("compare", "frozen/new", "old", "--name", "d")):
        assert said in " ".join(diffset(*command).output.split())


@pytest.mark.parametrize(("added", "snapshot", "status"), [(20, None, 2), (20, "may", 0), (1000, "may", 2)])
def test_the_gate_refuses_indexes_of_very_different_sizes_unless_one_corpus_explains_it(
    start, capture, diffset, gate_file, added, snapshot, status
):
    small, large = start(Elasticsearch), start(Elasticsearch)
    large.documents += filler(added)
    for server, out in ((large, "old"), (small, "new")):
        capture(server.recipe(), *(("--corpus-snapshot", snapshot) if snapshot else ()), out=out)
    assert f"{added + 3:,} documents" in diffset(*GATE, status=status).output
