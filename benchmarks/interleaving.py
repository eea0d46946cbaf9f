"""Interleaving against an A/B split, with simulated users on real runs.

The folder holds qrels.txt (grades 0 to 3) and runs/*.trec, as from the TREC Deep Learning track.
"""

import argparse
import itertools
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from judging.evaluation.measures import Measure, evaluate
from judging.interleaving.api import Interleaving
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.runs import read_run

K = 10
# z(0.975) + z(0.8): a two-sided 5% test finds an effect of this many standard errors four times in five.
ERRORS = 2.8
# Ten results have at most 32 drafts, all equally likely, and this many seeds meet them all.
SEEDS = 400
GOES_ON = 0.85


class User(NamedTuple):
    """Reads from the top. By grade: the chance of a click, and of stopping after one."""

    clicks: tuple[float, ...]
    stops: tuple[float, ...]


USERS = {
    "focused": User((0.05, 0.3, 0.7, 0.95), (0.2, 0.3, 0.7, 0.9)),
    "browsing": User((0.4, 0.6, 0.8, 0.9), (0.1, 0.2, 0.4, 0.5)),
}
RANDOM = User((0.3,) * 4, (0.3,) * 4)


def outcomes(user, grades, start, update):
    """The exact distribution of a tally that `update(tally, rank)` changes at each click."""
    reading, done = {start: 1.0}, defaultdict(float)
    for rank, grade in enumerate(grades):
        click, stop = user.clicks[grade], user.stops[grade]
        reading, before = defaultdict(float), reading
        for tally, chance in before.items():
            for after, share, stays in (
                (tally, 1 - click, GOES_ON),
                (update(tally, rank), click, GOES_ON * (1 - stop)),
            ):
                reading[after] += chance * share * stays
                done[after] += chance * share * (1 - stays)
    return [*done.items(), *reading.items()]


def moments(weighted):
    values, chances = (np.array(column, dtype=float) for column in zip(*weighted, strict=True))
    mean = np.average(values, axis=0, weights=chances)
    return mean, np.average((values - mean) ** 2, axis=0, weights=chances)


def split_moments(user, run, qrels):
    """Of three A/B metrics: any click, the number of clicks, and the first click's reciprocal rank."""

    def update(tally, rank):
        return 1, tally[1] + 1, tally[2] or 1 / (rank + 1)

    lists = ([int(qrels[query].get(doc, 0)) for doc in run[query]] for query in qrels)
    return moments([one for grades in lists for one in outcomes(user, grades, (0, 0, 0), update)])


def vote_moments(user, drafts, qrels):
    weighted = []
    for query, possible in drafts.items():
        for draft in possible:
            sides = [draft.lead([doc]) for doc in draft.doc_ids]
            grades = [int(qrels[query].get(doc, 0)) for doc in draft.doc_ids]
            leads = outcomes(user, grades, 0, lambda lead, rank, sides=sides: lead + sides[rank])
            weighted += [(np.sign(lead), chance / len(possible)) for lead, chance in leads]
    return moments(weighted)


def experiment(user, baseline, candidate, qrels, impressions, chance):
    """One whole test through the product: merge, click, log, credit."""
    log, queries = [], list(qrels)
    for impression in range(impressions):
        query = chance.choice(queries)
        draft = Interleaving.merge(baseline[query], candidate[query], seed=chance.getrandbits(64), k=K)
        for doc, team in zip(draft.doc_ids, draft.teams, strict=True):
            grade = int(qrels[query].get(doc, 0))
            clicked = chance.random() < user.clicks[grade]
            if clicked:
                log.append({"impression_id": impression, "team": team})
            if (clicked and chance.random() < user.stops[grade]) or chance.random() > GOES_ON:
                break
    return Interleaving.credit(log).preference


def traffic(runs, pairs, qrels, ndcg, chance):
    rows = defaultdict(list)
    split = {
        (name, run): split_moments(user, runs[run], qrels) for name, user in USERS.items() for run in runs
    }
    for a, b in pairs:
        drafts = {
            query: {
                Interleaving.merge(runs[a][query], runs[b][query], seed=seed, k=K) for seed in range(SEEDS)
            }
            for query in qrels
        }
        for name, user in USERS.items():
            effect, variance = vote_moments(user, drafts, qrels)
            (mean_a, variance_a), (mean_b, variance_b) = split[name, a], split[name, b]
            each = 2 * ERRORS**2 * (variance_a + variance_b) / (mean_b - mean_a) ** 2
            signs = np.sign([effect, (mean_b - mean_a)[each.argmin()]]) == np.sign(ndcg[b] - ndcg[a])
            needed = ERRORS**2 * variance / effect**2
            found = np.nan
            if needed <= 3_000:
                tests = (experiment(user, runs[a], runs[b], qrels, round(needed), chance) for _ in range(5))
                found = np.mean(
                    [test.preferred == ("candidate" if effect > 0 else "baseline") for test in tests]
                )
            rows[name].append((needed, each.min(), *signs, found))
    for name, table in rows.items():
        needed, by_split, agrees, split_agrees, found = np.array(table).T
        low, median, high = np.quantile(by_split / needed, [0.25, 0.5, 0.75])
        print(f"\n{name} users, {len(pairs)} pairs of runs")
        print(f"  impressions, median: interleaving {np.median(needed):,.0f}, A/B {np.median(by_split):,.0f}")
        print(f"  A/B over interleaving: median {median:.1f}, quartiles {low:.1f} to {high:.1f}")
        print(f"  interleaving needs less for {np.mean(needed < by_split):.0%} of pairs")
        print(f"  winner is nDCG@10's: interleaving {agrees.mean():.0%}, A/B {split_agrees.mean():.0%}")
        checked = 5 * np.isfinite(found).sum()
        print(
            f"  {checked} simulated tests of that size found the winner {np.nanmean(found):.0%} of the time"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--random-tests", type=int, default=1_000)
    arguments = parser.parse_args()
    qrels = read_qrels(arguments.folder / "qrels.txt").grades
    paths = sorted((arguments.folder / "runs").glob("*.trec"))
    runs = {path.stem: read_run(path).rankings.top(K, qrels) for path in paths}
    measure = Measure("ndcg", K)
    ndcg = {name: evaluate(list(qrels), run, qrels, [measure])[measure].mean() for name, run in runs.items()}
    chance = random.Random(0)
    differing = [(a, b) for a, b in itertools.combinations(runs, 2) if ndcg[a] != ndcg[b]]
    pairs = chance.sample(differing, min(arguments.pairs, len(differing)))

    chosen = itertools.islice(itertools.cycle(pairs), arguments.random_tests)
    tests = [experiment(RANDOM, runs[a], runs[b], qrels, 500, chance) for a, b in chosen]
    share = sum(test.wins for test in tests) / sum(test.decided for test in tests)
    alarms = np.mean([test.preferred is not None for test in tests])
    print(
        f"random clicks, {len(tests):,} tests of 500 impressions on {len(runs)} runs and {len(qrels)} queries"
    )
    print(f"  the candidate wins {share:.2%} of decided impressions; {alarms:.1%} of tests show a preference")
    traffic(runs, pairs, qrels, ndcg, chance)


if __name__ == "__main__":
    main()
