"""Reading a workspace that cannot be written to, such as one on a mounted snapshot or in a colleague's folder.

Opening a database takes a lock, and may replay its .wal or upgrade it. All of that is done on a private copy.
"""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from storage.engine import Connection
from storage.errors import WorkspaceError
from storage.workspace import tally

# What users gave. Indexes and summaries may change in the copy, since they can be worked out again.
_CONTENT = """SELECT (SELECT count(*) FROM events), (SELECT bit_xor(hash(i)) FROM inputs i),
    (SELECT bit_xor(hash(c)) FROM comparisons c)"""


def applies_to(database: Path) -> bool:
    effective = os.access in os.supports_effective_ids
    return database.exists() and not all(
        os.access(path, os.W_OK, effective_ids=effective) for path in (database, database.parent)
    )


def _versions(database: Path) -> dict[Path, tuple[int, int]]:
    files = filter(
        Path.exists, (tally.file_of(database), database, database.with_name(f"{database.name}.wal"))
    )
    return {file: (file.stat().st_mtime_ns, file.stat().st_size) for file in files}


class PrivateCopy:
    def __init__(self, database: Path) -> None:
        self._original = database
        self._folder = TemporaryDirectory(prefix="diffset-read-only-")
        self.path = Path(self._folder.name, database.name)
        self._versions = _versions(database)
        for file in self._versions:
            shutil.copyfile(file, self.path.with_name(file.name))
        if self.is_stale():
            raise WorkspaceError(f"{database} changed while it was being read. Try again.")

    def is_stale(self) -> bool:
        return _versions(self._original) != self._versions

    def remove(self) -> None:
        self._folder.cleanup()


def content(connection: Connection) -> object:
    return connection.execute(_CONTENT).fetchall()
