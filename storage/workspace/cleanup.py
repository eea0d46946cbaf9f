"""Wiping what a committed change has let go of: files in data/, and rows that linger in DuckDB's free blocks.

The change leaves a marker before it commits. Whichever process next opens the database finishes the job, so a kill
at any moment leaves the old state or the new.
"""

from contextlib import closing, suppress
from pathlib import Path

import duckdb

from storage import atomic, engine
from storage.errors import StorageError
from storage.workspace import integrity, schema
from storage.workspace.bulk import BulkStore


def _marker(database: Path) -> Path:
    return database.with_suffix(".cleanup")


def ask_for(database: Path) -> None:
    atomic.write_text(_marker(database), "")


def is_due(database: Path) -> bool:
    return _marker(database).exists()


def finish(database: Path, store: BulkStore) -> None:
    """The caller holds the workspace's lock, with the database closed. A failure leaves the job for the next time."""
    if not is_due(database) or not database.exists():
        return
    with suppress(OSError, ValueError, duckdb.Error, StorageError):
        with closing(schema.open_current(database)) as connection:
            needed = {store.path(*file) for file in integrity.needed_files(connection)}
            # First, since it takes no room, and makes some.
            for path in set(store.folder.glob("*-*.parquet")) - needed:
                path.unlink()
            connection.execute("CHECKPOINT")
        _rewrite(database)
        atomic.clear_abandoned(database.parent)
        _marker(database).unlink()


def _rewrite(database: Path) -> None:
    """Only the live rows are copied."""
    with atomic.draft_folder(database.parent) as drafts:
        with closing(engine.connect(draft := drafts / "rewritten.duckdb")) as connection:
            quoted = str(database).replace("'", "''")
            connection.execute(f"ATTACH '{quoted}' AS former (READ_ONLY)")
            connection.execute("COPY FROM DATABASE former TO rewritten; DETACH former; CHECKPOINT")
        draft.chmod(database.stat().st_mode)
        atomic.move(draft, database)
