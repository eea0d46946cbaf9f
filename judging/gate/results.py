"""The gate's answer."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from judging.evaluation.analysis import Forecast
from judging.evaluation.measures import Scoring
from judging.evaluation.obstacles import PassedOver
from judging.evaluation.rules.rule import ratio as ratio_of
from judging.evaluation.rules.verdicts import Status, Verdict, overall
from judging.gate.commands import Labelling


@dataclass(frozen=True)
class MonthlyCost:
    # The change in prompt tokens per answer, and in what a month of answers costs.
    tokens_per_answer: float
    answers: float
    price_per_million_tokens: float
    delta: float


@dataclass(frozen=True)
class LabelsFile:
    path: str
    # The lines that this check has added to it.
    added: int


@dataclass(frozen=True)
class LostDocument:
    doc_id: str
    title: str
    grade: float
    # The baseline's, and the candidate's or None if that is past the cutoff.
    rank: int
    new_rank: int | None


@dataclass(frozen=True)
class Loss:
    metric: str
    query_id: str
    text: str
    baseline: float
    candidate: float
    # Both None where no further grade can move the query's delta.
    bounds: tuple[float, float] | None = None
    forecast: Forecast | None = None
    # The relevant documents that fell, best first.
    lost: tuple[LostDocument, ...] = ()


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
    passed_over: PassedOver = field(default_factory=PassedOver)
    # None unless the means follow the queries' weights.
    effective_queries: float | None = None
    # Where there are weights that the gate does not use: each quality rule's verdict if it did.
    by_traffic: tuple[Verdict, ...] = ()
    # For run folders that lack labels: the result on a comparison's grades that are not exported yet.
    in_workspace: "GateResult | None" = None
    # Where the verdict rests on that file. `comparison` is then the one that adds to it.
    labels_file: LabelsFile | None = None
    # Why CI, which has the gate file alone to go by, may say otherwise.
    unlike_ci: str = ""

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
            "comparison": self.comparison,
            "labels_file": self.labels_file and asdict(self.labels_file),
            "monthly_cost": asdict(self.monthly_cost) if self.monthly_cost else None,
            "worst_queries": [asdict(loss) for loss in self.worst_queries],
            "baseline": self.baseline,
            "candidate": self.candidate,
            "changed_settings": dict(self.changed_settings),
            "queries": self.queries,
            "weighted": self.effective_queries is not None,
            "effective_queries": self.effective_queries or self.queries,
            "by_traffic": [_gate(verdict) for verdict in self.by_traffic],
            "passed_over": {"count": self.passed_over.count, **asdict(self.passed_over)},
            "in_workspace": self.in_workspace
            and {"comparison": self.in_workspace.comparison, "status": self.in_workspace.status.value},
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
        "model_grades": verdict.model_grades,
        "narrow": verdict.narrow,
        "noise": verdict.noise,
        "bounds": verdict.bounds and list(verdict.bounds),
        "forecast": forecast and {"delta": forecast.delta, "interval": list(forecast.interval)},
        "probability": verdict.probability,
        "labels_needed": verdict.labels_needed,
        "tolerance": rule.tolerance,
        "by_tolerance": verdict.by_tolerance,
        "close_call": verdict.close_call and asdict(verdict.close_call),
        "judged": seen.judged and list(seen.judged),
        "problem": seen.problem or None,
    }
