"""The labels file with run folders, and as stored data."""

import json
import shutil
from pathlib import Path

import pytest

from storage.formats.gate.labels import add_labels, read_labels
from tests.gate_folders import NDCG, write_baseline, write_folder, write_gate
from tests.git_project import commit, git, grade

FIXTURE = Path(__file__).parents[1] / "fixtures/labels-1/labels.jsonl"
GATE = ("gate", "--run", "new", "--json")


@pytest.fixture(autouse=True)
def folders(diffset):
    write_baseline("base", {"q0": ["c", "a"], "q1": ["c", "b"]}, labels=None)
    write_folder("new", {"q0": ["a", "c"], "q1": ["b", "c"]})
    Path("docs.jsonl").write_text(
        "".join(json.dumps({"doc_id": one, "text": f"On {one}"}) + "\n" for one in "abc")
    )
    write_gate(NDCG, labels="labels.jsonl", docs="docs.jsonl")


def test_a_file_of_the_first_format_keeps_its_meaning(diffset):
    """One labeller's grades, with a correction, and a second's contrary ones, withdrawn."""
    shutil.copy(FIXTURE, "labels.jsonl")
    (gate,) = diffset(*GATE).json["gates"]
    assert (gate["baseline"], gate["candidate"], gate["basis"]) == (
        pytest.approx(0.63093, abs=1e-5),
        1,
        "bounds",
    )
    assert Path("labels.jsonl").read_bytes() == FIXTURE.read_bytes()
    lines = FIXTURE.read_text().splitlines()
    Path("labels.jsonl").write_text("\r\n".join([*lines[::-1], *lines]))
    assert diffset(*GATE).json["gates"] == [gate]


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("<<<<<<< HEAD", "merge=union"),
        ('{"format": 2, "kind": "vote"}', "a newer Diffset"),
        ("q0 0 a 1", "under `qrels:`"),
        (FIXTURE.read_text().splitlines()[0].replace('"grade":', '"grade":7.5,"was":'), "scale"),
    ],
)
def test_a_damaged_line_is_named(diffset, line, fix):
    Path("labels.jsonl").write_text(FIXTURE.read_text().splitlines()[0] + f"\n{line}\n")
    error = diffset(*GATE, status=2).json["error"]
    assert "labels.jsonl, line 2" in error and fix in error


def test_a_comparison_and_the_file_never_give_a_stale_pass(diffset):
    name = diffset(*GATE, status=3).json["comparison"]
    pairs = grade(diffset, name)
    assert diffset("gate", "--comparison", name, "--json").json["labels_file"]["added"] == 4
    elsewhere = ("--workspace", "elsewhere")
    diffset(*GATE, "--open", *elsewhere)
    grade(diffset, name, "--overwrite", *elsewhere, pairs=pairs, grade_of=lambda doc_id: 3 * (doc_id == "c"))
    diffset(*GATE, *elsewhere, status=1)
    diffset("gate", "--comparison", name, status=1)


def test_exported_labels_that_newer_grades_contradict_are_not_left_to_pass_in_silence(diffset):
    write_gate(NDCG)
    diffset("compare", "base", "new", "--name", "mine", "--scope", "union")
    pairs = grade(diffset, "mine")
    diffset("export", "mine")
    write_gate(NDCG, qrels="qrels-v1-diffonly.txt")
    assert diffset(*GATE).json["in_workspace"] is None
    grade(diffset, "mine", "--overwrite", pairs=pairs, grade_of=lambda doc_id: 3 * (doc_id == "c"))
    assert diffset(*GATE).json["in_workspace"] == {"comparison": "mine", "status": "block"}


def test_a_comparison_against_another_baseline_says_so(diffset):
    diffset("compare", "new", "base", "--name", "backwards")
    assert "CI checks against base" in diffset("gate", "--comparison", "backwards", status=3).stderr


def test_two_branches_blocks_merge_even_without_the_merge_rule():
    first, second, *rest = read_labels(FIXTURE)
    git("init", "-qb", "main")
    file = Path("labels.jsonl")
    add_labels(file, rest)
    commit()
    for branch, line in (("one", first), ("two", second)):
        git("switch", "-qc", branch, "main")
        add_labels(file, [line])
        commit()
    git("merge", "-q", "one")
    assert read_labels(file) == read_labels(FIXTURE)


def test_grades_that_the_page_adds_during_grading_are_not_added_twice(diffset, workbench):
    def grade_and_look(name):
        grade(diffset, name)
        diffset("gate", "--comparison", name)

    result = workbench.gates.check("ship-gate.yaml", run="new", grade=grade_and_look)
    assert result.passed and result.labels_file.added == len(read_labels(Path("labels.jsonl"))) == 4
