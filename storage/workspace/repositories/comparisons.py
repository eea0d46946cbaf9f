"""The comparisons table."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from storage.engine import Connection
from storage.workspace.repositories.provenance import Provenance, RunRecord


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
    provenance: Provenance

    @property
    def runs(self) -> tuple[RunRecord, ...]:
        """The baseline, then each candidate. The first two have columns of their own."""
        baseline, candidate, *more = self.provenance.runs
        return (
            replace(baseline, name=self.baseline_name, hash=self.baseline_hash),
            replace(candidate, name=self.candidate_name, hash=self.candidate_hash),
            *more,
        )

    @property
    def of_answers(self) -> bool:
        """Whether it compares generated answers, and not rankings."""
        return self.provenance.unit == "answer"

    @property
    def run_names(self) -> tuple[str, ...]:
        return tuple(run.name for run in self.runs)

    def with_runs(self, runs: Sequence[RunRecord]) -> "ComparisonRecord":
        return self._replace(
            baseline_name=runs[0].name,
            baseline_hash=runs[0].hash,
            candidate_name=runs[1].name,
            candidate_hash=runs[1].hash,
            provenance=self.provenance.changed(runs=tuple(runs)),
        )

    @property
    def files(self) -> tuple[tuple[str, str], ...]:
        """The kind and hash of each bulk file that it needs."""
        runs = self.runs
        named = (
            *(("run", run.hash) for run in runs),
            ("queries", self.queries_hash),
            ("qrels", self.base_hash),
            ("pool", self.pool_hash),
            ("texts", self.texts_hash),
            ("display", self.provenance.display_hash),
            *(("pictures", file) for file in self.provenance.picture_files.values()),
            *(("run", run.given_hash) for run in runs),
            *(("passages", run.passages_hash) for run in runs),
        )
        return tuple((kind, content_hash) for kind, content_hash in named if content_hash)


_COLUMNS = ", ".join(ComparisonRecord._fields)
_CHANGEABLE = ComparisonRecord._fields[ComparisonRecord._fields.index("archived") :]


def _record(row: tuple[Any, ...]) -> ComparisonRecord:
    record = ComparisonRecord._make(row)
    first_two = (record.baseline_name, record.baseline_hash), (record.candidate_name, record.candidate_hash)
    provenance = Provenance.from_json(json.loads(row[-1]), first_two)
    return record._replace(settings=json.loads(row[-2]), provenance=provenance)


def _values(record: ComparisonRecord) -> list[Any]:
    return [
        *record[:-2],
        json.dumps(record.settings),
        json.dumps(record.provenance, default=Provenance.to_json),
    ]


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
