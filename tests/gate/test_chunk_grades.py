"""A chunk's id stands for another text in each chunking, so a gate on run folders places grades by their texts."""

import json
import math
from pathlib import Path

import pytest

from tests.gate_folders import NDCG, write_gate

QUERIES = range(4)
# What the ids #0 and #1 stand for. Every run lists them in that order.
CHUNKINGS = {
    "first": ("answer", "filler"),
    "second": ("noise", "better answer"),
    "swapped": ("filler", "answer"),
    "lost": ("filler", "new words"),
    "unseen": ("new words", "other words"),
}
GRADES = {"answer": 2, "better answer": 3, "filler": 0, "noise": 0}
SECOND_PLACE = 1 / math.log2(3)
IDEAL = 3 + 2 * SECOND_PLACE


@pytest.fixture(autouse=True)
def promoted(diffset):
    """main.txt holds the grades of the first two chunkings, under the first's ids."""
    Path("queries.tsv").write_text("query_id\ttext\n" + "".join(f"q{n}\ttopic {n}\n" for n in QUERIES))
    for name, texts in CHUNKINGS.items():
        Path(name).mkdir()
        rows = [(n, place, text) for n in QUERIES for place, text in enumerate(texts)]
        Path(name, "run.trec").write_text("".join(f"q{n} Q0 d{n}#{p} {p + 1} {-p} x\n" for n, p, _ in rows))
        docs = (json.dumps({"doc_id": f"d{n}#{p}", "text": f"{text}: {n}"}) + "\n" for n, p, text in rows)
        Path(name, "docs.jsonl").write_text("".join(docs))
    diffset("compare", "first", "second", "--queries", "queries.tsv", "--name", "c", "--scope", "union")
    pairs = diffset("queue", "c", "--with-text", "--json").json["pairs"]
    rows = (f"{one['query_id']},{one['doc_id']},{GRADES[one['text'].split(':')[0]]}\n" for one in pairs)
    Path("grades.csv").write_text("query_id,doc_id,grade\n" + "".join(rows))
    diffset("grade", "c", "grades.csv", "--labeller", "first")
    diffset("promote", "c", "--version", "main")
    diffset("export", "main")


def freeze(diffset, run, *options):
    return diffset(
        "baseline", "freeze", run, "--queries", "queries.tsv", *options, "-o", "base", "--json"
    ).json


@pytest.mark.parametrize("labels", [{}, {"labels": "labels.jsonl"}])
@pytest.mark.parametrize("frozen_in", [True, False])
def test_promoted_grades_stay_with_their_texts(diffset, frozen_in, labels):
    freeze(diffset, "second", *["--qrels", "main.txt"] * frozen_in)
    write_gate(NDCG, **labels, **({} if frozen_in else {"qrels": "[main.txt]"}))
    rule = diffset("gate", "--run", "swapped", "--json", status=1).json["gates"][0]
    expected = (3 * SECOND_PLACE / IDEAL, 2 * SECOND_PLACE / IDEAL)
    assert (rule["baseline"], rule["candidate"]) == pytest.approx(expected)


def test_a_baseline_of_ungraded_texts_has_no_score_from_its_ids(diffset):
    assert freeze(diffset, "unseen", "--qrels", "main.txt")["values"]["ndcg@10"] == 0
    write_gate(NDCG)
    diffset("gate", "--run", "swapped", status=3)


def test_monitoring_does_not_give_the_shipped_chunks_the_baselines_grades(diffset):
    Path("plain.txt").write_text("".join(f"q{n} 0 d{n}#0 0\nq{n} 0 d{n}#1 3\n" for n in QUERIES))
    freeze(diffset, "swapped", "--qrels", "plain.txt")
    write_gate(NDCG, rollback_trigger="{metric: ndcg@10, rule: drop > 0.03}")
    diffset("ship", "--run", "first")
    watch = diffset("monitor", "--run", "lost", "--json", status=1).json
    assert watch["interval"][0] == pytest.approx(-1)
