"""Recording what the gate said, and what was shipped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from judging.errors import JudgingError, Message, Option
from judging.evaluation.names import checked_name
from judging.evaluation.rules.metrics import Metric
from judging.evaluation.rules.verdicts import Status
from judging.gate import wording
from judging.gate.case import GateCase
from judging.gate.config import GateConfig
from judging.gate.results import GateResult
from storage import fingerprints
from storage.formats.gate.history import Move, Record, append_record, read_history

CHECK, SHIP, OVERRIDE, REVERT, MONITOR = "check", "ship", "override", "revert", "monitor"
# The events after which something else is live.
SHIPPED = (SHIP, OVERRIDE, REVERT)
_ALREADY = "That was recorded already, so nothing was added to the history."


@dataclass(frozen=True, eq=False)
class Shipment:
    record: Record
    # None for a revert that was recorded without a run.
    gate: GateResult | None
    warnings: tuple[str, ...]

    @property
    def shipped(self) -> bool:
        return self.record.event in SHIPPED

    def __str__(self) -> str:
        change, reason = self.record.change, self.record.reason
        if self.record.event == CHECK and self.gate and self.gate.status is Status.NEEDS_LABELS:
            graded = self.gate.in_workspace and self.gate.in_workspace.passed
            step = (
                "It passes on grades that are not exported yet. Export them"
                if graded
                else "Grade what is missing"
            )
            return f"Not shipped yet: the gate lacks labels for {change}. {step}, and record it again."
        return {
            CHECK: f"Not shipped: {change} did not pass the gate. An override, with its reason, ships it anyway.",
            SHIP: f"Recorded as shipped: {change}.",
            OVERRIDE: f"Recorded as shipped by override: {change} ({reason}).",
            REVERT: f"Recorded as a revert: {change} ({reason}).",
        }[self.record.event]

    def to_json(self) -> dict[str, Any]:
        return {
            **(self.gate.to_json() if self.gate else {}),
            "shipped": self.shipped,
            "record": self.record.to_json(),
            "warnings": list(self.warnings),
        }


def require_reason(override: str | None, revert: str | None) -> None:
    if override is not None and revert is not None:
        raise JudgingError("A change is either an override or a revert. Give one of them.")
    if any(reason is not None and not reason.strip() for reason in (override, revert)):
        raise JudgingError("An override or a revert is recorded with its reason. Give one.")


def record_of(config: GateConfig, case: GateCase | None, result: GateResult, now: datetime) -> Record:
    """There is no case where answers alone were checked."""
    moves = [
        Move(str(one.rule.metric), one.seen.baseline, one.seen.candidate, str(one.rule), one.status.value)
        for one in result.verdicts
    ]
    if case is None:
        return Record(now, CHECK, result.candidate, result.status.value, "", tuple(moves), {}, {})
    inputs = dict(case.inputs)
    ranges = {str(metric): found for metric in config.metrics if (found := _range(config, case, metric))}
    if ranges:
        inputs["ranges"] = ranges
    if config.trigger:
        watched = case.observer.observe(config.trigger.metric)
        inputs["judged"] = watched.judged and watched.judged[1]
        if all(move.metric != str(config.trigger.metric) for move in moves):
            moves.append(Move(str(config.trigger.metric), watched.baseline, watched.candidate))
    return Record(
        now, CHECK, case.candidate, result.status.value, "", tuple(moves), case.changed_settings, inputs
    )


def _range(config: GateConfig, case: GateCase, metric: Metric) -> list[float | None] | None:
    """The delta, if there is a forecast, and its two ends. None unless the scores lack labels."""
    observer = case.observer
    if config.complete or not metric.measure or not metric.is_graded_within(observer.evidence.depth):
        return None
    if observer.observe(metric).judged == (1, 1):
        return None
    forecast = observer.contrast.forecast(metric.measure, observer.rows(metric))
    ends = forecast.interval if forecast else observer.contrast.bounds(metric.measure, observer.rows(metric))
    return [forecast.delta if forecast else None, *ends]


def ship(
    config: GateConfig,
    case: GateCase,
    result: GateResult,
    now: datetime,
    *,
    name: str | None,
    override: str | None,
    revert: str | None,
) -> Shipment:
    """A change that the gate stops is recorded as a check, unless it is overridden or a revert."""
    earlier = read_history(config.history)
    warnings = list(result.warnings)
    event = REVERT if revert else SHIP if result.passed else OVERRIDE if override else CHECK
    if override and result.passed:
        warnings.append("The gate passed, so there was nothing to override.")
    if revert:
        _require_pure(case, earlier)
    record = replace(
        record_of(config, case, result, now),
        event=event,
        change=case.candidate if name is None else checked_name("change", name),
        reason=(revert or override or "").strip(),
    )
    watched = str(config.trigger.metric) if config.trigger else None
    unscored = any(move.metric == watched and move.candidate is None for move in record.moves)
    if event != CHECK and unscored and not record.range_of(str(watched)):
        warnings.append(f"{watched} was not measured, so the rollback trigger has nothing to watch.")
    if event != CHECK and (first := _repeated(record, earlier)):
        return Shipment(first, result, (_ALREADY, *warnings))
    append_record(config.history, record)
    return Shipment(record, result, tuple(warnings))


def _repeated(record: Record, history: Sequence[Record]) -> Record | None:
    """The record of what is live, if this one only says it again. A second would restart the trigger's window."""
    since = [one for one in history if one.event in SHIPPED or one.verdict == "fired"]
    if not since:
        return None
    # Earlier releases recorded no ranges.
    last, new = (
        fingerprints.of_value(replace(one, time=record.time, inputs={**one.inputs, "ranges": None}).to_json())
        for one in (since[-1], record)
    )
    return since[-1] if last == new else None


def revert_unmeasured(config: GateConfig, now: datetime, name: str | None, reason: str) -> Shipment:
    """Rolling back must never wait for a measurement."""
    live = [record for record in read_history(config.history) if record.event in SHIPPED]
    last = live[-1] if live else None
    if (
        last
        and (last.event, last.reason, last.moves) == (REVERT, reason.strip(), ())
        and name in (None, last.change)
    ):
        return Shipment(last, None, (_ALREADY,))
    change = f"revert of {last.change}" if last else "revert"
    record = Record(now, REVERT, change if name is None else checked_name("change", name), "", reason.strip())
    append_record(config.history, record)
    return Shipment(record, None, ())


def _require_pure(case: GateCase, history: list[Record]) -> None:
    """A revert skips the gate only if it goes back to settings that were live before."""
    settings = case.inputs["settings"]
    live = [record for record in history if record.event in SHIPPED and record.inputs.get("settings")]
    known = [record.inputs.get(key) for record in live for key in ("settings", "baseline_settings")]
    if settings and known and settings not in known and case.changed_settings:
        raise JudgingError(
            Message(
                f"This is no pure revert: {case.candidate} has settings that were never live "
                f"({wording.settings(case.changed_settings)}). Let it pass the gate, or use ",
                Option("override"),
                ".",
            )
        )
