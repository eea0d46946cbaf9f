"""Taking rows and quotations out of the tables. `storage.workspace.cleanup` then wipes them from the file."""

import json
from collections.abc import Collection

from storage.engine import Connection

_LISTED = """(SELECT unnest(from_json(?, '["VARCHAR"]')))"""


def delete_comparison(connection: Connection, uid: str) -> None:
    """From every table that names a comparison."""
    tables = connection.execute("SELECT table_name FROM duckdb_columns() WHERE column_name = 'comparison'")
    for (table,) in tables.fetchall():
        connection.execute(f'DELETE FROM "{table}" WHERE comparison = ?', [uid])
    connection.execute("DELETE FROM comparisons WHERE uid = ?", [uid])


def delete_input(connection: Connection, kind: str, name: str) -> None:
    connection.execute("DELETE FROM inputs WHERE kind = ? AND name = ?", [kind, name])


def repoint_inputs(connection: Connection, kind: str, before: str, after: str) -> None:
    connection.execute("UPDATE inputs SET hash = ? WHERE kind = ? AND hash = ?", [after, kind, before])


def rename_comparison(connection: Connection, uid: str, before: str, after: str) -> None:
    connection.execute("UPDATE comparisons SET name = ? WHERE uid = ?", [after, uid])
    for name, stored in connection.execute(
        "SELECT name, details FROM inputs WHERE kind = 'qrels'"
    ).fetchall():
        details = json.loads(stored)
        if before in (sources := details.get("comparisons") or [details.get("comparison")]):
            details["comparisons"] = [after if source == before else source for source in sources]
            details["comparison"] = ", ".join(details["comparisons"])
            connection.execute(
                "UPDATE inputs SET details = ? WHERE kind = 'qrels' AND name = ?", [json.dumps(details), name]
            )


def notes(connection: Connection) -> list[tuple[str, str, str, str, str, str]]:
    """The comparison, request id, query id, document id, text's hash and note of each event that has a note."""
    return connection.execute(
        """SELECT comparison, request_id, query_id, doc_id, coalesce(nullif(text_hash, ''), text_key, ''), note
           FROM events WHERE note != ''"""
    ).fetchall()


def clear_notes(connection: Connection, events: Collection[tuple[str, str]]) -> None:
    """Of the events with these comparisons and request ids."""
    connection.execute(
        f"UPDATE events SET note = '' WHERE comparison || request_id IN {_LISTED}",
        [json.dumps([uid + request_id for uid, request_id in events])],
    )


def clear_models_notes(connection: Connection, uid: str, text_hashes: Collection[str]) -> None:
    connection.execute(
        f"UPDATE events SET note = '' WHERE comparison = ? AND source = 'model' AND text_hash IN {_LISTED}",
        [uid, json.dumps(list(text_hashes))],
    )


def forget_likenesses(connection: Connection, text_hashes: Collection[str]) -> None:
    connection.execute(
        f"UPDATE events SET likeness = NULL WHERE text_key IN {_LISTED}", [json.dumps(list(text_hashes))]
    )


def forget_summaries(connection: Connection) -> None:
    connection.execute("DELETE FROM summaries")


def forget_replies_without_comparison(connection: Connection) -> None:
    """A model's reason may quote a text, so it goes with the last log that has a model's answer on it."""
    connection.execute(
        """DELETE FROM model_replies AS reply WHERE NOT EXISTS (
               FROM events WHERE events.text_hash = reply.text_hash AND source = 'model')"""
    )
