"""The progress of tunings, as JSON, apart from the remarks that an erasure takes."""

import time

from storage.engine import Connection


def newest_first(connection: Connection) -> list[tuple[str, str | None]]:
    """Each one's study, and its remarks unless they are gone."""
    return connection.execute(
        "SELECT study, remarks FROM tunings LEFT JOIN tuning_remarks USING (name) ORDER BY saved_at DESC"
    ).fetchall()


def put(connection: Connection, name: str, comparison_uid: str | None, study: str, remarks: str) -> None:
    connection.execute("INSERT OR REPLACE INTO tunings VALUES (?, ?, ?)", [name, time.time(), study])
    connection.execute(
        "INSERT OR REPLACE INTO tuning_remarks VALUES (?, ?, ?)", [name, comparison_uid, remarks]
    )


def forget_remarks(connection: Connection) -> None:
    connection.execute("DELETE FROM tuning_remarks")
