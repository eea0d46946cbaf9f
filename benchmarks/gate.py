"""Times `diffset gate --run` as CI runs it, beside pytrec_eval scoring the same two runs.

The target is under 2 s at 140 queries. The exit status is 1 if it is missed.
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
from sample_data import FOLDER

TARGET_SECONDS = 2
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


def make_case(root, count):
    """Two runs of 50 results, base qrels for the baseline's top 3, and an export of 200 grades."""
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
        pairs = workbench.labelling.queue("c", 200).pairs
        (root / "grades.txt").write_text("".join(f"{q} 0 {d} {truth[q][d]}\n" for q, d in pairs))
        workbench.labelling.record("c", root / "grades.txt", labeller="simulated")
        workbench.versions.export("c", root / "labels.txt")
    (root / "gate.yaml").write_text(GATE + "qrels: labels.txt\n")
    return root / "gate.yaml", root / "base", root / "new"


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
    parser.add_argument("--queries", type=int, nargs="+", default=[140, 7_000])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    sample = (
        FOLDER / name
        for name in ("ship-gate.yaml", "gate/baselines/chunk-500-50", "gate/runs/chunk-1500-200")
    )
    missed = False
    print(f"{'Case':<34}{'Queries':>8}{'Gate s':>9}{'pytrec_eval s':>15}")
    with tempfile.TemporaryDirectory() as scratch:
        cases = [("the sample, no diff-only labels", 140, sample)]
        for count in arguments.queries:
            root = Path(tempfile.mkdtemp(dir=scratch))
            cases.append(("synthetic, 200 diff-only labels", count, make_case(root, count)))
        for name, count, (config, baseline, run) in cases:
            ours = seconds(
                ["-m", "judging", "gate", "--config", config, "--run", run], (0, 1, 3), arguments.repeats
            )
            theirs = seconds(["-c", PEER, baseline, run], (0,), arguments.repeats)
            missed |= count <= 140 and ours >= TARGET_SECONDS
            print(f"{name:<34}{count:>8,}{ours:>9.2f}{theirs:>15.2f}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
