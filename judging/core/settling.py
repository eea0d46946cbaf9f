"""Where a comparison's delta may end once everything is graded, and whether a rule on it is settled already."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from judging.core.bounds import formulas, join_runs
from judging.core.bounds.formula import Formula
from judging.core.evidence import Evidence
from judging.core.forecast.model import FEWEST_GRADES, model_of
from judging.core.forecast.stopping import chance_of_room, doubt_allowed, share_to_forecast, share_to_prove
from judging.core.measures import Floats, GradedLists, Measure
from judging.core.slots import Flags, Ints, Levels, Slots

# Places in `evidence.query_ids`; None is every query.
Rows: TypeAlias = Sequence[int] | Ints | None

TOLERANCE = 1e-9
_SLOT_DRAWS = 2_000_000
_FEWEST_WORLDS, _MOST_WORLDS = 200, 2_000


@dataclass(frozen=True)
class Forecast:
    delta: float
    # 95%.
    interval: tuple[float, float]


@dataclass(frozen=True)
class Settlement:
    # None while it is not settled.
    holds: bool | None
    basis: Literal["bounds", "forecast"] | None
    # That the rule holds once everything is graded. None while there is no forecast.
    probability: float | None
    # Roughly how many more; 0 when settled.
    labels_needed: int


class Outlook:
    """Every measure and stratum asked of one outlook shares one fit and one set of simulated worlds."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._unjudged = Slots.unjudged(evidence)
        self._joined: dict[int, tuple[GradedLists, GradedLists]] = {}
        self._formulas: dict[Measure, list[Formula]] = {}
        self._ranges: dict[tuple[Measure, float], Floats] = {}
        self._simulated: dict[Measure, Floats] = {}

    def delta(self, measure: Measure, rows: Rows = None) -> float:
        """With unjudged documents as 0."""
        baseline, candidate = self._known(measure)
        return float((candidate - baseline) @ self._shares(rows))

    def bounds(self, measure: Measure, rows: Rows = None) -> tuple[float, float]:
        """The mean delta lies within these, however the unjudged documents are graded."""
        return self._range(measure, 1, self._shares(rows))

    def exact(self, measure: Measure, rows: Rows = None) -> bool:
        """Whether some grading reaches each bound. If not, they are valid but may be wider than need be."""
        exact = [flag for formula in self._formulas_of(measure) for flag in formula.exact().tolist()]
        return bool(np.array(exact, dtype=np.bool_)[self._open(self._shares(rows))].all())

    def unjudged(self, rows: Rows = None) -> int:
        """The pairs in the differing queries' two lists that have no grade."""
        return int(self._unjudged.counts[self._open(self._shares(rows))].sum())

    def forecast(self, measure: Measure, rows: Rows = None) -> Forecast | None:
        """Of the delta that grading both lists in full would give. None while there are too few grades."""
        low, high = self.bounds(measure, rows)
        if high - low <= TOLERANCE:
            return Forecast(low, (low, high))
        outcomes = self._outcomes(measure, 1, self._shares(rows))
        if outcomes is None:
            return None
        ends = np.quantile(outcomes, [0.025, 0.975], method="weibull")
        delta, first, last = np.round([outcomes.mean(), *ends], 7).clip(low, high).tolist()
        return Forecast(delta, (min(first, delta), max(last, delta)))

    def settle(
        self,
        measure: Measure,
        threshold: float,
        *,
        at_least: bool = True,
        kind: Literal["delta", "ratio"] = "delta",
        confidence: float = 0.99,
        rows: Rows = None,
    ) -> Settlement:
        """Whether the delta, or the candidate's mean over the baseline's, ends at least (or at most) `threshold`."""
        if kind == "ratio" and threshold < 0:
            return Settlement(at_least, "bounds", float(at_least), 0)
        # A ratio of at least t is candidate - t * baseline >= 0, which is bounded query by query like a delta.
        factor, target = (threshold, 0.0) if kind == "ratio" else (1.0, threshold)
        shares, sign = self._shares(rows), 1 if at_least else -1
        worst, best = sorted(sign * (end - target) for end in self._range(measure, factor, shares))
        if worst >= -TOLERANCE or best < -TOLERANCE:
            holds = worst >= -TOLERANCE
            return Settlement(holds, "bounds", float(holds), 0)
        unjudged = self.unjudged(rows)
        outcomes = self._outcomes(measure, factor, shares)
        if outcomes is None:
            return Settlement(
                None, None, None, min(unjudged, 2 * FEWEST_GRADES) if confidence < 1 else unjudged
            )
        room = sign * (outcomes - target)
        probability = chance_of_room(room)
        # The queue serves every stratum together, so the count is of all its pairs.
        progress = model_of(self.evidence).example_count, self.unjudged()
        if confidence == 1:
            share = share_to_prove(room, worst, best)
        elif min(probability, 1 - probability) <= doubt_allowed(confidence, *progress):
            return Settlement(probability > 0.5, "forecast", probability, 0)
        else:
            share = share_to_forecast(room, confidence, *progress)
        return Settlement(None, None, probability, math.ceil(share * self.unjudged() - TOLERANCE))

    def _shares(self, rows: Rows) -> Floats:
        """Each query's weight in the mean."""
        count = len(self.evidence.query_ids)
        places = np.arange(count) if rows is None else np.asarray(rows, dtype=np.intp)
        return np.bincount(places, minlength=count) / max(len(places), 1)

    def _open(self, shares: Floats) -> Flags:
        return shares[self._unjudged.rows] > 0

    def _lists(self, k: int) -> tuple[GradedLists, GradedLists]:
        if k not in self._joined:
            self._joined[k] = join_runs(self.evidence, k)
        return self._joined[k]

    def _known(self, measure: Measure) -> Floats:
        return np.stack([measure.of(lists) for lists in self._lists(measure.k)])

    def _formulas_of(self, measure: Measure) -> list[Formula]:
        if measure not in self._formulas:
            self._formulas[measure] = formulas(measure, self._unjudged, self._lists(measure.k))
        return self._formulas[measure]

    def _range(self, measure: Measure, factor: float, shares: Floats) -> tuple[float, float]:
        """Of the mean of candidate - factor * baseline."""
        if (measure, factor) not in self._ranges:
            baseline, candidate = self._known(measure)
            ends, weights = np.tile(candidate - factor * baseline, (2, 1)), np.array([-factor, 1.0])
            for formula in self._formulas_of(measure):
                ends[:, formula.slots.rows] = -formula.highest(-weights), formula.highest(weights)
            self._ranges[measure, factor] = ends
        low, high = sorted(float(end @ shares) for end in self._ranges[measure, factor])
        return low, high

    @cached_property
    def _worlds(self) -> list[Levels] | None:
        model = model_of(self.evidence)
        if not model.can_forecast(self._unjudged):
            return None
        count = min(max(_SLOT_DRAWS // self._unjudged.filled.size, _FEWEST_WORLDS), _MOST_WORLDS)
        return list(model.worlds(self._unjudged, count))

    def _outcomes(self, measure: Measure, factor: float, shares: Floats) -> Floats | None:
        """The mean of candidate - factor * baseline in each world."""
        if self._worlds is None:
            return None
        if measure not in self._simulated:
            blocks = zip(self._formulas_of(measure), self._worlds, strict=True)
            changes = [
                (each.scores(levels) - each.known[..., None]).astype(np.float32) for each, levels in blocks
            ]
            self._simulated[measure] = np.concatenate(changes, axis=1)
        change = shares[self._unjudged.rows] @ self._simulated[measure]
        baseline, candidate = (self._known(measure) @ shares)[:, None] + change
        return np.asarray(candidate - factor * baseline)
