"""CPU time and memory of `compare`, `add` and `drop` for 20 runs of 1,000 queries, beside a comparison of two.

python benchmarks/many_runs.py
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

RUNS, QUERIES, DEPTH, DOCUMENTS = 20, 1_000, 100, 100_000


def write_inputs(folder):
    """Each run is one ranking under noise of its own, as a sweep's are. It is written as a file and as a folder."""
    dice = np.random.default_rng(0)
    found = np.array([dice.choice(DOCUMENTS, 2 * DEPTH, replace=False) for _ in range(QUERIES)])
    merit = dice.normal(size=found.shape)

    def write_docs(path, ids):
        path.write_text("".join(json.dumps({"id": f"d{n}", "text": f"word{n} " * 50}) + "\n" for n in ids))

    write_docs(folder / "docs.jsonl", range(DOCUMENTS))
    (folder / "queries.tsv").write_text("".join(f"q{n}\tquery {n}\n" for n in range(QUERIES)))
    for run in range(RUNS):
        order = np.argsort(-merit - dice.normal(scale=0.5, size=merit.shape))[:, :DEPTH]
        lists = np.take_along_axis(found, order, axis=1)
        text = "".join(
            f"q{query} Q0 d{doc} {rank} {DEPTH - rank} run\n"
            for query, docs in enumerate(lists.tolist())
            for rank, doc in enumerate(docs)
        )
        (own := folder / "grid" / f"run{run:02}").mkdir(parents=True)
        (folder / f"run{run:02}.trec").write_text(text)
        (own / "run.trec").write_text(text)
        write_docs(own / "docs.jsonl", np.unique(lists[:, :10]))


def measure(label, folder, *arguments):
    command = [sys.executable, "-m", "judging", *arguments, "--workspace", "workspace"]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    assert status == 0, label
    print(f"| {label} | {used.ru_utime + used.ru_stime:.1f} s | {used.ru_maxrss / 1024:.0f} MB |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        runs, texts = (
            [f"run{run:02}.trec" for run in range(RUNS)],
            ["--queries", "queries.tsv", "--docs", "docs.jsonl"],
        )
        print("| Command | CPU time | Memory |\n|---|---|---|")
        measure("`compare`, 2 runs", folder, "compare", *runs[:2], *texts)
        measure("`compare`, 20 runs", folder, "compare", *runs, *texts, "--name", "many")
        measure(
            "`compare`, 20 run folders with their own texts",
            folder,
            "compare",
            "grid",
            *texts[:2],
            "--name",
            "grid",
        )
        measure("`drop` of one", folder, "drop", "many", "run19")
        measure("`add` of one", folder, "add", "many", runs[-1])


if __name__ == "__main__":
    main()
