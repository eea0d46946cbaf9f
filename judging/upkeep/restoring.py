"""Putting a backup in a workspace's place, without losing what was there."""

import time
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from judging.errors import Action, Message, counted
from judging.evaluation.names import first_free
from judging.upkeep.checking import examine
from storage import atomic
from storage.errors import InputError, StorageError, WorkspaceError
from storage.workspace import backups, integrity, privacy, tally
from storage.workspace.archives import ArchiveSource
from storage.workspace.bulk import LayeredStore
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons


@dataclass(frozen=True)
class Restored:
    comparisons: int
    events: int
    # A backup of what was replaced. None if there was no workspace.
    kept: Path | None
    # Events that only `kept` holds. None if its database cannot be read.
    left_behind: int | None
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "kept": self.kept and str(self.kept)}


def restore(workspace: Workspace, source: ArchiveSource) -> Restored:
    try:
        with atomic.draft_folder(workspace.path) as drafts:
            incoming, outgoing = Workspace(drafts), Workspace(drafts / "replaced")
            name = backups.unpack(source, drafts)
            with closing(incoming):
                try:
                    findings = examine(incoming.database, LayeredStore(incoming.bulk.folder, workspace.bulk))
                    if not findings.database_opens:
                        raise WorkspaceError("Its database is damaged. Nothing was changed.")
                    restored = _event_ids(incoming)
                    _mark_restored(incoming)
                except WorkspaceError as error:
                    problem = error.message.replace(str(incoming.database.path), "Its database")
                    raise InputError(name, "cannot restore it. " + problem) from error
            kept = _swap(workspace, incoming, outgoing)
            left_behind = None if kept else 0
            with suppress(StorageError), closing(outgoing):
                left_behind = len(_event_ids(outgoing) - restored) if outgoing.exists() else left_behind
    except OSError as error:
        raise atomic.cannot_write(workspace.path, error) from error
    warnings = [f"The backup was made of a damaged workspace. {problem}" for problem in findings.problems]
    if left_behind:
        warnings.append(
            Message(
                f"The backup lacks {counted(left_behind, 'event')} of the workspace's grade logs. "
                f"To get that work back, restore {kept} into another folder, and move it over with ",
                Action("bundle"),
                ".",
            )
        )
    return Restored(findings.comparisons, findings.events, kept, left_behind, tuple(warnings))


def _event_ids(workspace: Workspace) -> set[tuple[str, str]]:
    with workspace.database.transaction() as connection:
        return integrity.event_ids(connection)


def _mark_restored(workspace: Workspace) -> None:
    """An open app keeps a log in memory while its record is the same, trusting that logs only grow."""
    with suppress(ValueError), workspace.database.transaction() as connection:
        for record in comparisons.newest_first(connection):
            provenance = record.provenance.changed(restored_at=time.time())
            comparisons.update(connection, record._replace(provenance=provenance))


def _swap(workspace: Workspace, incoming: Workspace, outgoing: Workspace) -> Path | None:
    """Killed at any step, it leaves the old workspace or the new one. No bulk file is ever removed."""
    new_files, kept = backups.files_of(incoming), None
    if backups.WAL_NAME in new_files:
        # Closing a database folds its .wal in, unless the disk is full.
        raise WorkspaceError(f"The disk of {workspace.path} is full. Nothing was changed. Free some space.")
    new_database = new_files.pop(incoming.database.path.name)
    with workspace.database.closed():
        if any(path.parent == workspace.path for path in backups.files_of(workspace).values()):
            folder = workspace.path / "backups"
            stem = first_free(
                time.strftime("before-restore-%Y%m%d-%H%M%S"), {path.stem for path in folder.glob("*")}
            )
            backups.copy_database(workspace, outgoing.path)
            backups.write(kept := folder / f"{stem}.zip", outgoing, backups.data_of(workspace))
            tally.forget(outgoing.database.path)
        else:
            privacy.protect(workspace.database.path)
        workspace.bulk.folder.mkdir(exist_ok=True)
        for name, path in new_files.items():
            atomic.move(path, workspace.path / name)
        tally.forget(workspace.database.path)
        # Only a damaged database still has one, and it must not be replayed onto the new.
        (workspace.path / backups.WAL_NAME).unlink(missing_ok=True)
        atomic.move(new_database, workspace.database.path)
    return kept
