"""One analysis of any number of runs. Every question is a contrast between two of them, over some of the queries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judging.evaluation.diffset import Pair
from judging.evaluation.evidence import Evidence, nested, overlay
from judging.evaluation.forecast.information import Target
from judging.evaluation.forecast.model import FEWEST_GRADES
from judging.evaluation.forecast.scenarios import Scenario, at_face_value, extremes, in_doubt
from judging.evaluation.forecast.stopping import widening
from judging.evaluation.measures import EPSILON, Floats, Lists, Measure
from judging.evaluation.new_queries import Distribution, Estimate, Sample
from judging.evaluation.slots import Flags, Ints, Rows, shares_of

_ENDS = (0.025, 0.975)
_SINGLE_PRECISION = 1e-7
_SCENARIOS_KEPT = 8


def have_met(bounds: tuple[float, float]) -> bool:
    """Whether no further grade can move the delta that lies between them."""
    return bool(bounds[1] - bounds[0] <= EPSILON)


@dataclass(frozen=True)
class Forecast:
    """Of these very queries, were they graded in full."""

    delta: float
    # 95%.
    interval: tuple[float, float]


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


class Analysis:
    """Keeps the fits and the simulated draws, which all runs, measures and strata share. Runs go by place."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.plain = Scenario(at_face_value(evidence))
        self._scenarios: dict[tuple[int, frozenset[tuple[Pair, float]]], Scenario] = {}
        self._ends: dict[tuple[Measure, int, int, float], Floats] = {}
        self._exact: dict[tuple[Measure, int, int], Flags] = {}

    def contrast(self, baseline: int = 0, candidate: int = 1) -> "Contrast":
        return Contrast(self, baseline, candidate)

    def known(self, measure: Measure) -> Floats:
        """By run and query, with unjudged documents as 0."""
        return self.plain.known(measure, range(len(self.evidence.runs)))

    @cached_property
    def by_people(self) -> "Analysis | None":
        """Where a model's grades are counted, the analysis without them."""
        return Analysis(self.evidence.by_people) if self.evidence.by_model else None

    def decisive(self, is_settled: Callable[["Analysis"], bool]) -> "Analysis":
        """A model's counted grades answer a question only as long as people's alone do not."""
        return self.by_people if self.by_people and is_settled(self.by_people) else self

    @cached_property
    def unjudged(self) -> int:
        """The pairs in the differing queries' lists that have no grade."""
        return int(self.plain.unjudged.counts.sum())

    @property
    def progress(self) -> tuple[int, int]:
        """The grades that the forecast learns from, and the pairs that are left."""
        return self.plain.model.example_count, self.unjudged

    @cached_property
    def can_forecast(self) -> bool:
        """Whether there are fair examples enough to say more than the bounds do."""
        return self.plain.model.can_forecast(self.plain.unjudged)

    @cached_property
    def is_mostly_picked(self) -> bool:
        """Such grades say nothing of the rest, but leave so little open that the bounds can serve as a forecast."""
        evidence = self.evidence
        picked = [evidence.graded.get(query_id, {}).get(doc_id) for query_id, doc_id in evidence.picked]
        enough = len(picked) >= max(FEWEST_GRADES, self.unjudged)
        return enough and evidence.scale[0] in picked and not evidence.passed_over

    def scenarios(self, baseline: int, candidate: int, *, only_worst: bool = False) -> list[Scenario]:
        """Those that a forecast for two runs must span. There are none while the fair examples are too few."""
        if not self.can_forecast:
            return []
        runs = self.evidence.runs
        supposed = extremes(self.evidence, runs[baseline], runs[candidate])[: 1 if only_worst else 2] or [{}]
        return [self._scenario(belief, one) for belief in range(len(self._beliefs)) for one in supposed]

    def ends(self, measure: Measure, baseline: int, candidate: int, factor: float) -> Floats:
        """Each query's lowest and highest candidate - factor * baseline."""
        key, runs = (measure, baseline, candidate, factor), (baseline, candidate)
        if key not in self._ends:
            weights = np.array([-factor, 1.0])
            ends = np.tile(weights @ self.plain.known(measure, runs), (2, 1))
            for formula in self.plain.bounding(measure, runs):
                ends[:, formula.slots.rows] = -formula.highest(-weights), formula.highest(weights)
            self._ends[key] = ends
        return self._ends[key]

    def exact(self, measure: Measure, baseline: int, candidate: int) -> Flags:
        """For each query with unjudged pairs, whether some grading reaches its ends."""
        if (key := (measure, baseline, candidate)) not in self._exact:
            formulas = self.plain.bounding(measure, (baseline, candidate))
            self._exact[key] = np.array(
                [flag for one in formulas for flag in one.exact().tolist()], dtype=np.bool_
            )
        return self._exact[key]

    @cached_property
    def _beliefs(self) -> list[Evidence]:
        return [self.plain.evidence, *filter(None, [in_doubt(self.evidence, self.plain)])]

    def _scenario(self, belief: int, supposed: dict[Pair, float]) -> Scenario:
        if not belief and not supposed:
            return self.plain
        key, evidence = (belief, frozenset(supposed.items())), self._beliefs[belief]
        found = self._scenarios.pop(key, None) or Scenario(
            replace(evidence, graded=overlay(evidence.graded, nested(supposed)))
        )
        # Each is large, and every two runs may have their own. The one that was used last goes last.
        self._scenarios = dict([*self._scenarios.items(), (key, found)][-_SCENARIOS_KEPT:])
        return found


@dataclass(frozen=True)
class Contrast:
    """The candidate less the baseline. `rows` narrows any figure to a stratum."""

    analysis: Analysis
    baseline: int
    candidate: int
    # Two other runs whose readings of the passed-over pairs stand in, where each pair's own would take too long.
    read_as: tuple[int, int] | None = None

    @property
    def evidence(self) -> Evidence:
        return self.analysis.evidence

    @property
    def places(self) -> tuple[int, int]:
        return self.baseline, self.candidate

    @property
    def lists(self) -> tuple[Lists, Lists]:
        return self.evidence.runs[self.baseline], self.evidence.runs[self.candidate]

    def within(self, analysis: Analysis) -> "Contrast":
        """The same two runs, on other grades or weights."""
        return replace(self, analysis=analysis)

    def known(self, measure: Measure) -> Floats:
        """By run and query, with unjudged documents as 0."""
        return self.analysis.plain.known(measure, self.places)

    def delta(self, measure: Measure, rows: Rows = None) -> float:
        """With unjudged documents as 0."""
        baseline, candidate = self.known(measure)
        return float((candidate - baseline) @ shares_of(self.evidence, rows))

    def bounds(self, measure: Measure, rows: Rows = None, factor: float = 1) -> tuple[float, float]:
        """The mean of candidate - factor * baseline lies within these, however the rest is graded."""
        shares = shares_of(self.evidence, rows)
        low, high = sorted(float(end @ shares) for end in self.analysis.ends(measure, *self.places, factor))
        return low, high

    def exact(self, measure: Measure, rows: Rows = None) -> bool:
        """Whether some grading reaches each bound. If not, they are valid but may be wider than need be."""
        return bool(self.analysis.exact(measure, *self.places)[self._open(rows)].all())

    def unjudged(self, rows: Rows = None) -> int:
        return int(self.analysis.plain.unjudged.counts[self._open(rows)].sum())

    def movable(self, measure: Measure) -> Floats:
        """By query: how far the missing grades could move its delta."""
        return np.diff(self._query_bounds(measure), axis=0).ravel()

    def outcomes(
        self, measure: Measure, rows: Rows = None, factor: float = 1, rough: bool = False
    ) -> list[Floats]:
        """For each scenario, the mean of candidate - factor * baseline in each of its draws."""
        shares = shares_of(self.evidence, rows)
        means = (one.means(measure, self.places, shares, rough) for one in self._scenarios)
        return [candidate - factor * baseline for baseline, candidate in means]

    def forecast(self, measure: Measure, rows: Rows = None) -> Forecast | None:
        """None while there are too few grades."""
        low, high = self.bounds(measure, rows)
        if have_met((low, high)):
            return Forecast(low, (low, high))
        outcomes = self.outcomes(measure, rows)
        if not outcomes:
            return Forecast((low + high) / 2, (low, high)) if self.analysis.is_mostly_picked else None
        ends = np.array([np.quantile(self._widened(each), _ENDS, method="weibull") for each in outcomes])
        middle = np.mean([each.mean() for each in outcomes])
        found = [middle, ends.min() - _SINGLE_PRECISION, ends.max() + _SINGLE_PRECISION]
        delta, first, last = np.round(found, 7).clip(low, high).tolist()
        return Forecast(delta, (min(first, delta), max(last, delta)))

    def held_up_by(self, measure: Measure, rows: Rows = None) -> int:
        """The number of passed-over pairs, if they leave more in doubt than all the other unjudged pairs do."""
        left = len(self.evidence.passed_over - self.evidence.requeued)
        outcomes = self.outcomes(measure, rows) if left else []
        if len(outcomes) < 2 or not extremes(self.evidence, *self.lists):
            return 0
        worst, best = outcomes[:2]
        rest = max(np.ptp(np.quantile(each, _ENDS)) for each in (worst, best))
        return left if abs(best.mean() - worst.mean()) > rest else 0

    def by_query(self, measure: Measure) -> QueryDeltas:
        """Every query's own delta, bounds and forecast."""
        (baseline, candidate), slots = self.known(measure), self.analysis.plain.unjudged
        bounds = self._query_bounds(measure)
        unjudged = np.zeros(len(baseline), dtype=np.intp)
        unjudged[slots.rows] = slots.counts
        forecast = interval = None
        if (bounds[1] - bounds[0] <= EPSILON).all():
            forecast, interval = bounds[0], bounds
        elif scenarios := self._scenarios:
            drawn = (self._deltas(one, measure, np.arange(len(baseline))) for one in scenarios)
            found = np.array([[one.mean(axis=1), *np.quantile(one, _ENDS, axis=1)] for one in drawn]).clip(
                *bounds
            )
            forecast = found[:, 0].mean(axis=0)
            interval = np.stack([found.min(axis=(0, 1)), found.max(axis=(0, 1))])
        return QueryDeltas(candidate - baseline, bounds, forecast, interval, unjudged)

    def estimate(
        self, measure: Measure, rows: Rows = None, forecast: Forecast | None = None
    ) -> Estimate | None:
        """Of the delta on other queries like these. None while the missing grades could put it anywhere.

        A caller that has the `forecast` for the same queries can spare working it out again.
        """
        low, high = self.bounds(measure, rows)
        readings = self.distributions(measure, rows) or self.extreme_distributions(measure, rows)
        forecast = forecast or self.forecast(measure, rows)
        if forecast is None and low <= 0 <= high and high - low > readings[0].errors.max() / 2:
            return None
        delta = forecast.delta if forecast else (low + high) / 2
        found = Estimate.spanning(delta, readings, self.evidence.candidate_count)
        if self.only_appends:
            return replace(found, interval=(max(found.interval[0], 0.0), found.interval[1]))
        return found

    def distributions(self, measure: Measure, rows: Rows = None) -> list[Distribution]:
        """Of the delta on new queries, for each scenario. There are none while there are too few grades."""
        places, sample = self.sample(rows)
        if have_met(self.bounds(measure, rows)):
            drawn = [self._query_bounds(measure)[:1, places].T]
        else:
            drawn = [self._deltas(one, measure, places) for one in self._scenarios]
        return [
            Distribution(self._widened(sample.shares @ one), sample.errors(one), sample.freedom)
            for one in drawn
        ]

    def extreme_distributions(self, measure: Measure, rows: Rows = None) -> list[Distribution]:
        """The same at each of the bounds. What holds for both holds however the rest is graded."""
        places, sample = self.sample(rows)
        ends = self._query_bounds(measure)[:, places]
        errors = np.array([sample.widest_error(*ends)])
        return [Distribution(mean[None], errors, sample.freedom) for mean in ends @ sample.shares]

    def sample(self, rows: Rows = None) -> tuple[Ints, Sample]:
        """The places of the queries that count, and those queries as a sample."""
        shares = shares_of(self.evidence, rows)
        places = np.flatnonzero(shares)
        differ = len({self.evidence.originals[run] for run in self.places}) > 1
        return places, Sample(shares[places], self.evidence.query_chances[places], runs_differ=differ)

    @cached_property
    def only_appends(self) -> bool:
        """Whether the candidate adds results below the baseline's and moves none, which can lose nothing."""
        before, after = self.lists
        return all(
            tuple(after[one][: len(before[one])]) == tuple(before[one]) for one in self.evidence.query_ids
        )

    def target(self, measure: Measure, rows: Rows = None) -> Target:
        """For the queue to narrow."""
        gap = np.zeros((1, len(self.evidence.runs)))
        gap[0, list(self.places)] = -1, 1
        return Target(measure, gap, rows)

    @property
    def _scenarios(self) -> Sequence[Scenario]:
        return self.analysis.scenarios(*(self.read_as or self.places))

    def _query_bounds(self, measure: Measure) -> Floats:
        return np.sort(self.analysis.ends(measure, *self.places, 1), axis=0)

    def _deltas(self, scenario: Scenario, measure: Measure, places: Ints) -> Floats:
        """By query at these places, which are in order, and draw."""
        (baseline, candidate), rows = scenario.known(measure, self.places), scenario.unjudged.rows
        (before, after), chosen = scenario.added(measure, self.places), np.isin(rows, places)
        deltas = np.repeat((candidate - baseline)[places, None], before.shape[1], axis=1)
        deltas[np.searchsorted(places, rows[chosen])] += after[chosen] - before[chosen]
        return deltas

    def _widened(self, outcomes: Floats) -> Floats:
        if len(outcomes) == 1:
            return outcomes
        return np.asarray(
            outcomes.mean() + (outcomes - outcomes.mean()) * widening(self.analysis.progress[0])
        )

    def _open(self, rows: Rows) -> Flags:
        return shares_of(self.evidence, rows)[self.analysis.plain.unjudged.rows] > 0
