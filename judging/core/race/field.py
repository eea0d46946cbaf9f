"""Every run's score under one reading of the grades: as it stands, at its extremes, and in each simulated world."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from judging.core.bounds import FORMULAS
from judging.core.bounds.formula import Formula
from judging.core.forecast.scenarios import Scenario
from judging.core.measures import Floats, GradedLists, Measure, join
from judging.core.slots import Slots, shares_of


class Field:
    """Arrays lead with the run, in the order of `evidence.entrants`."""

    def __init__(self, scenario: Scenario, measure: Measure) -> None:
        self.scenario, self.measure = scenario, measure
        self.shares = shares_of(scenario.evidence)
        self._by_query: dict[bool, NDArray[np.float32]] = {}

    @cached_property
    def lists(self) -> list[GradedLists]:
        """Each run's lists with their grades, to the comparison's depth."""
        evidence = self.scenario.evidence
        return [
            join(evidence.query_ids, run, evidence.grades, evidence.depth, evidence.scoring)
            for run in evidence.runs
        ]

    @cached_property
    def known(self) -> Floats:
        """By run and query, with unjudged documents as 0."""
        return np.stack([self.measure.of(lists) for lists in self.lists])

    @cached_property
    def formulas(self) -> list[Formula]:
        """One for each block of the unjudged pairs."""
        return [self._formula(block) for block in self.scenario.unjudged.blocks]

    def widest_lead(self, ahead: int, behind: int) -> float:
        """The most by which one run could end above another, however the rest is graded."""
        weights = np.zeros(len(self.known))
        weights[[ahead, behind]] = 1, -1
        leads = weights @ self.known
        for formula in self.formulas:
            leads[formula.slots.rows] = formula.highest(weights)
        return float(leads @ self.shares)

    def by_query(self, rough: bool = False) -> NDArray[np.float32]:
        """By run, query and world. A rough answer has only the fewest worlds."""
        if rough not in self._by_query:
            worlds = self.scenario.worlds(rough) if self.formulas else []
            count = worlds[0].shape[-1] if worlds else 1
            same = (kept for kept in self._by_query.values() if kept.shape[-1] == count)
            if (scores := next(same, None)) is None:
                scores = np.repeat(self.known[..., None].astype(np.float32), count, axis=2)
                for formula, levels in zip(self.formulas, worlds, strict=True):
                    scores[:, formula.slots.rows] = formula.scores(levels)
            self._by_query[rough] = scores
        return self._by_query[rough]

    def means(self, rough: bool = False) -> Floats:
        """By run and world."""
        return np.asarray(np.einsum("q,rqw->rw", self.shares, self.by_query(rough)))

    def _formula(self, slots: Slots) -> Formula:
        return FORMULAS[self.measure.family](self.measure, slots, self.lists)
