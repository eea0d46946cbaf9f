"""A case from a comparison in the workspace, with the grades given so far."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from judging.errors import Action, Message, Option
from judging.evaluation.rules.metrics import NO_RESULTS, RunCosts
from judging.evaluation.rules.observations import SIDES, Measurer
from judging.gate import comparability
from judging.gate.case import GateCase
from judging.gate.commands import queue_command
from judging.gate.config import GateConfig
from judging.inputs.run_folders import MeasuredRun, changed_settings
from judging.state.caveats import about_weights, caveats_of
from judging.state.comparison import State, load_state
from judging.state.passed_over import passed_over_in
from storage.errors import StorageError
from storage.formats.records import ReadOptions
from storage.formats.retrieval.runs import read_run
from storage.workspace.folder import Workspace


def comparison_case(
    workspace: Workspace, config: GateConfig, name: str, options: ReadOptions, run: str | None = None
) -> GateCase:
    """The comparison brings its own baseline and labels, so the gate file's are not read."""
    whole = load_state(workspace, name)
    state = whole.between(0, run or whole.best_candidate)
    record, queries = state.record, state.contents.queries
    measures = [metric.measure for metric in config.metrics if metric.measure]
    contrast = state.contrast_for(measures)
    wants_costs = any(metric.measure is None and metric.name != NO_RESULTS for metric in config.metrics)
    baseline, candidate = (_source_folder(state, side, options) for side in SIDES)
    warnings, changed = caveats_of(state), {}
    if baseline and candidate:
        warnings += comparability.require_same_corpus(baseline, candidate)
        changed = changed_settings(baseline.manifest.settings, candidate.manifest.settings)
    elif wants_costs:
        warnings.append(
            Message(
                "Costs come from the run folders that a comparison was made from, and "
                f"{record.name} has none, or they have changed. Check the cost rules with ",
                Action("gate", (Option("run", "FOLDER"),)),
                ".",
            )
        )
    priced = [run if wants_costs else None for run in (baseline, candidate)]
    costs = [run.costs(queries) if run else RunCosts() for run in priced]
    warnings += [warning for run in priced if run for warning in run.cost_warnings(queries)]
    evidence = replace(
        contrast.evidence,
        scoring=config.scoring(contrast.evidence.scoring),
        weights=config.weights(queries, state.settings.weighted),
    )
    if evidence.weights is not None:
        warnings = [one for one in warnings if one not in about_weights(state)]
    return GateCase(
        baseline=record.baseline_name,
        candidate=record.candidate_name,
        queries=queries,
        observer=Measurer(contrast, (costs[0], costs[1])).on(evidence),
        changed_settings=changed,
        inputs={
            "comparison": record.name,
            "log_position": len(state.logged),
            "baseline_hash": record.provenance.source_hashes[0],
            "run_hash": record.provenance.source_hashes[1],
            "scoring": str(evidence.scoring),
        },
        labelling=partial(queue_command, workspace, state, evidence=evidence, confidence=config.confidence),
        warnings=tuple(warnings),
        passed_over=passed_over_in(state),
    )


def about_baseline(state: State, config: GateConfig, options: ReadOptions) -> str:
    """Empty unless the gate file names another baseline than the comparison's."""
    with suppress(StorageError):
        if config.names_baseline and not _holds(config.baseline, state, 0, options):
            return (
                f"This is against {state.record.baseline_name}, the comparison's baseline. CI checks against "
                f"{config.baseline}, which is another run, so its verdict may differ."
            )
    return ""


def _source_folder(state: State, side: str, options: ReadOptions) -> MeasuredRun | None:
    """The folder that a run was read from, if it still holds that run."""
    source = state.record.runs[SIDES.index(side)].folder
    if not source or not Path(source).is_dir() or not any(Path(source).glob("run.*")):
        return None
    return (
        MeasuredRun.open(source, options) if _holds(Path(source), state, SIDES.index(side), options) else None
    )


def _holds(source: Path, state: State, place: int, options: ReadOptions) -> bool:
    provenance, depth = state.record.provenance, state.settings.depth
    query_ids = state.contents.query_ids if provenance.own_queries else None
    found = read_run(source, options, depth=depth).rankings.fingerprint(depth, query_ids)
    return found == provenance.source_hashes[place]
