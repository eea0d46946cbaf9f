"""A replay must never make the change under test its own baseline."""

import json
import sys
from pathlib import Path

import pytest

from storage.formats.retrieval.runs import read_run
from tests.git_project import QUERIES, commit, git, start, write_corpus, write_search

CAPTURE = ("capture", "--retriever", "app:retrieve", "--queries", "queries.tsv", "--corpus", "corpus.jsonl")
REPLAY = (
    "baseline",
    "replay",
    "base",
    "--retriever",
    "app:retrieve",
    "--corpus",
    "corpus.jsonl",
    "-o",
    "today",
)


@pytest.fixture
def run(diffset, monkeypatch):
    """The command, importing the retriever afresh as a new process would."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    start("gabc")

    def fresh(*arguments, status=0):
        try:
            return diffset(*arguments, status=status)
        finally:
            sys.modules.pop("app", None)

    return fresh


def freeze(run):
    run(*CAPTURE, "-o", "old")
    grades = {"a": 3, "b": 2, **dict.fromkeys("cdefg", 0)}
    rows = (f"q{n} 0 {n}-{letter} {grade}\n" for n in range(QUERIES) for letter, grade in grades.items())
    Path("qrels.txt").write_text("".join(rows))
    run("baseline", "freeze", "old", "--qrels", "qrels.txt", "-o", "base")
    write_corpus("abcdefg")
    return json.loads(Path("base/manifest.json").read_text())["diffset"].get("revision")


def test_a_replay_runs_the_recorded_revision_on_todays_corpus(run):
    assert freeze(run) == git("rev-parse", "HEAD")
    write_search("gdec")
    commit()
    run(*CAPTURE, "-o", "new")
    run(*REPLAY)
    assert read_run("today").rankings["q0"] == ("0-g", "0-a", "0-b", "0-c")
    assert json.loads(Path("today/manifest.json").read_text())["diffset"]["revision"] == git(
        "rev-parse", "main"
    )
    Path("ship-gate.yaml").write_text("baseline: today\ngates: [{metric: ndcg@10, rule: delta >= -0.01}]")
    run("gate", "--run", "new", status=1)


@pytest.mark.parametrize("broken", ["gdec", "gcba", "g", "z"])
def test_without_a_revision_only_the_corpus_may_explain_a_difference(run, broken):
    write_search("gabc", extra="pass")
    assert freeze(run) is None
    write_search(broken)
    assert "does not rank as base did" in run(*REPLAY, status=2).stderr
    assert not list(Path().glob("*today*"))
    write_search("gabc")
    write_corpus("acg")
    assert "records no revision" in run(*REPLAY).stderr
