"""What tuning gains on held-out queries, and for how many grades.

    python benchmarks/tuning.py [--scifact DIR] [--seeds 0 1 2] [--no-race]

Its peers are Optuna with complete qrels, on the same queries and as many trials, and a race of a 20-point grid.
DIR holds SciFact's corpus.jsonl, queries.tsv and qrels.txt. Every gain is the true one, from the complete qrels.
"""

import argparse
import itertools
import json
import re
import statistics
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import optuna
from threadpoolctl import threadpool_limits

from judging.state.comparison import load_state
from judging.tuning.api import HOLDOUT, TRIALS
from judging.tuning.study import set_aside
from judging.workbench import Workbench
from storage.formats.retrieval.queries import read_queries

DEPTH, BATCH, MOST_GRADES = 10, 40, 1000
DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)


@dataclass
class Case:
    name: str
    retrieve: Callable
    queries: dict
    qrels: dict
    today: dict
    ranges: dict
    grid: dict
    known_best: dict | None = None

    def run(self, settings, query_ids):
        return {key: self.retrieve(self.queries[key], **settings) for key in query_ids}

    def ndcg(self, settings, query_ids):
        scores = []
        for key, found in self.run(settings, query_ids).items():
            ideal = sorted(self.qrels[key].values(), reverse=True)[:DEPTH]
            gains = [self.qrels[key].get(doc_id, 0) for doc_id in found]
            scores.append(gains @ DISCOUNTS[: len(gains)] / (ideal @ DISCOUNTS[: len(ideal)] or 1))
        return statistics.fmean(scores)


def made_up():
    """Three signals are each the grade plus noise, so the best weights are the inverses of their variances."""
    random, noise = np.random.default_rng(0), np.array([2.0, 1.0, 2.0])
    grades = random.choice(4, size=(300, 60), p=[0.8, 0.1, 0.06, 0.04])
    signals = grades[..., None] + random.normal(size=(300, 60, 3)) * noise
    popularity = random.normal(size=(300, 60))

    def retrieve(query, vectors, title, popular, unused=0):
        row = int(query.split()[1])
        scores = signals[row] @ [1, vectors, title] + popular * popularity[row]
        return [f"d{row}-{place}" for place in np.argsort(-scores)[:DEPTH]]

    return Case(
        "made-up",
        retrieve,
        {f"q{row}": f"query {row}" for row in range(300)},
        {
            f"q{row}": {f"d{row}-{place}": int(one) for place, one in enumerate(grades[row])}
            for row in range(300)
        },
        {"vectors": 0.2, "title": 4.0, "popular": 5.0, "unused": 5},
        {"vectors": (0.1, 20.0, "log"), "title": (0.0, 5.0), "popular": (0.0, 8.0), "unused": (1, 10)},
        {"vectors": [0.1, 0.4, 1.4, 5.3, 20.0], "title": [1.25, 3.75], "popular": [2.0, 6.0]},
        {"vectors": 4.0, "title": 1.0, "popular": 0.0},
    )


def scifact(folder):
    """BM25 with a weight for the title."""

    def words(text):
        return re.findall(r"\w+", text.lower())

    documents = [
        json.loads(line) for line in (folder / "corpus.jsonl").read_text(encoding="utf-8").splitlines()
    ]
    queries = {key: query.text for key, query in read_queries(folder / "queries.tsv").queries.items()}
    asked, rows = {word for text in queries.values() for word in words(text)}, defaultdict(list)
    lengths = np.zeros((len(documents), 2))
    for place, document in enumerate(documents):
        title, text = Counter(words(document["title"])), Counter(words(document["text"]))
        lengths[place] = title.total(), text.total()
        for word in (title.keys() | text.keys()) & asked:
            rows[word].append((place, title[word], text[word]))
    postings = {word: np.array(found).T for word, found in rows.items() if len(found) < len(documents) / 2}

    def retrieve(query, k1, b, title):
        length = lengths @ [title, 1]
        damping, scores = k1 * (1 - b + b * length / length.mean()), np.zeros(len(documents))
        for places, in_title, in_text in (postings[word] for word in words(query) if word in postings):
            count = title * in_title + in_text
            scores[places] += np.log(len(documents) / len(places)) * count / (count + damping[places])
        top = np.argpartition(-scores, DEPTH)[:DEPTH]
        return [str(documents[place]["_id"]) for place in top[np.argsort(-scores[top], kind="stable")]]

    qrels = defaultdict(dict)
    for query_id, _, doc_id, grade in map(str.split, (folder / "qrels.txt").read_text().splitlines()):
        qrels[query_id][doc_id] = int(grade)
    return Case(
        "SciFact",
        retrieve,
        queries,
        qrels,
        {"k1": 12.0, "b": 0.1, "title": 0.2},
        {"k1": (0.05, 20.0, "log"), "b": (0.0, 1.0), "title": (0.1, 20.0, "log")},
        {"k1": [0.05, 0.22, 1.0, 4.5, 20.0], "b": [0.25, 0.75], "title": [0.4, 5.0]},
    )


def grade(workbench, name, case, count):
    queue, grades = workbench.labelling.queue(name, count).to_frame(), defaultdict(dict)
    for query_id, doc_id in zip(queue.query_id, queue.doc_id, strict=True):
        grades[query_id][doc_id] = case.qrels[query_id].get(doc_id, 0)
    workbench.labelling.record(name, dict(grades), labeller="qrels")
    return len(queue)


def with_tune(workbench, case, seed):
    arguments = {"retriever": case.retrieve, "ranges": case.ranges, "settings": case.today, "seed": seed}
    while (tuned := workbench.tuning.tune("tuned", case.queries, **arguments)).comparison:
        grade(workbench, tuned.comparison, case, min(max(tuned.labels_needed, BATCH // 2), BATCH))
    return tuned


def with_complete_qrels(case, query_ids, seed):
    def objective(trial):
        settings = {
            name: (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(
                name, low, high, log=bool(log)
            )
            for name, (low, high, *log) in case.ranges.items()
        }
        return case.ndcg(settings, query_ids)

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=TRIALS)
    return study.best_params


def with_race(workbench, case, query_ids):
    """Today's settings take the place of the grid's first point, since a comparison holds twenty runs."""
    points = [dict(zip(case.grid, values, strict=True)) for values in itertools.product(*case.grid.values())]
    named = {f"point-{place}": settings for place, settings in enumerate([case.today, *points[1:]])}
    runs = (case.run(settings, query_ids) for settings in named.values())
    queries = {key: case.queries[key] for key in query_ids}
    workbench.comparisons.create(*runs, name="race", run_names=list(named), queries=queries, pool="off")
    grades = 0
    while not load_state(workbench.workspace, "race").answer.may_stop and grades < MOST_GRADES:
        grades += grade(workbench, "race", case, BATCH)
    return named[workbench.reports.report("race").entries[0].run], grades


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scifact", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--no-race", action="store_true")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    cases = [made_up(), *([scifact(arguments.scifact)] if arguments.scifact else [])]
    for seed, case in itertools.product(arguments.seeds, cases):
        searched, held_out = (
            list(part.queries) for part in set_aside(read_queries(case.queries), HOLDOUT, seed)
        )
        with tempfile.TemporaryDirectory() as folder, Workbench(folder) as workbench, threadpool_limits(1):
            tuned = with_tune(workbench, case, seed)
            raced, race_grades = (
                (None, "not run") if arguments.no_race else with_race(workbench, case, searched)
            )
        winners = {"tune": tuned.best, "Optuna": with_complete_qrels(case, searched, seed), "race": raced}
        winners = {name: one for name, one in (winners | {"known best": case.known_best}).items() if one}
        before = case.ndcg(case.today, held_out)
        gains = ", ".join(f"{name} {case.ndcg(one, held_out) - before:+.3f}" for name, one in winners.items())
        print(f"{case.name}, seed {seed}: {gains}. Grades: tune {tuned.grades}, race {race_grades}.")
        shares = {name: round(share, 2) for name, share in tuned.importance.items()}
        print(f"  {tuned.headline}\n  {tuned.best}, by importance {shares}", flush=True)


if __name__ == "__main__":
    main()
