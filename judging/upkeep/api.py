"""The calls of `workbench.upkeep`."""

import os
import time
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from judging.errors import Action, JudgingError, Message
from judging.evaluation.names import first_free
from judging.upkeep import restoring
from judging.upkeep.checking import Findings, examine
from judging.upkeep.restoring import Restored
from storage import atomic
from storage.errors import StorageError
from storage.workspace import archives, backups, older_copies, tally
from storage.workspace.archives import ArchiveSource
from storage.workspace.folder import Workspace


@dataclass(frozen=True)
class Backup:
    path: Path
    comparisons: int
    events: int
    # Damage in the workspace. The backup holds everything else.
    problems: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "path": str(self.path)}


@dataclass(frozen=True)
class Checked:
    comparisons: int
    events: int
    files: int
    problems: tuple[str, ...]
    # Drafts that killed processes had left, now removed.
    cleared: int

    def to_json(self) -> dict[str, Any]:
        return {"ok": not self.problems, **asdict(self)}


class Upkeep:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def backup(self, path: str | os.PathLike[str] | None = None) -> Backup:
        """Copies the workspace as it is at one moment, and checks the copy. `path` is a file or a folder."""
        workspace, target = self._workspace, Path(path or "")
        workspace.require()
        if target.is_dir():
            taken = {file.stem for file in target.glob("diffset-backup-*")}
            target /= first_free(time.strftime("diffset-backup-%Y%m%d-%H%M%S"), taken) + ".zip"
        archives.require_replaceable(target, archives.BACKUP)
        atomic.clear_abandoned(target.parent)
        while (findings := self._copy_to(target)) is None:
            continue
        older_copies.note(workspace.path, target)
        return Backup(target, findings.comparisons, findings.events, findings.problems)

    def _copy_to(self, target: Path) -> Findings | None:
        """None if an erasure or a deletion took files from under the copy."""
        workspace, data = self._workspace, set[Path]()
        try:
            # Beside the backup, so that a workspace on a full disk can still be saved to another.
            with atomic.draft_folder(target.parent) as drafts:
                with workspace.database.closed():
                    copy, data = backups.copy_database(workspace, drafts), backups.data_of(workspace)
                with closing(copy):
                    findings = examine(copy.database, workspace.bulk)
                if not all(map(Path.exists, data)):
                    return None
                if findings.problems and target.exists():
                    raise JudgingError(
                        Message(
                            f"The workspace is damaged, so the earlier {target} was left as it is. Run ",
                            Action("check"),
                            ", or back up under a new name.",
                        )
                    )
                backups.write(target, copy, [file for file in data if file.name not in findings.bad_files])
        except (OSError, StorageError) as error:
            if not all(map(Path.exists, data)):
                return None
            if isinstance(error, StorageError):
                raise
            raise atomic.cannot_write(target, error) from error
        problems = tuple(one.replace(str(drafts), str(workspace.path)) for one in findings.problems)
        return replace(findings, problems=problems)

    def restore(self, source: ArchiveSource) -> Restored:
        """Verifies the backup, keeps a backup of what it replaces, and puts it in place."""
        return restoring.restore(self._workspace, source)

    def check(self, *, accept_loss: bool = False) -> Checked:
        """Verifies hashes and references, and clears the drafts that killed processes left.

        `accept_loss` lets a workspace that is missing acknowledged work be used again without it.
        """
        workspace = self._workspace
        workspace.require()
        if accept_loss:
            with workspace.database.closed():
                tally.forget(workspace.database.path)
        # Opened anew, so that the file is read rather than this process's memory of it.
        workspace.close()
        findings = examine(workspace.database, workspace.bulk)
        cleared = sum(map(atomic.clear_abandoned, (workspace.path, workspace.path / "backups")))
        return Checked(findings.comparisons, findings.events, findings.files, findings.problems, cleared)
