"""How close `pregrade` comes to what its concurrency allows, against a stand-in server with a fixed delay.

The peer is a bare thread pool over httpx and the same requests, which saves nothing.
The exit status is 1 if pregrade reaches less than 90% of the ideal rate.
"""

import argparse
import math
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from judging import Workbench

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.model_server import ModelServer, grades

TARGET = 0.9


def serve(delay, pipe):
    """In a process of its own, so that it takes no time from the client's threads."""
    with ModelServer(lambda request: (time.sleep(delay), grades(1))[1]) as server:
        pipe.send(server.url)
        pipe.recv()


def pregrade(url, texts, concurrency):
    runs = [
        {
            f"q{query}": [f"d{query * 20 + side * 10 + rank}" for rank in range(10)]
            for query in range(len(texts) // 20)
        }
        for side in (0, 1)
    ]
    queries = {query_id: f"question {query_id}" for query_id in runs[0]}
    with tempfile.TemporaryDirectory() as scratch, Workbench(scratch) as workbench:
        workbench.comparisons.create(*runs, name="c", queries=queries, docs=texts)
        started = time.perf_counter()
        done = workbench.pregrading.pregrade("c", url=url, model="m", concurrency=concurrency)
        assert done.graded == len(texts)
        return time.perf_counter() - started


def bare_client(url, texts, concurrency):
    started = time.perf_counter()
    with httpx.Client(base_url=url, trust_env=False) as client, ThreadPoolExecutor(concurrency) as pool:

        def ask(text):
            return client.post(
                "/chat/completions", json={"messages": [{"role": "user", "content": text}]}
            ).json()

        list(pool.map(ask, texts.values()))
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=0.25, help="Seconds for each reply.")
    parser.add_argument("--concurrency", type=int, nargs="+", default=[4, 16, 32])
    options = parser.parse_args()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(options.delay, theirs), daemon=True).start()
    url, shares = ours.recv(), []
    print("| Concurrency | Pairs | Ideal | pregrade | Bare client |\n|---|---|---|---|---|")
    for concurrency in options.concurrency:
        texts = {f"d{number}": f"Document {number}. " * 100 for number in range(40 * concurrency)}
        ideal = math.ceil(len(texts) / concurrency) * options.delay
        found = [ideal / run(url, texts, concurrency) for run in (pregrade, bare_client)]
        print(
            f"| {concurrency} | {len(texts):,} | {ideal:.0f} s | {found[0]:.0%} | {found[1]:.0%} |",
            flush=True,
        )
        shares.append(found[0])
    return min(shares) < TARGET


if __name__ == "__main__":
    sys.exit(main())
