"""Times `diffset report` and `diffset gate --run` part-way through grading, beside pytrec_eval on the same runs.

Each is a process of its own, start-up included. The exit status is 1 if a target is missed.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from judging import Workbench

# Queries, grades given, and the seconds that the report and the gate may take.
CASES = [(140, 200, 1, 2), (7_000, 200, 10, None), (7_000, 50_000, 2.55, None)]
DIFFSET = ["-m", "judging"]
GATE = """\
baseline: base
gates:
  - {metric: ndcg@10, rule: delta >= -0.012}
  - {metric: "ndcg@10:stratum=s0", rule: delta >= -0.04, on_fail: warn}
  - {metric: recall@50, rule: delta >= -0.02}
  - {metric: p95_latency_ms, rule: ratio <= 1.2}
"""
# It gives the two means, with no bounds, forecast or costs.
PEER = """
import glob, sys, pytrec_eval
qrels = pytrec_eval.parse_qrel(open(glob.glob(sys.argv[1] + "/qrels.*")[0]))
for folder in sys.argv[1:]:
    run = pytrec_eval.parse_run(open(folder + "/run.trec"))
    pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10", "recall.50"}).evaluate(run)
"""


def make_case(root, count, graded):
    """Two runs of 50 results, base qrels for the baseline's top 3, and an export of the grades given."""
    chance = random.Random(0)
    truth = {
        f"q{q}": {f"d{d}": chance.choices(range(4), (d + 2, 3, 2, 1))[0] for d in range(80)}
        for q in range(count)
    }
    for name, blur in (("old", 0), ("new", 3)):
        (root / name).mkdir()
        scores = (
            (q, d, chance.gauss(0, blur) - n)
            for q, row in truth.items()
            for n, d in enumerate(list(row)[:50])
        )
        (root / name / "run.trec").write_text("".join(f"{q} Q0 {d} 0 {s} {name}\n" for q, d, s in scores))
        costs = "".join(f"{q},{chance.uniform(80, 150):.1f}\n" for q in truth)
        (root / name / "costs.csv").write_text("query_id,latency_ms\n" + costs)
    queries = {"query_id": list(truth), "text": list(truth), "stratum": [f"s{q % 5}" for q in range(count)]}
    base = {q: dict(list(row.items())[:3]) for q, row in truth.items()}
    with Workbench(root / "workspace") as workbench:
        workbench.baselines.freeze(root / "old", root / "base", queries=queries, qrels=base)
        workbench.comparisons.create(root / "base", root / "new", name="c", scope="union")
        pairs = workbench.labelling.queue("c", graded).pairs
        (root / "grades.txt").write_text("".join(f"{q} 0 {d} {truth[q][d]}\n" for q, d in pairs))
        workbench.labelling.record("c", root / "grades.txt", labeller="simulated")
        workbench.versions.export("c", root / "labels.txt")
    (root / "gate.yaml").write_text(GATE + "qrels: labels.txt\n")


def seconds(arguments, statuses, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode not in statuses:
            sys.exit(done.stderr)
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="the median counts")
    repeats = parser.parse_args().repeats
    missed = False
    print(f"{'Queries':>8}{'Grades':>8}{'Report s':>10}{'Gate s':>8}{'pytrec_eval s':>15}")
    for count, graded, report_target, gate_target in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            make_case(root, count, graded)
            report = seconds([*DIFFSET, "report", "c", "--workspace", root / "workspace"], (0,), repeats)
            gating = [*DIFFSET, "gate", "--config", root / "gate.yaml", "--run", root / "new"]
            gate = seconds(gating, (0, 1, 3), repeats)
            peer = seconds(["-c", PEER, root / "base", root / "new"], (0,), repeats)
        slow = report >= report_target or (gate_target is not None and gate >= gate_target)
        missed |= slow
        print(
            f"{count:>8,}{graded:>8,}{report:>10.2f}{gate:>8.2f}{peer:>15.2f}{'  MISSED' * slow}", flush=True
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
