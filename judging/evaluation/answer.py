"""Is the candidate better than the baseline: on new queries, or on these very ones?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from judging.evaluation.analysis import Contrast, have_met
from judging.evaluation.forecast.stopping import Wandering
from judging.evaluation.measures import EPSILON
from judging.evaluation.new_queries import LEVEL, Distribution, Estimate
from judging.evaluation.rules.metrics import Metric
from judging.evaluation.rules.rule import Rule
from judging.evaluation.settings import KNOWN, NEW_QUERIES, THESE_QUERIES, Settings
from judging.evaluation.settling import grades_to_start, settle
from judging.evaluation.slots import Rows

BETTER, WORSE, SAME, NO_WORSE, TOO_CLOSE, NOT_KNOWN = OUTCOMES = (
    "better",
    "worse",
    "about the same",
    "no worse and perhaps better",
    "too close to call",
    "not known yet",
)
ON_MODEL = "model"
# More grades are asked for only while at least this share of the draws would end with a clear answer.
_HOPE, _CLEAR = 0.1, 0.01
# After this many grades, a range that lies within so many margins of zero is not narrowed unasked.
_PATIENCE, _NEAR = 100, 4
# The draws in which a test would fail may be this many times the doubt that the confidence allows.
_FAILING = 5


class OpenRule(NamedTuple):
    """A gate's rule that grading still has to settle."""

    rule: Rule
    rows: Rows
    labels_needed: int


@dataclass(frozen=True)
class Answer:
    # One of OUTCOMES.
    outcome: str
    # What the outcome's claim rests on: "bounds" if no missing grade matters to it, "forecast" if it is only
    # likely, and "model" if it needs grades that no person has checked.
    basis: str | None = None
    # The estimate and its 95% range. None while there are too few grades.
    delta: float | None = None
    interval: tuple[float, float] | None = None
    # That the measure does not fall by more than the margin.
    probability: float | None = None
    # Roughly how many more until grading may stop.
    labels_needed: int = 0
    # The passed-over pairs, where they need grades before any others. They are among `labels_needed`.
    held_up_by: int = 0
    # Where grading may stop with a gain or a loss still possible: roughly how many more grades would show it.
    labels_to_know: int = 0
    # Where these queries are too few to tell: roughly how many in all would.
    queries_needed: int | None = None
    # However the remaining pairs are graded, the outcome stays.
    final: bool = False
    # It stands only because the tolerance allows it to be wrong by that much.
    by_tolerance: bool = False
    answer_for: str = NEW_QUERIES
    open_rules: tuple[OpenRule, ...] = ()
    # The counted grades that are a model's, and where there are any, the answer without them.
    model_grades: int = 0
    by_people: "Answer | None" = None

    @property
    def verdict(self) -> str:
        """The outcome, but that on a fixed test set a margin which holds is one verdict."""
        holds = self.answer_for == THESE_QUERIES and self.outcome in (SAME, NO_WORSE)
        return "within the margin" if holds else self.outcome

    @property
    def may_be_better(self) -> bool:
        return self.outcome == NO_WORSE

    @property
    def may_stop(self) -> bool:
        return self.outcome != NOT_KNOWN and not self.labels_needed and not self.open_rules


def margin_rule(settings: Settings) -> Rule:
    metric = Metric(settings.measure, measure=settings.main_measure)
    return Rule(metric, "delta", True, -settings.margin, tolerance=settings.tolerance)


def answer_between(contrast: Contrast, settings: Settings) -> Answer:
    if settings.answer_for == NEW_QUERIES:
        return _on_new_queries(contrast, settings)
    answer, forecast = _on_these_queries(contrast, settings), contrast.forecast(settings.main_measure)
    return replace(
        answer,
        delta=forecast.delta if forecast else None,
        interval=forecast.interval if forecast else None,
        final=answer.basis == "bounds" and not answer.may_be_better,
        answer_for=THESE_QUERIES,
    )


def _on_these_queries(contrast: Contrast, settings: Settings) -> Answer:
    no_loss = margin_rule(settings)
    floor = settle(contrast, no_loss, settings.confidence)
    found = Answer(SAME, floor.basis, probability=floor.probability, by_tolerance=floor.by_tolerance)
    if floor.holds is None:
        return replace(found, outcome=NOT_KNOWN, labels_needed=floor.labels_needed)
    if not floor.holds:
        return replace(found, outcome=WORSE)
    no_gain = replace(no_loss, at_least=False, threshold=settings.margin)
    ceiling = settle(contrast, no_gain, settings.confidence)
    if ceiling.holds is False and ceiling.probability is None:
        # The middle of the bounds is no reason to announce a gain.
        ceiling = settle(contrast, replace(no_gain, tolerance=0), settings.confidence)
    if ceiling.holds is None:
        needed = ceiling.labels_needed if settings.grade_until == KNOWN else 0
        return replace(found, outcome=NO_WORSE, labels_needed=needed, labels_to_know=ceiling.labels_needed)
    if not ceiling.holds:
        return replace(found, outcome=BETTER, basis=ceiling.basis, by_tolerance=ceiling.by_tolerance)
    basis = "forecast" if "forecast" in (floor.basis, ceiling.basis) else "bounds"
    return replace(found, basis=basis, by_tolerance=floor.by_tolerance or ceiling.by_tolerance)


@dataclass(frozen=True)
class _Test:
    """What has to hold under every reading of the grades, at a level that allows for the number of candidates."""

    readings: Sequence[Distribution]
    estimate: Estimate
    settings: Settings
    candidates: int

    def shows(self, threshold: float, side: int) -> bool:
        """Whether the delta is above (1) or below (-1) the threshold, and more grades are unlikely to undo that."""
        doubt = 1 - self.settings.confidence
        return side * (self.estimate.interval[side < 0] - threshold) > 0 and all(
            abs(one.below(threshold) - (side < 0)) <= doubt / 2 / self.candidates
            or 1 - one.share_past(threshold, side, LEVEL / self.candidates) <= _FAILING * doubt
            for one in self.readings
        )

    def claim(self, slack: float) -> str | None:
        """The strongest that is shown, where a change of up to `slack` does not count."""
        no_loss = self.shows(-slack - EPSILON, 1)
        if no_loss and self.shows(slack + EPSILON, -1):
            return SAME
        side = 1 if self.estimate.delta > 0 else -1
        if abs(self.estimate.delta) > self.settings.margin + EPSILON and self.shows(0, side):
            return BETTER if side > 0 else WORSE
        return NO_WORSE if no_loss else None

    def hope(self, claim: str | None, level: float) -> float:
        """The share of the draws that would say more than this claim does, once they are graded in full."""
        margin, level = self.settings.margin, level / self.candidates

        def past(one: Distribution, side: int) -> float:
            return min(one.share_past(0, side, level), float((side * one.means > margin + EPSILON).mean()))

        return max(
            past(one, 1) if claim else past(one, -1) + one.share_past(-margin, 1, level)
            for one in self.readings
        )

    def grades_needed(self, graded: int, unjudged: int, level: float, *, to_call: bool = False) -> int:
        """Until a side is called or given up on in half of the draws, or `to_call` it in half of those that can."""
        one = min(self.readings, key=lambda one: abs(abs(one.means.mean()) - 2 * one.errors.mean()))
        path, error = Wandering.towards(one.means, graded, unjudged), one.errors.mean()
        sizes, doubt, z = np.abs(path.forecasts), 1 - self.settings.confidence, NormalDist().inv_cdf
        called, clear, sure = (one.critical(each / self.candidates) * error for each in (LEVEL, level, doubt))
        early = np.hypot(sure, -z(doubt / 2 / self.candidates) * path.spreads)
        bar = np.minimum(early, called - z(min(_FAILING * doubt, 0.5)) * path.spreads)
        if to_call:
            callable_draws = np.abs(one.means) >= called
            return path.grades_until(sizes[:, callable_draws] >= bar) if callable_draws.any() else unjudged
        return path.grades_until((sizes >= bar) | (sizes <= clear + z(_HOPE) * path.spreads))


def _on_new_queries(contrast: Contrast, settings: Settings) -> Answer:
    measure, margin, analysis = settings.main_measure, settings.margin, contrast.analysis
    candidates, bounds = contrast.evidence.candidate_count, contrast.bounds(measure)
    likely, estimate, is_final = contrast.distributions(measure), contrast.estimate(measure), have_met(bounds)
    extremes = likely if is_final else contrast.extreme_distributions(measure)
    proof = _Test(
        extremes, Estimate.spanning(min(bounds, key=abs), extremes, candidates), settings, candidates
    )
    is_forecast = not is_final and settings.confidence < 1 and bool(likely)
    test = _Test(likely, estimate, settings, candidates) if estimate and is_forecast else proof
    floor = NO_WORSE if contrast.only_appends else None
    proved = proof.claim(margin + settings.tolerance) or floor
    claim = test.claim(margin + settings.tolerance) or proved
    found = Answer(
        claim or TOO_CLOSE,
        "bounds" if claim == proved and (claim or not is_forecast) else "forecast",
        estimate.delta if estimate else None,
        estimate.interval if estimate else None,
        min((1 - one.below(-margin - EPSILON) for one in likely), default=None),
        by_tolerance=claim != (test.claim(margin) or proof.claim(margin) or floor),
    )
    if claim in (BETTER, WORSE, SAME):
        return replace(found, final=claim == proved)
    queries = estimate.queries_to_tell(len(contrast.evidence.query_ids), margin) if estimate else None
    if is_final:
        return replace(found, queries_needed=queries, final=True)
    graded, unjudged = analysis.progress
    insists = settings.grade_until == KNOWN
    if not is_forecast:
        needed = grades_to_start(unjudged, graded, settings.confidence)
        may_stop = bool(claim) and not insists
    else:
        level, (low, high) = LEVEL if insists else _CLEAR, test.estimate.interval
        needed = test.grades_needed(graded, unjudged, level)
        # A range that leaves out zero is never too close to call.
        is_apart = (low > 0 or high < 0) and abs(test.estimate.delta) > margin
        hopeless = test.hope(claim, level) <= (0.5 if claim and not insists else _HOPE)
        is_near = not insists and graded >= _PATIENCE and max(-low, high) <= _NEAR * margin
        may_stop = ((hopeless or is_near) and not is_apart) or bool(floor and not insists)
    if not may_stop:
        return replace(found, outcome=NOT_KNOWN, basis=None, by_tolerance=False, labels_needed=needed)
    if is_forecast:
        is_worth_it = test.hope(claim, LEVEL) > _HOPE
        needed = test.grades_needed(graded, unjudged, LEVEL, to_call=not claim) if is_worth_it else 0
    return replace(found, queries_needed=queries, labels_to_know=needed)
