"""The calls of `workbench.upkeep`."""

import os
import shutil
import time
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from judging.core.names import first_free
from judging.errors import Action, JudgingError, Message
from judging.workflows.upkeep import restoring
from judging.workflows.upkeep.checking import examine
from judging.workflows.upkeep.restoring import Restored
from storage import archives, atomic, backups, older_copies
from storage.archives import ArchiveSource
from storage.workspace import Workspace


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
        try:
            # Beside the backup, so that a workspace on a full disk can still be saved to another.
            with atomic.draft_folder(target.parent) as drafts:
                with workspace.database.closed():
                    files = backups.files_of(workspace)
                    for name in [name for name, file in files.items() if file.parent == workspace.path]:
                        shutil.copyfile(files.pop(name), drafts / name)
                with closing(Workspace(drafts)) as copy:
                    findings = examine(copy.database, workspace.bulk)
                problems = tuple(one.replace(str(drafts), str(workspace.path)) for one in findings.problems)
                if problems and target.exists():
                    raise JudgingError(
                        Message(
                            f"The workspace is damaged, so the earlier {target} was left as it is. Run ",
                            Action("check"),
                            ", or back up under a new name.",
                        )
                    )
                sound = {name: file for name, file in files.items() if file.name not in findings.bad_files}
                # In the locked folder, so that the next backup can tell what a killed one left.
                backups.write(drafts / "backup.zip", backups.files_of(copy) | sound)
                with atomic.replacing(target) as draft:
                    shutil.move(drafts / "backup.zip", draft)
        except OSError as error:
            raise atomic.cannot_write(target, error) from error
        older_copies.note(workspace.path, target)
        return Backup(target, findings.comparisons, findings.events, problems)

    def restore(self, source: ArchiveSource) -> Restored:
        """Verifies the backup, keeps a backup of what it replaces, and puts it in place."""
        return restoring.restore(self._workspace, source)

    def check(self) -> Checked:
        """Verifies hashes and references, and clears the drafts that killed processes left."""
        workspace = self._workspace
        workspace.require()
        # Opened anew, so that the file is read rather than this process's memory of it.
        workspace.close()
        findings = examine(workspace.database, workspace.bulk)
        cleared = sum(map(atomic.clear_abandoned, (workspace.path, workspace.path / "backups")))
        return Checked(findings.comparisons, findings.events, findings.files, findings.problems, cleared)
