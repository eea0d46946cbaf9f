"""The shell command that opens the queue for the rules that lack labels."""

import shlex
from collections.abc import Sequence

from judging.core.evidence import Evidence
from judging.core.gate.verdicts import Verdict
from judging.core.settings import MAX_DEPTH, Settings
from judging.workflows.gates.config import GateConfig
from judging.workflows.loading.sources import Sources
from judging.workflows.loading.state import State
from storage.formats.records import DEFAULT_OPTIONS
from storage.workspace import DEFAULT_FOLDER, Workspace

# The only scope that settles every rule. The queue serves the weightiest pairs first, so it costs no more.
_WIDEST = "union"


def compare_command(
    workspace: Workspace,
    config: GateConfig,
    sources: Sources,
    evidence: Evidence,
    verdicts: Sequence[Verdict],
) -> str | None:
    cutoffs = [verdict.rule.metric.measure.k for verdict in verdicts if verdict.rule.metric.measure]
    if min(cutoffs) > MAX_DEPTH:
        return None
    depth = max(evidence.depth, *(k for k in cutoffs if k <= MAX_DEPTH))
    usual, options = Settings.at_depth(depth), sources.options
    # Each flag's value, and the value for which it can be left out.
    flags: dict[str, tuple[object, object]] = {
        "-k": (depth, Settings().depth),
        "--parent-separator": (sources.parent_separator, None),
        "--docs": (sources.docs, None),
        "--scale": (_span(evidence.scale), _span(usual.scale.grades)),
        "--gain": (evidence.scoring.gain, usual.gain),
        "--relevant-from": (evidence.scoring.relevant_from, usual.relevant_from),
        "--confidence": (config.confidence, usual.confidence),
        "--encoding": (options.encoding, DEFAULT_OPTIONS.encoding),
        "--order-by": (options.order_by, DEFAULT_OPTIONS.order_by),
    }
    # The comparison takes the first rule that it can express as its margin, to tell the labeller when to stop.
    for rule in (verdict.rule for verdict in verdicts):
        measure = rule.metric.measure
        whole = measure and measure.family != "judged" and measure.k <= depth and not rule.metric.stratum
        if whole and rule.kind == "delta" and rule.at_least and -1 <= rule.threshold <= 0:
            flags |= {
                "--measure": (str(measure), usual.measure),
                "--margin": (abs(rule.threshold), usual.margin),
            }
            break
    words = [word for flag, (value, default) in flags.items() if value != default for word in (flag, value)]
    words += [word for role, name in options.columns.items() for word in ("--column", f"{role}={name}")]
    runs = [sources.baseline, sources.candidate]
    return _command(workspace, "compare", runs, *words, "--scope", _WIDEST, "--open")


def queue_command(workspace: Workspace, state: State, verdicts: Sequence[Verdict]) -> str | None:
    """None if no pair is left that a labeller could be asked about."""
    needed = max(verdict.labels_needed for verdict in verdicts)
    if not needed:
        return None
    name = [state.record.name]
    queue = _command(workspace, "queue", name, "--open")
    waiting, widest = len(state.queued()), len(state.queued(_WIDEST))
    if waiting >= min(needed, widest):
        return queue if waiting else None
    return f"{_command(workspace, 'configure', name, '--scope', _WIDEST)} && {queue}"


def _span(grades: Sequence[float]) -> str:
    return f"{grades[0]:g}-{grades[-1]:g}"


def _command(workspace: Workspace, verb: str, operands: Sequence[object], *flags: object) -> str:
    """It may be pasted into another shell, so it does not count on $DIFFSET_WORKSPACE."""
    usual = workspace.path == Workspace().path == Workspace(DEFAULT_FOLDER).path
    options = [*flags, *(() if usual else ("--workspace", workspace.path))]
    dashed = any(str(operand).startswith("-") for operand in operands)
    words = [*options, "--", *operands] if dashed else [*operands, *options]
    return shlex.join(["diffset", verb, *map(str, words)])
