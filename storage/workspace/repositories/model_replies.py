"""What models have answered, by the hash of the model and all that it read. Every comparison shares it."""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from storage.engine import Connection


class Reply(NamedTuple):
    key: str
    # What it is about, so that erasing a text can find it.
    query_id: str
    doc_id: str
    query_hash: str
    text_hash: str
    # With neither of these and no reason, it marks a question that the model failed on.
    grade: float | None
    score: float | None
    # Or the query that it wrote.
    reason: str
    # As the server named it.
    model: str
    marks: str = ""


_LISTED = "(SELECT unnest(from_json(?, '[\"VARCHAR\"]')))"
_FAILED = "grade IS NULL AND score IS NULL AND reason = ''"


def find(connection: Connection, keys: Collection[str]) -> dict[str, Reply]:
    rows = connection.execute(
        f"SELECT {', '.join(Reply._fields)} FROM model_replies WHERE key IN {_LISTED} AND NOT ({_FAILED})",
        [json.dumps(list(keys))],
    )
    return {row[0]: Reply(*row) for row in rows.fetchall()}


def failed_keys(connection: Connection) -> set[str]:
    return {key for (key,) in connection.execute(f"SELECT key FROM model_replies WHERE {_FAILED}").fetchall()}


def remove(connection: Connection, keys: Collection[str]) -> None:
    connection.execute(f"DELETE FROM model_replies WHERE key IN {_LISTED}", [json.dumps(list(keys))])


def add(connection: Connection, replies: Sequence[Reply]) -> None:
    values = ", ".join(f"reply[{place}]" for place in range(1, len(Reply._fields) + 1))
    connection.execute(
        f"""INSERT INTO model_replies ({", ".join(Reply._fields)})
            SELECT {values} FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS reply)""",
        [json.dumps(replies)],
    )


def forget(
    connection: Connection,
    *,
    query_ids: Collection[str] = (),
    doc_ids: Collection[str] = (),
    query_hashes: Collection[str] = (),
    text_hashes: Collection[str] = (),
) -> None:
    """Removes the replies about any of these, since a reason may quote them. A query's hash is `of_text`."""
    about = {"query_id": query_ids, "doc_id": doc_ids, "query_hash": query_hashes, "text_hash": text_hashes}
    connection.execute(
        "DELETE FROM model_replies WHERE " + " OR ".join(f"{column} IN {_LISTED}" for column in about),
        [json.dumps(list(values)) for values in about.values()],
    )
