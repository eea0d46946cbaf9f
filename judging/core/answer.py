"""Did it get better? The answer to a comparison's margin, and whether grading may stop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from judging.core.gate.metrics import Metric
from judging.core.gate.rules import Rule
from judging.core.priority import Target
from judging.core.settings import KNOWN, Settings
from judging.core.settling import TOLERANCE, Outlook, Settlement
from judging.core.slots import Rows, shares_of

BETTER, WORSE, WITHIN_MARGIN, NOT_KNOWN = VERDICTS = ("better", "worse", "within the margin", "not known yet")
# The two outcomes that share the verdict "within the margin".
SAME, NO_WORSE = "about the same", "no worse and perhaps better"
ON_MODEL = "model"
OUTCOMES = (BETTER, WORSE, SAME, NO_WORSE, NOT_KNOWN)


class OpenRule(NamedTuple):
    """Something that grading still has to settle."""

    rule: Rule
    rows: Rows
    labels_needed: int


@dataclass(frozen=True)
class Answer:
    verdict: str
    # What the outcome's claim rests on: "bounds" if it is proved, "forecast" if it is only likely, and "model"
    # if it needs grades that no person has checked.
    basis: str | None
    # Within the margin, but more grades could still show a gain beyond it.
    may_be_better: bool
    # That the measure does not fall by more than the margin.
    probability: float | None
    # Roughly how many more until grading may stop.
    labels_needed: int
    # Where it may be better: roughly how many more would show whether it is.
    labels_to_know: int = 0
    # It stands only because the tolerance allows it to be wrong by that much.
    by_tolerance: bool = False
    open_rules: tuple[OpenRule, ...] = ()
    # The counted grades that are a model's, and where there are any, the answer without them.
    model_grades: int = 0
    by_people: "Answer | None" = None

    @property
    def outcome(self) -> str:
        """One of OUTCOMES."""
        if self.verdict != WITHIN_MARGIN:
            return self.verdict
        return NO_WORSE if self.may_be_better else SAME

    @property
    def final(self) -> bool:
        """However the remaining pairs are graded, the outcome stays."""
        return self.basis == "bounds" and not self.may_be_better

    @property
    def may_stop(self) -> bool:
        return self.verdict != NOT_KNOWN and not self.open_rules


def settle(outlook: Outlook, rule: Rule, confidence: float, rows: Rows = None) -> Settlement:
    """The one way in which a margin and a gate's rule alike are decided."""
    assert rule.metric.measure is not None
    return outlook.settle(
        rule.metric.measure,
        rule.threshold,
        at_least=rule.at_least,
        kind=rule.kind,
        confidence=confidence,
        rows=rows,
        tolerance=rule.tolerance,
    )


def margin_rule(settings: Settings) -> Rule:
    metric = Metric(settings.measure, measure=settings.main_measure)
    return Rule(metric, "delta", True, -settings.margin, tolerance=settings.tolerance)


def margin_holds(outlook: Outlook, settings: Settings) -> Settlement:
    return settle(outlook, margin_rule(settings), settings.confidence)


def answer_of(
    outlook: Outlook, settings: Settings, strata: Mapping[str, Sequence[int]] | None = None
) -> Answer:
    """`strata` holds each one's places among the queries, for the rules of a gate that the queue serves.

    Where a model's grades are counted, they answer only as long as people's alone do not.
    """
    answer = _to_the_margin(outlook, settings)
    waiting = (*answer.open_rules, *open_gate_rules(outlook, settings, strata or {}))
    needed = max((one.labels_needed for one in waiting), default=0)
    answer = replace(answer, labels_needed=needed, open_rules=waiting)
    evidence = outlook.evidence
    if not evidence.by_model:
        return answer
    people = answer_of(Outlook(evidence.by_people), settings, strata)
    if people.verdict != NOT_KNOWN:
        answer = people
    elif answer.verdict != NOT_KNOWN:
        answer = replace(answer, basis=ON_MODEL)
    return replace(answer, model_grades=len(evidence.by_model), by_people=people)


def _to_the_margin(outlook: Outlook, settings: Settings) -> Answer:
    no_loss, floor = margin_rule(settings), margin_holds(outlook, settings)
    found = Answer(WITHIN_MARGIN, floor.basis, False, floor.probability, 0, by_tolerance=floor.by_tolerance)
    if floor.holds is None:
        return replace(found, verdict=NOT_KNOWN, open_rules=(OpenRule(no_loss, None, floor.labels_needed),))
    if not floor.holds:
        return replace(found, verdict=WORSE)
    no_gain = replace(no_loss, at_least=False, threshold=settings.margin)
    ceiling = settle(outlook, no_gain, settings.confidence)
    if ceiling.holds is False and ceiling.probability is None:
        # The middle of the bounds is no reason to announce a gain.
        ceiling = settle(outlook, replace(no_gain, tolerance=0), settings.confidence)
    if ceiling.holds is None:
        waiting = (OpenRule(no_gain, None, ceiling.labels_needed),) if settings.grade_until == KNOWN else ()
        return replace(found, may_be_better=True, labels_to_know=ceiling.labels_needed, open_rules=waiting)
    if not ceiling.holds:
        return replace(found, verdict=BETTER, basis=ceiling.basis, by_tolerance=ceiling.by_tolerance)
    basis = "forecast" if "forecast" in (floor.basis, ceiling.basis) else "bounds"
    return replace(found, basis=basis, by_tolerance=floor.by_tolerance or ceiling.by_tolerance)


def open_gate_rules(
    outlook: Outlook, settings: Settings, strata: Mapping[str, Sequence[int]]
) -> list[OpenRule]:
    """None once any of them fails, since the gate then blocks whatever the others do."""
    waiting = []
    for rule in settings.rules:
        stratum = rule.metric.stratum
        # New queries may have taken a stratum's name away.
        if stratum is not None and stratum not in strata:
            continue
        rows = None if stratum is None else strata[stratum]
        settled = settle(outlook, rule, settings.confidence, rows)
        if settled.holds is False:
            return []
        if settled.holds is None:
            waiting.append(OpenRule(rule, rows, settled.labels_needed))
    return waiting


def queries_that_matter(outlook: Outlook, answer: Answer) -> set[str]:
    """Those whose remaining grades can move something that is still open."""
    evidence, found = outlook.evidence, set[str]()
    for rule, rows, _ in answer.open_rules:
        assert rule.metric.measure is not None
        deltas = outlook.by_query(rule.metric.measure)
        # A grade that moves both runs alike leaves the delta as it is, but not the ratio.
        moves = deltas.unjudged > 0 if rule.kind == "ratio" else np.ptp(deltas.bounds, axis=0) > TOLERANCE
        counts = shares_of(evidence, rows) > 0
        found.update(evidence.query_ids[row] for row in np.flatnonzero(moves & counts).tolist())
    return found


def targets_of(open_rules: Sequence[OpenRule], settings: Settings) -> list[Target]:
    """What the queue is to narrow: these rules' means, or with none the main measure's."""
    main = settings.main_measure
    return [Target(one.rule.metric.measure or main, one.rows) for one in open_rules] or [Target(main)]
