"""The grade log. Rows are only ever appended."""

import json
from collections.abc import Sequence
from typing import Any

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
}
# What an event of the first format, which ends at `seconds`, has in the later columns.
LATER_DEFAULTS = (None, "", "")
# Beside each event, what it judged: see `pool`.
INDEX_COLUMNS = ("query_key", "text_key", "guidelines_key", "indexed_on")
_NOT_INDEXED = (None,) * len(INDEX_COLUMNS)
_NAMES = ", ".join(COLUMNS)
_WRITTEN = {"position": "BIGINT", **dict.fromkeys(INDEX_COLUMNS, "VARCHAR"), **COLUMNS}
_INSERT = f"INSERT INTO events (comparison, {', '.join(_WRITTEN)})"
_CASTS = ", ".join(f"event[{place}]::{kind}" for place, kind in enumerate(_WRITTEN.values(), 1))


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
    rows = [
        [last_position + place + 1, *(index_entries[place] if index_entries else _NOT_INDEXED), *event]
        for place, event in enumerate(events)
    ]
    if len(rows) == 1:
        # A labeller's key, at half the cost of the statement below.
        connection.execute(f"{_INSERT} VALUES (?{', ?' * len(rows[0])})", [comparison_uid, *rows[0]])
        return
    # One JSON value, since binding each row separately takes a millisecond a row.
    connection.execute(
        f"""{_INSERT} SELECT ?, {_CASTS} FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS event)""",
        [comparison_uid, json.dumps(rows)],
    )


def counts(connection: Connection) -> dict[str, int]:
    """The length of each comparison's log, by uid."""
    return dict(connection.execute("SELECT comparison, count(*) FROM events GROUP BY comparison").fetchall())
