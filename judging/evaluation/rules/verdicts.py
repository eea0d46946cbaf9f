"""Each rule's outcome. Rules stand alone: nothing is combined into one score."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from judging.evaluation.analysis import Analysis, Forecast
from judging.evaluation.measures import EPSILON, Measure
from judging.evaluation.new_queries import Estimate
from judging.evaluation.obstacles import CloseCall, close_call
from judging.evaluation.rules.observations import Measurer, Observation
from judging.evaluation.rules.rule import Rule
from judging.evaluation.settling import settle


class Status(StrEnum):
    """Mildest first."""

    OK = "ok"
    WARN = "warn"
    NEEDS_LABELS = "needs_labels"
    BLOCK = "block"


class Basis(StrEnum):
    MEASURED = "measured"
    # No way of grading the unjudged documents changes the outcome.
    BOUNDS = "bounds"
    FORECAST = "forecast"
    UNJUDGED_AS_ZERO = "unjudged_as_zero"
    # It needs a model's grades that no person has checked.
    MODEL = "model"


@dataclass(frozen=True, eq=False)
class Verdict:
    rule: Rule
    seen: Observation
    # Both None for a rule that could not be decided.
    holds: bool | None = None
    basis: Basis | None = None
    # These two are of the delta, for a ratio rule too.
    bounds: tuple[float, float] | None = None
    forecast: Forecast | None = None
    # That the rule holds once everything is graded.
    probability: float | None = None
    labels_needed: int = 0
    # Only the rule's tolerance settles it.
    by_tolerance: bool = False
    close_call: CloseCall | None = None
    # The counted grades among the rule's queries that are a model's.
    model_grades: int = 0
    # The delta on other queries like these. The rule itself is about these.
    estimate: Estimate | None = None

    @property
    def wants_labels(self) -> bool:
        metric = self.rule.metric
        return self.holds is None and (
            metric.measure is not None or (metric.is_voted and not self.seen.problem)
        )

    @property
    def status(self) -> Status:
        if self.holds:
            return Status.OK
        if not self.rule.blocks:
            return Status.WARN
        return Status.NEEDS_LABELS if self.wants_labels else Status.BLOCK

    @property
    def change(self) -> float | None:
        """The delta or the ratio, whichever the rule is about."""
        before, after = self.seen.baseline, self.seen.candidate
        return None if before is None or after is None else self.rule.change(before, after)

    @property
    def noise(self) -> float | None:
        """The noise band or, where none is known, the standard error of the per-query deltas."""
        if self.rule.band is not None or self.estimate is None or len(self.seen.query_ids) < 2:
            return self.rule.band
        return self.estimate.error

    @property
    def narrow(self) -> bool:
        """Whether the outcome lies within the noise of its threshold."""
        before, after = self.seen.baseline, self.seen.candidate
        if self.holds is None or before is None or after is None or self.noise is None:
            return False
        if self.forecast:
            after = before + self.forecast.delta
        return self.rule.distance(before, after) < self.noise - EPSILON


def overall(verdicts: Iterable[Verdict]) -> Status:
    return max((verdict.status for verdict in verdicts), key=list(Status).index)


class Evaluator:
    """With `complete`, the labels are taken as complete, and an unjudged document as irrelevant."""

    def __init__(self, observer: Measurer, confidence: float, complete: bool) -> None:
        self._observer = observer
        self._confidence = confidence
        self._complete = complete

    def verdict(self, rule: Rule) -> Verdict:
        """Where a model's grades are counted, they decide only as long as people's alone do not."""
        verdict, evidence, measure = self._on_all_grades(rule), self._observer.evidence, rule.metric.measure
        if not evidence.by_model or measure is None:
            return verdict
        query_ids = {evidence.query_ids[row] for row in self._observer.rows(rule.metric)}
        unchecked = [pair for pair in evidence.by_model if pair[0] in query_ids]
        if self._observer.is_deep(measure):
            unchecked = [pair for pair in unchecked if pair[1] in evidence.base.get(pair[0], ())]
        if not unchecked:
            return verdict
        if verdict.bounds is not None:
            analysis = self._observer.contrast.analysis
            decisive = analysis.decisive(lambda one: self._within(one).verdict(rule).holds is not None)
            if decisive is not analysis:
                return self._within(decisive).verdict(rule)
        return replace(verdict, basis=verdict.basis and Basis.MODEL, model_grades=len(unchecked))

    def _within(self, analysis: Analysis) -> "Evaluator":
        observer = replace(self._observer, contrast=self._observer.contrast.within(analysis))
        return Evaluator(observer, self._confidence, self._complete)

    def _on_all_grades(self, rule: Rule) -> Verdict:
        seen, measure = self._observer.observe(rule.metric), rule.metric.measure
        if measure is None:
            return _as_seen(rule, seen, Basis.MEASURED)
        if measure.family == "judged":
            verdict = _as_seen(rule, seen, Basis.MEASURED)
        elif self._complete or self._observer.is_deep(measure):
            verdict = _as_seen(rule, seen, Basis.UNJUDGED_AS_ZERO)
        else:
            return self._settled(rule, seen, measure)
        contrast, rows = self._observer.contrast, self._observer.rows(rule.metric)
        if verdict.wants_labels and not self._observer.is_deep(measure):
            return replace(verdict, labels_needed=contrast.unjudged(rows))
        if seen.per_query is None:
            return verdict
        places, sample = contrast.sample(rows)
        deltas = np.zeros(len(contrast.evidence.query_ids))
        deltas[list(rows)] = seen.per_query[1] - seen.per_query[0]
        return replace(verdict, estimate=Estimate.of(deltas[places], sample))

    def _settled(self, rule: Rule, seen: Observation, measure: Measure) -> Verdict:
        rows = self._observer.rows(rule.metric)
        contrast = self._observer.contrast
        settled = settle(contrast, rule, self._confidence, rows)
        verdict = Verdict(
            rule,
            seen,
            settled.holds,
            Basis(settled.basis) if settled.basis else None,
            contrast.bounds(measure, rows),
            contrast.forecast(measure, rows),
            settled.probability,
            settled.labels_needed,
            settled.by_tolerance,
            close_call(contrast, rule, self._confidence, rows) if settled.holds is None else None,
            estimate=contrast.estimate(measure, rows),
        )
        # The bounds multiply a ratio out, by which 0 over 0 would meet every threshold.
        nothing_found = not seen.baseline and not seen.candidate and not contrast.unjudged(rows)
        return replace(verdict, holds=rule.holds(0, 0)) if nothing_found else verdict


def _as_seen(rule: Rule, seen: Observation, basis: Basis) -> Verdict:
    if seen.problem or seen.baseline is None or seen.candidate is None:
        return Verdict(rule, seen)
    return Verdict(rule, seen, rule.holds(seen.baseline, seen.candidate), basis)
