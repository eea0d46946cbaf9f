"""Grades that the workspace holds for two run folders, and that no exported file brings to the gate yet."""

from contextlib import suppress
from dataclasses import replace

from judging.errors import JudgingError
from judging.gate.case import GateCase, with_grades_of
from judging.gate.from_folders import Folders
from judging.state.comparison import State, load_state
from storage import fingerprints
from storage.errors import StorageError
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons
from storage.workspace.repositories.comparisons import ComparisonRecord


def graded_case(workspace: Workspace, folders: Folders, case: GateCase) -> GateCase | None:
    """The same case on the grades of the comparison that has most for these runs, queries and base qrels."""
    if not workspace.exists():
        return None
    # A check of run folders must never fail because of a workspace that it does not need.
    with suppress(JudgingError, StorageError):
        with workspace.database.transaction() as connection:
            records = comparisons.newest_first(connection)
        places = ((one.name, _candidate_in(folders, one)) for one in records)
        states = (load_state(workspace, name).between(0, place) for name, place in places if place)
        fitting = (state for state in states if _fits(state, case))
        state = max(fitting, key=lambda state: sum(map(len, state.graded.values())), default=None)
        if state and state.graded and state.graded != case.observer.evidence.graded:
            found = with_grades_of(workspace, folders.config, state, case)
            return replace(found, inputs={**case.inputs, "comparison": state.record.name})
    return None


def _candidate_in(folders: Folders, record: ComparisonRecord) -> int | None:
    """The place of the folders' candidate among the runs, if the comparison has it and their baseline."""
    provenance, depth = record.provenance, record.settings["depth"]
    if record.archived or depth < folders.depth:
        return None
    query_ids = list(folders.pair.queries) if provenance.own_queries else None
    baseline, candidate = (
        run.fingerprint(depth, query_ids) for run in (folders.pair.baseline, folders.pair.candidate)
    )
    first, *rest = provenance.judged_hashes
    return rest.index(candidate) + 1 if baseline == first and candidate in rest else None


def _fits(state: State, case: GateCase) -> bool:
    evidence, contents = case.observer.evidence, state.contents
    return (
        list(evidence.query_ids) == contents.query_ids
        and case.observer.strata == contents.strata
        and fingerprints.of_grades(evidence.base) == fingerprints.of_grades(contents.base)
    )
