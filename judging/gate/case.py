"""Two runs laid before the gate, whether they come from folders or from a comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from judging.evaluation.obstacles import PassedOver
from judging.evaluation.rules.observations import Measurer
from judging.evaluation.rules.verdicts import Verdict
from judging.gate.commands import Labelling, queue_command
from judging.gate.config import GateConfig, blaming
from judging.state.comparison import State
from judging.state.passed_over import passed_over_in
from storage.formats.records import Query
from storage.workspace.folder import Workspace


@dataclass(frozen=True, eq=False)
class GateCase:
    baseline: str
    candidate: str
    queries: Mapping[str, Query]
    observer: Measurer
    changed_settings: Mapping[str, list[Any]]
    # What was measured and on what, for the history.
    inputs: Mapping[str, Any]
    # Given the rules that lack labels, the way to their queue.
    labelling: Callable[[Sequence[Verdict]], Labelling | None]
    warnings: tuple[str, ...]
    # None where the labels do not say why pairs were passed over.
    passed_over: PassedOver | None = None
    # Of the results, where they are at hand.
    titles: Mapping[tuple[str, str], str] = field(default_factory=dict)

    def require_strata(self, config: GateConfig) -> None:
        for metric, setting in config.metric_settings:
            with blaming(setting):
                self.observer.rows(metric)


def with_grades_of(workspace: Workspace, config: GateConfig, state: State, case: GateCase) -> GateCase:
    """The case on a comparison's grades and queue. Its scoring and its weights stay the gate's."""
    measures = [metric.measure for metric in config.metrics if metric.measure]
    theirs, ours = state.contrast_for(measures), case.observer.evidence
    evidence = replace(theirs.evidence, scoring=ours.scoring, weights=ours.weights)
    return replace(
        case,
        observer=Measurer(theirs, case.observer.costs).on(evidence),
        labelling=partial(queue_command, workspace, state, evidence=evidence, confidence=config.confidence),
        passed_over=passed_over_in(state),
    )


def on_other_grades(case: GateCase, other: GateCase) -> GateCase:
    """`other` is of the same runs. The names, the costs and what is recorded stay the first's."""
    return replace(
        case,
        observer=replace(other.observer, costs=case.observer.costs),
        labelling=other.labelling,
        passed_over=other.passed_over,
        titles=other.titles,
    )


def strata_of(queries: Mapping[str, Query]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, query in enumerate(queries.values()):
        if query.stratum:
            rows.setdefault(query.stratum, []).append(row)
    return rows
