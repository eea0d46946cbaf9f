"""The report, the leaderboard and the gate are views of one analysis."""

from pathlib import Path

import pytest

from tests.sweep import Sweep

RULES = (
    "gates: [{metric: ndcg@10, rule: delta >= 0.2}, {metric: 'ndcg@10:stratum=first', rule: delta >= 0.2}]"
)


@pytest.mark.parametrize("seed", range(2))
def test_a_copy_of_the_baseline_or_a_gate_from_files_changes_no_figure(diffset, workbench, tmp_path, seed):
    sweep = Sweep.of({"old": 1.5, "new": 0.8}, seed=seed)
    sweep.runs["copy"] = sweep.runs["old"]
    old, new, copy = sweep.write(tmp_path / "runs")
    rows = (f"{one}\t{one}\t{'first' if place < 10 else 'rest'}\n" for place, one in enumerate(sweep.truth))
    (old / "queries.tsv").write_text("query_id\ttext\tstratum\n" + "".join(rows))
    Path("ship-gate.yaml").write_text(f"baseline: {old}\n{RULES}")
    diffset("compare", old, new, "--name", "c")
    for _ in range(3):
        workbench.labelling.record(
            "c", sweep.grades(workbench.labelling.queue("c", 20).pairs), labeller="ada"
        )

    def checked(*arguments):
        gates = diffset("gate", *arguments, "--json", status=3).json["gates"]
        return [(one["forecast"], one["probability"], one["judged"]) for one in gates]

    report, of_two = workbench.reports.report("c"), checked("--comparison", "c")
    assert of_two[0][0]["interval"] == pytest.approx(report.main.forecast.interval)
    assert of_two[0][2] == pytest.approx(list(report.judged.values()))
    diffset("export", "c", "-o", "labels.txt")
    assert checked("--run", new, "--qrels", "labels.txt", "--workspace", "none") == of_two
    diffset("add", "c", copy)
    assert checked("--comparison", "c", "--candidate", "new") == of_two
    assert workbench.reports.report("c").answer.interval == report.answer.interval
