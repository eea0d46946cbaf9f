"""Results that are kept so that a list need not work them out again. Each is served only while its revision holds."""

import json
from collections.abc import Iterable
from typing import Any

from storage.engine import Connection
from storage.workspace.repositories.pool import STANDING

# For each row of `{rows}`: a hash of its comparison, its log, and what the pool holds under its keys. A log with
# copies can depend on any other, through their originals.
_REVISIONS = """
    WITH logs AS (
        SELECT comparison, bit_xor(hash(comparison, request_id)) AS events, bool_or(origin != '') AS has_copies
        FROM events GROUP BY ALL
    ), wanted AS (SELECT comparison, unnest(pool_keys) AS key FROM {rows}),
    pooled AS (
        SELECT wanted.comparison, sum(answers) AS answers FROM wanted JOIN (
            SELECT hash(query_key, text_key) AS key, bit_xor(hash(comparison, request_id)) AS answers
            FROM {standing} WHERE hash(query_key, text_key) IN (SELECT key FROM wanted) GROUP BY ALL
        ) USING (key) GROUP BY ALL
    )
    SELECT kept.*, hash(
        $release, version(), record, events, answers, if(has_copies, (SELECT bit_xor(events) FROM logs), 0)
    ) AS current
    FROM {rows} AS kept JOIN comparisons AS record ON uid = kept.comparison
    LEFT JOIN logs USING (comparison) LEFT JOIN pooled USING (comparison)"""


def current(connection: Connection, kind: str, release: str) -> dict[str, Any]:
    """By comparison, those that nothing has outdated."""
    revisions = _REVISIONS.format(rows="(FROM summaries WHERE kind = $kind)", standing=STANDING)
    rows = connection.execute(
        f"SELECT comparison, content FROM ({revisions}) WHERE revision = current",
        {"kind": kind, "release": release},
    ).fetchall()
    return {uid: json.loads(content) for uid, content in rows}


def revision(
    connection: Connection, comparison_uid: str, pool_keys: Iterable[tuple[str, str]], release: str
) -> tuple[int, str]:
    """What `put` takes. It must be read in the transaction that the summary's grades are read in."""
    rows = """(SELECT $uid AS comparison,
        list_transform(from_json($keys, '[["VARCHAR"]]'), lambda key: hash(key[1], key[2])) AS pool_keys)"""
    found = connection.execute(
        f"SELECT current, to_json(pool_keys) FROM ({_REVISIONS.format(rows=rows, standing=STANDING)})",
        {"uid": comparison_uid, "keys": json.dumps(list(pool_keys)), "release": release},
    ).fetchall()
    return found[0][0], found[0][1]


def put(connection: Connection, comparison_uid: str, kind: str, at: tuple[int, str], content: object) -> None:
    connection.execute(
        """INSERT OR REPLACE INTO summaries
           SELECT uid, ?, ?, from_json(?, '["UBIGINT"]'), ? FROM comparisons WHERE uid = ?""",
        [kind, *at, json.dumps(content), comparison_uid],
    )


def of_workspace(connection: Connection) -> str:
    """Changes with any comparison or grade."""
    return str(
        connection.execute(
            """SELECT (SELECT bit_xor(hash(record)) FROM comparisons AS record),
                      (SELECT bit_xor(hash(comparison, request_id)) FROM events)"""
        ).fetchall()
    )
