"""What a report holds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from judging.core import weights
from judging.core.advice import PassedOver
from judging.core.answer import Answer
from judging.core.measures import Floats
from judging.core.settings import Changes, Settings
from judging.core.settling import Forecast, QueryDeltas, have_met
from judging.core.significance import PairedTest
from judging.state.workload import Workload
from judging.workflows.reports.first_look import FirstLook
from storage.formats.records import Query

if TYPE_CHECKING:
    import pandas as pd


def signed(value: float) -> str:
    return f"{round(value, 4) + 0.0:+.4f}"


def span(ends: tuple[float, float]) -> str:
    return f"{signed(ends[0])} to {signed(ends[1])}"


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

    @property
    def in_words(self) -> str:
        if self.complete:
            return signed(self.delta)
        if self.forecast:
            return f"forecast {signed(self.forecast.delta)}, likely {span(self.likely)}"
        return f"could be {span(self.bounds)}"


@dataclass(frozen=True, eq=False)
class Metric:
    """One measure over some queries. Unjudged documents count as 0."""

    query_ids: Sequence[str]
    baseline_values: Floats
    candidate_values: Floats
    test: PairedTest
    bounds: tuple[float, float]
    # False where the bounds are valid but may be wider than need be.
    exact: bool
    forecast: Forecast | None
    # None where all queries count alike.
    weights: Floats | None = None
    # Works out where each query's own delta may end, which few readers ask of most measures.
    outlook_by_query: Callable[[], QueryDeltas] | None = field(default=None, repr=False)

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
        return self.forecast.delta if self.forecast else self.delta

    @property
    def likely(self) -> tuple[float, float]:
        return self.forecast.interval if self.forecast else self.bounds

    @property
    def effective_queries(self) -> float:
        return len(self.query_ids) if self.weights is None else weights.effective_count(self.weights)

    @cached_property
    def worst_first(self) -> Mapping[str, QueryScore]:
        """Every query, by where its delta is expected to end."""
        ahead = self.outlook_by_query() if self.outlook_by_query else None
        bounds = np.stack([self.deltas] * 2) if ahead is None else ahead.bounds
        forecasts: list[Forecast | None] = [None] * len(self.query_ids)
        if ahead and ahead.forecast is not None and ahead.interval is not None:
            ends = zip(*ahead.interval.round(7).tolist(), strict=True)
            forecasts = list(map(Forecast, ahead.forecast.round(7).tolist(), ends))
        scores = map(
            QueryScore,
            self.query_ids,
            self.baseline_values.tolist(),
            self.candidate_values.tolist(),
            self.deltas.tolist(),
            zip(*bounds.tolist(), strict=True),
            forecasts,
            weights.shares(self.weights, len(self.query_ids)).tolist(),
        )
        return {one.query_id: one for one in sorted(scores, key=lambda one: one.expected)}

    @property
    def ci(self) -> tuple[float, float]:
        return self.test.ci

    @property
    def p_value(self) -> float:
        return self.test.p_value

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

    def cells(self, *, outlook: bool = True) -> dict[str, str]:
        """A table's row, by column heading. The outlook only repeats the delta once that is final."""
        test = self.test
        so_far = {
            "Baseline": f"{self.baseline:.4f}",
            "Candidate": f"{self.candidate:.4f}",
            "Delta": signed(self.delta),
            "95% interval": span(test.ci),
            "p": "<0.001" if test.p_value < 0.001 else f"{test.p_value:.3f}",
            "Win/tie/loss": f"{test.wins}/{test.ties}/{test.losses}",
        }
        ahead = {
            "Bounds": span(self.bounds),
            "Forecast": signed(self.forecast.delta) if self.forecast else "-",
        }
        return so_far | ahead if outlook else so_far

    def to_json(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline,
            "candidate": self.candidate,
            "delta": self.delta,
            **vars(self.test),
            "bounds": self.bounds,
            "bounds_exact": self.exact,
            "forecast": asdict(self.forecast) if self.forecast else None,
        }


@dataclass(frozen=True)
class Group:
    """All the queries, or one stratum."""

    queries: int
    metrics: Mapping[str, Metric]
    # The share of each run's top results that has a grade.
    judged: Mapping[str, float]


@dataclass(frozen=True)
class OtherLabeller:
    """The result with one person's grades wherever they gave one."""

    labeller: str
    # Their grades that differ from those that count.
    differing: int
    delta: float
    verdict: str


@dataclass(frozen=True)
class Uncertainty:
    question: str
    answer: str


@dataclass(frozen=True)
class NextStep:
    text: str
    # The scope to widen to, if that is the step.
    scope: str | None = None
    pairs: int = 0
    # Whatever else has to be set first.
    changes: Changes = field(default_factory=lambda: Changes())


@dataclass(frozen=True)
class Alert:
    kind: str
    text: str
    # A change of settings that answers it, and what to call that on a button.
    offer: str = ""
    changes: Changes = field(default_factory=lambda: Changes())


@dataclass(frozen=True)
class Provisional:
    """What the guiding model would answer by itself."""

    model: str
    leaning: str
    # None for raw scores, which give a direction and no size.
    delta: float | None
    # The ungraded pairs that it has no opinion of.
    unread: int
    # Roughly how many of people's grades would check it.
    labels_needed: int


@dataclass(frozen=True)
class Traffic:
    """The main measure with each query counted by its weight."""

    # Whether the rest of the report is weighted too.
    used: bool
    effective_queries: float
    baseline: float
    candidate: float
    delta: float
    bounds: tuple[float, float]
    forecast: Forecast | None
    outcome: str

    @property
    def change(self) -> str:
        if have_met(self.bounds):
            return signed(self.delta)
        return f"about {signed(self.forecast.delta)}" if self.forecast else span(self.bounds)


@dataclass(frozen=True, eq=False)
class Report:
    name: str
    version: str
    settings: Settings
    workload: Workload
    queries: Mapping[str, Query]
    answer: Answer
    # The measure that the answer rests on, whether or not it is among `metrics`.
    main: Metric
    metrics: Mapping[str, Metric]
    judged: Mapping[str, float]
    strata: Mapping[str, Group]
    labellers: tuple[OtherLabeller, ...]
    # The answer in a sentence, then what it leaves open.
    headline: str
    uncertainties: tuple[Uncertainty, ...]
    next_step: NextStep | None
    # What every figure rests on: the labels, that they hold for this comparison only, and the scoring.
    footnote: str
    warnings: tuple[str, ...]
    # Those of the warnings that belong beside the headline.
    alerts: tuple[Alert, ...] = ()
    # None unless the queries have weights.
    traffic: Traffic | None = None
    passed_over: PassedOver = field(default_factory=PassedOver)
    first_look: FirstLook | None = None
    provisional: Provisional | None = None

    @property
    def other_warnings(self) -> list[str]:
        beside = {alert.text for alert in self.alerts}
        return [warning for warning in self.warnings if warning not in beside]

    def strata_by(self, measure: str) -> dict[str, Group]:
        """Worst first."""
        return dict(sorted(self.strata.items(), key=lambda named: named[1].metrics[measure].expected))

    def to_json(self) -> dict[str, Any]:
        settings, answer = self.settings, self.answer
        return {
            "name": self.name,
            "version": self.version,
            "diff_only": True,
            "answer": {
                **{key: value for key, value in vars(answer).items() if key != "open_rules"},
                "by_people": answer.by_people and answer.by_people.outcome,
                "outcome": answer.outcome,
                "final": answer.final,
                "may_stop": answer.may_stop,
                "open_rules": [one.rule.in_full for one in answer.open_rules],
                "tolerance": settings.tolerance,
                "measure": settings.measure,
                "margin": settings.margin,
                "confidence": settings.confidence,
                "text": self.headline,
            },
            "provisional": self.provisional and asdict(self.provisional),
            "alerts": [asdict(alert) for alert in self.alerts],
            "passed_over": {"count": self.passed_over.count, **asdict(self.passed_over)},
            "weighted": settings.weighted,
            "effective_queries": self.main.effective_queries,
            "by_traffic": self.traffic and asdict(self.traffic),
            "first_look": self.first_look and self.first_look.to_json(),
            "uncertainties": [asdict(uncertainty) for uncertainty in self.uncertainties],
            "next_step": asdict(self.next_step) if self.next_step else None,
            "metrics": {
                name: {**metric.to_json(), "per_query": metric.per_query_json()}
                for name, metric in self.metrics.items()
            },
            "judged": dict(self.judged),
            "strata": {
                stratum: {
                    "queries": group.queries,
                    "judged": dict(group.judged),
                    "metrics": {name: metric.to_json() for name, metric in group.metrics.items()},
                }
                for stratum, group in self.strata.items()
            },
            "labellers": [asdict(labeller) for labeller in self.labellers],
            "workload": {key: value for key, value in self.workload.to_json().items() if key != "warnings"},
            "gain": settings.gain,
            "relevant_from": settings.relevant_from,
            "note": self.footnote,
            "warnings": list(self.warnings),
        }

    def __repr__(self) -> str:
        scores = (
            f"{name}: {metric.baseline:.4f} to {metric.candidate:.4f} ({signed(metric.delta)})"
            for name, metric in self.metrics.items()
        )
        alerts = (alert.text for alert in self.alerts)
        return "\n".join([f"Report on {self.name!r}. {self.headline}", *alerts, *scores])

    def _repr_html_(self) -> str:
        from judging.workflows.reports.html_report.page import for_notebook

        return for_notebook(self)

    def summary(self) -> "pd.DataFrame":
        """A row for each measure. Unjudged documents count as 0, except in the forecast."""
        import pandas as pd

        rows = {
            name: {
                "baseline": metric.baseline,
                "candidate": metric.candidate,
                "delta": metric.delta,
                "p_value": metric.p_value,
                "lower_bound": metric.bounds[0],
                "upper_bound": metric.bounds[1],
                "forecast": metric.forecast.delta if metric.forecast else float("nan"),
            }
            for name, metric in self.metrics.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("measure")

    def to_frame(self) -> "pd.DataFrame":
        """A row for each measure and query."""
        import pandas as pd

        return pd.DataFrame(
            {
                "measure": name,
                "query_id": query_id,
                "stratum": self.queries[query_id].stratum,
                **values,
                "forecast": score.forecast.delta if score.forecast else float("nan"),
                "complete": score.complete,
            }
            for name, metric in self.metrics.items()
            for query_id, values in metric.per_query.items()
            for score in [metric.worst_first[query_id]]
        )
