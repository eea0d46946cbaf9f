"""The backup file: a workspace's own files, each with its hash."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from storage import atomic, fingerprints
from storage.errors import DamagedError, InputError, WorkspaceError
from storage.formats.limits import MB
from storage.workspace import archives, cleanup, privacy, tally
from storage.workspace.archives import BACKUP, ArchiveSource
from storage.workspace.folder import DATABASE_NAME, Workspace

WAL_NAME = f"{DATABASE_NAME}.wal"
_BULK_FILE = r"data/[a-z]+-[0-9a-f]+\.parquet"
_MEMBER = re.compile(f"{re.escape(DATABASE_NAME)}|{re.escape(WAL_NAME)}|{_BULK_FILE}")


def files_of(workspace: Workspace) -> dict[str, Path]:
    """By their names in a backup. They belong together only while the database is closed."""
    found = [workspace.database.path, workspace.path / WAL_NAME, *sorted(workspace.bulk.folder.glob("*"))]
    named = {path.relative_to(workspace.path).as_posix(): path for path in found if path.exists()}
    return {name: path for name, path in named.items() if _MEMBER.fullmatch(name)}


def copy_database(workspace: Workspace, folder: Path) -> Workspace:
    """The database must be closed. The copy is wiped of what a full disk has kept the workspace from wiping."""
    copy = Workspace(folder)
    folder.mkdir(exist_ok=True)
    for file in (workspace.database.path, workspace.path / WAL_NAME, tally.file_of(workspace.database.path)):
        if file.exists():
            shutil.copyfile(file, folder / file.name)
    if cleanup.is_due(workspace.database.path):
        copy.ask_for_cleanup()
    return copy


def data_of(workspace: Workspace) -> set[Path]:
    return {file for file in files_of(workspace).values() if file.parent == workspace.bulk.folder}


def write(path: Path, copy: Workspace, data: Collection[Path]) -> None:
    """Of a database that nobody else uses, and the `data` that it needs: all, if it is too damaged to say."""
    with suppress(DamagedError, ValueError), closing(copy):
        if copy.exists():
            needed = {file.name for file in copy.needed_files()}
            data = [file for file in data if file.name in needed]
            if copy.clean_up():
                raise WorkspaceError(
                    f"Cannot write {path} without what was erased or deleted, for want of room. "
                    "Free some disk space, then try again."
                )
    files = {name: file for name, file in files_of(copy).items() if file.parent == copy.path}
    files |= {f"data/{file.name}": file for file in sorted(data)}
    # In the copy's locked folder, so that the next command can tell what a killed one left.
    with archives.writing(packed := copy.path / "backup.zip", BACKUP) as archive:
        archive.add_header({"files": {name: fingerprints.of_file(file) for name, file in files.items()}})
        for name, file in files.items():
            with file.open("rb") as stream:
                archive.add(name, iter(partial(stream.read, MB), b""))
    with atomic.replacing(path) as draft:
        shutil.move(packed, draft)
        privacy.close(draft)


def kept_by_restores(workspace: Workspace) -> list[Path]:
    return sorted(workspace.path.glob("backups/before-restore-*.zip"))


@contextmanager
def opened(path: Path, beside: Workspace) -> Iterator[Workspace]:
    """The backup as a workspace that lasts for the block."""
    with atomic.draft_folder(beside.path) as drafts, closing(Workspace(drafts)) as copy:
        unpack(path, drafts)
        yield copy


def unpack(source: ArchiveSource, folder: Path) -> str:
    """Makes a workspace of the empty `folder`, verifying every file. Returns what to call the source."""
    with archives.reading(source, BACKUP) as archive:
        files = archive.header.get("files")
        if (
            not isinstance(files, dict)
            or DATABASE_NAME not in files
            or not all(map(_MEMBER.fullmatch, files))
        ):
            raise archive.damaged("its header does not list a workspace's files")
        if archive.unpacked_bytes > (free := shutil.disk_usage(folder).free):
            raise InputError(
                archive.source,
                f"it needs {archive.unpacked_bytes / MB:,.1f} MB, and the workspace's disk has "
                f"{free / MB:,.1f} MB free. Nothing was changed. Free some disk space, then try again.",
            )
        (folder / "data").mkdir()
        for name, file_hash in files.items():
            with (folder / name).open("wb") as stream:
                stream.writelines(archive.pieces(name))
            if fingerprints.of_file(folder / name) != file_hash:
                raise archive.damaged(f"{name} does not match its hash")
        return archive.source
