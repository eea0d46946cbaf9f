"""What a capture writes, for each engine that has a stand-in, and for grids."""

import json
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
import yaml

from judging import ERRORS, Workbench
from judging.capture.grids import combinations, parse_grid
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.runs import read_run
from storage.formats.run_folders.costs import read_costs
from tests.engines.stand_ins import Elasticsearch, Http, Solr, Typesense, Vespa

BOOSTED = {"query": {"match": {"title": {"query": "{{query}}", "boost": "{{boost}}", "_name": "b{{boost}}"}}}}


def manifest(folder="out"):
    return json.loads(Path(folder, "manifest.json").read_text())


def documents(folder="out"):
    rows = map(json.loads, Path(folder, "docs.jsonl").read_text().splitlines())
    return {row["doc_id"]: row for row in rows}


@pytest.mark.parametrize("kind", [Elasticsearch, Solr, Typesense, Vespa, Http])
def test_each_engine_gives_a_whole_run_folder_in_the_served_order(start, capture, kind):
    server = start(kind)
    result = capture(server.recipe())
    assert result.lists == [["007", "c"], ["007", "b"], []]
    assert "returned nothing for 1 query (q2)" in result.warnings
    assert (documents()["b"]["title"], documents()["b"]["text"]) == ("Blue kettle", "A kettle for tea.")
    assert read_queries("out/queries.jsonl").queries["q1"].text == "kettle"
    assert [one.latency_ms > 0 for one in read_costs("out/costs.csv").requests] == [True] * 3
    assert len(server.searches) == 3
    if kind is not Http:
        assert manifest()["diffset"]["index"]["documents"] == 3


@pytest.mark.parametrize("kind", [Solr, Typesense])
def test_a_query_too_long_for_a_url_is_posted(start, capture, kind):
    server = start(kind)
    assert capture(server.recipe(), queries=["mug " + "word " * 1000]).lists == [["c"]]
    assert server.searches[0].method == "POST"


def test_a_pasted_search_url_keeps_its_parameters(start, capture):
    server = start(Solr)
    url = f"{server.url}/select?q=#$query##&qf=title+text&fq=a:1&fq=b:2&rows=5"
    assert capture({"engine": "solr", "url": url}, "-k", 1).lists[0] == ["007"]
    assert [server.searches[0].parameters[name] for name in ("qf", "fq", "rows")] == [
        ["title text"],
        ["a:1", "b:2"],
        ["1"],
    ]


def test_fields_pictures_and_weights_are_kept(start, capture, diffset):
    server = start(Elasticsearch)
    result = capture(server.recipe(text=["title", "text"], show=["price", "colour"], image="photo"))
    assert "No result has a value for colour. The engine returned: id, title" in result.warnings
    kettle = documents()["007"]
    assert (kettle["text"], kettle["fields"], kettle["image"]) == (
        "Red kettle\n\nBoils water.",
        {"price": "20"},
        "http://img.test/7.png",
    )
    assert manifest()["index_size_bytes"] == 4096
    Path("weighted.csv").write_text("query_id,text,stratum,weight\n1,red,head,90\n")
    diffset("capture", "--engine", "out", "--queries", "weighted.csv", "-o", "again")
    query = read_queries("again/queries.jsonl").queries["1"]
    assert (query.stratum, query.weight) == ("head", 90)


def test_a_grid_is_interleaved_and_each_configuration_goes_first_as_often(start, capture):
    server = start(Elasticsearch)
    queries = [f"red {number}" for number in range(6)]
    runs = capture(server.recipe(request=BOOSTED), "--grid", "boost=1,2.5,x", queries=queries).json["runs"]
    assert runs == ["out/boost=1", "out/boost=2.5", "out/boost=x"]
    asked = [one.body["query"]["match"]["title"] for one in server.searches]
    assert [one["query"] for one in asked] == [query for query in queries for _ in range(3)]
    assert Counter(one["boost"] for one in asked[::3]) == {1: 2, 2.5: 2, "x": 2}
    assert asked[1]["_name"] == "b2.5"
    assert (manifest(runs[1])["settings"], manifest(runs[1])["diffset"]["place"]) == ({"boost": 2.5}, 1)


def test_variants_may_differ_in_their_whole_request(start, capture):
    server = start(Elasticsearch)
    variants = {
        "today": None,
        "with mugs": {"request": {"query": {"match": {"title": "{{query}} {{more}}"}}}},
    }
    runs = capture(server.recipe(variants=variants, settings={"more": "mug"})).json["runs"]
    assert {run: read_run(run).rankings["q2"] for run in runs} == {"out/today": (), "out/with+mugs": ("c",)}


def test_a_stored_recipe_runs_again_and_notices_a_changed_index(start, capture, diffset):
    server = start(Elasticsearch)
    capture(server.recipe(request=BOOSTED), "--grid", "boost=1,3")
    again = ("capture", "--engine", "out/boost=3", "--queries", "out/boost=3", "--json", "-o")
    assert "index" not in " ".join(diffset(*again, "same").json["warnings"])
    assert server.searches[-1].body["query"]["match"]["title"]["boost"] == 3
    server.documents.append({"id": "d", "title": "Red sofa"})
    assert "since out/boost=3 was captured: it went from 3 to 4 documents" in diffset(*again, "new").stdout


def test_compare_and_the_gate_warn_of_an_index_that_changed_in_between(start, capture, diffset):
    server = start(Elasticsearch)
    capture(server.recipe(), out="old")
    server.documents.insert(0, {"id": "d", "title": "Red sofa"})
    capture(server.recipe(), out="new")
    Path("gate.yaml").write_text("baseline: old\ngates: [{metric: index_size_bytes, rule: ratio <= 2}]")
    for command in (("compare", "old", "new"), ("gate", "--config", "gate.yaml", "--run", "new")):
        assert "captures of old and new: it went from 3 to 4 documents" in diffset(*command).stderr


def test_a_grid_is_compared_from_its_first_combination_with_its_fields(start, capture, diffset, workbench):
    recipe = start(Elasticsearch).recipe(
        request={"query": {"match": "{{more}}", "q": "{{query}}"}}, show="price"
    )
    capture(recipe, "--grid", "more=sofa,mug,kettle")
    diffset("compare", "out", "--name", "c")
    assert [run.name for run in workbench.comparisons.list()[0].runs] == [
        "more=sofa",
        "more=mug",
        "more=kettle",
    ]
    pairs = diffset("queue", "c", "--with-text", "--json").json["pairs"]
    assert {"price": "4"} in [pair["fields"] for pair in pairs]


def test_a_frozen_baseline_replays_its_own_recipe(start, capture, diffset):
    server = start(Elasticsearch)
    capture(server.recipe(request=BOOSTED), "--set", "boost=2")
    Path("qrels.txt").write_text("q0 0 c 1\n")
    diffset("baseline", "freeze", "out", "--qrels", "qrels.txt", "-o", "base")
    server.documents.reverse()
    replayed = diffset("baseline", "replay", "base", "--engine", "base", "-o", "today", "--json").json
    assert replayed["values"]["mrr@10"] == 2 * replayed["before"]["mrr@10"] > 0
    assert yaml.safe_load(Path("today/engine.yaml").read_text())["settings"] == {"boost": 2}


def test_only_a_capture_is_replaced_and_only_when_asked(start, capture):
    server = start(Elasticsearch)
    capture(server.recipe())
    assert "replace its capture with --replace" in capture(server.recipe(), status=2).error
    capture(server.recipe(url=f"{server.origin}/wrong"), "--replace", status=2)
    assert not Path("out/unfinished-capture.jsonl").exists() and len(read_run("out").rankings) == 3
    assert capture(server.recipe(), "--replace", queries=["mug"]).lists == [["c"]]
    assert "which is a run" in capture(server.recipe(request=BOOSTED), "--grid", "boost=1,2", status=2).error
    Path("out/qrels.txt").write_text("q0 0 c 1\n")
    assert "a capture and nothing else" in capture(server.recipe(), "--replace", status=2).error
    assert Path("out/qrels.txt").exists()


@pytest.mark.parametrize("concurrency", [1, 3])
def test_no_more_requests_run_at_once_than_were_allowed(start, capture, concurrency):
    server, together, running, most = start(Elasticsearch), threading.Barrier(concurrency), [], []

    def meeting(answer):
        running.append(1)
        together.wait(30)
        most.append(len(running))
        together.wait(30)
        running.pop()
        return answer

    server.faults = [meeting] * 6
    result = capture(server.recipe(), "--concurrency", concurrency, queries=["red", "mug"] * 3)
    assert max(most) == concurrency
    assert result.lists == [["007", "c"], ["c"]] * 3


def test_a_retriever_has_a_grid_too(diffset):
    calls = []

    def retrieve(query, flip, cut):
        calls.append(query)
        return (["b", "a"] if flip else ["a", "b"])[:cut]

    queries, grid = {"query_id": ["1", "2"], "text": ["x", "y"]}, {"flip": [False, True], "cut": [1, 2]}
    runs = Workbench().baselines.capture_runs(queries, "out", retriever=retrieve, grid=grid).runs
    assert {run.folder.name: "".join(read_run(run.folder).rankings["2"]) for run in runs} == {
        "flip=false_cut=1": "a",
        "flip=false_cut=2": "ab",
        "flip=true_cut=1": "b",
        "flip=true_cut=2": "ba",
    }
    assert calls == sorted(calls)
    assert read_queries(runs[0].folder / "queries.jsonl").queries["1"].text == "x"


def test_grid_values_keep_their_types_and_get_folders_of_their_own():
    grid = parse_grid(["a=1, 2.5,True,best_fields", 'b=["x^2","y"],"p,q"'])
    assert grid == {"a": [1, 2.5, True, "best_fields"], "b": [["x^2", "y"], "p,q"]}
    assert list(combinations([""], {"a": ["../x", "../X", "", "?"]})) == ["a=..+x", "a=..+X-2", "a=", "a=-2"]
    assert list(combinations([".."], {})) == ["variant"]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (["a"], "is not NAME=V1,V2"),
        (["a=1,,2"], "Cannot read the values"),
        (["a=[x,y],[z]"], "write them all as JSON"),
        (["a=1,1"], "different values"),
        (["a="], "different values"),
        (["a=1", "a=2"], "has a twice"),
        (["a=1,2,3,4,5", "b=1,2,3,4,5"], "25 configurations"),
    ],
)
def test_a_faulty_grid_is_refused(grid, message):
    with pytest.raises(ERRORS, match=message):
        combinations([""], parse_grid(grid))


@pytest.mark.parametrize("file", ["storage.py", "storage/errors.py"])
def test_a_retriever_gets_its_own_storage_module(diffset, monkeypatch, file):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "finder", raising=False)
    module = file.removesuffix(".py").replace("/", ".")
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("class Index:\n    ids = ['theirs']\n")
    Path("finder.py").write_text(
        f"import pickle\nfrom {module} import Index\n\n"
        f"def retrieve(query):\n    import {module} as late\n"
        "    return pickle.loads(pickle.dumps(Index())).ids + [str(late.Index is Index)]\n"
    )
    Path("queries.tsv").write_text("1\tred\n")
    diffset("capture", "--retriever", "finder:retrieve", "--queries", "queries.tsv", "-o", "out")
    assert read_run("out").rankings["1"] == ("theirs", "True")
    assert sys.modules["storage.errors"].StorageError in ERRORS and sys.modules["storage"].errors
