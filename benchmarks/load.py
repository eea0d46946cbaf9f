"""Has 20 labellers grade once a second, while `diffset compare` imports two big runs.

Each is a light client that speaks the grading page's protocol, since as many browsers would starve the server.
An import starts every --import-every seconds, into the workspace being graded. With --merge, each import is
of a bundle instead. The exit status is 1 if a target is missed.
"""

import argparse
import itertools
import json
import math
import random
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import grading_rig as rig
import numpy as np
import psutil
from scale_inputs import write_runs

from judging import Workbench
from judging.ui.grader.route import PATH

RESULTS_PER_QUERY = 1_000
# The grades themselves stay in memory, so some growth is due.
LEVEL = 1.05
# For a save, in milliseconds at the 95th percentile.
SAVED_IN_IMPORT, SAVED_IN_MERGE = 150, 250
GIVE_UP_SECONDS, ADVICE_SECONDS, MOST_FAILURES = 40, 0.15, 10
JSON = {"Content-Type": "application/json"}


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


class Tab:
    """Does what the page's script does: keeps cards in hand and an outbox, and has one request open at a time."""

    def __init__(self, url, brief, labeller):
        self.connection = HTTPConnection(urlsplit(url).netloc, timeout=GIVE_UP_SECONDS)
        self.address = f"/{PATH}?{urlencode({'comparison': brief.name, 'labeller': labeller})}"
        self.brief, self.cards, self.outbox, self.presses = brief, [], {}, []
        self.due, self.wants_advice, self.failures = deque(), False, 0
        self.sync()

    def grade(self, moments):
        """Presses a key at each of these moments, whether or not the server has answered."""
        self.due = deque(moments)
        while self.due or self.outbox:
            if not self.outbox:
                wait = max(self.due[0] - time.time(), 0)
                time.sleep(min(wait, ADVICE_SECONDS) if self.wants_advice else wait)
            self.press_keys()
            self.sync()
            if self.failures > MOST_FAILURES:
                raise RuntimeError("The server keeps failing.")

    def press_keys(self):
        while self.due and self.due[0] <= time.time():
            press = {"time": self.due.popleft(), "grade": random.randrange(4)}
            self.presses.append(press)
            if self.cards:
                card = self.cards.pop(0)
                press["doc"] = card["title"]
                seen = {key: card[key] for key in ("pair", "text_hash", "query_hash")}
                entry = {
                    "id": uuid.uuid4().hex,
                    "kind": "grade",
                    "grade": press["grade"],
                    "seconds": 1,
                    **seen,
                }
                self.outbox[entry["id"]] = entry, press

    def sync(self):
        reply = self.post(
            uid=self.brief.uid,
            edition=self.brief.edition,
            entries=[entry for entry, _ in self.outbox.values()],
            holding=[card["pair"] for card in self.cards],
        )
        arrived = time.time()
        # Keys that fell due meanwhile had only the cards that were in hand then.
        self.press_keys()
        for request_id in reply.get("saved", ()):
            _, press = self.outbox.pop(request_id)
            press["saved"] = 1000 * (arrived - press["time"])
        # The audit counts these as lost.
        for request_id in reply.get("rejected", ()):
            del self.outbox[request_id]
        if "error" in reply:
            print(reply["error"], file=sys.stderr)
            self.failures += 1
            time.sleep(1)
            return
        known = {card["pair"]: card for card in (*self.cards, *reply["cards"])}
        answered = {entry["pair"] for entry, _ in self.outbox.values()}
        self.cards = [known[pair] for pair in reply["order"] if pair in known and pair not in answered]
        self.wants_advice = reply["progress"]["may_stop"] is None

    def post(self, **request):
        # As a browser does, it tries again at once where the server has closed an idle connection.
        for _ in range(2):
            try:
                self.connection.request("POST", self.address, json.dumps(request), JSON)
                return json.load(self.connection.getresponse())
            except (OSError, HTTPException, ValueError) as error:
                self.connection.close()
                failure = {"error": repr(error)}
        return failure


def keep_importing(workspace, commands, every, finished):
    """Returns when each command ran."""
    spans, due = [], time.time() + min(every, 5)
    for arguments in commands:
        if finished.wait(max(due - time.time(), 0)):
            break
        started = time.time()
        command = [*rig.DIFFSET, *arguments, "--workspace", workspace]
        done = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
        if done.returncode:
            raise RuntimeError(f"The import failed:\n{done.stderr}")
        spans.append((started, time.time()))
        due = started + every
    return spans


def watch_memory(server, finished):
    megabytes = []
    while not finished.wait(1):
        megabytes.append(server.memory_info().rss / 2**20)
    return megabytes


def run(workspace, commands, arguments):
    """Returns each labeller's presses, the imports' spans, and the server's memory second by second."""
    names = [f"labeller-{number}" for number in range(arguments.labellers)]
    keys, finished = round(60 * arguments.minutes / arguments.every), threading.Event()
    rig.create(workspace, len(names) * (keys // rig.PAIRS_PER_QUERY + 4))
    with Workbench(workspace) as workbench:
        brief = workbench.labelling.brief(rig.NAME)
    with rig.serving(workspace) as (url, pid), ThreadPoolExecutor(len(names) + 2) as threads:
        tabs, server = [Tab(url, brief, name) for name in names], psutil.Process(pid)
        print(f"{len(tabs)} labellers have their pairs. Grading for {arguments.minutes:g} min.", flush=True)
        spans = threads.submit(keep_importing, workspace, commands, arguments.import_every, finished)
        megabytes = threads.submit(watch_memory, server, finished)
        moments = time.time() + arguments.every * np.arange(keys * len(tabs)) / len(tabs)
        before = sum(server.cpu_times()[:2])
        try:
            list(threads.map(Tab.grade, tabs, moments.reshape(keys, -1).T.tolist()))
        finally:
            finished.set()
        used = sum(server.cpu_times()[:2]) - before
        print(f"The server's processor time: {1000 * used / len(moments):.1f} ms a key")
        return (
            {name: tab.presses for name, tab in zip(names, tabs, strict=True)},
            spans.result(),
            megabytes.result(),
        )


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
    parser.add_argument("--labellers", type=int, default=20, help="how many grade at once")
    parser.add_argument("--every", type=float, default=1, help="seconds between one labeller's keys")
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
        by_labeller, spans, megabytes = run(workspace, commands, arguments)
        counts = rig.audit(workspace, by_labeller)
    presses = [press for own in by_labeller.values() for press in own]
    return report(counts, presses, spans, megabytes, target)


if __name__ == "__main__":
    sys.exit(main())
