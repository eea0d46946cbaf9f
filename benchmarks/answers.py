"""How many votes find the better of two systems' answers, and how often equal systems are told apart.

Each simulated comparison is checked after every vote, by Diffset's test and by a two-sided sign test at 0.05. The
folder, if given, holds people.tsv, with the columns query_id, left, right, votes and consensus: the crowd's votes of
Gienapp et al., SIGIR 2025. The exit status is 1 if a target is missed.
"""

import argparse
import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import binom

from judging.answers.preference import Votes

QUESTIONS = 300
TIES = 0.15


def by_diffset(values):
    """The side that is called, and the number of votes that it took."""
    for count in np.flatnonzero(~np.isnan(values)) + 1:
        votes = Votes.plain(values[:count])
        for side, seen in ((1, votes), (-1, votes.opposite)):
            if seen.exceed(0):
                return side, int((~votes.missing).sum())
    return 0, None


def by_sign_test(values):
    values = values[~np.isnan(values)]
    wins, losses = np.cumsum(values > 0), np.cumsum(values < 0)
    called = np.flatnonzero(2 * binom.cdf(np.minimum(wins, losses), wins + losses, 0.5) <= 0.05)
    return (int(np.sign(wins - losses)[called[0]]), called[0] + 1) if len(called) else (0, None)


TESTS = {"Diffset": by_diffset, "Sign test": by_sign_test}


def simulated(random, net, skip_losses=0.0, skip_any=0.0):
    values = random.choice([1.0, 0.0, -1.0], QUESTIONS, p=[(1 - TIES + net) / 2, TIES, (1 - TIES - net) / 2])
    chance = np.where(values < 0, max(skip_losses, skip_any), skip_any)
    return np.where(random.random(QUESTIONS) < chance, np.nan, values)


def crowd_votes(folder):
    """For each two systems and each question: the crowd's consensus, and its single votes."""
    pairs = defaultdict(dict)
    with (folder / "people.tsv").open(encoding="utf-8") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            sign = 1 if row["right"] > row["left"] else -1
            value = {"left": -sign, "right": sign}
            single = [value.get(vote, 0) for vote in row["votes"].split()]
            two = tuple(sorted((row["left"], row["right"])))
            pairs[two].setdefault(row["query_id"], (value.get(row["consensus"], 0), single))
    return pairs


def on_the_crowd(folder, random, orders):
    """Returns the number of pairs on which the answer from every vote contradicts the consensus."""
    print("\n| Systems | Consensus | 95% range | Called, one voter | Against the consensus | Median votes |")
    print("|---|---|---|---|---|---|")
    contradicted = 0
    for two, questions in sorted(crowd_votes(folder).items()):
        rows = list(questions.values())
        consensus = np.array([row[0] for row in rows], float)
        side = np.sign(consensus.mean())
        low, high = Votes.plain(random.permutation(consensus)).interval()
        contradicted += (low > 0 and side <= 0) or (high < 0 and side >= 0)
        calls = [
            by_diffset(random.permutation([float(random.choice(row[1])) for row in rows]))
            for _ in range(orders)
        ]
        took = [votes for called, votes in calls if called]
        print(
            f"| {two[1]} over {two[0]} | {consensus.mean():+.2f} | {low:+.2f} to {high:+.2f} "
            f"| {len(took)} of {orders} | {sum(called not in (0, side) for called, _ in calls)} "
            f"| {f'{np.median(took):.0f}' if took else ''} |"
        )
    return contradicted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--comparisons", type=int, default=500)
    arguments = parser.parse_args()
    random, count = np.random.default_rng(0), arguments.comparisons
    cases = {
        "Equal systems": [simulated(random, 0) for _ in range(count)],
        "Equal, half of one side's losses skipped": [simulated(random, 0, 0.5) for _ in range(count)],
        "Net 0.2 to 0.8": [simulated(random, net) for net in np.linspace(0.2, 0.8, count)],
        "The same, a tenth skipped": [simulated(random, net, 0, 0.1) for net in np.linspace(0.2, 0.8, count)],
    }
    print("| Case | Test | Called | Candidate called better | Median votes |\n|---|---|---|---|---|")
    met = True
    for case, comparisons in cases.items():
        for name, test in TESTS.items():
            sides, took = zip(*map(test, comparisons), strict=True)
            called, found = np.mean(np.array(sides) != 0), np.mean(np.array(sides) > 0)
            median = np.median([votes or QUESTIONS for votes in took])
            print(f"| {case} | {name} | {called:.1%} | {found:.1%} | {median:.0f} |")
            if test is by_diffset and case.startswith(("Equal", "Net")):
                met &= called <= 0.05 if case.startswith("Equal") else found >= 0.95 and median <= 35
    if arguments.folder:
        met &= not on_the_crowd(arguments.folder, random, orders=40)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
