"""The calls of `workbench.gates`."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from judging.errors import JudgingError, Message, Option
from judging.inputs.run_folders import Location
from judging.workflows.gates import checking, monitoring, shipping, timeline
from judging.workflows.gates.bands import Noise, measure_noise
from judging.workflows.gates.case import Case
from judging.workflows.gates.config import GateConfig
from judging.workflows.gates.documents import to_junit, to_markdown
from judging.workflows.gates.from_comparison import comparison_case
from judging.workflows.gates.from_folders import Folders
from judging.workflows.gates.in_workspace import graded_case
from judging.workflows.gates.results import GateResult
from storage.formats.gate import stamps
from storage.formats.gate.history import append_record
from storage.formats.records import DEFAULT_OPTIONS, ReadOptions, Source
from storage.workspace import Workspace


class Gates:
    """`config` is the gate file's path. `at` stands in for the present time."""

    markdown = staticmethod(to_markdown)
    junit = staticmethod(to_junit)

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def check(
        self,
        config: Location,
        *,
        run: Location | None = None,
        comparison: str | None = None,
        candidate: str | None = None,
        qrels: Sequence[Location] = (),
        record: bool = False,
        at: datetime | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> GateResult:
        """`qrels` adds exported labels to the gate file's. Nothing is written unless `record` is set."""
        gate = GateConfig(config, options.encoding)
        rules, now = gate.rules(), _time(at)
        folders = None
        if candidate is not None and comparison is None:
            raise JudgingError(Message(Option("candidate"), " names a run of a ", Option("comparison"), "."))
        if run is not None and comparison is None:
            folders, case = self._run_case(gate, run, qrels, options)
        elif comparison is not None and run is None and not qrels:
            case = comparison_case(self._workspace, gate, comparison, options, candidate)
        else:
            raise JudgingError(
                Message(
                    "Give either ",
                    Option("run"),
                    ", with any ",
                    Option("qrels"),
                    ", or ",
                    Option("comparison"),
                    ".",
                )
            )
        result = checking.check(gate, rules, case, now)
        if record:
            append_record(gate.history, shipping.record_of(gate, case, result, now))
        if folders and result.labelling and (graded := graded_case(self._workspace, folders, case)):
            return replace(result, in_workspace=checking.check(gate, rules, graded, now))
        return result

    def ship(
        self,
        config: Location,
        *,
        run: Location | None = None,
        qrels: Sequence[Location] = (),
        name: str | None = None,
        override: str | None = None,
        revert: str | None = None,
        at: datetime | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> shipping.Shipment:
        """Checks the gate and records the outcome. `override` and `revert` are reasons to ship regardless."""
        shipping.require_reason(override, revert)
        gate, now = GateConfig(config, options.encoding), _time(at)
        if run is None:
            if revert is None:
                raise JudgingError(
                    Message(
                        "Name the run that ships with ", Option("run"), ". Only a revert can go without one."
                    )
                )
            return shipping.revert_unmeasured(gate, now, name, revert)
        rules, (_, case) = gate.rules(), self._run_case(gate, run, qrels, options)
        result = checking.check(gate, rules, case, now)
        return shipping.ship(gate, case, result, now, name=name, override=override, revert=revert)

    def monitor(
        self,
        config: Location,
        run: Location,
        *,
        at: datetime | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> monitoring.Watch:
        """Checks a later run against the rollback trigger of the last change shipped, and records that."""
        gate = GateConfig(config, options.encoding)
        return monitoring.monitor(self._workspace, gate, run, _time(at), options)

    def history(self, config: Location, metric: str | None = None) -> timeline.History:
        return timeline.history(GateConfig(config).history, metric)

    def noise(
        self,
        runs: Sequence[Location],
        *,
        config: Location | None = None,
        metrics: Sequence[str] = (),
        qrels: "Source | None" = None,
        queries: "Source | None" = None,
        parent_separator: str | None = None,
        out: Location | None = None,
        at: datetime | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> Noise:
        """Writes each metric's band to `out`. A gate file supplies the metrics, the queries and the qrels."""
        return measure_noise(
            runs,
            None if config is None else GateConfig(config, options.encoding),
            metrics=metrics,
            qrels=qrels,
            queries=queries,
            parent_separator=parent_separator,
            out=out,
            now=_time(at),
            options=options,
        )

    def _run_case(
        self, gate: GateConfig, run: Location, qrels: Sequence[Location], options: ReadOptions
    ) -> tuple[Folders, Case]:
        folders = Folders.open(gate, gate.baseline, run, [*gate.qrels, *qrels], options)
        return folders, folders.case(self._workspace, folders.require_alike())


def _time(at: datetime | None) -> datetime:
    """In whole seconds either way, so that a given time and the present one compare truly."""
    return stamps.now() if at is None else stamps.parse_time(at.isoformat(timespec="seconds"))
