"""Two runs laid before the gate, whether they come from folders or from a comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from judging.core.gate.observations import Observer
from judging.core.gate.verdicts import Verdict
from judging.workflows.gates.commands import Labelling
from judging.workflows.gates.config import GateConfig, blaming
from storage.formats.records import Query


@dataclass(frozen=True, eq=False)
class Case:
    baseline: str
    candidate: str
    queries: Mapping[str, Query]
    observer: Observer
    changed_settings: Mapping[str, list[Any]]
    # What was measured and on what, for the history.
    inputs: Mapping[str, Any]
    # Given the rules that lack labels, the way to their queue.
    labelling: Callable[[Sequence[Verdict]], Labelling | None]
    warnings: tuple[str, ...]

    def require_strata(self, config: GateConfig) -> None:
        for metric, setting in config.metric_settings:
            with blaming(setting):
                self.observer.rows(metric)


def strata_of(queries: Mapping[str, Query]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, query in enumerate(queries.values()):
        if query.stratum:
            rows.setdefault(query.stratum, []).append(row)
    return rows
