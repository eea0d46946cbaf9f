"""Where a comparison's delta may end once everything is graded, and whether a rule on it is settled already."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from judging.core.evidence import Evidence
from judging.core.forecast.model import FEWEST_GRADES
from judging.core.forecast.scenarios import Scenario, at_face_value, scenarios
from judging.core.forecast.stopping import (
    chance_of_room,
    doubt_allowed,
    share_to_forecast,
    share_to_prove,
    widening,
)
from judging.core.measures import Floats, Measure
from judging.core.slots import Flags, Ints, shares_of
from judging.core.slots import Rows as Rows

# For rounding errors, unlike a rule's own tolerance.
TOLERANCE = 1e-9
_ENDS = (0.025, 0.975)
_SINGLE_PRECISION = 1e-7
_WIDE_OPEN, _ROUGHNESS = 2, 0.02


def have_met(bounds: tuple[float, float]) -> bool:
    """Whether no further grade can move the delta that lies between them."""
    return bool(bounds[1] - bounds[0] <= TOLERANCE)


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
    # Only the tolerance settles it: the delta may yet end on the other side, by less than that.
    by_tolerance: bool = False


@dataclass(frozen=True)
class QueryDeltas:
    """Each array has a value for every query, in the order of `evidence.query_ids`."""

    # With unjudged documents as 0.
    delta: Floats
    # The lows, then the highs.
    bounds: Floats
    # None while there are too few grades. The interval is 95%: the lows, then the highs.
    forecast: Floats | None
    interval: Floats | None
    unjudged: Ints


class Outlook:
    """Every measure and stratum asked of one outlook shares its fits and its simulated worlds."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._plain = at_face_value(evidence)
        self._unjudged = self._plain.unjudged
        self._ranges: dict[tuple[Measure, float], Floats] = {}

    def delta(self, measure: Measure, rows: Rows = None) -> float:
        """With unjudged documents as 0."""
        baseline, candidate = self._plain.known(measure)
        return float((candidate - baseline) @ shares_of(self.evidence, rows))

    def bounds(self, measure: Measure, rows: Rows = None) -> tuple[float, float]:
        """The mean delta lies within these, however the unjudged documents are graded."""
        return self._range(measure, 1, shares_of(self.evidence, rows))

    def exact(self, measure: Measure, rows: Rows = None) -> bool:
        """Whether some grading reaches each bound. If not, they are valid but may be wider than need be."""
        exact = [flag for formula in self._plain.formulas(measure) for flag in formula.exact().tolist()]
        return bool(np.array(exact, dtype=np.bool_)[self._open(rows)].all())

    def unjudged(self, rows: Rows = None) -> int:
        """The pairs in the differing queries' two lists that have no grade."""
        return int(self._unjudged.counts[self._open(rows)].sum())

    @property
    def can_forecast(self) -> bool:
        """Whether there are fair examples enough to say more than the bounds do."""
        return bool(self._scenarios)

    def forecast(self, measure: Measure, rows: Rows = None) -> Forecast | None:
        """Of the delta that grading both lists in full would give. None while there are too few grades."""
        low, high = self.bounds(measure, rows)
        if have_met((low, high)):
            return Forecast(low, (low, high))
        outcomes = self._outcomes(measure, 1, shares_of(self.evidence, rows))
        if not outcomes:
            return Forecast((low + high) / 2, (low, high)) if self._is_mostly_picked else None
        middles = np.array([[each.mean()] for each in outcomes])
        ends = np.array([np.quantile(each, _ENDS, method="weibull") for each in outcomes])
        ends = middles + (ends - middles) * widening(self._plain.model.example_count)
        found = [middles.mean(), ends.min() - _SINGLE_PRECISION, ends.max() + _SINGLE_PRECISION]
        delta, first, last = np.round(found, 7).clip(low, high).tolist()
        return Forecast(delta, (min(first, delta), max(last, delta)))

    def by_query(self, measure: Measure) -> QueryDeltas:
        """Every query's own delta, bounds and forecast."""
        baseline, candidate = self._plain.known(measure)
        bounds = np.sort(self._ends(measure, 1), axis=0)
        unjudged = np.zeros(len(baseline), dtype=np.intp)
        unjudged[self._unjudged.rows] = self._unjudged.counts
        forecast = interval = None
        if (bounds[1] - bounds[0] <= TOLERANCE).all():
            forecast, interval = bounds[0], bounds
        elif self._scenarios:
            found = np.stack([each.by_query(measure, _ENDS) for each in self._scenarios]).clip(*bounds)
            forecast = found[:, 0].mean(axis=0)
            interval = np.stack([found.min(axis=(0, 1)), found.max(axis=(0, 1))])
        return QueryDeltas(candidate - baseline, bounds, forecast, interval, unjudged)

    def settle(
        self,
        measure: Measure,
        threshold: float,
        *,
        at_least: bool = True,
        kind: Literal["delta", "ratio"] = "delta",
        confidence: float = 0.99,
        rows: Rows = None,
        tolerance: float = 0,
    ) -> Settlement:
        """Whether the delta, or the candidate's mean over the baseline's, ends at least (or at most) `threshold`.

        With a `tolerance`, in the measure's units, the likelier outcome stands once it is surely wrong by no
        more than that. Only an outcome that no grading can change has the basis "bounds".
        """
        if kind == "ratio" and threshold < 0:
            return Settlement(at_least, "bounds", float(at_least), 0)
        # A ratio of at least t is candidate - t * baseline >= 0, which is bounded query by query like a delta.
        factor, target = (threshold, 0.0) if kind == "ratio" else (1.0, threshold)
        shares, sign = shares_of(self.evidence, rows), 1 if at_least else -1
        worst, best = sorted(sign * (end - target) for end in self._range(measure, factor, shares))
        if worst >= -TOLERANCE or best < -TOLERANCE:
            holds = worst >= -TOLERANCE
            return Settlement(holds, "bounds", float(holds), 0)
        # The queue serves every stratum together, so the count is of all its pairs.
        progress = self._plain.model.example_count, self.unjudged()
        allowed = doubt_allowed(confidence, *progress)
        # A few worlds are enough to show that a rule is wide open.
        for rough in (True, False):
            rooms = [sign * (each - target) for each in self._outcomes(measure, factor, shares, rough)]
            holds = bool(np.mean([room.mean() for room in rooms] or [worst, best]) >= 0)
            doubt = _chance_against(holds, rooms, tolerance)
            if doubt > _WIDE_OPEN * (1 - confidence) + _ROUGHNESS:
                break
        probability = _least_sure(rooms) if rooms else None
        if probability is not None and confidence < 1 and min(probability, 1 - probability) <= allowed:
            return Settlement(probability > 0.5, "forecast", probability, 0)
        within = worst >= -tolerance if holds else best < tolerance
        if tolerance and (within or (confidence < 1 and doubt <= allowed)):
            return Settlement(holds, "forecast", probability, 0, by_tolerance=True)
        if not rooms:
            unjudged = self.unjudged(rows)
            return Settlement(
                None, None, None, min(unjudged, 2 * FEWEST_GRADES) if confidence < 1 else unjudged
            )
        room = min(rooms, key=lambda each: each.mean() if holds else -each.mean())
        if confidence == 1:
            share = share_to_prove(room, worst + tolerance, best - tolerance)
        else:
            share = share_to_forecast(room, confidence, *progress, tolerance)
        return Settlement(None, None, probability, math.ceil(share * self.unjudged() - TOLERANCE))

    def _open(self, rows: Rows) -> Flags:
        return shares_of(self.evidence, rows)[self._unjudged.rows] > 0

    def _ends(self, measure: Measure, factor: float) -> Floats:
        """Each query's lowest and highest candidate - factor * baseline."""
        if (measure, factor) not in self._ranges:
            baseline, candidate = self._plain.known(measure)
            ends, weights = np.tile(candidate - factor * baseline, (2, 1)), np.array([-factor, 1.0])
            for formula in self._plain.formulas(measure):
                ends[:, formula.slots.rows] = -formula.highest(-weights), formula.highest(weights)
            self._ranges[measure, factor] = ends
        return self._ranges[measure, factor]

    def _range(self, measure: Measure, factor: float, shares: Floats) -> tuple[float, float]:
        low, high = sorted(float(end @ shares) for end in self._ends(measure, factor))
        return low, high

    @cached_property
    def _is_mostly_picked(self) -> bool:
        """Such grades say nothing of the rest, but leave so little open that the bounds can serve as a forecast."""
        evidence = self.evidence
        picked = [evidence.graded.get(query_id, {}).get(doc_id) for query_id, doc_id in evidence.picked]
        enough = len(picked) >= max(FEWEST_GRADES, self.unjudged())
        return enough and evidence.scale[0] in picked and not evidence.passed_over

    @cached_property
    def _scenarios(self) -> list[Scenario]:
        return scenarios(self._plain, self.evidence)

    def _outcomes(self, measure: Measure, factor: float, shares: Floats, rough: bool = False) -> list[Floats]:
        """For each scenario, the mean of candidate - factor * baseline in each of its worlds."""
        means = (each.means(measure, shares, rough=rough) for each in self._scenarios)
        return [candidate - factor * baseline for baseline, candidate in means]


def _least_sure(rooms: list[Floats]) -> float:
    """The scenarios' chance that is nearest to even, and even if they disagree."""
    chances = [chance_of_room(room) for room in rooms]
    return min(max(0.5, min(chances)), max(chances))


def _chance_against(holds: bool, rooms: list[Floats], tolerance: float) -> float:
    """That this outcome is wrong by more than the tolerance, in the scenario where that is likeliest."""
    chances = [chance_of_room(room + (tolerance if holds else -tolerance)) for room in rooms]
    return max((1 - chance if holds else chance for chance in chances), default=1)
