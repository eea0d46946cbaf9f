"""One measure's scores for two runs, over some queries and for each of them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from judging.evaluation import weights
from judging.evaluation.analysis import Contrast, Forecast, have_met
from judging.evaluation.coverage import are_scores
from judging.evaluation.measures import Floats, Measure
from judging.evaluation.new_queries import Estimate
from judging.evaluation.slots import Ints
from judging.render.blocks import signed, span

_TIE = 1e-12
UNKNOWN = "-"


def chance_of(p_value: float | None) -> str:
    return UNKNOWN if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


class QueryScore(NamedTuple):
    query_id: str
    # These three count unjudged documents as 0.
    baseline: float
    candidate: float
    delta: float
    bounds: tuple[float, float]
    forecast: Forecast | None
    # Its part in the mean.
    share: float
    # Both lists are graded in full, so that the two scores are real ones.
    graded: bool

    @property
    def complete(self) -> bool:
        """No further grade can move its delta."""
        return have_met(self.bounds)

    @property
    def expected(self) -> float:
        """What queries are ranked by. The delta so far would take an unjudged document for an irrelevant one."""
        if self.complete:
            return self.delta
        return self.forecast.delta if self.forecast else sum(self.bounds) / 2

    @property
    def likely(self) -> tuple[float, float]:
        return self.forecast.interval if self.forecast else self.bounds

    def moves(self, side: int) -> bool:
        """Whether it is a gain (1) or a loss (-1). A forecast that would be shown as 0.00 is neither."""
        if self.forecast and not self.complete:
            return side * round(self.forecast.delta, 2) > 0
        return side * self.bounds[side < 0] > _TIE

    @property
    def in_words(self) -> str:
        if self.complete:
            return signed(self.delta)
        if self.forecast:
            return f"about {signed(self.forecast.delta, 2)} ({span(self.likely, 2)})"
        return span(self.bounds, 2)


@dataclass(frozen=True, eq=False)
class Metric:
    """One measure over some queries. `baseline`, `candidate` and `delta` count unjudged documents as 0.

    Each figure is worked out when it is first read, since a report has many measures and strata, and shows few.
    """

    contrast: Contrast = field(repr=False)
    measure: Measure
    # Its queries' places in the contrast's evidence.
    places: Ints = field(repr=False)
    # By run and query, for every query: the share of the results that this measure looks at and that has no grade.
    all_ungraded: Floats = field(repr=False)

    @cached_property
    def query_ids(self) -> Sequence[str]:
        return [self.contrast.evidence.query_ids[row] for row in self.places.tolist()]

    @cached_property
    def baseline_values(self) -> Floats:
        return np.asarray(self.contrast.known(self.measure)[0, self.places])

    @cached_property
    def candidate_values(self) -> Floats:
        return np.asarray(self.contrast.known(self.measure)[1, self.places])

    @cached_property
    def estimate(self) -> Estimate | None:
        """On other queries like these. None while there are too few grades."""
        return self.contrast.estimate(self.measure, self.places, self.forecast)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        return self.contrast.bounds(self.measure, self.places)

    @property
    def exact(self) -> bool:
        """False where the bounds are valid but may be wider than need be."""
        return self.contrast.exact(self.measure, self.places)

    @cached_property
    def forecast(self) -> Forecast | None:
        return self.contrast.forecast(self.measure, self.places)

    @property
    def ungraded(self) -> Floats:
        return self.all_ungraded[:, self.places]

    @property
    def weights(self) -> Floats | None:
        """None where all queries count alike."""
        evidence = self.contrast.evidence
        return None if evidence.weights is None else evidence.query_weights[self.places]

    @property
    def baseline(self) -> float:
        return weights.mean(self.baseline_values, self.weights)

    @property
    def candidate(self) -> float:
        return weights.mean(self.candidate_values, self.weights)

    @property
    def deltas(self) -> Floats:
        return self.candidate_values - self.baseline_values

    @property
    def delta(self) -> float:
        return weights.mean(self.deltas, self.weights)

    @property
    def is_final(self) -> bool:
        """No further grade can move the delta."""
        return have_met(self.bounds)

    @property
    def expected(self) -> float:
        return self.forecast.delta if self.forecast else sum(self.bounds) / 2

    @property
    def has_scores(self) -> bool:
        """Whether the two runs' own scores are known well enough to be shown."""
        ungraded = max(weights.mean(run, self.weights) for run in self.ungraded)
        return are_scores(ungraded, self.delta, self.expected)

    @property
    def change(self) -> str:
        if self.is_final:
            return signed(self.delta)
        return f"about {signed(self.expected, 3)}" if self.forecast or self.estimate else UNKNOWN

    @property
    def likely(self) -> tuple[float, float]:
        return self.forecast.interval if self.forecast else self.bounds

    @property
    def effective_queries(self) -> float:
        return len(self.query_ids) if self.weights is None else weights.effective_count(self.weights)

    @cached_property
    def worst_first(self) -> Mapping[str, QueryScore]:
        """Every query, by where its delta is expected to end."""
        ahead, places = self.contrast.by_query(self.measure), self.places
        forecasts: list[Forecast | None] = [None] * len(self.query_ids)
        if ahead.forecast is not None and ahead.interval is not None:
            ends = zip(*ahead.interval[:, places].round(7).tolist(), strict=True)
            forecasts = list(map(Forecast, ahead.forecast[places].round(7).tolist(), ends))
        scores = map(
            QueryScore,
            self.query_ids,
            self.baseline_values.tolist(),
            self.candidate_values.tolist(),
            self.deltas.tolist(),
            zip(*ahead.bounds[:, places].tolist(), strict=True),
            forecasts,
            weights.shares(self.weights, len(self.query_ids)).tolist(),
            (self.ungraded.max(axis=0) == 0).tolist(),
        )
        return {one.query_id: one for one in sorted(scores, key=lambda one: one.expected)}

    def extremes(self, count: int) -> tuple[list[QueryScore], list[QueryScore]]:
        """The queries that lower the mean most, and those that raise it most. None is guessed from its bounds."""
        ranked = sorted(self.worst_first.values(), key=lambda one: one.expected * one.share)
        losses, gains = ([one for one in ranked if one.moves(side)] for side in (-1, 1))
        return losses[:count], gains[::-1][:count]

    @property
    def ci(self) -> tuple[float, float] | None:
        return self.estimate.interval if self.estimate else None

    @property
    def p_value(self) -> float | None:
        return self.estimate.p_value if self.estimate else None

    @property
    def tally(self) -> dict[str, int]:
        """The queries on which the candidate wins, ties and loses so far."""
        wins, losses = int((self.deltas > _TIE).sum()), int((self.deltas < -_TIE).sum())
        return {"wins": wins, "ties": len(self.query_ids) - wins - losses, "losses": losses}

    @property
    def per_query(self) -> dict[str, dict[str, float]]:
        values = zip(
            self.query_ids, self.baseline_values.tolist(), self.candidate_values.tolist(), strict=True
        )
        return {
            query_id: {"baseline": before, "candidate": after, "delta": after - before}
            for query_id, before, after in values
        }

    def per_query_json(self) -> dict[str, dict[str, Any]]:
        return {
            one.query_id: {
                "baseline": one.baseline,
                "candidate": one.candidate,
                "delta": one.delta,
                "bounds": one.bounds,
                "forecast": one.forecast and vars(one.forecast),
                "complete": one.complete,
            }
            for one in map(self.worst_first.__getitem__, self.query_ids)
        }

    def cells(self) -> dict[str, str]:
        """A table's row, by column heading."""
        has_scores, is_open = self.has_scores, not self.is_final
        return {
            "Baseline": f"{self.baseline:.4f}" if has_scores else UNKNOWN,
            "Candidate": f"{self.candidate:.4f}" if has_scores else UNKNOWN,
            "Change": self.change,
            "New queries": span(self.ci, 3) if self.ci else UNKNOWN,
            "p": chance_of(self.p_value),
            "These queries": span(self.likely, 3) if is_open and self.forecast else UNKNOWN,
            "Bounds": span(self.bounds, 3) if is_open else UNKNOWN,
            "Win/tie/loss": UNKNOWN if is_open else "/".join(map(str, self.tally.values())),
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline,
            "candidate": self.candidate,
            "delta": self.delta,
            "ci": self.ci,
            "p_value": self.p_value,
            **self.tally,
            "detectable": self.estimate.detectable if self.estimate else None,
            "bounds": self.bounds,
            "bounds_exact": self.exact,
            "forecast": asdict(self.forecast) if self.forecast else None,
        }
