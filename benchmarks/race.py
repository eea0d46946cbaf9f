"""How many grades it takes to pick the best of many runs, and how often the pick is right.

    python benchmarks/race.py FOLDER --runs 8 --draws 200 [--model FILE] [--knockout]

FOLDER holds qrels.txt and runs/. Each draw takes some of the runs at random, and the qrels play the labeller.
"""

import os

# The matrices are small, so more threads only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import argparse
import json
import sys
import zlib
from pathlib import Path

import numpy as np
import race_play
from race_play import SETTINGS, Draw

from judging.evaluation.alignment import in_natural_order
from judging.evaluation.settings import POPULATIONS
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.runs import read_run

# For eight runs and no model.
MOST_GRADES, LEAST_RIGHT = 180, 0.99


def summarise(plays: list[dict]) -> tuple[float, float]:
    settled = [play for play in plays if play["winner"]]
    low, median, high = np.quantile([play["grades"] for play in plays], [0.25, 0.5, 0.75])
    right, by_all = (
        sum(play[key] <= SETTINGS.margin + 1e-9 for play in settled)
        for key in ("shortfall", "shortfall_by_all_qrels")
    )
    pool, queries = (np.median([play[key] for play in plays]) for key in ("pool", "queries"))
    print(
        f"Grades: median {median:g} (quartiles {low:g} to {high:g}), on {queries:g} queries, of a pool of {pool:g}"
    )
    print(f"Settled: {len(settled)} of {len(plays)} draws")
    print(f"Winner within {SETTINGS.margin} of the best: {right}; by all of the qrels: {by_all}")
    if "covered" in plays[0]:
        print(f"At the stop, the deltas' 95% ranges cover {np.mean([play['covered'] for play in plays]):.1%}")
    return median, right / max(len(settled), 1)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=8)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--look-every", type=int, default=10, help="as the grading page does")
    parser.add_argument("--confidence", type=float, default=SETTINGS.confidence, help="not for the knockout")
    parser.add_argument("--answer-for", choices=POPULATIONS, default=SETTINGS.answer_for)
    parser.add_argument("--model", type=Path, help="a model's grades, as a guide")
    parser.add_argument("--knockout", action="store_true", help="play the peer instead")
    parser.add_argument("--skip", type=float, default=0, help="the share of irrelevant pairs to pass over")
    parser.add_argument("--log", type=Path, help="keeps each draw's result; a rerun goes on from there")
    given = parser.parse_args()

    qrels = read_qrels(given.folder / "qrels.txt").grades
    truth = {query_id: qrels[query_id] for query_id in in_natural_order(qrels)}
    guide = read_qrels(given.model).grades if given.model else {}
    depth = SETTINGS.depth
    runs = {
        file.stem: read_run(file, depth=depth).rankings.top(depth, truth)
        for file in (given.folder / "runs").iterdir()
    }

    def skips(pair: tuple[str, str]) -> bool:
        return truth[pair[0]].get(pair[1], 0) <= 0 and zlib.crc32(repr(pair).encode()) < given.skip * 2**32

    settings = SETTINGS.changed({"confidence": given.confidence, "answer_for": given.answer_for})
    logged = given.log.read_text().splitlines() if given.log and given.log.exists() else []
    plays = list(map(json.loads, logged))[: given.draws]
    for index in range(len(plays), given.draws):
        draw = Draw.among(runs, truth, given.runs, given.first_seed + index, guide)
        if given.knockout:
            plays.append(race_play.knockout(draw, given.look_every))
        else:
            plays.append(race_play.race(draw, given.look_every, settings, skips))
        if given.log:
            with given.log.open("a") as log:
                print(json.dumps(plays[-1]), file=log)
    median, right = summarise(plays)
    has_target = (
        given.runs == 8
        and given.answer_for == SETTINGS.answer_for
        and not (given.model or given.knockout or given.skip)
    )
    return int(has_target and (median > MOST_GRADES or right < LEAST_RIGHT))


if __name__ == "__main__":
    sys.exit(main())
