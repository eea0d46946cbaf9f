"""Whether a rule holds on these very queries once everything is graded, and whether that is settled already."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from judging.evaluation.analysis import Contrast
from judging.evaluation.forecast.model import FEWEST_GRADES
from judging.evaluation.forecast.stopping import (
    chance_of_room,
    doubt_allowed,
    grades_to_forecast,
    share_to_prove,
)
from judging.evaluation.measures import EPSILON, Floats
from judging.evaluation.rules.rule import Rule
from judging.evaluation.slots import Rows

_WIDE_OPEN, _ROUGHNESS = 2, 0.02


@dataclass(frozen=True)
class Decision:
    # None while it is not settled.
    holds: bool | None
    basis: Literal["bounds", "forecast"] | None
    # That the rule holds once everything is graded. None while there is no forecast.
    probability: float | None
    # Roughly how many more; 0 when settled.
    labels_needed: int
    # Only the tolerance settles it: the delta may yet end on the other side, by less than that.
    by_tolerance: bool = False


def settle(contrast: Contrast, rule: Rule, confidence: float, rows: Rows = None) -> Decision:
    """The one way in which a margin and a gate's rule alike are decided.

    With a tolerance, the likelier outcome stands once it is surely wrong by no more than that. Only an outcome
    that no grading can change has the basis "bounds".
    """
    measure, tolerance = rule.metric.measure, rule.tolerance
    assert measure is not None
    if rule.kind == "ratio" and rule.threshold < 0:
        return Decision(rule.at_least, "bounds", float(rule.at_least), 0)
    # A ratio of at least t is candidate - t * baseline >= 0, which is bounded query by query like a delta.
    factor, target = (rule.threshold, 0.0) if rule.kind == "ratio" else (1.0, rule.threshold)
    sign = 1 if rule.at_least else -1
    worst, best = sorted(sign * (end - target) for end in contrast.bounds(measure, rows, factor))
    if worst >= -EPSILON or best < -EPSILON:
        holds = worst >= -EPSILON
        return Decision(holds, "bounds", float(holds), 0)
    # The queue serves every stratum together, so the count is of all its pairs.
    progress = contrast.analysis.progress
    allowed = doubt_allowed(confidence, *progress)
    # A few draws are enough to show that a rule is wide open.
    for rough in (True, False):
        rooms = [sign * (each - target) for each in contrast.outcomes(measure, rows, factor, rough)]
        holds = bool(np.mean([room.mean() for room in rooms] or [worst, best]) >= 0)
        doubt = _chance_against(holds, rooms, tolerance)
        if doubt > _WIDE_OPEN * (1 - confidence) + _ROUGHNESS:
            break
    probability = _least_sure(rooms) if rooms else None
    if probability is not None and confidence < 1 and min(probability, 1 - probability) <= allowed:
        return Decision(probability > 0.5, "forecast", probability, 0)
    within = worst >= -tolerance if holds else best < tolerance
    if tolerance and (within or (confidence < 1 and doubt <= allowed)):
        return Decision(holds, "forecast", probability, 0, by_tolerance=True)
    if not rooms:
        return Decision(None, None, None, grades_to_start(contrast.unjudged(rows), progress[0], confidence))
    room = min(rooms, key=lambda each: each.mean() if holds else -each.mean())
    if confidence < 1:
        needed = grades_to_forecast(room, confidence, *progress, tolerance)
        return Decision(None, None, probability, max(needed, contrast.held_up_by(measure, rows)))
    share = share_to_prove(room, worst + tolerance, best - tolerance)
    return Decision(None, None, probability, math.ceil(share * progress[1] - EPSILON))


def grades_to_start(unjudged: int, examples: int, confidence: float) -> int:
    """What to ask for while there is no forecast. It counts down as examples come."""
    return (
        min(unjudged, max(2 * FEWEST_GRADES - examples, FEWEST_GRADES // 2)) if confidence < 1 else unjudged
    )


def _least_sure(rooms: list[Floats]) -> float:
    """The scenarios' chance that is nearest to even, and even if they disagree."""
    chances = [chance_of_room(room) for room in rooms]
    return min(max(0.5, min(chances)), max(chances))


def _chance_against(holds: bool, rooms: list[Floats], tolerance: float) -> float:
    """That this outcome is wrong by more than the tolerance, in the scenario where that is likeliest."""
    chances = [chance_of_room(room + (tolerance if holds else -tolerance)) for room in rooms]
    return max((1 - chance if holds else chance for chance in chances), default=1)
