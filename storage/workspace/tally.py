"""How much the database has acknowledged, kept in a file beside it.

DuckDB takes a .wal that was cut short or deleted for a crash during a write, and drops its rows without a word. The
tally never runs ahead of the database: it rises after a commit, and falls before one. So fewer rows are a loss.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from storage import atomic
from storage.engine import Connection
from storage.errors import LossError
from storage.messages import Action, Message, Option
from storage.workspace import older_copies


class Tally(NamedTuple):
    events: int = 0
    comparisons: int = 0
    versions: int = 0


_NOUNS = "grades and other logged events", "comparisons", "qrels versions"
_COUNT = """SELECT count(*) FROM events UNION ALL SELECT count(*) FROM comparisons
            UNION ALL SELECT count(*) FROM inputs WHERE kind = 'qrels'"""


def file_of(database: Path) -> Path:
    return database.with_suffix(".tally")


def count(connection: Connection) -> Tally:
    return Tally(*(rows for (rows,) in connection.execute(_COUNT).fetchall()))


def read(database: Path) -> Tally:
    """Zeros for a workspace of an earlier release, and for a file that a power cut has garbled."""
    try:
        return Tally(*map(int, file_of(database).read_bytes().split()))
    except (FileNotFoundError, ValueError, TypeError):
        return Tally()


def write(database: Path, tally: Tally, *, flush: bool = True) -> None:
    # In place and at one length, so that it needs no room on a full disk.
    with os.fdopen(os.open(file_of(database), os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.write(b"%12d %12d %12d\n" % tally)
        if flush:
            file.flush()
            atomic.flush(file.fileno())


def forget(database: Path) -> None:
    """The next transaction counts anew."""
    if file_of(database).exists():
        write(database, Tally())


@contextmanager
def following(database: Path, after: Tally) -> Iterator[None]:
    """Goes around a commit."""
    before = read(database)
    if (lowest := Tally(*map(min, before, after))) != before:
        write(database, lowest)
    yield
    if after != lowest:
        # The work is saved, and a tally that lags raises no false alarm.
        with suppress(OSError):
            write(database, after, flush=False)


def require_met(database: Path, connection: Connection) -> None:
    lost = [
        f"{expected - found:,} of its {expected:,} {noun}"
        for expected, found, noun in zip(read(database), count(connection), _NOUNS, strict=True)
        if found < expected
    ]
    if not lost:
        return
    newest = ", ".join(map(str, older_copies.newest(database.parent, 3)))
    raise LossError(
        Message(
            f"The workspace {database.parent} is missing {' and '.join(lost)}. Its {database.name}.wal was cut "
            "short or deleted, or an older database took this one's place. Put the whole file back, or bring a "
            "backup back with ",
            Action("restore"),
            f". The newest backups and bundles are {newest}." if newest else ".",
            " To go on without what is missing, run ",
            Action("check", (Option("accept_loss"),)),
            ".",
        )
    )
