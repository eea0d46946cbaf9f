"""What stands in the way of an answer, and what to do about it. A report and a gate say it in the same words."""

from dataclasses import dataclass, replace

from judging.errors import counted
from judging.evaluation.analysis import Analysis, Contrast
from judging.evaluation.forecast.model import FEWEST_GRADES
from judging.evaluation.rules.rule import Rule
from judging.evaluation.settling import Decision, settle
from judging.evaluation.slots import Rows

USUAL_TOLERANCE = 0.01
_NORMAL_95 = 1.96


@dataclass(frozen=True)
class CloseCall:
    # From the forecast to the threshold.
    distance: float
    labels_needed: int
    # A tolerance that would save grades, if there is one, and the grades that would then be left.
    tolerance: float | None
    labels_with_tolerance: int
    # How far the unjudged pairs may move the delta, and how far other queries would. Both are 95%.
    by_grades: float
    by_queries: float

    @property
    def wants_queries(self) -> bool:
        return self.by_queries > max(self.by_grades, self.distance)

    def __str__(self) -> str:
        text = (
            f"This is a close call: the forecast is {self.distance:.4f} from the threshold, "
            f"and about {counted(self.labels_needed, 'more grade')} would settle it."
        )
        if self.tolerance and self.labels_with_tolerance:
            text += f" With a tolerance of {self.tolerance:g}, about {self.labels_with_tolerance:,} would."
        elif self.tolerance:
            text += f" A tolerance of {self.tolerance:g} would settle it now."
        if self.wants_queries:
            text += (
                " More queries would help more than more grades: other queries would move the delta by up to "
                f"{self.by_queries:.3f}, and the unjudged pairs by {self.by_grades:.3f}."
            )
        return text


def close_call(contrast: Contrast, rule: Rule, confidence: float, rows: Rows = None) -> CloseCall | None:
    """For a rule on a delta that is still open, and whose forecast lies near its threshold."""
    measure = rule.metric.measure
    if measure is None or rule.kind != "delta" or not (forecast := contrast.forecast(measure, rows)):
        return None
    distance, now = abs(forecast.delta - rule.threshold), settle(contrast, rule, confidence, rows)
    readings = contrast.distributions(measure, rows)
    if now.holds is not None or distance > 2 * USUAL_TOLERANCE or not readings:
        return None
    lenient: Decision = now
    if rule.tolerance < USUAL_TOLERANCE:
        lenient = settle(contrast, replace(rule, tolerance=USUAL_TOLERANCE), confidence, rows)
    return CloseCall(
        distance,
        now.labels_needed,
        USUAL_TOLERANCE if lenient.labels_needed < now.labels_needed else None,
        lenient.labels_needed,
        (forecast.interval[1] - forecast.interval[0]) / 2,
        _NORMAL_95 * max(float(one.errors.mean()) for one in readings),
    )


def about_picked(analysis: Analysis) -> list[str]:
    """Why the forecast has learnt nothing, where there seem to be grades enough."""
    evidence = analysis.evidence
    if len(evidence.picked) < FEWEST_GRADES or not analysis.unjudged or analysis.can_forecast:
        return []
    return [
        f"This queue did not ask for {len(evidence.picked):,} of the grades: they come from the pool, or from "
        "a file that does not follow the queue. They count in every score, but may be no fair sample of the "
        "rest, so nothing is inferred from them. Grade from the head of the queue."
    ]


@dataclass(frozen=True)
class PassedOver:
    """Pairs that a labeller came to and left without a grade."""

    # In a file of grades.
    blank: int = 0
    # Marked "can't judge".
    skipped: int = 0
    # Any others, and all of them where the labels do not say why.
    other: int = 0
    # Graded by people who disagree.
    disputed: int = 0

    @property
    def count(self) -> int:
        return self.blank + self.skipped + self.other + self.disputed

    def __str__(self) -> str:
        reasons = {
            "left blank in a file": self.blank,
            "marked can't judge": self.skipped,
            "in dispute": self.disputed,
        }
        known = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
        remedy = "Grade them, or give them to another labeller."
        if self.disputed:
            remedy = "Adjudicate them." if self.disputed == self.count else "Grade or adjudicate them."
        return (
            f"{counted(self.count, 'pair was', 'pairs were')} passed over{f' ({known})' if known else ''}. "
            f"The grades around them may be a biased sample, so a verdict has to hold whatever they are. {remedy}"
        )
