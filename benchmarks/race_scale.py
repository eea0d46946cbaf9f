"""Twenty runs of 1,000 queries: the report's time and memory, and whether a labeller ever waits for the queue.

    python benchmarks/race_scale.py [--noise 0.5]

The runs are made up. More noise makes them share less, and so makes the pool larger.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scale import measure, show

from judging import Workbench

RUNS, QUERIES, DOCUMENTS, KEPT = 20, 1_000, 500, 100
MOST_SECONDS, MOST_MEGABYTES, LONGEST_WAIT = 4, 600, 0.25


def write_runs(root: Path, noise: float) -> tuple[list[Path], np.ndarray]:
    """The files, and every document's grade by query."""
    random = np.random.default_rng(0)
    merit = random.normal(size=(QUERIES, DOCUMENTS)) + random.normal(0, 0.4, (QUERIES, 1))
    files = [root / f"run-{place}.trec" for place in range(RUNS)]
    for file in files:
        scores = merit + noise * random.uniform(0.9, 1.1) * random.normal(size=merit.shape)
        rows = enumerate(np.argsort(-scores)[:, :KEPT].tolist())
        lines = (
            f"{q} Q0 {doc} {rank} {KEPT - rank} run\n" for q, row in rows for rank, doc in enumerate(row)
        )
        file.write_text("".join(lines))
    return files, np.searchsorted((1.6, 2.1, 2.6), merit)


def grade(workbench: Workbench, grades: np.ndarray, count: int, pause: float) -> list[float]:
    """As the grading page does. Returns how long each save and hand-out took together."""
    from judging.state.comparison import load_state

    pair_of = load_state(workbench.workspace, "sweep").contents.pair_by_token
    labelling, waits, outbox = workbench.labelling, [], []
    for number in range(count):
        started = time.perf_counter()
        labelling.submit("sweep", "one", outbox)
        card = labelling.hand_out("sweep", "one").cards[0]
        waits.append(time.perf_counter() - started)
        given = int(grades[tuple(map(int, pair_of[card.pair]))])
        outbox = [{"id": f"g{number}", "kind": "grade", "pair": card.pair, "grade": given, "seconds": pause}]
        time.sleep(pause)
    return waits


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--noise", type=float, default=0.5)
    parser.add_argument("--grades", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0.3, help="seconds that the labeller takes for a pair")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        files, grades = write_runs(Path(scratch), given.noise)
        workspace = Path(scratch) / "workspace"

        def diffset(name: str, *arguments: object):
            return show(
                name, measure([sys.executable, "-m", "judging", *arguments, "--workspace", workspace])
            )

        diffset("compare", "compare", *files, "--name", "sweep")
        with Workbench(workspace) as workbench:
            print(f"Pairs in the pool: {workbench.comparisons.workload('sweep').queued:,}")
            first, *waits = grade(workbench, grades, given.grades, given.pause)
        print(
            f"The first pair: {first:.2f} s. Between pairs: median {np.median(waits):.3f} s, most {max(waits):.3f} s"
        )
        report = diffset("report", "report", "sweep", "--json")
        diffset("report --candidate", "report", "sweep", "--candidate", "run-7", "--json")
        diffset("queue --limit 20", "queue", "sweep", "--limit", "20")
    return int(
        report.seconds > MOST_SECONDS or report.megabytes > MOST_MEGABYTES or max(waits) > LONGEST_WAIT
    )


if __name__ == "__main__":
    sys.exit(main())
