"""The references between tables, which no foreign key guards."""

from storage.engine import Connection
from storage.workspace.repositories import comparisons


def faults_in_tables(connection: Connection) -> list[str]:
    for (table,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall():
        # DuckDB verifies a block's checksum when it reads the block.
        quoted = table.replace('"', '""')
        connection.execute(f'SELECT bit_xor(hash(COLUMNS(*))) FROM "{quoted}"').fetchall()
    orphans = connection.execute(
        """SELECT comparison, count(*) FROM events ANTI JOIN comparisons ON comparison = uid
           GROUP BY comparison ORDER BY comparison"""
    ).fetchall()
    gaps = connection.execute(
        """SELECT name FROM events JOIN comparisons ON comparison = uid GROUP BY name
           HAVING min(position) != 1 OR max(position) != count(*) OR count(DISTINCT position) != count(*)
           ORDER BY name"""
    ).fetchall()
    return [
        *(
            f"The comparison {uid} is gone, and its log of {count:,} is still there."
            for uid, count in orphans
        ),
        *(
            f"The log of {name} has a gap or a repeated position: events were removed or added."
            for (name,) in gaps
        ),
    ]


def named_files(connection: Connection) -> dict[tuple[str, str], list[str]]:
    """The kind and hash of each bulk file that has a name, with its names."""
    rows = connection.execute(
        "SELECT kind, hash, list(name ORDER BY name) FROM inputs GROUP BY ALL ORDER BY ALL"
    )
    return {(kind, content_hash): names for kind, content_hash, names in rows.fetchall()}


def needed_files(connection: Connection) -> set[tuple[str, str]]:
    """The kind and hash of each bulk file that a row refers to."""
    used = {file for record in comparisons.newest_first(connection) for file in record.files}
    return used | named_files(connection).keys()


def event_ids(connection: Connection) -> set[tuple[str, str]]:
    """Each event's comparison and request id."""
    return set(connection.execute("SELECT comparison, request_id FROM events").fetchall())
