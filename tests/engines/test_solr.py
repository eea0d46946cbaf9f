"""Against a real Solr: `make test-solr`."""

import json
from pathlib import Path

import httpx
import pytest

from judging import JudgingError, Workbench
from tests.engines import servers
from tests.engines.stand_ins import PRODUCTS

pytestmark = pytest.mark.slow


def fill(client):
    documents = [{"id": one["id"], "title_t": one["title"], "price_f": one["price"]} for one in PRODUCTS]
    client.post("/update?commit=true", json=documents).raise_for_status()


@pytest.fixture(scope="module")
def server():
    with servers.solr() as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        fill(client)
        yield client


@pytest.fixture
def recipe(server):
    def made(request, handler="", **keys):
        url = f"{server.base_url}{handler}"
        return {"engine": "solr", "url": url, "request": request, "title": "title_t", "timeout": 120, **keys}

    return made


EDISMAX = "q={{query}}&defType=edismax&qf=title_t"
BY_PRICE = [["c", "007"], ["007", "b"], []]


@pytest.mark.parametrize("handler", ["", "select", "query"])
def test_a_pasted_request_is_served_as_it_is_in_any_handler(recipe, capture, handler):
    assert capture(recipe(f"{EDISMAX}&sort=price_f+asc,score+desc", handler)).lists == BY_PRICE
    assert json.loads(Path("out/manifest.json").read_text())["diffset"]["index"]["documents"] == 3
    assert '"title": "Red mug"' in Path("out/docs.jsonl").read_text()


@pytest.mark.parametrize(
    "body",
    [
        {"query": "{{query}}", "params": {"defType": "edismax", "qf": "title_t", "rows": 2}},
        {"query": {"edismax": {"query": "{{query}}", "qf": "title_t"}}, "limit": 2, "offset": 1},
        {"params": {"q": "{{query}}", "defType": "edismax", "qf": "title_t", "start": 1, "rows": 2}},
    ],
)
def test_a_body_for_the_json_request_api(recipe, capture, body):
    given, queries = recipe(body | {"sort": "price_f asc"}, "query"), ["red kettle", "red -mug"]
    assert capture(given, queries=queries).lists == [["c", "007"], ["007"]]
    assert capture(given, "-k", 3, queries=queries, out="three").lists[0] == ["c", "007", "b"]


def test_the_first_page_has_the_requests_own_size(recipe, capture):
    result = capture(recipe(f"{EDISMAX}&sort=price_f asc&start=1&rows=1"))
    assert result.lists == [["c"], ["007"], []] and "later page (start: 1)" in result.warnings


def test_users_operators_count_in_edismax_and_nothing_else_is_syntax(recipe, capture):
    queries = ["red -mug", '"kettle red"', "${qf} blue", "{!lucene}*:*", "mug " + "word " * 900]
    assert capture(recipe(EDISMAX), queries=queries).lists == [["007"], [], ["b"], [], ["c"]]
    awkward = ["blue -sofa", '"mug', "(mug) \\ /x [1 TO {a} ${b} ~ ! ^", "OR", "{!func}1", "*:*"]
    result = capture(recipe("q={{query}}&df=title_t"), queries=awkward, out="lucene")
    assert result.lists == [["b"], ["c"], ["c"], [], [], []] and "6 queries were altered" in result.warnings


def test_its_own_errors_are_shown(recipe, capture):
    assert "colour" in capture(recipe(f"{EDISMAX}&sort=colour asc"), status=2).error
    assert "HTTP 404" in capture(recipe(EDISMAX, "nothing"), status=2).error
    # The function sleeps for longer than the search is allowed.
    slow = recipe(f"{EDISMAX}&timeAllowed=1&fq={{!func cache=false}}sleep(50,1)", retries=0)
    assert "partialResults" in capture(slow, status=2).error


def test_an_index_that_is_emptied_fails_the_capture(server, recipe):
    def empty_it(step, share):
        if step.startswith("Query 2"):
            server.post("/update?commit=true", json={"delete": {"query": "*:*"}}).raise_for_status()

    try:
        with pytest.raises(JudgingError, match="from 3 to 0 documents"):
            Workbench().baselines.capture_runs(
                {"1": "red", "2": "mug", "3": "kettle"}, "out", engine=recipe(EDISMAX), progress=empty_it
            )
    finally:
        fill(server)
