"""What a report holds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Self

from judging.evaluation.analysis import Forecast, have_met
from judging.evaluation.answer import Answer
from judging.evaluation.obstacles import PassedOver
from judging.evaluation.settings import Changes, Settings
from judging.render import html, text
from judging.render.blocks import Block, signed, span
from judging.reports.first_look import FirstLook
from judging.reports.metric import Metric
from judging.state.workload import Workload
from storage.formats.records import Query

if TYPE_CHECKING:
    import pandas as pd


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
    # With unjudged documents as 0, and then as their answer estimates it.
    delta: float
    # None in a large team, for those whose grades move `delta` less than others' do.
    verdict: str | None
    estimate: float | None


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

    @property
    def to_set(self) -> Changes:
        return Changes(scope=self.scope) if self.scope else self.changes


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
        return f"about {signed(self.forecast.delta, 3)}" if self.forecast else span(self.bounds, 3)


@dataclass(frozen=True)
class FailingQueries:
    """Those for which no run is known to find anything relevant."""

    # Graded in full, and not graded far enough to tell.
    failures: tuple[str, ...]
    ungraded: tuple[str, ...]
    # The grades that would tell, or why none can. None where every query is told.
    offer: NextStep | None

    def to_json(self) -> dict[str, Any]:
        return {"failures": list(self.failures), "ungraded": list(self.ungraded)}


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What a report on two runs and a leaderboard both hold."""

    name: str
    version: str
    settings: Settings
    workload: Workload
    queries: Mapping[str, Query]
    answer: Answer
    # The answer in words, then what it leaves open.
    headline: str
    find_uncertainties: Callable[[], tuple[Uncertainty, ...]]
    next_step: NextStep | None
    # The runs' own scores where they are known well enough, and else what would make them so.
    own_scores: NextStep
    failing: FailingQueries
    # What every figure rests on: the labels, that they hold for this comparison only, and the scoring.
    footnote: str
    warnings: tuple[str, ...]
    # Those of the warnings that ask something of the reader.
    alerts: tuple[Alert, ...]
    # How it shows itself at a prompt or in a notebook.
    layout: Callable[[Self], Sequence[Block]]

    @property
    def uncertainties(self) -> tuple[Uncertainty, ...]:
        return self.find_uncertainties()

    @property
    def other_warnings(self) -> list[str]:
        beside = {alert.text for alert in self.alerts}
        return [warning for warning in self.warnings if warning not in beside]

    def to_json(self) -> dict[str, Any]:
        settings, answer = self.settings, self.answer
        return {
            "name": self.name,
            "version": self.version,
            "diff_only": True,
            "answer": {
                **{key: value for key, value in vars(answer).items() if key != "open_rules"},
                "by_people": answer.by_people and answer.by_people.outcome,
                "verdict": answer.verdict,
                "may_be_better": answer.may_be_better,
                "may_stop": answer.may_stop,
                "open_rules": [one.rule.in_full for one in answer.open_rules],
                "settle": settings.settle,
                "tolerance": settings.tolerance,
                "measure": settings.measure,
                "margin": settings.margin,
                "confidence": settings.confidence,
                "text": self.headline,
            },
            "alerts": [asdict(alert) for alert in self.alerts],
            "uncertainties": [asdict(uncertainty) for uncertainty in self.uncertainties],
            "next_step": asdict(self.next_step) if self.next_step else None,
            "workload": {key: value for key, value in self.workload.to_json().items() if key != "warnings"},
            "gain": settings.gain,
            "relevant_from": settings.relevant_from,
            "note": self.footnote,
            "warnings": list(self.warnings),
        }

    def __repr__(self) -> str:
        return text.render(self.layout(self))

    def _repr_html_(self) -> str:
        return html.for_notebook(self.layout(self))


@dataclass(frozen=True, eq=False, repr=False)
class Report(Findings):
    # The measure that the answer rests on, whether or not it is among `metrics`.
    main: Metric
    metrics: Mapping[str, Metric]
    judged: Mapping[str, float]
    strata: Mapping[str, Group]
    # It takes a forecast for each of several people, which the first screen has no use for.
    find_labellers: Callable[[], tuple[OtherLabeller, ...]]
    # None unless the queries have weights.
    traffic: Traffic | None
    passed_over: PassedOver
    first_look: FirstLook
    provisional: Provisional | None

    @property
    def labellers(self) -> tuple[OtherLabeller, ...]:
        return self.find_labellers()

    @property
    def shown_measure(self) -> str:
        """For strata and queries: the answer's own, if it was asked for."""
        return self.settings.measure if self.settings.measure in self.metrics else next(iter(self.metrics))

    def strata_by(self, measure: str) -> dict[str, Group]:
        """Worst first."""
        return dict(sorted(self.strata.items(), key=lambda named: named[1].metrics[measure].expected))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "provisional": self.provisional and asdict(self.provisional),
            "passed_over": {"count": self.passed_over.count, **asdict(self.passed_over)},
            "weighted": self.settings.weighted,
            "effective_queries": self.main.effective_queries,
            "by_traffic": self.traffic and asdict(self.traffic),
            "first_look": self.first_look.to_json(),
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
        }

    def summary(self) -> "pd.DataFrame":
        """A row for each measure. Unjudged documents count as 0, except in the forecast."""
        import pandas as pd

        rows = {
            name: {
                "baseline": metric.baseline,
                "candidate": metric.candidate,
                "delta": metric.delta,
                "p_value": float("nan") if metric.p_value is None else metric.p_value,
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
