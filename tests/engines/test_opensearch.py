"""Against a real OpenSearch: `make test-opensearch`."""

import json
from pathlib import Path

import httpx
import pytest

from tests.engines import servers
from tests.engines.stand_ins import PRODUCTS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server():
    with servers.opensearch() as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        for index, kind in (("shop", "float"), ("shop-old", "text")):
            client.put(f"/{index}", json={"mappings": {"properties": {"price": {"type": kind}}}})
            for product in PRODUCTS:
                client.put(f"/{index}/_doc/{product['id']}?refresh=true", json=product).raise_for_status()
        yield client


@pytest.fixture
def recipe(server):
    def made(request, index="shop", **keys):
        return {"engine": "opensearch", "url": f"{server.base_url}/{index}", "request": request, **keys}

    return made


BY_PRICE = {"query": {"match": {"title": "{{query}}"}}, "sort": ["price"]}


def test_a_sorted_search_keeps_its_order_without_scores(recipe, capture):
    assert capture(recipe(BY_PRICE)).lists == [["c", "007"], ["007", "b"], []]
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert manifest["diffset"]["index"]["documents"] == 3 and manifest["index_size_bytes"] > 0


@pytest.mark.parametrize("kind", ["query_string", "simple_query_string"])
def test_syntax_in_a_query_finds_what_match_finds(recipe, capture, kind):
    queries = [
        '"kettle red',
        "red AND mug",
        "red -kettle",
        "ket*",
        "(mug) \\ /x [1 TO {a} ${b} >3 ~ ! ^",
        "OR",
    ]
    plain = capture(recipe({"query": {"match": {"title": "{{query}}"}}}), queries=queries, out="match").lists
    parsed = {"query": {kind: {"query": "{{query}}", "fields": ["title"]}}}
    assert capture(recipe(parsed, escape=True), queries=queries).lists == plain
    assert list(map(len, plain)) == [3, 2, 3, 0, 1, 0]


def test_a_failed_shard_fails_the_query(server, recipe, capture):
    by_hand = server.post("/shop,shop-old/_search", json={"sort": ["price"]})
    assert by_hand.status_code == 200 and by_hand.json()["_shards"]["failed"] == 1
    assert "price" in capture(recipe(BY_PRICE, "shop,shop-old"), status=2).error


def test_a_wrong_index_is_named(recipe, capture):
    assert "no such index [shopp]" in capture(recipe(BY_PRICE, "shopp"), status=2).error
    assert "no index matches" in capture(recipe(BY_PRICE, "shopp*"), status=2).error


def test_an_edited_document_is_a_changed_index(server, recipe, capture):
    capture(recipe(BY_PRICE))
    server.post("/shop/_forcemerge?max_num_segments=1").raise_for_status()
    assert "index" not in capture(recipe(BY_PRICE), "--replace").warnings
    server.post("/shop/_update/c?refresh=true", json={"doc": {"price": 5}}).raise_for_status()
    assert "it was written to" in capture(recipe(BY_PRICE), "--replace").warnings
