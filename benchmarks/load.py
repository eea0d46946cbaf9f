"""Has 20 labellers grade once a second in Chromium tabs, while `diffset compare` imports two big runs.

An import starts every --import-every seconds, into the workspace being graded. With --merge, each import is
of a bundle instead. The browsers run on the same machine as the server, and take their share of it.
The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import itertools
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import grading_rig as rig
import numpy as np
import psutil
from scale_inputs import write_runs

from judging import Workbench

RESULTS_PER_QUERY = 1_000
# The grades themselves stay in memory, so some growth is due.
LEVEL = 1.05
# For a save, in milliseconds at the 95th percentile.
SAVED_IN_IMPORT, SAVED_IN_MERGE = 150, 250


def imports(folder, queries):
    """Each has another depth, so that none is taken for a repeat."""
    qrels, runs = write_runs(folder, queries, RESULTS_PER_QUERY, "trec")
    return (["compare", *runs, "--qrels", qrels, f"--name=big-{k}", f"-k{k}"] for k in itertools.count(10))


def merges(folder, workspace, grades, count):
    """Each bundle brings its grades to a comparison of its own, which the workspace has ungraded."""
    commands, queries = [], grades // rig.PAIRS_PER_QUERY
    for name in (f"big-{number}-" for number in range(count)):
        rig.create(workspace, queries, name=name)
        rig.create(folder / "elsewhere", queries, grades, name)
        with Workbench(folder / "elsewhere") as elsewhere:
            commands.append(["bundle", "import", elsewhere.bundles.export(name, folder).path])
    return commands


async def keep_importing(workspace, commands, every, spans, finished):
    """Notes when each command ran."""
    await asyncio.sleep(min(every, 5))
    for arguments in commands:
        started = time.time()
        command = [*rig.DIFFSET, *arguments, "--workspace", workspace]
        done = await asyncio.to_thread(
            subprocess.run, command, capture_output=True, text=True, start_new_session=True
        )
        if done.returncode:
            raise RuntimeError(f"The import failed:\n{done.stderr}")
        spans.append((started, time.time()))
        if (await asyncio.wait([finished], timeout=max(0, started + every - time.time())))[0]:
            return


async def watch_memory(pid, megabytes, finished):
    while not finished.done():
        megabytes.append(psutil.Process(pid).memory_info().rss / 2**20)
        await asyncio.sleep(1)


async def run(workspace, commands, arguments):
    """Returns each labeller's presses, the imports' spans, and the server's memory second by second."""
    names = [f"labeller-{number}" for number in range(arguments.labellers)]
    keys, spans, megabytes = round(60 * arguments.minutes), [], []
    rig.create(workspace, len(names) * (keys // rig.PAIRS_PER_QUERY + 4))
    with rig.serving(workspace) as (url, pid):
        async with rig.chromium() as browser:
            tabs = [await rig.open_tab(browser, url, name) for name in names]
            print(f"{len(tabs)} tabs are open. Grading for {arguments.minutes:g} min.", flush=True)
            grading = asyncio.gather(*(rig.grade(tab, keys, 1, n / len(tabs)) for n, tab in enumerate(tabs)))
            presses, _, _ = await asyncio.gather(
                grading,
                keep_importing(workspace, commands, arguments.import_every, spans, grading),
                watch_memory(pid, megabytes, grading),
            )
            for tab, own in zip(tabs, presses, strict=True):
                origin = await tab.evaluate("performance.timeOrigin")
                for press in own:
                    press["time"] = (origin + press["at"]) / 1000
    return dict(zip(names, presses, strict=True)), spans, megabytes


def report(counts, presses, spans, megabytes, target):
    times = [press["time"] for press in presses]
    print(f"{len(presses):,} keys, {len(presses) / (max(times) - min(times)):.1f} a second")
    print(", ".join(f"{count:,} {what}" for what, count in counts.items()))
    print(f"Imports: {len(spans)}, taking {np.median([end - start for start, end in spans]):.1f} s (median)")
    by_import = [[press for press in presses if start <= press["time"] <= end] for start, end in spans]
    during = list(itertools.chain(*by_import))
    targets = {
        "no grade lost, doubled or misplaced": counts["lost"] == counts["doubled"] == counts["misplaced"] == 0
    }
    for when, these in (("overall", presses), ("during imports", during)):
        median, p95 = rig.spread(these, "saved")
        print(f"Saved, {when}: {median:.0f} ms median, {p95:.0f} ms p95, of {len(these):,} keys")
        targets[f"saved within {target} ms (p95), {when}"] = p95 < target
    print("p95 by import, ms:", *(f"{rig.spread(these, 'saved')[1]:.0f}" for these in by_import if these))
    tenths = [part.mean() for part in np.array_split(megabytes, min(10, len(megabytes)))]
    print("Server memory by tenths of the run, MB:", *(f"{part:.0f}" for part in tenths))
    growth = tenths[-1] / tenths[len(tenths) // 2]
    targets[f"memory levels off: the end is {growth:.2f} times the middle (target: {LEVEL})"] = (
        growth <= LEVEL
    )
    return rig.verdict(targets)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?", help="keeps the generated runs, as for scale.py")
    parser.add_argument("--minutes", type=float, default=10, help="how long to grade")
    parser.add_argument("--labellers", type=int, default=20, help="each in a tab")
    parser.add_argument("--queries", type=int, default=6_980, help="in each big run, with 1,000 results each")
    parser.add_argument(
        "--import-every", type=float, default=60, help="seconds between the starts of imports"
    )
    parser.add_argument("--merge", type=int, metavar="GRADES", help="merge bundles of so many grades")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch) / "workspace"
        if arguments.merge:
            count = math.ceil(60 * arguments.minutes / arguments.import_every)
            commands, target = merges(Path(scratch), workspace, arguments.merge, count), SAVED_IN_MERGE
        else:
            commands, target = imports(arguments.folder or Path(scratch), arguments.queries), SAVED_IN_IMPORT
        by_labeller, spans, megabytes = asyncio.run(run(workspace, commands, arguments))
        counts = rig.audit(workspace, by_labeller)
    presses = [press for own in by_labeller.values() for press in own]
    return report(counts, presses, spans, megabytes, target)


if __name__ == "__main__":
    sys.exit(main())
