"""The calls of `workbench.comparisons`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from judging.core.settings import Changes, Settings
from judging.inputs.sources import Given, Sources
from judging.state.comparison import load_state, snapshot
from judging.state.log import open_log
from judging.state.workload import Workload, workload_of
from judging.workflows.comparisons import drafts, reusing, saving, stored
from judging.workflows.comparisons.drafts import Draft
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, no_progress
from storage.repositories import comparisons
from storage.repositories.provenance import RunRecord
from storage.workspace import Workspace


@dataclass(frozen=True)
class Summary:
    name: str
    version: str
    baseline: str
    candidate: str
    base: str | None
    created_at: float
    archived: bool
    settings: Settings
    # The baseline, then each candidate.
    runs: tuple[RunRecord, ...] = ()


class Comparisons:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def create(
        self,
        baseline: Given,
        candidate: Given,
        *more: Given,
        name: str | None = None,
        run_names: Sequence[str] = (),
        qrels: "Given | None" = None,
        queries: "Given | None" = None,
        docs: "Given | None" = None,
        baseline_docs: "Given | None" = None,
        candidate_docs: "Given | None" = None,
        parent_separator: str | None = None,
        unit: str | None = None,
        depth: int = 10,
        keep_depth: int | None = None,
        version: str | None = None,
        reuse: bool = False,
        allow_other_run: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        progress: Progress = no_progress,
        **settings: Unpack[Changes],
    ) -> Workload:
        """Each input is a path, a DataFrame, a dict, or the name of a stored one.

        Repeating a comparison keeps its grades, and takes up new settings and texts.
        """
        sources = Sources(
            baseline, candidate, qrels, queries, docs, baseline_docs, candidate_docs,
            parent_separator=parent_separator, unit=unit, options=options, more=more, names=tuple(run_names),
        )  # fmt: skip
        # Checked first, so that a slip in a setting or a name costs no reading.
        Settings.at_depth(depth).changed(settings)
        saving.check_names(name, version)
        draft = self.read(
            sources, depth=depth, keep_depth=keep_depth, allow_other_run=allow_other_run, progress=progress
        )
        progress("Storing the comparison", None)
        return self.save(draft, name=name, version=version, reuse=reuse, **settings)

    def read(
        self,
        sources: Sources,
        *,
        depth: int = 10,
        keep_depth: int | None = None,
        allow_other_run: bool = False,
        progress: Progress = no_progress,
    ) -> Draft:
        """Reads and checks the inputs. Nothing is stored until `save`."""
        sources = stored.resolve(self._workspace, sources)
        return drafts.read(sources, depth, keep_depth, allow_other_run, progress)

    def preview(
        self,
        draft: Draft,
        *,
        name: str | None = None,
        version: str | None = None,
        **settings: Unpack[Changes],
    ) -> Workload:
        """The workload that `save` would give."""
        state = saving.foresee(self._workspace, draft, name, version, settings)
        return draft.with_warnings(reusing.with_offer(self._workspace, state))

    def save(
        self,
        draft: Draft,
        *,
        name: str | None = None,
        version: str | None = None,
        reuse: bool = False,
        **settings: Unpack[Changes],
    ) -> Workload:
        state = saving.save(self._workspace, draft, name, version, settings)
        if reuse:
            return draft.with_warnings(self.reuse(state.record.name))
        return draft.with_warnings(reusing.with_offer(self._workspace, state))

    def workload(self, name: str, *, offer_reuse: bool = True) -> Workload:
        """Counting the reusable pairs reads every other comparison's grades."""
        state = load_state(self._workspace, name)
        return reusing.with_offer(self._workspace, state) if offer_reuse else workload_of(state)

    def reuse(self, name: str) -> Workload:
        """Takes over earlier comparisons' grades for the same query and text, recording where each came from."""
        copies = reusing.copies_for(self._workspace, load_state(self._workspace, name))
        with open_log(self._workspace, name) as log:
            log.append([event for event in copies if event.request_id not in log.ledger.events])
        workload = workload_of(load_state(self._workspace, name))
        if workload.reused or not workload.queued:
            return workload
        return replace(workload, warnings=(*workload.warnings, reusing.NOTHING_REUSED))

    def settings(self, name: str) -> Settings:
        with open_log(self._workspace, name) as log:
            return log.settings

    def configure(self, name: str, **settings: Unpack[Changes]) -> Workload:
        """Every grade stays, whatever changes."""
        with open_log(self._workspace, name) as log:
            changed = saving.changed_settings(snapshot(log), settings)
            comparisons.update(log.connection, log.record._replace(settings=changed.to_json()))
        return self.workload(name)

    def archive(self, name: str, archived: bool = True) -> None:
        """Hides a comparison from lists. It keeps its grades, and still opens by name."""
        with open_log(self._workspace, name) as log:
            comparisons.update(log.connection, log.record._replace(archived=archived))

    def stored_inputs(self) -> dict[str, tuple[str, ...]]:
        """The names that `Stored` takes, newest first, under run, queries, qrels and docs."""
        return stored.names(self._workspace)

    def list(self, *, include_archived: bool = False) -> tuple[Summary, ...]:
        """Newest first."""
        if not self._workspace.exists():
            return ()
        with self._workspace.database.transaction() as connection:
            records = comparisons.newest_first(connection)
        return tuple(
            Summary(
                name=record.name,
                version=record.version,
                baseline=record.baseline_name,
                candidate=record.candidate_name,
                base=record.base_name,
                created_at=record.created_at,
                archived=record.archived,
                settings=Settings.from_json(record.settings),
                runs=record.runs,
            )
            for record in records
            if include_archived or not record.archived
        )
