"""The gate's rules on answers. Their verdicts take the place of those that the rankings could not give."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from judging.answers import creating
from judging.answers.ballots import SCALE
from judging.answers.rules import verdict_on
from judging.errors import JudgingError, counted, unknown_name
from judging.evaluation.measures import DEFAULT_SCORING
from judging.evaluation.rules.observations import Observation
from judging.evaluation.rules.verdicts import Status, Verdict
from judging.evaluation.settings import THESE_QUERIES, Changes
from judging.gate.commands import Labelling
from judging.gate.config import GateConfig, blaming
from judging.gate.labelled_runs import Grading
from judging.gate.labels import Labels, Listed
from judging.gate.results import GateResult, LabelsFile
from judging.gate.setting_up import keep_out_of_git
from judging.inputs.run_folders import UNJUDGED_ANSWERS
from judging.state.caveats import caveats_of
from judging.state.comparison import State, load_state
from judging.state.log import WorkspaceInUse
from judging.state.pool_index import query_hash
from storage import fingerprints
from storage.workspace.folder import Workspace

_NO_RULE = (
    "The runs hold generated answers, and no rule is about them, so wrong answers would pass. "
    "Add one on preference or unsupported_share."
)


def about_answers(result: GateResult, config: GateConfig) -> GateResult:
    """In place of the remark that a comparison of rankings makes."""
    others = [one for one in result.warnings if not one.startswith(UNJUDGED_ANSWERS)]
    unjudged = len(others) < len(result.warnings) and not config.voted_rules
    return replace(result, warnings=(*others, *[_NO_RULE] * unjudged))


def serving(config: GateConfig, state: State) -> Changes:
    """The settings with which a comparison's stop banner follows the gate."""
    rules = [rule for rule in config.voted_rules if rule.blocks] or config.voted_rules
    return {
        "gate_rules": [rule.in_full for rule in rules],
        "confidence": config.confidence,
        "weighted": config.weights(state.contents.queries, state.settings.weighted) is not None,
    }


def on_comparison(config: GateConfig, state: State, command: str) -> GateResult:
    """Of a comparison of answers alone. It can measure no other rule."""
    for metric, setting in config.metric_settings:
        if metric.is_voted and metric.stratum and metric.stratum not in state.contents.strata:
            with blaming(setting):
                raise unknown_name("stratum", metric.stratum, state.contents.strata)
    changes = serving(config, state)
    state = replace(state, settings=state.settings.changed(changes))
    unmeasured = Observation(None, None, "not measured: this compares answers alone")
    verdicts = tuple(
        verdict_on(state, rule, config.confidence) if rule.metric.is_voted else Verdict(rule, unmeasured)
        for rule in config.rules()
    )
    needed, warnings = max(verdict.labels_needed for verdict in verdicts), caveats_of(state)
    if needed and (stuck := len(state.by_people.ungraded()) - len(state.by_people.queued())):
        warnings.append(
            f"{counted(stuck, 'question')} skipped or in dispute can keep a rule open. Have someone else vote on "
            "them, or settle them on the Review page."
        )
    return GateResult(
        baseline=state.record.baseline_name,
        candidate=state.record.candidate_name,
        comparison=state.record.name,
        queries=len(state.contents.queries),
        scoring=DEFAULT_SCORING,
        diff_only=False,
        verdicts=verdicts,
        labels_needed=needed,
        labelling=Labelling(command, changes=changes) if needed else None,
        monthly_cost=None,
        worst_queries=(),
        changed_settings={},
        warnings=tuple(warnings),
    )


def on_labels_file(
    workspace: Workspace,
    config: GateConfig,
    draft: creating.AnswersDraft,
    command: str,
    grade: Grading | None,
    before_voting: Sequence[Callable[[], None]] = (),
) -> GateResult:
    """As `LabelledRuns.check`: the verdict rests on the file alone."""
    identity = [
        [system.fingerprint for system in draft.systems],
        list(map(query_hash, draft.queries.values())),
    ]
    name = f"gate-answers-{fingerprints.of_value(identity)[:8]}"
    try:
        stored = load_state(workspace, name) if workspace.exists() else None
    except JudgingError:
        stored = None
    with tempfile.TemporaryDirectory(prefix="diffset-") as folder, closing(WorkspaceInUse(folder)) as scratch:
        state = creating.save(scratch, draft, name, {})
        labels = Labels(config, Listed.in_comparison(state), SCALE.grades)
        labels.collect(workspace, stored)
        creating.save(scratch, draft, name, dict(labels.settings))
        labels.bring_into(scratch, name)
        result = on_comparison(config, load_state(scratch, name), command)
        changes = {**labels.settings, **serving(config, state), "answer_for": THESE_QUERIES}
    if result.labelling or stored:
        for step in before_voting:
            step()
        keep_out_of_git(workspace)
        creating.save(workspace, draft, name, changes)
        labels.bring_into(workspace, name)
    if grade and result.labelling:
        grade(name)
        return on_labels_file(workspace, config, draft, command, None)
    return replace(
        result,
        comparison=name if result.labelling or stored else None,
        labelling=result.labelling and Labelling(command),
        labels_file=LabelsFile(str(labels.path), labels.added),
        warnings=(*draft.remarks, *labels.warnings, *result.warnings),
    )


def joined(rankings: GateResult, answers: GateResult) -> GateResult:
    """Grades that can block are asked for first, and then votes."""
    voted = {verdict.rule: verdict for verdict in answers.verdicts if verdict.rule.metric.is_voted}
    grades_first = any(verdict.status is Status.NEEDS_LABELS for verdict in rankings.verdicts)
    asking = answers if answers.labelling and not grades_first else rankings
    file, other = answers.labels_file, rankings.labels_file
    return replace(
        rankings,
        verdicts=tuple(voted.get(verdict.rule, verdict) for verdict in rankings.verdicts),
        comparison=asking.comparison or answers.comparison,
        labelling=asking.labelling,
        labels_needed=asking.labels_needed,
        labels_file=replace(file, added=file.added + other.added) if file and other else file,
        in_workspace=rankings.in_workspace and joined(rankings.in_workspace, answers),
        warnings=tuple(dict.fromkeys([*rankings.warnings, *answers.warnings])),
    )
