"""What a model's grades say before any person has checked them, and what they have saved since."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from judging.evaluation.analysis import Analysis, Contrast
from judging.evaluation.diffset import Pair
from judging.evaluation.evidence import Evidence, overlay
from judging.evaluation.forecast.model import FEWEST_GRADES
from judging.evaluation.forecast.stopping import grades_to_forecast, variance_left
from judging.evaluation.measures import Floats, Grades, Measure
from judging.evaluation.priority import in_turn
from judging.evaluation.slots import shares_of


@dataclass(frozen=True)
class GuideView:
    """It settles nothing: a model alone is often wrong."""

    # With the model's grades for the pairs that have no other.
    delta: float
    # Roughly how many more of people's grades would settle the rule, were the model about right.
    labels_needed: int
    # The unjudged pairs that the model has an opinion of, and all of them. The rest count as its average.
    covered: int
    unjudged: int


def provisional(
    contrast: Contrast, measure: Measure, threshold: float, *, confidence: float = 0.99, tolerance: float = 0
) -> GuideView | None:
    """None unless the guide has an opinion of some unjudged pair."""
    evidence, pairs = contrast.evidence, contrast.analysis.plain.unjudged.pairs
    covered = sum(doc_id in evidence.guide.get(query_id, ()) for query_id, doc_id in pairs)
    if not covered:
        return None
    delta = contrast.within(Analysis(supposing(evidence, pairs, whole=measure.family != "ndcg"))).delta(
        measure
    )
    # The forecast that the first round would give lends its width, and the model its centre.
    first = list(
        islice(in_turn(contrast.analysis, pairs, [contrast.target(measure)], seed=""), FEWEST_GRADES)
    )
    then, needed = Analysis(supposing(evidence, first, whole=True)), len(pairs)
    if confidence < 1 and then.unjudged:
        outcomes = _outcomes(contrast.within(then), measure, rough=True)
        room = outcomes - outcomes.mean() + delta - threshold
        needed = len(first) + grades_to_forecast(room, confidence, *then.progress, tolerance)
    return GuideView(delta, needed, covered, len(pairs))


def supposing(evidence: Evidence, pairs: Iterable[Pair], *, whole: bool) -> Evidence:
    """Had these pairs been graded as the guide would. One that it has not read gets its average."""
    supposed = _on_the_scale(evidence)
    usual = float(np.mean([grade for row in supposed.values() for grade in row.values()]))
    grades: dict[str, dict[str, float]] = {}
    for query_id, doc_id in pairs:
        grade = supposed.get(query_id, {}).get(doc_id, usual)
        grades.setdefault(query_id, {})[doc_id] = round(grade) if whole else grade
    return replace(evidence, graded=overlay(evidence.graded, grades), guide={})


def _on_the_scale(evidence: Evidence) -> Grades:
    """Raw scores are stretched over the scale."""
    values = [value for row in evidence.guide.values() for value in row.values()]
    ends, scale = (min(values), max(values)), (evidence.scale[0], evidence.scale[-1])
    if scale[0] <= ends[0] and ends[1] <= scale[1]:
        return evidence.guide
    return {
        query_id: dict(zip(row, np.interp(list(row.values()), ends, scale).tolist(), strict=True))
        for query_id, row in evidence.guide.items()
    }


def grades_saved(contrast: Contrast, measure: Measure) -> int | None:
    """Roughly how many more grades a forecast as narrow would take with no guide. None without a forecast."""
    guided = contrast.analysis
    if not guided.evidence.guide or not guided.unjudged or not guided.can_forecast:
        return None
    unguided = contrast.within(Analysis(replace(guided.evidence, guide={})))
    with_guide, without = (_outcomes(one, measure).var() for one in (contrast, unguided))
    left = variance_left(np.arange(guided.unjudged + 1), *guided.progress)
    return int(np.argmax(left * without <= with_guide))


def _outcomes(contrast: Contrast, measure: Measure, rough: bool = False) -> Floats:
    means = contrast.analysis.plain.means(measure, contrast.places, shares_of(contrast.evidence), rough)
    return np.asarray(means[1] - means[0])
