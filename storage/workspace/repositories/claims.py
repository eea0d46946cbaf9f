"""Which pairs each labeller has been handed, and until when."""

import json
from typing import NamedTuple

from storage.engine import Connection


class Claim(NamedTuple):
    expires_at: float
    pairs: list[tuple[str, str]]


def of_comparison(connection: Connection, comparison_uid: str) -> dict[str, Claim]:
    """By labeller, expired ones included."""
    rows = connection.execute(
        "SELECT labeller, expires_at, pairs FROM claims WHERE comparison = ?", [comparison_uid]
    ).fetchall()
    return {
        labeller: Claim(expires_at, [(query_id, doc_id) for query_id, doc_id in json.loads(pairs)])
        for labeller, expires_at, pairs in rows
    }


def put(connection: Connection, comparison_uid: str, labeller: str, claim: Claim) -> None:
    values = [claim.expires_at, json.dumps(claim.pairs), comparison_uid, labeller]
    updated = connection.execute(
        "UPDATE claims SET expires_at = ?, pairs = ? WHERE comparison = ? AND labeller = ?", values
    ).fetchall()
    if not updated[0][0]:
        connection.execute(
            "INSERT INTO claims (expires_at, pairs, comparison, labeller) VALUES (?, ?, ?, ?)", values
        )
