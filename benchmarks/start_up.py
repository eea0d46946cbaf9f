"""`list` and `report` on the sample, each beside a Python that only imports duckdb and numpy.

python benchmarks/start_up.py   (exits 1 if either misses its target)
"""

import os
import resource
import subprocess
import sys
import tempfile
from statistics import median

import click

from judging import Workbench
from judging.sample import load_sample

DIFFSET = ["-m", "diffset_command"]
PEER = "import duckdb, numpy"


def seconds(arguments: list[str], environment: dict[str, str]) -> float:
    """Of processor time, which other work on the machine changes least."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@click.command(help=__doc__)
@click.option("--repeats", default=9, show_default=True)
def main(repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with Workbench(folder) as workbench:
            _, finished = load_sample(workbench)
        # An installed package has its bytecode, which the first round writes.
        environment = {**os.environ, "DIFFSET_WORKSPACE": folder, "OPENBLAS_NUM_THREADS": "1"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        commands = {PEER: ["-c", PEER], "list": [*DIFFSET, "list"], "report": [*DIFFSET, "report", finished]}
        _, *rounds = (
            {name: seconds(arguments, environment) for name, arguments in commands.items()}
            for _ in range(repeats + 1)
        )
    print(f"{PEER}: {median(one[PEER] for one in rounds):.2f} s")
    missed = False
    for name, target in (("list", 1.8), ("report", 3.0)):
        ratio = median(one[name] / one[PEER] for one in rounds)
        print(
            f"{name}: {median(one[name] for one in rounds):.2f} s, {ratio:.1f} times as long (target {target})"
        )
        missed |= ratio > target
    sys.exit(missed)


if __name__ == "__main__":
    main()
