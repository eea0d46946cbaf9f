"""Comparisons whose every grade is known: pairs of real runs, and made-up ones that end near a threshold."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from judging.evaluation.alignment import in_natural_order
from judging.evaluation.diffset import DiffSet, Pair
from judging.evaluation.evidence import Evidence, overlay
from judging.evaluation.measures import Floats, Grades, Lists, Measure, evaluate
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.runs import read_run

DEPTH = 10
NDCG = Measure("ndcg", DEPTH)


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    # What is known before grading starts.
    start: Evidence
    # What the labeller would answer. Any pair that it lacks gets 0.
    truth: Grades
    # Another run for the same queries, where there is one.
    third: Lists | None = None
    # The mean delta of the queries that these were drawn from, where that is known.
    true_delta: float | None = None

    @cached_property
    def _diff(self) -> DiffSet:
        return DiffSet.among(self.start.query_ids, self.start.runs, DEPTH)

    def pairs(self, scope: str) -> list[Pair]:
        return [pair for pair in self._diff.pairs(scope) if pair[1] not in self.start.base.get(pair[0], ())]

    def grade(self, pair: Pair) -> float:
        return max(self.truth.get(pair[0], {}).get(pair[1], 0), 0)

    def grades(self, pairs: list[Pair]) -> Grades:
        grades = {}
        for query_id, doc_id in pairs:
            grades.setdefault(query_id, {})[doc_id] = self.grade((query_id, doc_id))
        return grades

    def after(self, pairs: list[Pair]) -> Evidence:
        return replace(self.start, graded=self.grades(pairs))

    def delta(self, grades: Grades, measure: Measure = NDCG) -> float:
        return float(self.deltas(grades, measure).mean())

    def deltas(self, grades: Grades, measure: Measure = NDCG) -> Floats:
        start, known = self.start, overlay(self.start.base, grades)
        before, after = (evaluate(start.query_ids, run, known, [measure])[measure] for run in start.runs)
        return after - before

    @cached_property
    def final_delta(self) -> float:
        """With both lists graded in full."""
        return self.delta(self.grades(self.pairs("union")))


def from_folder(folder: Path, count: int, seed: int, base_share: float = 0) -> list[Case]:
    """Pairs of runs in a random order, each way round only once all have come up one way.

    The base qrels, if any, are that share of the relevant documents, and hold no zeros.
    """
    chance, truth = random.Random(seed), read_qrels(folder / "qrels.txt").grades
    query_ids = in_natural_order(truth)
    scale = tuple(range(int(max(grade for row in truth.values() for grade in row.values())) + 1))
    files = sorted((folder / "runs").iterdir() if (folder / "runs").is_dir() else folder.glob("*.trec"))
    runs = {file.stem: read_run(file, depth=DEPTH).rankings.top(DEPTH, query_ids) for file in files}
    pairs = [chance.sample(pair, 2) for pair in itertools.combinations(runs, 2)]
    chance.shuffle(pairs)
    cases = []
    for old, new in [*pairs, *(pair[::-1] for pair in pairs)]:
        if runs[old] != runs[new] and len(cases) < count:
            start = Evidence(
                query_ids, (runs[old], runs[new]), _positives(truth, base_share, chance), scale=scale
            )
            others = [run for name, run in runs.items() if name not in (old, new)]
            cases.append(
                Case(f"{old} -> {new}", start, truth, others[len(cases) % len(others)] if others else None)
            )
    return cases


def with_baseline_judged(case: Case) -> Case:
    listed = [(query_id, doc_id) for query_id, row in case.start.runs[0].items() for doc_id in row]
    return replace(case, start=replace(case.start, base=case.grades(listed)))


def equally_good(case: Case, runs: Sequence[Lists] = ()) -> Case:
    """For each query, the runs' lists are dealt out again at random."""
    chance, runs = random.Random(case.name), runs or case.start.runs
    dealt = {query_id: chance.sample(runs, len(runs)) for query_id in case.start.query_ids}
    lists = [
        {query_id: hands[place][query_id] for query_id, hands in dealt.items()} for place in range(len(runs))
    ]
    return replace(case, start=replace(case.start, runs=lists), true_delta=0)


def drawn(case: Case, count: int) -> Case:
    """With that many queries, drawn from its own with replacement."""
    sources = random.Random(case.name).choices(case.start.query_ids, k=count)
    copies = {f"{source}-{place}": source for place, source in enumerate(sources)}

    def copied(table: Mapping) -> dict:
        return {query_id: table[source] for query_id, source in copies.items() if source in table}

    start = replace(
        case.start,
        query_ids=list(copies),
        runs=list(map(copied, case.start.runs)),
        base=copied(case.start.base),
        guide=copied(case.start.guide),
    )
    return Case(case.name, start, copied(case.truth), case.third and copied(case.third), case.final_delta)


def _positives(truth: Grades, share: float, chance: random.Random) -> Grades:
    chosen = {
        query_id: {doc_id: grade for doc_id, grade in row.items() if grade > 0 and chance.random() < share}
        for query_id, row in (truth.items() if share else ())
    }
    return {query_id: row for query_id, row in chosen.items() if row}


@dataclass(frozen=True)
class Shape:
    """A document's merit is a standard normal draw plus its query's. A run sorts by merit plus noise."""

    queries: int
    # The merit that each grade above 0 takes.
    cuts: tuple[float, ...]
    # How far the two runs' noise differs, from 0 to 1.
    churn: float
    # The share of queries whose lists differ.
    differing: float = 1
    # The share of queries for which the candidate returns its worst documents, while it gains on the rest.
    broken: float = 0
    # Above 0, only each query's best document is relevant, and it stands out by this much more merit.
    answer: float = 0


SHAPES = {
    "graded": Shape(50, (0.6, 1.3, 2), churn=0.6),
    "small change": Shape(140, (1, 1.6, 2.2), churn=0.3, differing=0.4),
    "sparse": Shape(80, (2.3,), churn=0.5),
    "few broken": Shape(60, (0.6, 1.3, 2), churn=0.6, broken=0.05),
    "one answer": Shape(120, (0,), churn=0.4, answer=1),
}
_DOCUMENTS = 60


def made_up(shape: Shape, seed: int, delta: float) -> Case:
    """The candidate's noise is turned up or down until full judging gives about `delta`."""
    chance, size = np.random.default_rng(seed), (shape.queries, _DOCUMENTS)
    merit = chance.normal(size=size) + chance.normal(0, 0.5, (shape.queries, 1))
    old, other = chance.normal(size=(2, *size)) * chance.lognormal(0, 0.3, (2, shape.queries, 1))
    new = np.sqrt(1 - shape.churn**2) * old + shape.churn * other
    levels = np.searchsorted(shape.cuts, merit)
    if shape.answer:
        levels = (merit == merit.max(axis=1, keepdims=True)).astype(np.intp)
        merit = merit + shape.answer * levels * chance.exponential(size=(shape.queries, 1))
    same = chance.random((shape.queries, 1)) >= shape.differing
    broken = chance.permutation(shape.queries)[:, None] < shape.broken * shape.queries
    query_ids = [f"q{row}" for row in range(shape.queries)]
    truth = {
        query_id: {f"d{place}": grade for place, grade in enumerate(row) if grade}
        for query_id, row in zip(query_ids, levels.tolist(), strict=True)
    }

    def lists(scores: np.ndarray) -> dict[str, list[str]]:
        best = np.argsort(-scores)[:, :DEPTH].tolist()
        return {
            query_id: [f"d{place}" for place in row] for query_id, row in zip(query_ids, best, strict=True)
        }

    baseline, low, high = lists(merit + old), -3.0, 3.0
    for _ in range(12):
        noise = (low + high) / 2
        scores = np.where(same, merit + old, np.where(broken, -merit, merit + np.exp(noise) * new))
        start = Evidence(query_ids, (baseline, lists(scores)), scale=tuple(range(len(shape.cuts) + 1)))
        case = Case(f"seed {seed}", start, truth)
        low, high = (noise, high) if case.final_delta > delta else (low, noise)
    return case


def near(threshold: float, within: float, shape: Shape, count: int, seed: int) -> Iterator[Case]:
    chance = random.Random(seed)
    for _ in range(count):
        yield made_up(shape, chance.getrandbits(32), threshold + chance.uniform(-within, within))
