"""The grade log. Rows are only ever appended."""

import glob
import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from storage import engine
from storage.engine import Connection

# An event is a tuple of these, in this order.
COLUMNS = {
    "request_id": "VARCHAR",
    "kind": "VARCHAR",
    "labeller": "VARCHAR",
    "recorded_at": "DOUBLE",
    "query_id": "VARCHAR",
    "doc_id": "VARCHAR",
    "text_hash": "VARCHAR",
    "grade": "DOUBLE",
    "note": "VARCHAR",
    "source": "VARCHAR",
    "target": "VARCHAR",
    "origin": "VARCHAR",
    "seconds": "DOUBLE",
    "score": "DOUBLE",
    "batch": "VARCHAR",
    "blanks": "VARCHAR",
    "marks": "VARCHAR",
}
# What an event of the first format, which ends at `seconds`, has in the later columns.
LATER_DEFAULTS = (None, "", "", "")
# Beside each event, what it judged: see `pool`.
INDEX_COLUMNS = ("query_key", "text_key", "guidelines_key", "indexed_on")
_NOT_INDEXED = (None,) * len(INDEX_COLUMNS)
_NAMES = ", ".join(COLUMNS)
_WRITTEN = {"position": "BIGINT", **dict.fromkeys(INDEX_COLUMNS, "VARCHAR"), **COLUMNS}
_INSERT = f"INSERT INTO events (comparison, {', '.join(_WRITTEN)})"
_CASTS = ", ".join(f"event[{at}]::{kind} AS {name}" for at, (name, kind) in enumerate(_WRITTEN.items(), 1))
# One JSON value, since binding each row separately takes a millisecond a row.
_FROM_JSON = f"""{_CASTS} FROM (SELECT unnest(from_json($rows, '[["VARCHAR"]]')) AS event)"""


def since(connection: Connection, comparison_uid: str, position: int) -> list[tuple[Any, ...]]:
    """The events from `position` on, in order. A comparison's first event is at 1."""
    return connection.execute(
        f"SELECT {_NAMES} FROM events WHERE comparison = ? AND position >= ? ORDER BY position",
        [comparison_uid, position],
    ).fetchall()


def append(
    connection: Connection,
    comparison_uid: str,
    last_position: int,
    events: Sequence[Sequence[Any]],
    index_entries: Sequence[Sequence[str]] = (),
) -> None:
    """Fails if the comparison has one of the request ids already."""
    rows = _rows(last_position, events, index_entries)
    if len(rows) == 1:
        # A labeller's key, at half the cost of the statement below.
        connection.execute(f"{_INSERT} VALUES (?{', ?' * len(rows[0])})", [comparison_uid, *rows[0]])
        return
    connection.execute(
        f"{_INSERT} SELECT $uid, {_FROM_JSON}", {"uid": comparison_uid, "rows": json.dumps(rows)}
    )


def stage(path: Path, events: Sequence[Sequence[Any]], index_entries: Sequence[Sequence[str]] = ()) -> None:
    """Does most of the work of appending many events, with no transaction."""
    with engine.in_use(), closing(engine.connect()) as connection:
        connection.execute(
            f"COPY (SELECT {_FROM_JSON}) TO $target (FORMAT parquet, USE_TMP_FILE false)",
            {"rows": json.dumps(_rows(0, events, index_entries)), "target": str(path)},
        )


def append_staged(connection: Connection, comparison_uid: str, last_position: int, path: Path) -> None:
    connection.execute(
        f"""{_INSERT} SELECT ?, * REPLACE (position + ? AS position)
            FROM read_parquet(?, hive_partitioning = false)""",
        [comparison_uid, last_position, glob.escape(str(path))],
    )


def _rows(
    last_position: int, events: Sequence[Sequence[Any]], index_entries: Sequence[Sequence[str]]
) -> list[list[Any]]:
    return [
        [last_position + place + 1, *(index_entries[place] if index_entries else _NOT_INDEXED), *event]
        for place, event in enumerate(events)
    ]


def counts(connection: Connection) -> dict[str, int]:
    """The length of each comparison's log, by uid."""
    return dict(connection.execute("SELECT comparison, count(*) FROM events GROUP BY comparison").fetchall())
