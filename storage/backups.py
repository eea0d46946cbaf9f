"""The backup file: a workspace's own files, each with its hash."""

import re
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from storage import archives, fingerprints
from storage.archives import BACKUP, ArchiveSource
from storage.errors import InputError
from storage.formats.limits import MB
from storage.workspace import DATABASE_NAME, Workspace

WAL_NAME = f"{DATABASE_NAME}.wal"
_BULK_FILE = r"data/[a-z]+-[0-9a-f]+\.parquet"
_MEMBER = re.compile(f"{re.escape(DATABASE_NAME)}|{re.escape(WAL_NAME)}|{_BULK_FILE}")


def files_of(workspace: Workspace) -> dict[str, Path]:
    """By their names in a backup. They belong together only while the database is closed."""
    found = [workspace.database.path, workspace.path / WAL_NAME, *sorted(workspace.bulk.folder.glob("*"))]
    named = {path.relative_to(workspace.path).as_posix(): path for path in found if path.exists()}
    return {name: path for name, path in named.items() if _MEMBER.fullmatch(name)}


def write(path: Path, files: Mapping[str, Path]) -> None:
    with archives.writing(path, BACKUP) as archive:
        archive.add_header({"files": {name: fingerprints.of_file(file) for name, file in files.items()}})
        for name, file in files.items():
            with file.open("rb") as stream:
                archive.add(name, iter(partial(stream.read, MB), b""))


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
