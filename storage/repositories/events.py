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
_NAMES = ", ".join(COLUMNS)
_CASTS = ", ".join(f"event[{place}]::{kind}" for place, kind in enumerate(COLUMNS.values(), 2))


def since(connection: Connection, comparison_uid: str, position: int) -> list[tuple[Any, ...]]:
    """The events from `position` on, in order. A comparison's first event is at 1."""
    return connection.execute(
        f"SELECT {_NAMES} FROM events WHERE comparison = ? AND position >= ? ORDER BY position",
        [comparison_uid, position],
    ).fetchall()


def append(
    connection: Connection, comparison_uid: str, last_position: int, events: Sequence[Sequence[Any]]
) -> None:
    """Fails if the comparison has one of the request ids already."""
    if len(events) == 1:
        # A labeller's key, at half the cost of the statement below.
        values = [comparison_uid, last_position + 1, *events[0]]
        slots = ", ".join("?" * len(values))
        connection.execute(f"INSERT INTO events (comparison, position, {_NAMES}) VALUES ({slots})", values)
        return
    # One JSON value, since binding each row separately takes a millisecond a row.
    rows = json.dumps([[position, *event] for position, event in enumerate(events, last_position + 1)])
    connection.execute(
        f"""INSERT INTO events (comparison, position, {_NAMES})
            SELECT ?, event[1]::BIGINT, {_CASTS} FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS event)""",
        [comparison_uid, rows],
    )


def counts(connection: Connection) -> dict[str, int]:
    """The length of each comparison's log, by uid."""
    return dict(connection.execute("SELECT comparison, count(*) FROM events GROUP BY comparison").fetchall())
