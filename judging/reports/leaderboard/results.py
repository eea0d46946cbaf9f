"""What a leaderboard holds."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from judging.evaluation.analysis import Forecast
from judging.evaluation.answer import BETTER
from judging.evaluation.measures import Floats
from judging.evaluation.new_queries import Estimate
from judging.evaluation.settings import NEW_QUERIES
from judging.evaluation.slots import Flags
from judging.render.blocks import signed, span
from judging.reports.metric import UNKNOWN, QueryScore, chance_of
from judging.reports.results import Findings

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
    # For every query: the main measure so far, its forecast (or else the same), whether any grade is still
    # asked for, and whether this run's list is graded in full.
    values: Floats
    expected_values: Floats
    complete: Flags
    graded: Flags

    def at(self, row: int) -> str:
        """One query's score. Where all the runs agree, nothing is queued and so nothing is forecast."""
        if self.graded[row]:
            return f"{self.values[row]:.2f}"
        return f"~{self.expected_values[row]:.2f}" if self.forecast and not self.complete[row] else UNKNOWN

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


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard(Findings):
    best: Best
    # Best first.
    entries: tuple[Entry, ...]
    # The pooled pairs that have no grade.
    unjudged: int
    # The measures, the main one included, for which every run's own score is known well enough to be shown.
    scored: frozenset[str]
    # That many of the queries on which the best candidate loses most.
    losses: Callable[[int], list[QueryScore]]

    @property
    def baseline(self) -> Entry:
        return next(entry for entry in self.entries if entry.is_baseline)

    @property
    def best_candidate(self) -> Entry:
        return next(entry for entry in self.entries if not entry.is_baseline)

    @property
    def has_winner(self) -> bool:
        """Whether a candidate has come first, and is known to be better than the baseline."""
        return self.best.settled and self.answer.outcome == BETTER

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

    def gain(self, entry: Entry) -> Forecast | None:
        """Its change on the baseline, for the queries that the answer is about. None while that is not known."""
        if entry.is_baseline:
            return Forecast(0, (0, 0))
        found = entry.estimate if self.answer.answer_for == NEW_QUERIES else entry.forecast
        return Forecast(found.delta, found.interval) if found else None

    def by_spread(self) -> list[int]:
        """The queries' places, first those where the runs' scores differ most."""
        spread = np.ptp([entry.expected_values for entry in self.entries], axis=0)
        places: list[int] = np.argsort(-spread.round(6), kind="stable").tolist()
        return places

    def cells(self, entry: Entry) -> dict[str, str]:
        """A table's figures for one run, by column heading."""
        measure, best = self.settings.measure, entry.chance_best
        gain = None if entry.is_baseline else self.gain(entry)
        row = {
            measure: f"{entry.score:.4f}" if measure in self.scored else UNKNOWN,
            "Change": signed(gain.delta, 3) if gain else UNKNOWN,
            "95% range": span(gain.interval, 3) if gain and gain.interval[0] < gain.interval[1] else UNKNOWN,
            "Corrected p": chance_of(entry.p_adjusted),
            "Chance best": chance(best) if best is not None and self.unjudged else UNKNOWN,
            "Judged": f"{entry.judged:.0%}",
        }
        for name, title in self.costs.items():
            cost = entry.costs.get(name)
            row[title] = UNKNOWN if cost is None else f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}"
        return row

    def differences(self, entry: Entry) -> str:
        return ", ".join(f"{name}={entry.setting(name)}" for name in self.varying if name in entry.settings)

    def to_json(self) -> dict[str, Any]:
        rows = [entry.to_json() for entry in self.entries]
        return super().to_json() | {"best": asdict(self.best), "leaderboard": rows}

    def summary(self) -> "pd.DataFrame":
        """A row for each run, best first. Unjudged documents count as 0, except in the forecast."""
        import pandas as pd

        def row(entry: Entry) -> dict[str, object]:
            low, high = entry.forecast.score_interval if entry.forecast else (None, None)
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
