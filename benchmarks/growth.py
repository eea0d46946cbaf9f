"""How commands grow with labellers, strata, depth and the comparisons that share a pool, in processor time.

python benchmarks/growth.py   (exits 1 if a ratio is above its target)
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

import click
from history import fill, processor_seconds

from judging import Workbench

QUERIES, GRADES = 1_500, 200
REPORT, QUEUE = ("report", "c"), ("queue", "c", "--limit", 20)
ON_THE_POOL = {
    "the first list": ["list"],
    "delete": ["delete", "attempt-0", "--yes"],
    "promote --all": ["promote", "--all"],
}


def create(workspace, queries=QUERIES, depth=10, strata=1, labellers=1):
    """Two runs, part-way through grading. Each labeller grades the same pairs, and guesses at a fifth of them."""
    chance = random.Random(0)
    truth = {
        f"q{query}": {f"d{doc}": chance.choices(range(4), (doc + 2, 3, 2, 1))[0] for doc in range(depth + 40)}
        for query in range(queries)
    }
    runs = (
        {
            query: {doc: chance.gauss(-rank, blur) for rank, doc in enumerate(row)}
            for query, row in truth.items()
        }
        for blur in (0, 3)
    )
    table = {
        "query_id": list(truth),
        "text": list(truth),
        "stratum": [f"s{n % strata}" for n in range(queries)],
    }
    with Workbench(workspace) as workbench:
        workbench.comparisons.create(*runs, name="c", queries=table, scope="union", depth=depth)
        pairs = workbench.labelling.queue("c", GRADES).pairs
        for labeller in range(labellers):
            grades = {}
            for query, doc in pairs:
                grade = truth[query][doc] if chance.random() < 0.8 else chance.randrange(4)
                grades.setdefault(query, {})[doc] = grade
            workbench.labelling.record("c", grades, labeller=f"labeller-{labeller}")
    return workspace


@click.command(help=__doc__)
@click.option("--repeats", default=3, show_default=True, help="The median counts.")
def main(repeats):
    missed = []

    def seconds(workspace, *arguments):
        """In a copy, since a command may keep its results or change the workspace."""

        def once():
            with tempfile.TemporaryDirectory() as copy:
                return processor_seconds(shutil.copytree(workspace, Path(copy) / "workspace"), *arguments)

        return median(once() for _ in range(repeats))

    def show(label, taken, peer, target=None):
        aim = f" (target {target})" if target else ""
        click.echo(f"  {label:44}{taken:6.2f} s{peer:6.2f} s{taken / peer:6.1f} times{aim}")
        missed.append(bool(target) and taken > target * peer)

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        plain, team = create(root / "plain"), create(root / "team", labellers=100)
        strata, deep = create(root / "strata", strata=QUERIES), create(root / "deep", 500, depth=100)
        report, details = seconds(plain, *REPORT), seconds(plain, *REPORT, "--details")
        click.echo(f"On {QUERIES:,} queries, beside the same command with one labeller and one stratum:")
        show("report, 100 labellers", seconds(team, *REPORT), report, 1.5)
        show("report --details, 100 labellers", seconds(team, *REPORT, "--details"), details)
        show(f"report, {QUERIES:,} strata", seconds(strata, *REPORT), report, 2.5)
        show(f"report --details, {QUERIES:,} strata", seconds(strata, *REPORT, "--details"), details)
        click.echo("queue --limit 20, beside its comparison's report:")
        show("-k 10", seconds(plain, *QUEUE), report, 1.5)
        show("-k 100, on 500 queries", seconds(deep, *QUEUE), seconds(deep, *REPORT), 1.5)

        pools = {count: root / f"pool-{count}" for count in (1, 10, 30)}
        for count, workspace in pools.items():
            fill(workspace, count, pool="texts")
        click.echo("Beside 30 comparisons that share the pool. Each has an answer of its own to work out:")
        for label, arguments in ON_THE_POOL.items():
            one, ten, thirty = (seconds(workspace, *arguments) for workspace in pools.values())
            show(f"{label}, against 1", thirty, one)
            show(f"{label}, against 10", thirty, ten, 3)
    sys.exit(any(missed))


if __name__ == "__main__":
    main()
