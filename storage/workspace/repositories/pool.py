"""The index of the pool: columns of the events table that say what each event judged, and the look-ups on them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from storage.engine import Connection
from storage.workspace.repositories.events import COLUMNS, INDEX_COLUMNS

_EVENT = ", ".join(f"answer.{name}" for name in COLUMNS)
# A copy keeps these of its original, whose time is unique to the microsecond.
_SAME_ANSWER = " AND ".join(
    f"original.{name} = answer.{name}" for name in ("recorded_at", "labeller", "kind", "source")
)
_ORIGINALS = "(SELECT * FROM events WHERE origin = '') AS original"
# What still stands where it was given. Sifting in SQL keeps a look-up quick among a hundred logs.
STANDING = f"""(
    SELECT * FROM events AS answer
    ANTI JOIN (SELECT comparison, target FROM events WHERE kind = 'undo') AS undone
        ON undone.comparison = answer.comparison AND undone.target = answer.request_id
    ANTI JOIN (
        SELECT comparison, labeller FROM events WHERE kind IN ('withdraw', 'restore')
        GROUP BY ALL HAVING arg_max(kind, (recorded_at, request_id)) = 'withdraw'
    ) AS withdrawn USING (comparison, labeller)
    ANTI JOIN (
        SELECT answer.comparison, answer.request_id FROM events AS answer SEMI JOIN {_ORIGINALS} ON {_SAME_ANSWER}
        WHERE answer.origin != ''
    ) AS copied USING (comparison, request_id)
    WHERE kind IN ('grade', 'skip', 'adjudicate')
)"""


class LogEnd(NamedTuple):
    """How far a log has come."""

    length: int
    latest: float
    # Stands for the comparison's queries and texts, on which the index of its events rests.
    texts: str
    indexed: bool


class Found(NamedTuple):
    comparison: str
    version: str
    query_key: str
    text_key: str
    guidelines_key: str
    # None until it is first asked for.
    likeness: str | None
    event: tuple[Any, ...]


def log_ends(connection: Connection, but: str = "") -> dict[str, LogEnd]:
    """By comparison, for those that have events."""
    rows = connection.execute(
        """SELECT uid, sum(length)::BIGINT, max(latest), queries_hash || pool_hash || texts_hash AS texts,
                  bool_and(indexed_on IS NOT DISTINCT FROM queries_hash || pool_hash || texts_hash)
           FROM comparisons JOIN (
               SELECT comparison, indexed_on, count(*) AS length, max(recorded_at) AS latest
               FROM events GROUP BY ALL
           ) ON comparison = uid WHERE uid != ? GROUP BY ALL""",
        [but],
    ).fetchall()
    return {uid: LogEnd(*rest) for uid, *rest in rows}


def queries_graded(connection: Connection, but: str) -> set[str]:
    rows = connection.execute("SELECT DISTINCT query_key FROM events WHERE comparison != ?", [but])
    return {key for (key,) in rows.fetchall()}


def queries_touched(connection: Connection, comparison_uid: str, after: int) -> set[str] | None:
    """The keys of the queries that a log's newest events bear on. None if a withdrawal is among them."""
    rows = connection.execute(
        """SELECT DISTINCT query_key, kind IN ('withdraw', 'restore') FROM events WHERE comparison = $1 AND (
               position > $2 OR request_id IN (SELECT target FROM events WHERE comparison = $1 AND position > $2))""",
        [comparison_uid, after],
    ).fetchall()
    return None if any(ruling for _, ruling in rows) else {key for key, _ in rows}


def standing_answers(
    connection: Connection, keys: Iterable[tuple[str, str]], *, but: str, only: str | None = None
) -> list[Found]:
    """For these query and text keys: every adjudication, and each labeller's last answer under each id."""
    rows = connection.execute(
        f"""WITH last AS (
                SELECT arg_max(comparison, (recorded_at, request_id)) AS comparison,
                       max((recorded_at, request_id))[2] AS request_id
                FROM {STANDING} SEMI JOIN (
                    SELECT key[1] AS query_key, key[2] AS text_key
                    FROM (SELECT unnest(from_json($1, '[["VARCHAR"]]')) AS key)
                ) USING (query_key, text_key)
                WHERE comparison != $2 AND comparison = coalesce($3, comparison)
                GROUP BY query_key, text_key, query_id, doc_id, likeness, labeller, source,
                         if(kind = 'adjudicate', request_id, '')
            )
            SELECT uid, version, query_key, text_key, guidelines_key, likeness, {_EVENT}
            FROM events AS answer SEMI JOIN last USING (comparison, request_id)
            JOIN comparisons ON uid = answer.comparison""",
        [json.dumps(list(keys)), but, only],
    ).fetchall()
    return [Found._make([*row[:6], row[6:]]) for row in rows]


def originals(connection: Connection, comparison_uid: str) -> dict[str, tuple[str, str, str, str]]:
    """For each copy in a log whose original is in another: that one's comparison, query key, text key and id."""
    rows = connection.execute(
        f"""SELECT answer.request_id, original.comparison, original.query_key, original.text_key, original.doc_id
            FROM events AS answer JOIN {_ORIGINALS} ON {_SAME_ANSWER}
            WHERE answer.comparison = $1 AND answer.origin != '' AND original.comparison != $1
            ORDER BY original.text_hash = answer.text_hash, original.comparison, original.position""",
        [comparison_uid],
    ).fetchall()
    return {row[0]: row[1:] for row in rows}


def comparisons_with_copies(connection: Connection) -> set[str]:
    rows = connection.execute("SELECT DISTINCT comparison FROM events WHERE origin != ''").fetchall()
    return {uid for (uid,) in rows}


def entries(connection: Connection, comparison_uid: str) -> list[tuple[Any, ...]]:
    """Each event's request id, query id, document id and text hash, and then its index columns and likeness."""
    return connection.execute(
        f"""SELECT request_id, query_id, doc_id, text_hash, {", ".join(INDEX_COLUMNS)}, likeness
            FROM events WHERE comparison = ?""",
        [comparison_uid],
    ).fetchall()


def put_entries(
    connection: Connection, comparison_uid: str, columns: Sequence[str], values: Mapping[str, Sequence[Any]]
) -> None:
    """Sets these index columns of the events with these request ids."""
    assignments = ", ".join(f"{name} = entry[{place}]" for place, name in enumerate(columns, 2))
    connection.execute(
        f"""UPDATE events SET {assignments} FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS entry)
            WHERE comparison = ? AND request_id = entry[1]""",
        [json.dumps([[request_id, *row] for request_id, row in values.items()]), comparison_uid],
    )


def snapshot_of(connection: Connection, comparison_uid: str) -> list[list[Any]]:
    """The copies of pooled grades that the comparison's bundles have carried, and the undoing of some."""
    row = connection.execute("SELECT events FROM snapshots WHERE comparison = ?", [comparison_uid]).fetchone()
    return list(json.loads(row[0])) if row else []


def put_snapshot(connection: Connection, comparison_uid: str, events: Sequence[Sequence[Any]]) -> None:
    connection.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?)", [comparison_uid, json.dumps(events)])
