"""Grades that the workspace holds for two run folders, and that no exported file brings to the gate yet."""

from contextlib import suppress
from dataclasses import replace

from judging.errors import JudgingError
from judging.state.comparison import State, load_state
from judging.workflows.gates.case import Case, with_grades_of
from judging.workflows.gates.from_folders import Folders
from storage import fingerprints
from storage.errors import StorageError
from storage.repositories import comparisons
from storage.repositories.comparisons import ComparisonRecord
from storage.workspace import Workspace


def graded_case(workspace: Workspace, folders: Folders, case: Case) -> Case | None:
    """The same case on the grades of the comparison that has most for these runs, queries and base qrels."""
    if not workspace.exists():
        return None
    # A check of run folders must never fail because of a workspace that it does not need.
    with suppress(JudgingError, StorageError):
        with workspace.database.transaction() as connection:
            records = comparisons.newest_first(connection)
        states = (load_state(workspace, one.name) for one in records if _is_of(folders, one))
        fitting = (state for state in states if _fits(state, case))
        state = max(fitting, key=lambda state: sum(map(len, state.graded.values())), default=None)
        if state and state.graded and state.graded != case.observer.evidence.graded:
            found = with_grades_of(workspace, folders.config, state, case)
            return replace(found, inputs={**case.inputs, "comparison": state.record.name})
    return None


def _is_of(folders: Folders, record: ComparisonRecord) -> bool:
    provenance, depth = record.provenance, record.settings["depth"]
    if record.archived or len(record.runs) > 2 or depth < folders.depth:
        return False
    query_ids = list(folders.pair.queries) if provenance.own_queries else None
    ours = [run.fingerprint(depth, query_ids) for run in (folders.pair.baseline, folders.pair.candidate)]
    return ours == list(provenance.judged_hashes)


def _fits(state: State, case: Case) -> bool:
    evidence, contents = case.observer.evidence, state.contents
    return (
        list(evidence.query_ids) == contents.query_ids
        and case.observer.strata == contents.strata
        and fingerprints.of_grades(evidence.base) == fingerprints.of_grades(contents.stored_base[0])
    )
