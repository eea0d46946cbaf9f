"""Against a real Meilisearch."""

import json
from pathlib import Path

import httpx
import pytest

from storage.formats.retrieval.runs import read_run
from tests.engines import servers

pytestmark = pytest.mark.slow

PRODUCTS = [
    {"sku": 7, "id": "x", "name": "Red kettle", "description": "Boils water", "price": 20},
    {"sku": 8, "id": "y", "name": "Kettle in red steel", "description": "For tea", "price": 5},
    {"sku": 9, "id": "z", "name": "Mug", "description": "Red, for tea", "price": 9},
]


@pytest.fixture(scope="module")
def server():
    key = {"Authorization": f"Bearer {servers.MEILISEARCH_KEY}"}
    with (
        servers.meilisearch() as url,
        httpx.Client(base_url=url, headers=key, trust_env=False, timeout=60) as client,
    ):
        finished(client, client.post("/indexes/shop/documents?primaryKey=sku", json=PRODUCTS))
        finished(client, client.put("/indexes/shop/settings/sortable-attributes", json=["price"]))
        yield client


def finished(client, response):
    servers.until(lambda: client.get(f"/tasks/{response.json()['taskUid']}").json()["status"] == "succeeded")


@pytest.fixture
def recipe(server, monkeypatch):
    monkeypatch.setenv("DIFFSET_ENGINE_KEY", servers.MEILISEARCH_KEY)
    return {
        "engine": "meilisearch",
        "url": str(server.base_url.join("/indexes/shop")),
        "headers": {"Authorization": "Bearer ${DIFFSET_ENGINE_KEY}"},
        "request": {"q": "{{query}}"},
    }


def served(server, **request):
    return [str(hit["sku"]) for hit in server.post("/indexes/shop/search", json=request).json()["hits"]]


def test_the_run_is_what_meilisearch_serves(server, recipe, capture):
    queries = ["red", "tea", "sofa"]
    recipe["request"]["sort"] = ["price:desc"]
    lists = capture(recipe, queries=queries).lists
    assert lists == [served(server, q=query, sort=["price:desc"]) for query in queries]
    assert list(map(len, lists)) == [3, 2, 0]
    assert '"text": "Boils water", "title": "Red kettle"' in Path("out/docs.jsonl").read_text()
    assert json.loads(Path("out/manifest.json").read_text())["diffset"]["index"]["documents"] == 3


def test_quotes_make_a_phrase_unless_they_are_escaped(server, recipe, capture):
    plain, phrase = served(server, q="red kettle"), served(server, q='"red kettle"')
    assert plain != phrase
    assert capture(recipe, queries=['"red kettle"']).lists == [phrase]
    assert capture({**recipe, "escape": True}, queries=['"red kettle"'], out="plain").lists == [plain]


def test_a_grid_over_the_limit_gives_different_runs(recipe, capture):
    recipe["request"] |= {"limit": "{{limit}}", "offset": 1}
    runs = capture(recipe, "--grid", "limit=1,3").json["runs"]
    assert [read_run(run).rankings["q0"] for run in runs] == [("7",), ("7", "8", "9")]


def test_its_own_errors_are_shown(recipe, capture, monkeypatch):
    assert "`shopp` not found" in capture({**recipe, "url": recipe["url"] + "p"}, status=2).error
    assert (
        "Unknown field `sorting`" in capture({**recipe, "request": "q={{query}}&sorting=1"}, status=2).error
    )
    monkeypatch.setenv("DIFFSET_ENGINE_KEY", "wrong")
    assert "HTTP 403. Check the key" in capture(recipe, status=2).error


def test_an_edited_document_is_a_changed_index(server, recipe, capture):
    capture(recipe)
    assert "index" not in capture(recipe, "--replace").warnings
    finished(server, server.put("/indexes/shop/documents", json=[{"sku": 9, "price": 10}]))
    assert "The index has changed since out was captured" in capture(recipe, "--replace").warnings
