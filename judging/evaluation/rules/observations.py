"""A metric's value for the baseline and the candidate, on the same queries and labels."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judging.errors import JudgingError, unknown_name
from judging.evaluation import weights
from judging.evaluation.analysis import Analysis, Contrast
from judging.evaluation.coverage import ungraded_shares
from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import Floats, Measure
from judging.evaluation.rules.metrics import NO_RESULTS, Metric, RunCosts

SIDES = ("baseline", "candidate")
# A few queries may find nothing or time out. A run that lacks more was made on other queries.
_SHARE_THAT_MAY_LACK = 0.1


def lacks_too_many(lacking: int, total: int) -> bool:
    return lacking > max(1, _SHARE_THAT_MAY_LACK * total)


@dataclass(frozen=True, eq=False)
class Observation:
    # None where it was not measured. Unjudged documents count as 0.
    baseline: float | None
    candidate: float | None
    # Why the two cannot be compared, if they cannot.
    problem: str = ""
    # For a quality measure: the judged share of each run's results, and a row of scores for each run.
    judged: tuple[float, float] | None = None
    query_ids: Sequence[str] = ()
    per_query: Floats | None = None
    # Each of those queries' weight, where the means follow them.
    weights: Floats | None = None
    # The share of its results that has no grade, for the run that lacks more.
    ungraded: float = 1


@dataclass(frozen=True, eq=False)
class Measurer:
    contrast: Contrast
    costs: tuple[RunCosts, RunCosts]

    @property
    def evidence(self) -> Evidence:
        return self.contrast.evidence

    @property
    def strata(self) -> Mapping[str, Sequence[int]]:
        return self.evidence.strata

    def on(self, evidence: Evidence) -> "Measurer":
        """The same two runs, on other grades or weights."""
        return replace(self, contrast=self.contrast.within(Analysis(evidence)))

    @cached_property
    def _on_the_base(self) -> Contrast:
        return self.on(replace(self.evidence, graded={}, picked={})).contrast

    def rows(self, metric: Metric) -> Sequence[int]:
        if metric.stratum is None:
            return range(len(self.evidence.query_ids))
        if not self.strata:
            raise JudgingError(
                f"There is no stratum {metric.stratum!r}: no query has one. "
                "Add a stratum column to the queries file."
            )
        if metric.stratum not in self.strata:
            raise unknown_name("stratum", metric.stratum, self.strata)
        rows = self.strata[metric.stratum]
        if metric.column is None and not self.evidence.query_weights[list(rows)].any():
            raise JudgingError(
                f"Every query of the stratum {metric.stratum!r} has a weight of 0, so it has no weighted mean. "
                "Remove the rule, or correct the weights."
            )
        return rows

    def is_deep(self, measure: Measure) -> bool:
        """Whether it looks past the depth that is being judged, and so rests on the base qrels alone."""
        return measure.k > self.evidence.depth

    def observe(self, metric: Metric) -> Observation:
        rows = list(self.rows(metric))
        query_ids = [self.evidence.query_ids[row] for row in rows]
        if metric.name == NO_RESULTS:
            runs = self.contrast.lists
            empty = np.array(
                [[not run[query_id] for query_id in query_ids] for run in runs], dtype=np.float64
            )
            return Observation(*self._means(empty, rows))
        if metric.is_voted:
            return Observation(None, None, "not measured: this compares rankings alone")
        if metric.measure is None:
            return self._cost(metric, query_ids if metric.stratum else None)
        return self._quality(metric.measure, rows, query_ids)

    def _quality(self, measure: Measure, rows: list[int], query_ids: Sequence[str]) -> Observation:
        contrast = self._on_the_base if self.is_deep(measure) else self.contrast
        if not any(contrast.evidence.grades.get(query_id) for query_id in query_ids):
            return Observation(None, None, "no base qrels" if self.is_deep(measure) else "no labels yet")
        scores, judged = (contrast.known(one)[:, rows] for one in (measure, Measure("judged", measure.k)))
        means = self._means(scores, rows)
        lacking = ungraded_shares(contrast.analysis, measure.k)[np.ix_(contrast.places, rows)]
        shares, ungraded = self._means(judged, rows), max(self._means(lacking, rows))
        return Observation(*means, "", shares, query_ids, scores, self._weights(rows), ungraded)

    def _weights(self, rows: list[int]) -> Floats | None:
        return None if self.evidence.weights is None else self.evidence.query_weights[rows]

    def _means(self, values: Floats, rows: list[int]) -> tuple[float, float]:
        return weights.mean(values[0], self._weights(rows)), weights.mean(values[1], self._weights(rows))

    def _cost(self, metric: Metric, query_ids: Sequence[str] | None) -> Observation:
        values = [costs.value(metric, query_ids) for costs in self.costs]
        if unmeasured := [side for side, value in zip(SIDES, values, strict=True) if value is None]:
            return Observation(values[0], values[1], f"not measured for the {' or the '.join(unmeasured)}")
        before, after = (_among(costs.measured(metric), query_ids) for costs in self.costs)
        problem = ""
        if lacks_too_many(len(before - after), len(before)):
            problem = f"not measured for the candidate on {len(before - after):,} of {len(before):,} queries"
        return Observation(values[0], values[1], problem)


def _among(measured: Collection[str], query_ids: Sequence[str] | None) -> set[str]:
    return set(measured) if query_ids is None else set(measured).intersection(query_ids)
