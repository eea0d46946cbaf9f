"""A labeller who grades a race's queue until it is settled, and one who holds a knockout of two-run comparisons."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from judging.evaluation.analysis import Analysis
from judging.evaluation.answer import margin_rule
from judging.evaluation.diffset import Pair
from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import Grades, Lists, evaluate
from judging.evaluation.question import Question
from judging.evaluation.settings import THESE_QUERIES, Settings
from judging.evaluation.settling import settle
from judging.evaluation.slots import PairTable

SETTINGS = Settings(scope="union", answer_for=THESE_QUERIES)
MEASURE = SETTINGS.main_measure


@dataclass(frozen=True, eq=False)
class Draw:
    names: list[str]
    # What is known before grading starts.
    start: Evidence
    # What the labeller would answer. Any pair that it lacks gets 0.
    truth: Grades

    @classmethod
    def among(cls, runs: dict[str, Lists], truth: Grades, count: int, seed: int, guide: Grades) -> "Draw":
        names = random.Random(seed).sample(sorted(runs), count)
        lists = [runs[name] for name in names]
        return cls(names, Evidence(list(truth), lists, guide=guide), truth)

    @cached_property
    def pool(self) -> list[Pair]:
        return PairTable.unjudged(self.start).pairs

    def grades(self, pairs: Iterable[Pair]) -> Grades:
        grades = {}
        for query_id, doc_id in pairs:
            grades.setdefault(query_id, {})[doc_id] = max(self.truth.get(query_id, {}).get(doc_id, 0), 0)
        return grades

    def scores(self, grades: Grades) -> np.ndarray:
        start = self.start
        return np.array(
            [evaluate(start.query_ids, run, grades, [MEASURE])[MEASURE].mean() for run in start.runs]
        )

    def outcome(self, winner: int | None, graded: list[Pair]) -> dict:
        """The winner's shortfall is from the best run with the whole pool graded, and with all of the qrels."""
        final, full = self.scores(self.grades(self.pool)), self.scores(self.truth)
        return {
            "grades": len(graded),
            "queries": len({query_id for query_id, _ in graded}),
            "pool": len(self.pool),
            "winner": None if winner is None else self.names[winner],
            "shortfall": None if winner is None else float(final.max() - final[winner]),
            "shortfall_by_all_qrels": None if winner is None else float(full.max() - full[winner]),
        }


def race(draw: Draw, between_looks: int, settings: Settings, skips: Callable[[Pair], bool]) -> dict:
    """By the functions that `diffset queue` and `diffset report` call. It ends unsettled if the queue runs out."""
    graded, passed_over, waiting = [], set(), draw.pool
    while True:
        evidence = replace(draw.start, graded=draw.grades(graded), passed_over=frozenset(passed_over))
        now = Question(Analysis(evidence), settings)
        if now.answer.may_stop or not waiting:
            break
        taken = list(islice(now.in_turn(waiting, seed=""), between_looks))
        passed_over.update(filter(skips, taken))
        graded += [pair for pair in taken if pair not in passed_over]
        waiting = [pair for pair in waiting if pair not in taken]
    final = draw.scores(draw.grades(draw.pool))
    low, high = np.transpose(
        [now.ranking.contrast(0, run).forecast(MEASURE).interval for run in range(1, len(final))]
    )
    deltas = final[1:] - final[0]
    covered = float(((low - 1e-6 <= deltas) & (deltas <= high + 1e-6)).mean())
    return draw.outcome(now.ranking.lead.winner, graded) | {"covered": covered}


def knockout(draw: Draw, between_looks: int) -> dict:
    """Runs meet in pairs until one is left. Each match starts with every grade so far, as from the pool."""
    graded: list[Pair] = []
    left = list(range(len(draw.names)))
    while len(left) > 1:
        first, second, *left = left
        left.append(_match(draw, first, second, graded, between_looks))
    return draw.outcome(left[0], graded)


def _match(draw: Draw, first: int, second: int, graded: list[Pair], between_looks: int) -> int:
    """Either run goes through as soon as it is settled to be within the margin of the other."""
    runs = draw.start.runs
    start = replace(draw.start, runs=(runs[first], runs[second]))
    pool = PairTable.unjudged(start).pairs
    pooled = dict.fromkeys(set(pool).intersection(graded), 0)
    while True:
        known = set(pool).intersection(graded)
        evidence = replace(start, graded=draw.grades(sorted(known)), picked=pooled)
        now, no_loss = Question(Analysis(evidence), SETTINGS), margin_rule(SETTINGS)
        if settle(
            now.contrast, replace(no_loss, at_least=False, threshold=SETTINGS.margin), SETTINGS.confidence
        ).holds:
            return first
        if settle(now.contrast, no_loss, SETTINGS.confidence).holds:
            return second
        waiting = [pair for pair in pool if pair not in known]
        graded += islice(now.in_turn(waiting, seed=""), between_looks)
