"""The shell command that opens the queue for the rules that lack labels."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from judging.core.evidence import Evidence
from judging.core.gate.verdicts import Verdict
from judging.core.settings import MAX_DEPTH, Settings
from judging.inputs.sources import Sources
from judging.state.comparison import State
from judging.workflows.gates.config import GateConfig
from storage.formats.records import DEFAULT_OPTIONS, Qrels, ReadOptions
from storage.formats.run_folders.costs import AMOUNTS
from storage.workspace import DEFAULT_FOLDER, Workspace

# The only scope that settles every rule. The queue serves the weightiest pairs first, so it costs no more.
_WIDEST = "union"


@dataclass(frozen=True)
class Labelling:
    command: str
    # The same as arguments of `comparisons.create`. None where the comparison exists.
    to_create: Mapping[str, Any] | None = None
    # The scope that an existing comparison has to be widened to first, if any.
    scope: str | None = None


def compare_command(
    workspace: Workspace,
    config: GateConfig,
    sources: Sources,
    evidence: Evidence,
    verdicts: Sequence[Verdict],
) -> Labelling | None:
    cutoffs = [verdict.rule.metric.measure.k for verdict in verdicts if verdict.rule.metric.measure]
    if min(cutoffs) > MAX_DEPTH:
        return None
    depth = max(evidence.depth, *(k for k in cutoffs if k <= MAX_DEPTH))
    usual = Settings.at_depth(depth)
    # Each argument's value, and the value for which it can be left out.
    arguments: dict[str, tuple[object, object]] = {
        "depth": (depth, Settings().depth),
        "qrels": (sources.qrels.reading.source if isinstance(sources.qrels, Qrels) else None, None),
        "parent_separator": (sources.parent_separator, None),
        "docs": (sources.docs, None),
        "scale": (_span(evidence.scale), _span(usual.scale.grades)),
        "gain": (evidence.scoring.gain, usual.gain),
        "relevant_from": (evidence.scoring.relevant_from, usual.relevant_from),
        "confidence": (config.confidence, usual.confidence),
    }
    # The comparison takes the first rule that it can express as its margin, to tell the labeller when to stop.
    for rule in (verdict.rule for verdict in verdicts):
        measure = rule.metric.measure
        whole = measure and measure.family != "judged" and measure.k <= depth and not rule.metric.stratum
        if whole and rule.kind == "delta" and rule.at_least and -1 <= rule.threshold <= 0:
            arguments |= {
                "measure": (str(measure), usual.measure),
                "margin": (abs(rule.threshold), usual.margin),
            }
            break
    given = {name: value for name, (value, default) in arguments.items() if value != default}
    given["scope"] = _WIDEST
    columns = {role: name for role, name in sources.options.columns.items() if role not in AMOUNTS}
    options = replace(sources.options, columns=columns)
    runs = {"baseline": sources.baseline, "candidate": sources.candidate}
    command = _command(workspace, "compare", list(runs.values()), *_flags(given, options), "--open")
    return Labelling(command, {**runs, **given, "options": options})


def _flags(arguments: Mapping[str, object], options: ReadOptions) -> list[object]:
    reading = [
        (name, getattr(options, name))
        for name in ("encoding", "order_by")
        if getattr(options, name) != getattr(DEFAULT_OPTIONS, name)
    ]
    columns = [("column", f"{role}={name}") for role, name in options.columns.items()]
    encodings = [("encoding", f"{file}={name}") for file, name in options.encodings.items()]
    return [
        word
        for name, value in (*arguments.items(), *reading, *columns, *encodings)
        for word in ("-k" if name == "depth" else f"--{name.replace('_', '-')}", value)
    ]


def queue_command(workspace: Workspace, state: State, verdicts: Sequence[Verdict]) -> Labelling | None:
    """None if no pair is left that a labeller could be asked about."""
    needed = max(verdict.labels_needed for verdict in verdicts)
    if not needed:
        return None
    name = [state.record.name]
    queue = _command(workspace, "queue", name, "--open")
    waiting, widest = len(state.queued()), len(state.queued(_WIDEST))
    if waiting >= min(needed, widest):
        return Labelling(queue) if waiting else None
    widen = _command(workspace, "configure", name, "--scope", _WIDEST)
    return Labelling(f"{widen} && {queue}", scope=_WIDEST)


def _span(grades: Sequence[float]) -> str:
    return f"{grades[0]:g}-{grades[-1]:g}"


def _command(workspace: Workspace, verb: str, operands: Sequence[object], *flags: object) -> str:
    """It may be pasted into another shell, so it does not count on $DIFFSET_WORKSPACE."""
    usual = workspace.path == Workspace().path == Workspace(DEFAULT_FOLDER).path
    options = [*flags, *(() if usual else ("--workspace", workspace.path))]
    dashed = any(str(operand).startswith("-") for operand in operands)
    words = [*options, "--", *operands] if dashed else [*operands, *options]
    return shlex.join(["diffset", verb, *map(str, words)])
