import asyncio
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from judging import ERRORS, Workbench
from sample_data import FOLDER
from storage.formats.retrieval.runs import read_run
from storage.formats.run_folders.costs import read_costs
from tests.gate_folders import LATENCY, NDCG, ranked, write_baseline, write_folder, write_gate

QUERIES = {"query_id": ["q0", "q1", "q2"], "text": ["one", "two", "three"]}
RETRIEVER = """
from pathlib import Path

def retrieve(query, k, flipped=False):
    print("asked", query)
    with open("calls.txt", "a") as calls:
        calls.write(query + " ")
    if query == "about q2" and Path("outage").exists():
        raise ConnectionError("the index is down")
    found = Path("corpus.txt").read_text().split()
    return found[::-1] if flipped else found
"""
CAPTURE = ("capture", "--retriever", "my_search:retrieve", "--queries", "source", "--corpus", "corpus.txt")
REPLAY = ("baseline", "replay", "base", "--retriever", "my_search:retrieve")


@pytest.fixture(autouse=True)
def project(diffset, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "my_search", raising=False)
    Path("my_search.py").write_text(RETRIEVER)
    Path("corpus.txt").write_text("miss0 hit")
    write_baseline(
        "source", ranked([1, 2, 3]), latency=100, tokens=900, manifest={"index_size_bytes": 5, "b": 1}
    )
    write_gate(NDCG)


def capture(retriever, **given):
    return Workbench().baselines.capture(retriever, QUERIES, "out", **given)


def test_a_frozen_baseline_holds_everything_and_gates_as_its_source_does(diffset):
    Path("source/qrels.txt").rename("qrels-v4.txt")
    arguments = ("--qrels", "qrels-v4.txt", "--corpus-snapshot", "may", "--set", "k1=0.9", "--json")
    values = diffset("baseline", "freeze", "source", "-o", "base", *arguments).json["values"]
    assert (values["mrr@10"], values["p95_latency_ms"]) == (pytest.approx((1 + 1 / 2 + 1 / 3) / 3), 100)
    manifest = json.loads(Path("base/manifest.json").read_text())
    assert (manifest["settings"], manifest["corpus_snapshot"]) == ({"b": 1, "k1": 0.9}, "may")
    assert manifest["diffset"]["cutoff"] == 10
    assert list(manifest["diffset"]["files"]) == [
        "costs.csv",
        "qrels.v4.txt",
        "queries.jsonl",
        "run.trec",
        "scores.jsonl",
    ]
    assert json.loads(Path("base/scores.jsonl").read_text().splitlines()[2])["ndcg@10"] == 0.5
    write_gate(NDCG, LATENCY, "{metric: 'ndcg@10:stratum=error', rule: delta >= 0}")
    assert [gate["delta"] for gate in diffset("gate", "--run", "source", "--json").json["gates"]] == [0, 0, 0]
    assert diffset("compare", "base", "source", "--json").json["version"] == "qrels-v5-diffonly"
    assert "not an empty folder" in diffset("baseline", "freeze", "source", "-o", "base", status=2).stderr


def test_awkward_ids_and_chunks_survive_freezing(diffset):
    Path("run.json").write_text(json.dumps({"#1 é": ["a b#1", "a b#2", "007#1"], "2": []}))
    queries = {"query_id": ["#1 é", "2"], "text": ["x", "y"]}
    given = {"queries": queries, "qrels": {"#1 é": {"007": 1}}, "parent_separator": "#"}
    assert Workbench().baselines.freeze("run.json", "base", **given).values["mrr@10"] == 0.25
    write_gate("{metric: mrr@10, rule: delta >= 0}")
    assert diffset("gate", "--run", "run.json", "--json").json["gates"][0]["baseline"] == 0.25


def test_diff_only_labels_cannot_make_a_baseline(diffset):
    write_folder("new", {"q0": ["other"], "q1": ["hit"], "q2": ["hit"]})
    diffset("compare", "source", "new", "--name", "c")
    Path("grades.txt").write_text("q0 0 other 2\n")
    diffset("grade", "c", "grades.txt", "--labeller", "model")
    diffset("export", "c", "-o", "labels.txt", "--with-base")
    freezing = diffset("baseline", "freeze", "source", "--qrels", "labels.txt", "-o", "base", status=2)
    assert "labels.txt is diff-only" in freezing.stderr
    assert not Path("base").exists()
    for name in ("labels.txt", "labels.txt.manifest.json"):
        Path(name).replace(Path("source", name.replace("labels", "qrels")))
    write_gate(NDCG, baseline="source")
    assert "is diff-only" in diffset("gate", "--run", "new", status=2).stderr


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("run.trec", lambda text: text.replace("hit", "hot", 1), "run.trec was edited"),
        ("costs.csv", lambda text: text.replace("100", "900"), "costs.csv was edited"),
        ("manifest.json", lambda text: text.replace('bytes": 5', 'bytes": 50'), "manifest.json was edited"),
        ("qrels.txt", None, "qrels.txt was removed"),
        ("docs.tsv", lambda text: "hit\tA text", "docs.tsv was added"),
    ],
)
def test_a_tampered_baseline_is_noticed(diffset, name, change, message):
    diffset("baseline", "freeze", "source", "-o", "base")
    path = Path("base", name)
    if change:
        path.write_text(change(path.read_text() if path.exists() else ""))
    else:
        path.unlink()
    assert message in diffset("gate", "--run", "source", status=2).stderr


def test_a_baseline_that_lost_its_manifest_is_doubted(diffset):
    diffset("baseline", "freeze", "source", "-o", "base")
    Path("base/manifest.json").unlink()
    assert "the manifest with its hashes is gone" in diffset("gate", "--run", "source").stderr


def test_a_replay_names_an_archived_k_that_is_no_number(diffset):
    write_baseline("base", ranked([1]), manifest={"k": "10"})
    assert "its k is '10'" in diffset(*REPLAY, "-o", "today", status=2).stderr


def test_a_checkout_with_windows_line_ends_is_no_tampering(diffset):
    diffset("baseline", "freeze", "source", "-o", "base")
    for path in Path("base").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    Path("base/README.md").write_text("Notes")
    diffset("gate", "--run", "source")


def test_a_capture_resumes_after_a_failure(diffset):
    Path("outage").touch()
    error = diffset(*CAPTURE, "-o", "out", status=2).stderr
    assert "At query 'q2': my_search:retrieve failed with ConnectionError: the index is down" in error
    assert "my_search.py, line 9). 2 of 3 answers are saved" in error
    write_gate(NDCG, baseline="source")
    assert "is unfinished" in diffset("gate", "--run", "out", status=2).stderr
    assert "differs in: settings" in diffset(*CAPTURE, "-o", "out", "--set", "flipped=true", status=2).stderr

    with Path("out/unfinished-capture.jsonl").open("a") as journal:
        journal.write('{"query_id": "q2", "hi')
    Path("outage").unlink()
    Path("calls.txt").unlink()
    assert diffset(*CAPTURE, "-o", "out", "--json").json["queries"] == 3
    assert set(Path("calls.txt").read_text().split()) == {"about", "q2"}
    assert dict(read_run("out").rankings) == dict.fromkeys(["q0", "q1", "q2"], ("miss0", "hit"))
    assert sorted(path.name for path in Path("out").iterdir()) == ["costs.csv", "manifest.json", "run.trec"]
    assert "not an empty folder" in diffset(*CAPTURE, "-o", "out", "--restart", status=2).stderr


def test_a_store_that_is_emptied_under_a_retriever_fails_the_capture():
    stock = ["a"]

    def retrieve(query):
        if query == "two":
            stock.clear()
        return list(stock)

    with pytest.raises(ERRORS, match="emptied during the capture"):
        capture(retrieve)


def test_a_restart_discards_an_unfinished_capture(diffset):
    Path("outage").touch()
    diffset(*CAPTURE, "-o", "out", status=2)
    Path("outage").unlink()
    diffset(*CAPTURE, "-o", "out", "--set", "flipped=True", "--restart")
    assert read_run("out").rankings["q0"] == ("hit", "miss0")


async def _awaited(query):
    return ["b", "7"]


@pytest.mark.parametrize(
    "retriever",
    [
        lambda query: ["b", 7, "b", "c"],
        lambda query, k: [("b", 0.1), ("7", 0.9)][:k],
        lambda query, **settings: [{"id": "b", "score": np.float32(1)}, {"_id": "7", "_score": 1}],
        lambda query: {"7": 0.5, "b": 0.9},
        lambda query: {"results": np.array(["b", "7"])},
        lambda query: (doc_id for doc_id in ("b", "7")),
        _awaited,
    ],
)
def test_plain_retrievers_keep_their_order(retriever):
    capture(retriever, k=2)
    assert read_run("out").rankings["q1"] == ("b", "7")


def test_an_async_retriever_is_captured_from_inside_a_running_loop():
    async def notebook():
        capture(_awaited, k=2)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, notebook()).result()
    assert read_run("out").rankings["q1"] == ("b", "7")


@pytest.mark.parametrize(
    ("retriever", "settings", "message"),
    [
        ("my_search.py", {}, "Write module:function"),
        ("my_search.py:retrieve", {}, "Write module:function"),
        ("my_serch:retrieve", {}, "No module named 'my_serch'"),
        ("my_search:retreive", {}, "Did you mean 'retrieve'"),
        ("my_search:retrieve", {"fliped": True}, "Did you mean 'flipped'"),
        (lambda query: None, {}, "returned a NoneType"),
        (lambda query: [0.5], {}, "'0.5' as a document id"),
        (lambda query: [{"name": "a"}], {}, "no doc_id, only name"),
        (lambda query: {"results": [], "prompt_tokens": -1}, {}, "prompt_tokens is '-1'"),
        (lambda query: sys.exit(0), {}, "failed with SystemExit"),
    ],
)
def test_a_faulty_retriever_gets_a_clear_error(retriever, settings, message):
    with pytest.raises(ERRORS, match=message):
        capture(retriever, settings=settings)


def test_each_timed_call_is_a_row_of_costs():
    def retrieve(query):
        time.sleep(0.003)
        return {"results": [] if query == "two" else ["a"], "prompt_tokens": len(query)}

    assert "nothing for 1 query (q1)" in capture(retrieve, repeat=2).warnings[0]
    requests = read_costs("out/costs.csv").requests
    assert [request.prompt_tokens for request in requests] == [3, 3, 3, 3, 5, 5]
    assert min(request.latency_ms for request in requests) >= 3
    assert read_run("out").rankings["q1"] == ()


def test_a_document_that_comes_with_a_passage_for_each_query_is_judged_whole(diffset):
    baselines = Workbench().baselines
    for name, order in (("old", "ab"), ("new", "bc")):
        baselines.capture(
            lambda query, order: [{"doc_id": doc, "text": f"{doc} on {query}"} for doc in order],
            QUERIES,
            name,
            settings={"order": order},
        )
    assert (
        baselines.freeze("old", "base", queries=QUERIES, qrels={"q0": {"b": 1}}).values["mrr@10"] == 0.5 / 3
    )
    diffset("compare", "base", "new", "--name", "c", "--scope", "diff")
    pairs = diffset("queue", "c", "--with-text", "--json").json["pairs"]
    assert {pair["text"] for pair in pairs if pair["query_id"] == "q1"} == {"a on two", "c on two"}


def test_a_replay_on_todays_corpus_lets_the_gate_compare_again(diffset):
    diffset(*CAPTURE, "-o", "old", "--set", "flipped=true")
    diffset(
        "baseline",
        "freeze",
        "old",
        "--queries",
        "source/queries.tsv",
        "--qrels",
        "source/qrels.txt",
        "-o",
        "base",
    )
    Path("corpus.txt").write_text("miss0 hit miss1")
    diffset(*CAPTURE, "-o", "new")
    assert "corpus snapshots differ" in diffset("gate", "--run", "new", status=2).stderr
    assert "has to name today's" in diffset(*REPLAY, "-o", "today", status=2).stderr

    Path("outage").touch()
    diffset(*REPLAY, "--corpus", "corpus.txt", "-o", "today", status=2)
    Path("outage").unlink()
    replayed = diffset(*REPLAY, "--corpus", "corpus.txt", "-o", "today", "--json").json
    assert (replayed["before"]["mrr@10"], replayed["values"]["mrr@10"]) == (1, 0.5)
    assert read_run("today").rankings["q0"] == ("miss1", "hit", "miss0")
    assert not list(Path().glob(".today*"))
    write_gate(NDCG, baseline="today")
    diffset("gate", "--run", "new")


def test_a_replay_never_takes_code_from_the_baseline(diffset):
    lists = {"q0": ["hit", "miss0"], "q1": ["hit", "miss0"]}
    write_baseline("base", lists, manifest={"retriever": "my_search:retrieve", "flipped": True})
    assert (
        "Missing option '--retriever'"
        in diffset("baseline", "replay", "base", "-o", "today", status=2).stderr
    )
    assert not Path("calls.txt").exists()
    assert "so it ran without: retriever" in diffset(*REPLAY, "-o", "today").stderr
    assert read_run("today").rankings["q0"] == ("hit", "miss0")


def test_a_capture_on_other_query_texts_is_refused(diffset):
    capture(lambda query: ["hit"])
    write_gate(NDCG, baseline="source")
    assert "captured on other query texts" in diffset("gate", "--run", "out", status=2).stderr


def test_the_samples_baseline_replays_to_the_same_scores(diffset):
    baseline, corpus = FOLDER / "gate/baselines/chunk-500-50", FOLDER / "articles.jsonl"
    replayed = Workbench().baselines.replay(baseline, "sample_data.bm25:retrieve", "today", corpus=corpus)
    for metric in ("ndcg@10", "prompt_tokens_per_answer", "index_size_bytes"):
        assert replayed.values[metric] == replayed.before[metric]
