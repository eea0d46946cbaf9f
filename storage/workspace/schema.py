"""Opening a database file in today's format: creating it, upgrading it, or refusing it."""

import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import duckdb

from storage import atomic, engine
from storage.engine import Connection
from storage.errors import DamagedError, WorkspaceError
from storage.messages import Action, Message, Option
from storage.workspace import migrations, privacy, tally
from storage.workspace.migrations import Migration


def open_current(path: Path, spare: Connection | None = None) -> Connection:
    """The caller must be the only process with the file open. `spare` is a connection to memory to open it on."""
    known, connection = migrations.shipped(), spare or engine.connect()
    try:
        if not path.exists():
            _create(path, known)
        engine.attach(connection, path)
        found = _format_of(connection, path, known[-1].number)
        tally.require_met(path, connection)
        if not tally.file_of(path).exists():
            with suppress(OSError):
                privacy.protect(path)
                tally.write(path, tally.count(connection))
        if found != known[-1].number:
            engine.detach(connection.execute("CHECKPOINT"))
            _upgrade(path, found, known)
            engine.attach(connection, path)
    except BaseException:
        with closing(connection), suppress(duckdb.Error):
            connection.execute("PRAGMA disable_checkpoint_on_shutdown")
        raise
    return connection


def _format_of(connection: Connection, path: Path, newest: int) -> int:
    try:
        found: int = connection.execute("SELECT max(number) FROM migrations").fetchall()[0][0]
    except (duckdb.CatalogException, duckdb.BinderException) as error:
        raise DamagedError(
            Message(
                f"{path} is not a Diffset database. Choose another folder with ", Option("workspace"), "."
            )
        ) from error
    if found > newest:
        raise WorkspaceError(
            f"{path} was made by a newer release of Diffset (format {found}; this one reads up to {newest}). "
            "It was left untouched. Upgrade Diffset to open it."
        )
    return found


def _create(path: Path, known: Sequence[Migration]) -> None:
    if path.with_name(f"{path.name}.wal").exists():
        raise DamagedError(
            Message(
                f"{path} is missing, though its .wal is there. Put it back, or run ", Action("restore"), "."
            )
        )
    with atomic.replacing(path) as draft, closing(engine.connect(draft)) as connection:
        _apply(connection, known)
        connection.execute("CHECKPOINT")


def _upgrade(path: Path, found: int, known: Sequence[Migration]) -> None:
    backup = path.parent / "backups" / f"format-{found}-{path.name}"
    with atomic.replacing(backup) as draft:
        shutil.copyfile(path, draft)
    with closing(engine.connect(path)) as connection:
        try:
            _apply(connection, [migration for migration in known if migration.number > found])
        except duckdb.Error as error:
            raise WorkspaceError(
                f"Upgrading {path} from format {found} failed and was rolled back ({error}). "
                f"The release that made it still opens it, and a copy is at {backup}."
            ) from error


def _apply(connection: Connection, pending: Sequence[Migration]) -> None:
    """All in one transaction, which closing the connection rolls back if it is unfinished."""
    connection.begin()
    for migration in pending:
        connection.execute(migration.sql)
        connection.execute(
            "INSERT INTO migrations VALUES (?, ?, current_timestamp AT TIME ZONE 'UTC')",
            [migration.number, migration.name],
        )
    connection.commit()
