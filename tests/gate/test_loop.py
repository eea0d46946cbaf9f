"""From "Needs labels" through the queue to a verdict, and to the files for CI."""

import random
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.gate_folders import NDCG, ranked, write_baseline, write_folder, write_gate

BILLING = '{metric: "ndcg@10:stratum=billing", rule: delta >= -0.04}'
GATE = ("gate", "--run", "new", "--json")


def follow(diffset, command):
    for part in command.split(" && "):
        diffset(*(word for word in shlex.split(part)[1:] if word != "--open"))


def grade_until_told_to_stop(workbench, name):
    while not workbench.labelling.hand_out(name, "ada").progress.may_stop:
        grades = {}
        for query_id, doc_id in workbench.labelling.queue(name, 20).pairs:
            grades.setdefault(query_id, {})[doc_id] = 3 * (doc_id == "hit")
        assert grades, "The queue ran out before there was an answer."
        workbench.labelling.record(name, grades, labeller="ada")


@pytest.fixture
def billing_falls(diffset):
    """The whole gains so much that its own rule is settled long before the stratum's."""
    write_baseline("base", ranked([2 if n % 2 == 0 else 10 for n in range(24)]), labels=None)
    write_folder("new", ranked([3 if n % 2 == 0 else 1 for n in range(24)]))
    write_gate(NDCG, BILLING)


@pytest.mark.slow
def test_the_queue_serves_a_stratums_rule_and_an_export_carries_the_verdict(
    diffset, workbench, billing_falls
):
    command = diffset(*GATE, status=3).json["command"]
    assert "--gate-rule 'ndcg@10:stratum=billing delta >= -0.04'" in command
    follow(diffset, command)
    grade_until_told_to_stop(workbench, "base-vs-new")
    assert workbench.labelling.queue("base-vs-new").total
    assert diffset(*GATE, status=3).json["in_workspace"] == {"comparison": "base-vs-new", "status": "block"}
    assert "`diffset export base-vs-new`" in diffset(*GATE[:-1], status=3).stdout
    diffset("export", "base-vs-new", "-o", "labels.txt")
    in_ci = diffset(*GATE, "--qrels", "labels.txt", "--workspace", "none", status=1).json
    assert [gate["status"] for gate in in_ci["gates"]] == ["ok", "block"]


@pytest.mark.slow
def test_an_existing_comparison_takes_on_the_gates_rules(diffset, workbench, billing_falls):
    diffset("compare", "base", "new", "--name", "c", "--scope", "auto")
    follow(diffset, diffset("gate", "--comparison", "c", "--json", status=3).json["command"])
    assert workbench.comparisons.settings("c").scope == "auto"
    grade_until_told_to_stop(workbench, "c")
    diffset("gate", "--comparison", "c", status=1)


def test_grades_for_other_runs_are_not_borrowed(diffset, workbench, billing_falls):
    diffset("compare", "base", "new", "--name", "c", "--scope", "union")
    workbench.labelling.record("c", {"q0": {"hit": 3}}, labeller="ada")
    assert diffset(*GATE, status=3).json["in_workspace"]["comparison"] == "c"
    write_folder("new", ranked([4] * 24))
    assert diffset(*GATE, status=3).json["in_workspace"] is None


@pytest.mark.slow
def test_a_close_call_is_named_and_a_tolerance_ends_it(diffset, workbench):
    chance = random.Random(0)
    truth = {f"q{n}": {f"d{d}": chance.choice([0, 1, 2, 3]) for d in range(11)} for n in range(60)}
    old = {query: list(row)[:10] for query, row in truth.items()}
    write_baseline("base", old, labels=None)
    write_folder("new", {query: [*docs[:9], "d10"] for query, docs in old.items()})
    diffset("compare", "base", "new", "--name", "c", "--scope", "union", "--margin", "0")
    grades = {}
    for query_id, doc_id in workbench.labelling.queue("c", 60).pairs:
        grades.setdefault(query_id, {})[doc_id] = truth[query_id][doc_id]
    workbench.labelling.record("c", grades, labeller="ada")
    threshold = workbench.reports.report("c").main.forecast.delta - 0.001
    rule = f"{{metric: ndcg@10, rule: delta >= {threshold:.5f}}}"

    write_gate(rule)
    printed = diffset("gate", "--comparison", "c", status=3).stdout
    assert "This is a close call" in printed
    assert "add 'tolerance: 0.01'" in " ".join(printed.split())
    write_gate(rule, noise_band=0.05, tolerance="noise_band")
    gate = diffset("gate", "--comparison", "c", "--json").json["gates"][0]
    assert (gate["tolerance"], gate["by_tolerance"], gate["basis"]) == (0.05, True, "forecast")

    workbench.comparisons.configure("c", answer_for="these-queries")
    report = workbench.reports.report("c")
    assert [(alert.kind, alert.changes) for alert in report.alerts] == [("close_call", {"tolerance": 0.01})]
    workbench.comparisons.configure("c", tolerance=0.05)
    assert "on the tolerance" in workbench.reports.report("c").headline


@pytest.mark.parametrize("tolerance", ["-0.1", "2", "small", "noise_band"])
def test_a_bad_tolerance_is_refused_with_its_line(diffset, billing_falls, tolerance):
    write_gate(NDCG, tolerance=tolerance)
    assert "ship-gate.yaml, line 4:" in diffset(*GATE, status=2).stderr


def test_a_failed_check_leaves_no_earlier_verdict_behind(diffset):
    write_baseline("base", ranked([2, 2]))
    write_folder("new", ranked([1, 1]))
    write_gate(NDCG)
    files = ("--junit", "gate.xml", "--markdown", "gate.md")
    diffset(*GATE, *files)
    write_gate("{metric: ndgc@10, rule: delta >= 0}")
    diffset(*GATE, *files, status=2)
    assert "ndgc" in ElementTree.parse("gate.xml").find(".//error").get("message")
    assert Path("gate.md").read_text().startswith("### The gate could not be checked")


def test_shipping_twice_records_one_ship(diffset):
    write_baseline("base", ranked([2, 2]))
    write_folder("new", ranked([1, 1]))
    write_gate(NDCG)
    for arguments in (["--run", "new"], ["--revert", "slow"], ["--run", "new"]):
        first, again = (diffset("ship", *arguments, "--json").json for _ in range(2))
        assert again["record"] == first["record"]
        assert again["warnings"][0].startswith("That was recorded already")
    assert len(Path("ship-gate.history.jsonl").read_text().splitlines()) == 3
