"""A labeller who grades a race's queue until it is settled, and one who holds a knockout of two-run comparisons."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from judging.core import priority
from judging.core.diffset import Pair
from judging.core.evidence import Evidence
from judging.core.measures import Grades, Lists, evaluate
from judging.core.race.answer import Race
from judging.core.settings import Settings
from judging.core.settling import Outlook
from judging.core.slots import Slots

SETTINGS = Settings(scope="union")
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
        return cls(names, Evidence(list(truth), *lists[:2], entrants=lists, guide=guide), truth)

    @cached_property
    def pool(self) -> list[Pair]:
        return Slots.unjudged(self.start).pairs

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


def race(draw: Draw, between_looks: int, confidence: float, skips: Callable[[Pair], bool]) -> dict:
    """By the functions that `diffset queue` and `diffset report` call. It ends unsettled if the queue runs out."""
    graded, passed_over, waiting = [], set(), draw.pool
    while True:
        evidence = replace(draw.start, graded=draw.grades(graded), passed_over=frozenset(passed_over))
        now = Race(evidence, replace(SETTINGS, confidence=confidence), draw.names)
        if now.answer.may_stop or not waiting:
            break
        taken = list(islice(now.in_turn(waiting, seed=""), between_looks))
        passed_over.update(filter(skips, taken))
        graded += [pair for pair in taken if pair not in passed_over]
        waiting = [pair for pair in waiting if pair not in taken]
    final, (low, high) = draw.scores(draw.grades(draw.pool)), now.outlook.prospects.delta_intervals[1:].T
    deltas = final[1:] - final[0]
    covered = float(((low - 1e-6 <= deltas) & (deltas <= high + 1e-6)).mean())
    return draw.outcome(now.outlook.finish.winner, graded) | {"covered": covered}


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
    start = replace(draw.start, baseline=runs[first], candidate=runs[second], entrants=())
    pool = Slots.unjudged(start).pairs
    pooled = dict.fromkeys(set(pool).intersection(graded), 0)
    while True:
        known = set(pool).intersection(graded)
        evidence = replace(start, graded=draw.grades(sorted(known)), picked=pooled)
        outlook = Outlook(evidence)
        if outlook.settle(MEASURE, SETTINGS.margin, at_least=False).holds:
            return first
        if outlook.settle(MEASURE, -SETTINGS.margin).holds:
            return second
        waiting = [pair for pair in pool if pair not in known]
        graded += islice(priority.in_turn(evidence, waiting, MEASURE, seed=""), between_looks)
