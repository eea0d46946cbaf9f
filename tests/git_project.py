"""A small search project in a real git repository, whose true grades are known."""

import json
import subprocess
from pathlib import Path

QUERIES = 12
# Each query has six documents of its own, and `order` says how they rank. The first two are the good ones.
SEARCH = """
import json, os, time
from pathlib import Path

ORDER = "{order}"

def retrieve(query, k, order=None):
    if log := os.environ.get("CALLS"):
        with open(log, "a") as calls:
            calls.write(ORDER + "\\n")
    {extra}
    documents = {{row["doc_id"]: row for row in map(json.loads, Path("corpus.jsonl").read_text().splitlines())}}
    wanted = (f"{{query.split()[-1]}}-{{letter}}" for letter in order or ORDER)
    return [documents[doc_id] for doc_id in wanted if doc_id in documents]
"""
GATE = """queries: queries.tsv
labels: labels.jsonl
corpus: corpus.jsonl
tolerance: 0.01
gates:
  - {metric: ndcg@10, rule: delta >= -0.01}
"""


def git(*arguments):
    who = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    done = subprocess.run(["git", *who, *arguments], capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout.strip()


def commit(message="change"):
    git("add", "-A")
    git("commit", "-qm", message)
    return git("rev-parse", "HEAD")


def write_search(order, extra="", path="app.py"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(SEARCH.format(order=order, extra=extra))


def write_corpus(letters="abcdef", wording="Secret words"):
    rows = (
        {"doc_id": f"{n}-{letter}", "title": f"Title {n}{letter}", "text": f"{wording} {n} {letter}"}
        for n in range(QUERIES)
        for letter in letters
    )
    Path("corpus.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def start(order="cab", path="app.py"):
    """Makes the working directory a repository with one commit on main, and starts a branch."""
    git("init", "-qb", "main")
    write_search(order, path=path)
    write_corpus()
    Path("queries.tsv").write_text(
        "query_id\ttext\n" + "".join(f"q{n}\tprivate topic {n}\n" for n in range(QUERIES))
    )
    Path("ship-gate.yaml").write_text(GATE)
    Path(".gitignore").write_text("__pycache__\n*.csv\n")
    commit("start")
    git("switch", "-qc", "change")


def true_grade(doc_id):
    return {"a": 3, "b": 2}.get(doc_id.partition("@")[0][-1], 0)


def grade(diffset, name, *options, labeller="first", grade_of=true_grade, pairs=None):
    """Grades the comparison's whole queue from a file, and returns its pairs."""
    pairs = pairs or [
        (one["query_id"], one["doc_id"]) for one in diffset("queue", name, "--json").json["pairs"]
    ]
    rows = "".join(f"{query_id},{doc_id},{grade_of(doc_id)}\n" for query_id, doc_id in pairs)
    Path("grades.csv").write_text("query_id,doc_id,grade\n" + rows)
    diffset("grade", name, "grades.csv", "--labeller", labeller, *options)
    return pairs
