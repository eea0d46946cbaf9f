"""The latest listings of each queue, which a file of grades is matched to. Any row may be deleted."""

import json
from collections.abc import Sequence

from storage.engine import Connection

_KEPT, _LONGEST = 16, 5_000


def add(connection: Connection, comparison_uid: str, pairs: Sequence[tuple[str, str]]) -> None:
    listed = json.dumps(pairs[:_LONGEST])
    latest, is_known = connection.execute(
        "SELECT coalesce(max(number), 0), bool_or(pairs = ?) FROM listings WHERE comparison = ?",
        [listed, comparison_uid],
    ).fetchall()[0]
    if not is_known:
        connection.execute("INSERT INTO listings VALUES (?, ?, ?)", [comparison_uid, latest + 1, listed])
        connection.execute(
            "DELETE FROM listings WHERE comparison = ? AND number <= ?", [comparison_uid, latest + 1 - _KEPT]
        )


def newest_first(connection: Connection, comparison_uid: str) -> list[list[tuple[str, str]]]:
    rows = connection.execute(
        "SELECT pairs FROM listings WHERE comparison = ? ORDER BY number DESC", [comparison_uid]
    ).fetchall()
    return [[(query_id, doc_id) for query_id, doc_id in json.loads(pairs)] for (pairs,) in rows]
