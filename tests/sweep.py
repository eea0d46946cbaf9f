"""Made-up runs whose every grade is known. Each sorts a query's documents by their merit plus its own noise."""

import json
from dataclasses import dataclass

import numpy as np

from judging.evaluation import priority, settling
from judging.evaluation.analysis import Analysis
from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import Measure, evaluate
from judging.evaluation.rules.metrics import Metric
from judging.evaluation.rules.rule import Rule
from judging.evaluation.slots import PairTable

NDCG = Measure("ndcg", 10)


def contrast_of(evidence):
    return Analysis(evidence).contrast()


def settled(contrast, measure, threshold, at_least=True, kind="delta", confidence=0.99):
    rule = Rule(Metric(str(measure), measure=measure), kind, at_least, threshold)
    return settling.settle(contrast, rule, confidence)


def in_turn(evidence, pairs, measure, seed):
    contrast = contrast_of(evidence)
    return priority.in_turn(contrast.analysis, pairs, [contrast.target(measure)], seed=seed)


@dataclass
class Sweep:
    runs: dict
    truth: dict

    @classmethod
    def of(cls, noises, queries=30, documents=40, seed=0):
        """A run for each name in `noises`. The less noise, the better it is."""
        random = np.random.default_rng(seed)
        merit = random.normal(size=(queries, documents)) + random.normal(0, 0.4, (queries, 1))
        grades = np.searchsorted((0.6, 1.3, 2), merit).tolist()
        truth = {
            f"q{row}": {f"d{place}": one for place, one in enumerate(grades[row])} for row in range(queries)
        }
        runs = {}
        for name, noise in noises.items():
            best = np.argsort(-merit - noise * random.normal(size=merit.shape))[:, :10].tolist()
            runs[name] = {f"q{row}": [f"d{place}" for place in best[row]] for row in range(queries)}
        return cls(runs, truth)

    def evidence(self, graded=(), **more):
        return Evidence(list(self.truth), list(self.runs.values()), graded=self.grades(graded), **more)

    @property
    def pool(self):
        return PairTable.unjudged(self.evidence()).pairs

    def grades(self, pairs):
        grades = {}
        for query_id, doc_id in pairs:
            grades.setdefault(query_id, {})[doc_id] = self.truth[query_id][doc_id]
        return grades

    def scores(self, grades, measure=NDCG):
        found = (evaluate(list(self.truth), run, grades, [measure])[measure] for run in self.runs.values())
        return np.array([values.mean() for values in found])

    def write(self, root):
        """Run folders. Each is slower than the one before, and has a larger `window`."""
        for place, (name, run) in enumerate(self.runs.items()):
            (folder := root / name).mkdir(parents=True)
            rows = (
                f"{q} Q0 {doc} {rank} {99 - rank} run\n" for q in run for rank, doc in enumerate(run[q], 1)
            )
            (folder / "run.trec").write_text("".join(rows))
            costs = "".join(f"{query_id},{10 * (place + 1)},500\n" for query_id in run)
            (folder / "costs.csv").write_text(f"query_id,latency_ms,prompt_tokens\n{costs}")
            settings = {
                "window": 8 * (place + 1),
                "index": "one",
                "reranker": "large" if place % 2 else "small",
            }
            (folder / "manifest.json").write_text(json.dumps({"settings": settings}))
        return [root / name for name in self.runs]

    def grade_until_settled(self, workbench, name):
        while not (board := workbench.reports.report(name)).answer.may_stop:
            pairs = workbench.labelling.queue(name, 40).pairs
            assert pairs
            workbench.labelling.record(name, self.grades(pairs), labeller="one")
        return board
