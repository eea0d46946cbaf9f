"""Times the embedding audit beside vecscope, and exact search beside plain numpy. Takes 2 to 3 minutes.

Each contender runs as a process of its own on the same files, and the best of the repeats counts.
Memory is the peak of what a process holds beyond its mapped files, sampled every 10 ms. Linux only.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

WIDTH = 384
K = 10
MB = 1e6
DIFFSET = [sys.executable, "-m", "judging", "vectors"]
VECSCOPE = [str(Path(sys.executable).with_name("vecscope"))]

PLAIN_SEARCH = """
import sys
import numpy as np
corpus, queries, k = np.load(sys.argv[1], mmap_mode="r"), np.load(sys.argv[2]), int(sys.argv[3])
rows, scores = [], []
for start in range(0, len(corpus), 8192):
    block = corpus[start : start + 8192]
    tile = queries @ (block / np.linalg.norm(block, axis=1, keepdims=True)).T
    best = np.argpartition(tile, -k, axis=1)[:, -k:]
    rows.append(best + start)
    scores.append(np.take_along_axis(tile, best, axis=1))
order = np.argsort(-np.hstack(scores), axis=1)[:, :k]
np.save(sys.argv[4], np.take_along_axis(np.hstack(rows), order, axis=1))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:6.2f} s  {self.cpu_seconds:6.2f} s of CPU  {self.megabytes:6.0f} MB"


def run(command):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        child = psutil.Popen([str(part) for part in command], stdout=output, stderr=errors)
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            memory = child.memory_info()
            peak = max(peak, memory.rss - memory.shared)
            time.sleep(0.01)
        seconds, usage = time.perf_counter() - started, ended[2]
        output.seek(0)
        errors.seek(0)
        logged = errors.read()
        # An audit exits with 1 when a finding fails.
        if os.waitstatus_to_exitcode(ended[1]) not in (0, 1) or "Traceback" in logged:
            sys.exit(f"{command[:5]} failed:\n{logged}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak / MB, output.read())


def race(commands, repeats):
    """Takes turns, so that a busy moment does not fall on one contender."""
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(repeats)]
    best = {name: min((one[name] for one in rounds), key=lambda cost: cost.seconds) for name in commands}
    for name, cost in best.items():
        print(f"  {name:<12}{cost}")
    return best.values()


def check(label, measured, target, met):
    print(f"  {label}: {measured} (target: {target}) {'met' if met else 'MISSED'}", flush=True)
    return met


def write_vectors(path, count, seed, normalised=False):
    """Rows around 200 topics. Unless normalised, their lengths vary, so an audit needs dot products too."""
    random = np.random.default_rng(seed)
    topics = np.random.default_rng(0).standard_normal((200, WIDTH), dtype=np.float32)
    vectors = np.lib.format.open_memmap(path, "w+", np.float32, (count, WIDTH))
    for start in range(0, count, 20_000):
        size = min(20_000, count - start)
        block = topics[random.integers(200, size=size)] + random.standard_normal((size, WIDTH), np.float32)
        vectors[start : start + size] = block / (np.linalg.norm(block, axis=1)[:, None] if normalised else 1)
    vectors.flush()
    return path


def audit(folder, rows, normalised, repeats):
    print(f"Audit of {rows:,} x {WIDTH}, {'unit' if normalised else 'varied'} lengths")
    corpus = write_vectors(folder / "audited.npy", rows, 1, normalised)
    commands = {
        "diffset": [*DIFFSET, "audit", corpus, "--sample", 0, "--json"],
        "vecscope": [*VECSCOPE, "audit", corpus, "-k", K, "--sample", 0, "--json"],
    }
    ours, theirs = race(commands, repeats)
    one, other = ({f["name"]: f["value"] for f in json.loads(c.output)["findings"]} for c in (ours, theirs))
    gap = max(abs(one[name] - other[name]) for name in ("hubness", "antihubs", "metric_mismatch"))
    speed, memory = theirs.seconds / ours.seconds, ours.megabytes / theirs.megabytes
    return [
        check("speed", f"{speed:.2f} times vecscope's", "1.5 or more, toward 3", speed >= 1.5),
        check("memory", f"{memory:.2f} of vecscope's", "0.5 or less", memory <= 0.5),
        check("neighbour findings differ by", f"{gap:.5f}", "under 0.001", gap < 0.001),
    ]


def search(folder, corpus, query_count, repeats):
    print(f"Search of {len(np.load(corpus, mmap_mode='r')):,} x {WIDTH} for {query_count:,} queries")
    queries = write_vectors(folder / "queries.npy", query_count, 2)
    commands = {
        "diffset": [*DIFFSET, "search", corpus, "--queries", queries, "-k", K, "-o", folder / "run.json"],
        "plain numpy": [sys.executable, "-c", PLAIN_SEARCH, corpus, queries, K, folder / "plain.npy"],
    }
    ours, plain = race(commands, repeats)
    lists = json.loads((folder / "run.json").read_text()).values()
    pairs = zip(lists, np.load(folder / "plain.npy").tolist(), strict=True)
    same = np.mean([len(set(map(int, found)) & set(rows)) / K for found, rows in pairs])
    ratio = ours.seconds / plain.seconds
    return [
        check("time", f"{ratio:.2f} times plain numpy's", "1.3 or less", ratio <= 1.3),
        check("memory beyond the file", f"{ours.megabytes:.0f} MB", "under 1,000", ours.megabytes < 1000),
        check("same results", f"{same:.2%}", "99.9% or more", same >= 0.999),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["audit", "search"])
    parser.add_argument("--audit-rows", type=int, default=40_000)
    parser.add_argument("--search-rows", type=int, default=1_000_000, help="a million take 1.5 GB of disk")
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    met = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.only != "search":
            for normalised in (True, False):
                met += audit(folder, arguments.audit_rows, normalised, arguments.repeats)
        if arguments.only != "audit":
            corpus = write_vectors(folder / "corpus.npy", arguments.search_rows, 1)
            # The short race is the noisy one, and its first round warms the file for both.
            met += search(folder, corpus, 100, 3 * arguments.repeats)
            met += search(folder, corpus, 1000, arguments.repeats)
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
