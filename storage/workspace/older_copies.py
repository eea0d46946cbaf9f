"""Backups and bundles that were made of a workspace, and which of them hold a text."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from storage.workspace import bulk
from storage.workspace.archives import BACKUP, BUNDLE
from storage.workspace.bulk import Row

# Beside the database and not in it, so that a restore forgets none.
_LIST = "copies.jsonl"
_HEADERS = {BACKUP.header_name, BUNDLE.header_name}


def note(workspace: Path, copy: Path) -> None:
    """A workspace on a full disk can still be copied, though not noted."""
    if (copy := copy.absolute()) not in _noted(workspace):
        with suppress(OSError), (workspace / _LIST).open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(str(copy)) + "\n")


def _noted(workspace: Path) -> list[Path]:
    found = []
    with suppress(OSError, ValueError):
        for line in (workspace / _LIST).read_text(encoding="utf-8").splitlines():
            with suppress(ValueError, TypeError):
                found.append(Path(json.loads(line)))
    return found


def newest(workspace: Path, count: int) -> list[Path]:
    found = filter(os.path.isfile, {*_noted(workspace), *workspace.glob("backups/*.zip")})
    return sorted(found, key=os.path.getmtime, reverse=True)[:count]


def holding(workspace: Path, tests: Mapping[str, Callable[[Row], bool]]) -> list[Path]:
    """Those with a row that passes the test for its kind of bulk file.

    The first release noted none, so the folders where they usually lie are searched too.
    """
    folders = workspace / "backups", workspace, workspace.parent, Path.cwd()
    nearby = [
        path for folder in folders for ending in ("zip", "diffset") for path in folder.glob(f"*.{ending}")
    ]
    candidates = sorted({Path(os.path.realpath(path)) for path in (*_noted(workspace), *nearby)})
    return [path for path in candidates if path.is_file() and _holds(path, tests)]


def _holds(path: Path, tests: Mapping[str, Callable[[Row], bool]]) -> bool:
    unreadable = (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        OSError,
        LookupError,
        TypeError,
    )
    with suppress(*unreadable), zipfile.ZipFile(path) as archive:
        if _HEADERS.isdisjoint(archive.namelist()):
            return False
        for name in archive.namelist():
            kind = name.removeprefix("data/").partition("-")[0]
            if kind in tests and any(map(tests[kind], _rows(archive, name, kind))):
                return True
    return False


def _rows(archive: zipfile.ZipFile, name: str, kind: str) -> Iterator[Row]:
    """Read in memory, since an unpacked file would be one more copy."""
    if name.endswith(".jsonl"):
        with archive.open(name) as lines:
            yield from (tuple(json.loads(line)) for line in lines)
        return
    import pyarrow.parquet as pq

    columns = list(bulk.COLUMNS[kind])[: bulk.FIRST_WIDTHS[kind]]
    file: Any = pq.ParquetFile(io.BytesIO(archive.read(name)))
    for batch in file.iter_batches(2048, columns=columns):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
