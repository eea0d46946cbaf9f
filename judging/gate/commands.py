"""The shell command that opens the queue for the rules that lack labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from judging import shell
from judging.evaluation.answer import margin_rule
from judging.evaluation.diffset import AUTO
from judging.evaluation.evidence import Evidence
from judging.evaluation.rules.rule import Rule
from judging.evaluation.rules.verdicts import Verdict
from judging.evaluation.scale import Scale
from judging.evaluation.settings import MAX_DEPTH, Changes, Settings
from judging.gate.config import DEFAULT_FILE, GateConfig
from judging.inputs.sources import Sources
from judging.state.comparison import State
from storage.formats.records import DEFAULT_OPTIONS, Qrels, ReadOptions
from storage.formats.run_folders.costs import AMOUNTS
from storage.workspace.folder import DEFAULT_FOLDER, Workspace

# The only scope that settles every rule. The queue serves the weightiest pairs first, so it costs no more.
_WIDEST = "union"
# A rule this little below a comparison's margin is, but for rare cases, settled together with it.
_NEARLY_THE_MARGIN = 0.005


@dataclass(frozen=True)
class Labelling:
    command: str
    # The same as arguments of `comparisons.create`. None where the comparison exists.
    to_create: Mapping[str, Any] | None = None
    # The scope that an existing comparison has to be widened to first, if any.
    scope: str | None = None
    # The settings that make an existing comparison's queue and stop banner serve the gate.
    changes: Changes = field(default_factory=lambda: Changes())


def compare_command(
    workspace: Workspace,
    config: GateConfig,
    sources: Sources,
    base: Qrels | None,
    evidence: Evidence,
    verdicts: Sequence[Verdict],
) -> Labelling | None:
    cutoffs = [verdict.rule.metric.measure.k for verdict in verdicts if verdict.rule.metric.measure]
    if min(cutoffs) > MAX_DEPTH:
        return None
    depth = max(evidence.depth, *(k for k in cutoffs if k <= MAX_DEPTH))
    usual = Settings.at_depth(depth)
    qrels = sources.qrels if isinstance(sources.qrels, Qrels) else None
    # Each argument's value, and the value for which it can be left out.
    arguments: dict[str, tuple[object, object]] = {
        "depth": (depth, Settings().depth),
        "qrels": (qrels.reading.source if qrels else None, None),
        "parent_separator": (sources.parent_separator, None),
        "docs": (sources.docs, None),
        "scale": (_span(evidence.scale), _span(Scale.of_base(base.top_grade if base else 0).grades)),
        "gain": (evidence.scoring.gain, usual.gain),
        "relevant_from": (evidence.scoring.relevant_from, usual.relevant_from),
        "confidence": (config.confidence, usual.confidence),
        "weighted": (config.weighted is not False, True),
    }
    for name, value in settings_serving([verdict.rule for verdict in verdicts], depth).items():
        arguments[name] = (value, [] if name == "gate_rules" else getattr(usual, name))
    given = {name: value for name, (value, default) in arguments.items() if value != default}
    given["scope"] = _WIDEST
    columns = {role: name for role, name in sources.options.columns.items() if role not in AMOUNTS}
    options = replace(sources.options, columns=columns, weights_needed=None)
    runs = {"baseline": sources.baseline, "candidate": sources.candidate}
    command = _command(workspace, "compare", list(runs.values()), *_flags(given, options), "--open")
    return Labelling(command, {**runs, **given, "options": options})


def settings_serving(rules: Sequence[Rule], depth: int) -> dict[str, Any]:
    """A comparison takes the first rule that it can express as its margin, and serves the others beside it."""
    served = [rule for rule in rules if rule.metric.is_graded_within(depth)]
    own = {}
    if first := next(filter(_is_a_margin, served), None):
        served.remove(first)
        own = {"measure": first.metric.name, "margin": abs(first.threshold), "tolerance": first.tolerance}
    return {**own, "gate_rules": [rule.in_full for rule in served]}


def own_command(workspace: Workspace, config: GateConfig, verb: str, *flags: object) -> str:
    """The command that was given, with --open."""
    named = () if config.path == Path(DEFAULT_FILE) else ("--config", config.path)
    return _command(workspace, verb, (), *flags, *named, "--open")


def _is_a_margin(rule: Rule) -> bool:
    return not rule.metric.stratum and rule.kind == "delta" and rule.at_least and -1 <= rule.threshold <= 0


def _flags(arguments: Mapping[str, object], options: ReadOptions = DEFAULT_OPTIONS) -> list[object]:
    reading = [
        (name, getattr(options, name))
        for name in ("encoding", "order_by")
        if getattr(options, name) != getattr(DEFAULT_OPTIONS, name)
    ]
    columns = [("column", f"{role}={name}") for role, name in options.columns.items()]
    encodings = [("encoding", f"{file}={name}") for file, name in options.encodings.items()]
    words: list[object] = []
    for name, value in (*arguments.items(), *reading, *columns, *encodings):
        flag = {"depth": "-k", "gate_rules": "--gate-rule"}.get(name, f"--{name.replace('_', '-')}")
        if isinstance(value, bool):
            words.append(flag if value else f"--no-{name}")
        else:
            words += (word for one in (value if isinstance(value, list) else [value]) for word in (flag, one))
    return words


def queue_command(
    workspace: Workspace,
    state: State,
    verdicts: Sequence[Verdict],
    *,
    evidence: Evidence | None = None,
    confidence: float = 0,
) -> Labelling | None:
    """None if no pair is left that a labeller could be asked about. `evidence` is scored as the gate scores."""
    needed, widest = max(verdict.labels_needed for verdict in verdicts), len(state.queued(_WIDEST))
    if not needed or not widest:
        return None
    settings = state.settings
    rules = [verdict.rule for verdict in verdicts if verdict.rule.metric.is_graded_within(settings.depth)]
    changes = _scored_alike(settings, evidence or state.evidence(), confidence)
    printed: dict[str, object] = dict(changes)
    if not {rule.in_full for rule in rules} <= set(settings.gate_rules):
        changes["gate_rules"] = [rule.in_full for rule in rules]
        if not all(_goes_with_the_margin(rule, state) for rule in rules):
            printed["gate_rules"] = changes["gate_rules"]
    if state.whole.is_race and state.whole.settings.gate_run != state.record.candidate_name:
        printed["gate_rules"] = changes["gate_rules"] = [rule.in_full for rule in rules]
        printed["gate_run"] = changes["gate_run"] = state.record.candidate_name
    widen = settings.scope not in (AUTO, _WIDEST)
    if widen:
        changes["scope"] = _WIDEST
    if widen and (printed or len(state.queued()) < min(needed, widest)):
        printed["scope"] = _WIDEST
    name = [state.record.name]
    steps = [_command(workspace, "configure", name, *_flags(printed))] if printed else []
    command = " && ".join([*steps, _command(workspace, "queue", name, "--open")])
    return Labelling(command, scope=_WIDEST if "scope" in printed else None, changes=changes)


def _scored_alike(settings: Settings, evidence: Evidence, confidence: float) -> Changes:
    changes = Changes()
    if evidence.scoring != settings.scoring:
        changes.update({"gain": evidence.scoring.gain, "relevant_from": evidence.scoring.relevant_from})
    if (evidence.weights is not None) != settings.weighted:
        changes["weighted"] = not settings.weighted
    if confidence > settings.confidence:
        changes["confidence"] = confidence
    return changes


def _goes_with_the_margin(rule: Rule, state: State) -> bool:
    own = margin_rule(state.settings)
    return (
        not state.whole.is_race
        and not state.answer.may_stop
        and (rule.metric, rule.kind, rule.at_least) == (own.metric, own.kind, own.at_least)
        and 0 <= own.threshold - rule.threshold <= _NEARLY_THE_MARGIN
        and rule.tolerance >= own.tolerance
    )


def _span(grades: Sequence[float]) -> str:
    return f"{grades[0]:g}-{grades[-1]:g}"


def _command(workspace: Workspace, verb: str, operands: Sequence[object], *flags: object) -> str:
    """It may be pasted into another shell, so it does not count on $DIFFSET_WORKSPACE."""
    usual = workspace.path == Workspace().path == Workspace(DEFAULT_FOLDER).path
    options = [*flags, *(() if usual else ("--workspace", workspace.path))]
    dashed = any(str(operand).startswith("-") for operand in operands)
    words = [*options, "--", *operands] if dashed else [*operands, *options]
    return shell.command_line(["diffset", verb, *map(str, words)])
