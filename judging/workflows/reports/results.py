"""What a report holds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from judging.core.answer import Answer
from judging.core.measures import Floats
from judging.core.settings import Settings
from judging.core.settling import TOLERANCE, Forecast
from judging.core.significance import PairedTest
from judging.state.workload import Workload
from storage.formats.records import Query

if TYPE_CHECKING:
    import pandas as pd


def signed(value: float) -> str:
    return f"{round(value, 4) + 0.0:+.4f}"


def span(ends: tuple[float, float]) -> str:
    return f"{signed(ends[0])} to {signed(ends[1])}"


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

    @property
    def baseline(self) -> float:
        return float(self.baseline_values.mean())

    @property
    def candidate(self) -> float:
        return float(self.candidate_values.mean())

    @property
    def deltas(self) -> Floats:
        return self.candidate_values - self.baseline_values

    @property
    def delta(self) -> float:
        return float(self.deltas.mean())

    @property
    def is_final(self) -> bool:
        """No further grade can move the delta."""
        return self.bounds[1] - self.bounds[0] <= TOLERANCE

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

    def to_json(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "name": self.name,
            "version": self.version,
            "diff_only": True,
            "answer": {
                **asdict(self.answer),
                "measure": settings.measure,
                "margin": settings.margin,
                "confidence": settings.confidence,
                "text": self.headline,
            },
            "uncertainties": [asdict(uncertainty) for uncertainty in self.uncertainties],
            "next_step": asdict(self.next_step) if self.next_step else None,
            "metrics": {
                name: {**metric.to_json(), "per_query": metric.per_query}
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
        return "\n".join([f"Report on {self.name!r}. {self.headline}", *scores])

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
            {"measure": name, "query_id": query_id, "stratum": self.queries[query_id].stratum, **values}
            for name, metric in self.metrics.items()
            for query_id, values in metric.per_query.items()
        )
