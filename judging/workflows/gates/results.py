"""The gate's answer."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from judging.core.gate.rules import ratio as ratio_of
from judging.core.gate.verdicts import Status, Verdict, overall
from judging.core.measures import Scoring
from judging.workflows.gates.commands import Labelling


@dataclass(frozen=True)
class MonthlyCost:
    # The change in prompt tokens per answer, and in what a month of answers costs.
    tokens_per_answer: float
    answers: float
    price_per_million_tokens: float
    delta: float


@dataclass(frozen=True)
class Loss:
    metric: str
    query_id: str
    text: str
    baseline: float
    candidate: float


@dataclass(frozen=True, eq=False)
class GateResult:
    baseline: str
    candidate: str
    # None when the runs came from folders.
    comparison: str | None
    queries: int
    scoring: Scoring
    # Whether the scores use diff-only labels, and so hold for these two runs alone.
    diff_only: bool
    verdicts: tuple[Verdict, ...]
    # Roughly how many more labels would settle the open rules, and the way to their queue.
    labels_needed: int
    labelling: Labelling | None
    monthly_cost: MonthlyCost | None
    worst_queries: tuple[Loss, ...]
    changed_settings: Mapping[str, list[Any]]
    warnings: tuple[str, ...]

    @property
    def command(self) -> str | None:
        return self.labelling.command if self.labelling else None

    @property
    def status(self) -> Status:
        return overall(self.verdicts)

    @property
    def passed(self) -> bool:
        return self.status in (Status.OK, Status.WARN)

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status.value,
            "passed": self.passed,
            "gates": [_gate(verdict) for verdict in self.verdicts],
            "labels_needed": self.labels_needed,
            "command": self.command,
            "monthly_cost": asdict(self.monthly_cost) if self.monthly_cost else None,
            "worst_queries": [asdict(loss) for loss in self.worst_queries],
            "baseline": self.baseline,
            "candidate": self.candidate,
            "changed_settings": dict(self.changed_settings),
            "queries": self.queries,
            "gain": self.scoring.gain,
            "relevant_from": self.scoring.relevant_from,
            "diff_only": self.diff_only,
            "warnings": list(self.warnings),
        }


def _gate(verdict: Verdict) -> dict[str, Any]:
    rule, seen, forecast = verdict.rule, verdict.seen, verdict.forecast
    delta = ratio = None
    if seen.baseline is not None and seen.candidate is not None:
        delta, ratio = seen.candidate - seen.baseline, ratio_of(seen.baseline, seen.candidate)
    return {
        "metric": str(rule.metric),
        "baseline": seen.baseline,
        "candidate": seen.candidate,
        "status": verdict.status.value,
        "rule": str(rule),
        "on_fail": "block" if rule.blocks else "warn",
        "delta": delta,
        "ratio": None if ratio == math.inf else ratio,
        "basis": verdict.basis and verdict.basis.value,
        "narrow": verdict.narrow,
        "noise": verdict.noise,
        "bounds": verdict.bounds and list(verdict.bounds),
        "forecast": forecast and {"delta": forecast.delta, "interval": list(forecast.interval)},
        "probability": verdict.probability,
        "labels_needed": verdict.labels_needed,
        "judged": seen.judged and list(seen.judged),
        "problem": seen.problem or None,
    }
