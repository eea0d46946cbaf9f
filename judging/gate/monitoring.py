"""Checking a later run against the value recorded at ship time."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from judging.errors import Action, JudgingError, Message, Option
from judging.evaluation.measures import EPSILON
from judging.evaluation.rules.metrics import NO_RESULTS, Metric
from judging.evaluation.rules.observations import Observation
from judging.evaluation.rules.rule import Rule
from judging.gate import comparability, wording
from judging.gate.case import GateCase
from judging.gate.commands import own_command
from judging.gate.config import GateConfig
from judging.gate.from_folders import Folders
from judging.gate.labelled_runs import Grading, LabelledRuns
from judging.gate.rollback import Trigger
from judging.gate.shipping import MONITOR, SHIPPED
from judging.inputs.run_folders import Location, MeasuredRun, changed_settings
from judging.render.blocks import signed, span
from storage.errors import StorageError
from storage.formats.gate.history import Move, Record, append_record, read_history
from storage.formats.records import QuerySet, Reading, ReadOptions
from storage.workspace.folder import Workspace

FIRED, OK, CLOSED, NEEDS_LABELS = "fired", "ok", "window_closed", "needs_labels"


@dataclass(frozen=True)
class Watch:
    status: str
    trigger: Trigger
    change: str
    shipped_at: datetime
    # None for a trigger with no window.
    closes_at: datetime | None
    # With unjudged documents as 0. None if nothing was judged.
    shipped: float
    later: float | None
    # The value past which the trigger fires.
    limit: float
    warnings: tuple[str, ...]
    # Where either run has unjudged results: where the change since shipping will end once those are graded.
    interval: tuple[float, float] | None = None
    # The comparison to grade, and the command that opens its queue.
    comparison: str | None = None
    command: str | None = None

    @property
    def needs_labels(self) -> bool:
        return self.status == NEEDS_LABELS

    @property
    def fired(self) -> bool:
        return self.status == FIRED

    def __str__(self) -> str:
        metric = str(self.trigger.metric)
        shipped, later, limit = (wording.value(metric, one) for one in (self.shipped, self.later, self.limit))
        moved = f"{metric} was {shipped} when {self.change} shipped, and is {later} now"
        edge = f"{'below' if self.trigger.falls else 'above'} {limit}"
        if self.interval:
            moved = f"{metric} has moved by {span(self.interval)} since {self.change} shipped"
            edge = f"past {signed(self.limit - self.shipped)}"
        closes = f"{self.closes_at:%Y-%m-%d %H:%M} UTC" if self.closes_at else "the next change ships"
        return {
            FIRED: f"Roll back: {moved}. The trigger fires {edge}.",
            OK: f"Holding: {moved}. The trigger fires {edge}, until {closes}.",
            NEEDS_LABELS: f"Needs labels: {moved}. The trigger fires {edge}.",
            CLOSED: f"Not watched: the window closed on {closes}. {moved}.",
        }[self.status]

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "fired": self.fired,
            "metric": str(self.trigger.metric),
            "rule": str(self.trigger),
            "change": self.change,
            "shipped_at": self.shipped_at.isoformat(),
            "closes_at": self.closes_at and self.closes_at.isoformat(),
            "shipped": self.shipped,
            "later": self.later,
            "limit": self.limit,
            "interval": self.interval and list(self.interval),
            "comparison": self.comparison,
            "command": self.command,
            "warnings": list(self.warnings),
        }


def monitor(
    workspace: Workspace,
    config: GateConfig,
    run: Location,
    now: datetime,
    options: ReadOptions,
    grade: Grading | None = None,
) -> Watch:
    if (trigger := config.trigger) is None:
        raise JudgingError(f"{config.path} has no rollback_trigger. Add one, with a rule and a window.")
    metric = trigger.metric
    live, shipped = _shipped_value(config, metric, now)
    folders = _as_shipped(config, live, run, options)
    case = folders.case(workspace)
    case.require_strata(config)
    warnings = [*case.warnings, *_require_alike(live, folders, case, metric)]
    seen = case.observer.observe(metric)
    band = config.band(metric)
    closes_at = live.time + trigger.window if trigger.window else None
    closed, limit = bool(closes_at and now > closes_at), trigger.limit(shipped, band)
    watch = Watch(CLOSED, trigger, live.change, live.time, closes_at, shipped, seen.candidate, limit, ())
    inputs = dict(case.inputs)
    all_judged = live.inputs.get("judged") == 1 and seen.judged and seen.judged[1] == 1
    if not (closed or all_judged or config.complete) and metric.is_graded_within(folders.depth):
        watch = _on_labels(workspace, folders, live, watch, grade)
        inputs["ranges"] = {str(metric): [None, *(watch.interval or ())]}
    elif seen.candidate is None or (seen.problem and seen.baseline is not None):
        raise JudgingError(f"{run} cannot be checked: {metric} is {seen.problem}. Capture it with its costs.")
    else:
        warnings += _about_unjudged(live, seen)
        if not closed:
            watch = replace(watch, status=FIRED if trigger.fires(shipped, seen.candidate, band) else OK)
    changed = changed_settings(live.inputs.get("settings", {}), case.inputs["settings"])
    if changed:
        warnings.append(f"{run} has other settings than those shipped: {wording.settings(changed)}.")
    move = Move(str(metric), shipped, seen.candidate, str(trigger), watch.status)
    append_record(
        config.history, Record(now, MONITOR, live.change, watch.status, "", (move,), changed, inputs)
    )
    return replace(watch, warnings=(*warnings, *watch.warnings))


def _on_labels(
    workspace: Workspace, folders: Folders, live: Record, watch: Watch, grade: Grading | None
) -> Watch:
    """The trigger as a rule on the delta, so that an unjudged document neither fires it nor hides a fall."""
    config, trigger = folders.config, watch.trigger
    reference, gained, warnings = _what_shipped(folders, live, trigger.metric)
    room = watch.limit - watch.shipped + (2 * EPSILON if trigger.falls else -2 * EPSILON) * trigger.inclusive
    rule = Rule(trigger.metric, "delta", trigger.falls, room + gained, band=config.band(trigger.metric))
    pair, then = folders.pair, folders.labels
    queries = QuerySet(
        pair.queries, Reading("the queries of ship time", "shipped-queries", "", len(pair.queries))
    )
    sources = replace(
        folders.sources,
        baseline=reference,
        queries=queries,
        qrels=then if then and any(then.grades.values()) else None,
        names=("shipped", "later"),
    )
    runs = LabelledRuns(
        workspace, config, sources, [config.with_tolerance(rule)], MONITOR, folders.scoring, folders.depth
    )
    _, result = runs.check(own_command(workspace, config, MONITOR, "--run", folders.candidate.path), grade)
    verdict = result.verdicts[0]
    low, high = verdict.forecast.interval if verdict.forecast else verdict.bounds or (-1, 1)
    added = wording.added_labels(result.labels_file) if result.labels_file else None
    return replace(
        watch,
        status=NEEDS_LABELS if verdict.holds is None else OK if verdict.holds else FIRED,
        interval=(low - gained, high - gained),
        comparison=result.comparison,
        command=result.command,
        warnings=(*warnings, *runs.warnings, *filter(None, [added])),
    )


def _what_shipped(folders: Folders, live: Record, metric: Metric) -> tuple[Path, float, list[str]]:
    """The run that shipped or, where that is gone, its baseline and what it gained on that."""
    run = folders.config.path.parent / str(live.inputs.get("run"))
    with suppress(StorageError, JudgingError):
        then = replace(folders, candidate=MeasuredRun.open(run, folders.options))
        if then.pair.source_hashes[1] == live.inputs.get("run_hash"):
            return run, 0, []
    move = next(move for move in live.moves if move.metric == str(metric))
    gained = live.delta_of(move)
    if gained is None:
        raise JudgingError(
            f"{run} no longer holds the run that shipped, and too little was graded then to go by its score. "
            "Put that run back, or capture what is live and record it with `diffset ship`."
        )
    doubt = f"{run} no longer holds the run that shipped, so this rests on its recorded delta of {signed(gained)}."
    return folders.baseline.path, gained, [doubt]


def _shipped_value(config: GateConfig, metric: Metric, now: datetime) -> tuple[Record, float]:
    ships = [record for record in read_history(config.history) if record.event in SHIPPED]
    if not ships:
        raise JudgingError(
            Message(f"{config.history} records nothing as shipped. Record it with ", Action("ship"), ".")
        )
    if now < ships[0].time:
        raise JudgingError(
            Message(
                f"The run is dated {now.isoformat()}, before the first change shipped "
                f"({ships[0].time.isoformat()}). Check the time given with ",
                Option("at"),
                ", and its zone.",
            )
        )
    live = [record for record in ships if record.time <= now][-1]
    for move in live.moves:
        if move.metric == str(metric) and (move.candidate is not None or live.range_of(move.metric)):
            return live, move.candidate or 0
    raise JudgingError(
        Message(
            f"No {metric} was recorded for {live.change}, the last change shipped. Record it with ",
            Action("ship", (Option("run", "FOLDER"),)),
            ".",
        )
    )


def _as_shipped(config: GateConfig, live: Record, run: Location, options: ReadOptions) -> Folders:
    """The queries and labels of ship time, though the gate file may have moved on to the next change."""
    root = config.path.parent
    baseline = root / str(live.inputs.get("baseline"))
    labels = [root / path for path in live.inputs.get("qrels", ())]
    if config.weighted is None and not live.inputs.get("weights_hash"):
        # It shipped on a plain mean, which only another plain mean can be held against.
        config = copy(config)
        config.weighted = False
    present = [path for path in labels if path.exists()]
    return Folders.open(config, baseline if baseline.exists() else config.baseline, run, present, options)


def _require_alike(live: Record, folders: Folders, case: GateCase, metric: Metric) -> list[str]:
    then, today = live.inputs.get("corpus_snapshot"), case.inputs["corpus_snapshot"]
    if then and today and then != today:
        _refuse("corpus snapshots", f"{live.change} shipped on {then}, and this run is on {today}")
    if detail := comparability.other_queries(
        folders.baseline, folders.candidate, folders.pair, folders.counts_gaps
    ):
        _refuse("query sets", detail)
    compared = {"queries_hash": "query sets"}
    if metric.stratum:
        compared["strata_hash"] = "strata"
    if metric.measure or metric.name == NO_RESULTS:
        compared["weights_hash"] = "weights"
    if metric.measure:
        compared |= {"labels_hash": "qrels", "scoring": "scorings", "parent_separator": "parent separators"}
    for key, what in compared.items():
        if live.inputs.get(key) != case.inputs[key]:
            files = ", ".join([str(live.inputs.get("baseline")), *live.inputs.get("qrels", ())])
            _refuse(what, f"{live.change} was measured with the gate file and {files} as they were then")
    if bool(then) == bool(today):
        return []
    return ["Only one of the two runs names its corpus_snapshot, so a changed corpus would go unnoticed."]


def _refuse(what: str, detail: str) -> NoReturn:
    raise JudgingError(
        Message(
            f"The {what} differ, so this is not like for like: {detail}. Measure again on what "
            "was used at ship time, or replay the baseline on today's inputs (",
            Action("baseline replay"),
            ") and check the gate.",
        )
    )


def _about_unjudged(live: Record, seen: Observation) -> list[str]:
    then = live.inputs.get("judged")
    if not isinstance(then, float) or seen.judged is None or seen.judged[1] > then - 0.01:
        return []
    return [
        Message(
            f"{seen.judged[1]:.0%} of this run's results are judged, against {then:.0%} at "
            "ship time. Unjudged documents count as 0, so part of a drop may be missing "
            "labels: grade them with ",
            Action("compare"),
            ".",
        )
    ]
