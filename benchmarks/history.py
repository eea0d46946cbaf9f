"""`list`, a new `compare` and the Compare page, beside one graded comparison and beside a hundred.

python benchmarks/history.py   (exits 1 if any takes over 1.3 times as long)
"""

import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import click
from grading_rig import DIFFSET, chromium_path, serving
from playwright.sync_api import sync_playwright

from judging import Workbench
from judging.state.comparison import load_state
from storage.formats.exports.writing import write_run

TARGET = 1.3
QUERIES = {f"q{number}": f"question {number}" for number in range(100)}
BASELINE = {query_id: [f"{query_id}-d{rank}" for rank in range(10)] for query_id in QUERIES}
DOCS = {
    f"{query_id}-d{place}": f"Text {place} on {text}"
    for query_id, text in QUERIES.items()
    for place in range(40)
}


def candidate(seed: int) -> dict[str, list[str]]:
    """Half of the queries exchange four results, which makes 400 pairs to grade."""
    rng, lists = random.Random(seed), dict(BASELINE)
    for query_id in rng.sample(list(QUERIES), len(QUERIES) // 2):
        others = [f"{query_id}-d{place}" for place in rng.sample(range(10, 40), 4)]
        lists[query_id] = rng.sample(rng.sample(BASELINE[query_id], 6) + others, 10)
    return lists


def fill(workspace: Path, count: int, pool: str = "off") -> None:
    """Each is graded in full. With the pool off, the pool then holds as many repeats as it can."""
    with Workbench(workspace) as workbench:
        for seed in range(count):
            name = f"attempt-{seed}"
            workbench.comparisons.create(
                BASELINE, candidate(seed), name=name, queries=QUERIES, docs=DOCS, scope="diff", pool=pool
            )
            grades: dict[str, dict[str, int]] = {}
            for query_id, doc_id in load_state(workbench.workspace, name).queued():
                grades.setdefault(query_id, {})[doc_id] = random.Random(doc_id).choice([0, 0, 1, 2, 3])
            workbench.labelling.record(name, grades, labeller="generated")


def processor_seconds(workspace: Path, *arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [*DIFFSET, *map(str, arguments), "--workspace", str(workspace)]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_commands(folder: Path, workspaces: list[Path], repeats: int) -> dict[str, list[float]]:
    write_run(folder / "old.trec", BASELINE, "old")
    write_run(folder / "new.trec", candidate(-1_000), "new")
    (folder / "queries.json").write_text(json.dumps(QUERIES))
    (folder / "docs.json").write_text(json.dumps(DOCS))
    compare = ["compare", folder / "old.trec", folder / "new.trec"]
    compare += ["--queries", folder / "queries.json", "--docs", folder / "docs.json"]

    def in_a_copy(workspace: Path, arguments: list[object]) -> float:
        copy = shutil.copytree(workspace, folder / "copy")
        try:
            return processor_seconds(copy, *arguments)
        finally:
            shutil.rmtree(copy)

    times = {}
    for label, arguments in {
        "list": ["list"],
        "compare --pool off": [*compare, "--pool", "off"],
        "compare": compare,
    }.items():
        rounds = [[in_a_copy(workspace, arguments) for workspace in workspaces] for _ in range(repeats)]
        times[label] = [median(column) for column in zip(*rounds, strict=True)]
    return times


def time_page(workspaces: list[Path], repeats: int) -> list[float]:
    """From a new visitor's request until the page has run, with the server warm."""
    with sync_playwright() as playwright, serving(workspaces[0]) as few, serving(workspaces[1]) as many:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=["--no-sandbox"])
        page = browser.new_page()
        page.set_default_timeout(300_000)

        def visit(url: str) -> float:
            page.goto("about:blank")
            started = time.perf_counter()
            page.goto(url)
            page.locator(".ds-comparison").first.wait_for()
            page.locator("[data-test-script-state=notRunning]").wait_for()
            return time.perf_counter() - started

        rounds = [[visit(url) for url, _ in (few, many)] for _ in range(repeats + 1)]
        browser.close()
    return [median(column) for column in zip(*rounds[1:], strict=True)]


@click.command()
@click.option("--comparisons", default=100, show_default=True)
@click.option("--repeats", default=7, show_default=True)
@click.option(
    "--keep", type=click.Path(path_type=Path), help="A folder for the workspaces, to use them again."
)
def main(comparisons: int, repeats: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        workspaces = [(keep or Path(scratch)) / f"with-{count}" for count in (1, comparisons)]
        for workspace, count in zip(workspaces, (1, comparisons), strict=True):
            if not workspace.exists():
                fill(workspace, count)
        first = [processor_seconds(workspace, "list") for workspace in workspaces]
        times = time_commands(Path(scratch), workspaces, repeats)
        times["Compare page (wall clock)"] = time_page(workspaces, repeats)
    click.echo(f"Median processor seconds beside 1 and beside {comparisons} graded comparisons:")
    for label, (few, many) in times.items():
        click.echo(f"  {label:28}{few:6.2f}{many:7.2f}{many / few:7.2f} times")
    click.echo(f"The first list, which works every answer out: {first[0]:.2f} and {first[1]:.2f}")
    sys.exit(any(many > TARGET * few for few, many in times.values()))


if __name__ == "__main__":
    main()
