"""What a leaderboard holds."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from judging.core.answer import Answer
from judging.core.measures import Floats
from judging.core.new_queries import Estimate
from judging.core.settings import Settings
from judging.core.slots import Flags
from judging.state.workload import Workload
from judging.workflows.reports.metric import signed, span
from judging.workflows.reports.results import Alert, NextStep, Uncertainty
from storage.formats.records import Query

if TYPE_CHECKING:
    import pandas as pd

BEST, TIES, CLOSE, BEHIND, IN_THE_RACE, OUT = (
    "best",
    "ties",
    "too close to call",
    "behind",
    "in the race",
    "out",
)
# The costs that a leaderboard shows, under the gate's names.
COSTS = {"p95_latency_ms": "p95 latency (ms)", "prompt_tokens_per_answer": "prompt tokens"}


@dataclass(frozen=True)
class RunForecast:
    """With every run's list graded in full. The intervals are 95%."""

    # Beside the baseline.
    delta: float
    interval: tuple[float, float]
    score: float
    score_interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Entry:
    run: str
    is_baseline: bool
    # BEST, TIES, CLOSE or BEHIND once the best is known, and IN_THE_RACE or OUT until then.
    standing: str
    # The main measure and its gain on the baseline, with unjudged documents as 0.
    score: float
    delta: float
    # These two are None while there are too few grades.
    forecast: RunForecast | None
    chance_best: float | None
    # Against the baseline on other queries like these. None for the baseline, and while there are too few grades.
    estimate: Estimate | None
    p_value: float | None
    p_adjusted: float | None
    # Its answer against the baseline, where each candidate is to be settled.
    outcome: str | None
    judged: float
    # Each measure that was asked for, with unjudged documents as 0.
    scores: Mapping[str, float]
    settings: Mapping[str, Any]
    costs: Mapping[str, float]
    # For every query: the main measure so far, its forecast (or else the same), and whether the list is graded.
    values: Floats
    expected_values: Floats
    complete: Flags

    @property
    def expected(self) -> float:
        return self.forecast.score if self.forecast else self.score

    @property
    def likely(self) -> tuple[float, float]:
        return self.forecast.score_interval if self.forecast else (self.score, self.score)

    def setting(self, name: str) -> str:
        value = self.settings.get(name, "-")
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def to_json(self) -> dict[str, Any]:
        return {
            "run": self.run,
            "baseline": self.is_baseline,
            "standing": self.standing,
            "score": self.score,
            "forecast": asdict(self.forecast) if self.forecast else None,
            "delta": self.delta,
            "interval": self.estimate.interval if self.estimate else None,
            "p_value": self.p_value,
            "p_adjusted": self.p_adjusted,
            "chance_best": self.chance_best,
            "outcome": self.outcome,
            "judged": self.judged,
            "scores": dict(self.scores),
            "settings": dict(self.settings),
            "costs": dict(self.costs),
        }


@dataclass(frozen=True)
class Best:
    # The winner once that is settled, and until then the run that leads.
    run: str
    settled: bool
    # "bounds" if no grading of the rest can unsettle it, "forecast" if that is only likely.
    basis: str | None
    # The other runs that are likely to be within the margin of the best too.
    ties: tuple[str, ...]


def chance(share: float) -> str:
    """Of a forecast, which is never certain."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


@dataclass(frozen=True, eq=False)
class Leaderboard:
    name: str
    version: str
    settings: Settings
    workload: Workload
    queries: Mapping[str, Query]
    answer: Answer
    best: Best
    # Best first.
    entries: tuple[Entry, ...]
    # The pooled pairs that have no grade.
    unjudged: int
    # Few grades are relevant, and then the forecast holds for the deltas but runs low for the scores.
    runs_low: bool
    # The answer in a sentence, then what it leaves open.
    headline: str
    alerts: tuple[Alert, ...]
    uncertainties: tuple[Uncertainty, ...]
    next_step: NextStep | None
    footnote: str
    warnings: tuple[str, ...]

    @property
    def baseline(self) -> Entry:
        return next(entry for entry in self.entries if entry.is_baseline)

    @property
    def best_candidate(self) -> Entry:
        return next(entry for entry in self.entries if not entry.is_baseline)

    @property
    def other_warnings(self) -> tuple[str, ...]:
        beside = {alert.text for alert in self.alerts}
        return tuple(warning for warning in self.warnings if warning not in beside)

    @property
    def varying(self) -> list[str]:
        """The settings that differ between the runs which have any."""
        stated = [entry for entry in self.entries if entry.settings]
        names = dict.fromkeys(name for entry in stated for name in entry.settings)
        return [name for name in names if len({entry.setting(name) for entry in stated}) > 1]

    @property
    def costs(self) -> dict[str, str]:
        """The heading of each cost that some run has."""
        return {
            name: title for name, title in COSTS.items() if any(name in one.costs for one in self.entries)
        }

    def cells(self, entry: Entry) -> dict[str, str]:
        """A table's figures for one run, by column heading."""
        forecast, measure = entry.forecast, self.settings.measure
        if not self.unjudged:
            row = {measure: f"{entry.score:.4f}", "Delta": signed(entry.delta)}
        elif forecast:
            row = {
                "Forecast": f"{forecast.score:.4f}",
                "95% range": "{:.4f} to {:.4f}".format(*forecast.score_interval),
                "Delta": signed(forecast.delta),
            }
            if self.runs_low:
                del row["95% range"]
                row["Its 95% range"] = "-" if entry.is_baseline else span(forecast.interval)
        else:
            row = {f"{measure} so far": f"{entry.score:.4f}", "Delta": signed(entry.delta)}
        if entry.chance_best is not None:
            p = entry.p_adjusted
            row["Corrected p"] = "-" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
            row["Chance best"] = chance(entry.chance_best) if self.unjudged else f"{entry.chance_best:.0%}"
        if self.unjudged and forecast:
            row["Score so far"] = f"{entry.score:.4f}"
        row["Judged"] = f"{entry.judged:.0%}"
        for name, title in self.costs.items():
            cost = entry.costs.get(name)
            row[title] = "-" if cost is None else f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}"
        return row | {"Delta": "-"} if entry.is_baseline else row

    def rows(self) -> list[dict[str, str]]:
        """The whole table as text, for a terminal or Markdown."""
        varying = self.varying
        return [
            {
                "Run": f"{entry.run} (baseline)" if entry.is_baseline else entry.run,
                "Standing": entry.outcome or entry.standing,
                **self.cells(entry),
                **({"Settings": self.differences(entry)} if varying else {}),
            }
            for entry in self.entries
        ]

    def differences(self, entry: Entry) -> str:
        return ", ".join(f"{name}={entry.setting(name)}" for name in self.varying if name in entry.settings)

    def to_json(self) -> dict[str, Any]:
        settings, answer = self.settings, self.answer
        return {
            "name": self.name,
            "version": self.version,
            "diff_only": True,
            "best": asdict(self.best),
            "leaderboard": [entry.to_json() for entry in self.entries],
            "answer": {
                "verdict": answer.verdict,
                "outcome": answer.outcome,
                "delta": answer.delta,
                "interval": answer.interval,
                "queries_needed": answer.queries_needed,
                "final": answer.final,
                "answer_for": answer.answer_for,
                "basis": answer.basis,
                "model_grades": answer.model_grades,
                "may_stop": answer.may_stop,
                "labels_needed": answer.labels_needed,
                "settle": settings.settle,
                "measure": settings.measure,
                "margin": settings.margin,
                "confidence": settings.confidence,
                "tolerance": settings.tolerance,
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
        scores = (f"{entry.run}: {entry.expected:.4f} ({entry.standing})" for entry in self.entries)
        return "\n".join([f"Leaderboard of {self.name!r}. {self.headline}", *scores])

    def _repr_html_(self) -> str:
        from judging.workflows.reports.html_report import race

        return race.for_notebook(self)

    def summary(self) -> "pd.DataFrame":
        """A row for each run, best first. Unjudged documents count as 0, except in the forecast."""
        import pandas as pd

        def row(entry: Entry) -> dict[str, object]:
            low, high = entry.likely if entry.forecast else (None, None)
            figures = {
                "score": entry.score,
                "delta": entry.delta,
                "forecast": entry.forecast.score if entry.forecast else None,
                "forecast_low": low,
                "forecast_high": high,
                "chance_best": entry.chance_best,
                "p_adjusted": entry.p_adjusted,
                "judged": entry.judged,
            }
            return {
                **{name: float("nan") if value is None else value for name, value in figures.items()},
                "standing": entry.outcome or entry.standing,
                **entry.scores,
                **entry.costs,
                **{f"settings.{name}": entry.settings.get(name) for name in self.varying},
            }

        names = pd.Index([entry.run for entry in self.entries], name="run")
        return pd.DataFrame([row(entry) for entry in self.entries], index=names)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each run and query, with the main measure."""
        import pandas as pd

        query_ids, strata = list(self.queries), [query.stratum for query in self.queries.values()]
        frames = [
            pd.DataFrame(
                {
                    "run": entry.run,
                    "query_id": query_ids,
                    "stratum": strata,
                    "score": entry.values,
                    "forecast": entry.expected_values if entry.forecast else float("nan"),
                    "complete": entry.complete,
                }
            )
            for entry in self.entries
        ]
        return pd.concat(frames, ignore_index=True)
