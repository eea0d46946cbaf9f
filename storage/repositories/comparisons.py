"""The comparisons table."""

import json
from typing import Any, NamedTuple

from storage.engine import Connection


class ComparisonRecord(NamedTuple):
    uid: str
    name: str
    version: str
    created_at: float
    archived: bool
    baseline_name: str
    candidate_name: str
    base_name: str | None
    baseline_hash: str
    candidate_hash: str
    queries_hash: str
    base_hash: str | None
    pool_hash: str
    texts_hash: str
    settings: dict[str, Any]
    provenance: dict[str, Any]

    @property
    def files(self) -> tuple[tuple[str, str], ...]:
        """The kind and hash of each bulk file that it needs."""
        named = (
            ("run", self.baseline_hash),
            ("run", self.candidate_hash),
            ("queries", self.queries_hash),
            ("qrels", self.base_hash),
            ("pool", self.pool_hash),
            ("texts", self.texts_hash),
        )
        return tuple((kind, content_hash) for kind, content_hash in named if content_hash)


_COLUMNS = ", ".join(ComparisonRecord._fields)
_CHANGEABLE = ComparisonRecord._fields[ComparisonRecord._fields.index("archived") :]


def _record(row: tuple[Any, ...]) -> ComparisonRecord:
    return ComparisonRecord._make([*row[:-2], json.loads(row[-2]), json.loads(row[-1])])


def _values(record: ComparisonRecord) -> list[Any]:
    return [*record[:-2], json.dumps(record.settings), json.dumps(record.provenance)]


def find(connection: Connection, name: str) -> ComparisonRecord | None:
    row = connection.execute(f"SELECT {_COLUMNS} FROM comparisons WHERE name = ?", [name]).fetchone()
    return _record(row) if row else None


def newest_first(connection: Connection) -> list[ComparisonRecord]:
    rows = connection.execute(f"SELECT {_COLUMNS} FROM comparisons ORDER BY created_at DESC, name").fetchall()
    return [_record(row) for row in rows]


def insert(connection: Connection, record: ComparisonRecord) -> None:
    connection.execute(
        f"INSERT INTO comparisons ({_COLUMNS}) VALUES ({', '.join('?' * len(record))})", _values(record)
    )


def update(connection: Connection, record: ComparisonRecord) -> None:
    """Its uid, name, version and time of creation stay."""
    assignments = ", ".join(f"{column} = ?" for column in _CHANGEABLE)
    values = _values(record)[-len(_CHANGEABLE) :]
    connection.execute(f"UPDATE comparisons SET {assignments} WHERE uid = ?", [*values, record.uid])
