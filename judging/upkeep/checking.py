"""Verifying a workspace's hashes and references."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from judging.errors import JudgingError, some
from judging.evaluation.grades import Event
from judging.state import integrity as comparison_integrity
from storage.errors import DamagedError, MissingFileError, WorkspaceError
from storage.workspace import integrity
from storage.workspace.bulk import BulkStore
from storage.workspace.database import Database
from storage.workspace.repositories import comparisons, events
from storage.workspace.repositories.comparisons import ComparisonRecord

_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class Findings:
    comparisons: int = 0
    events: int = 0
    files: int = 0
    problems: tuple[str, ...] = ()
    # Bulk files that are missing, or are not what their names say.
    bad_files: tuple[str, ...] = ()
    database_opens: bool = True


def examine(database: Database, store: BulkStore) -> Findings:
    try:
        with database.transaction() as connection:
            problems = integrity.faults_in_tables(connection)
            records, counts = comparisons.newest_first(connection), events.counts(connection)
            users = integrity.named_files(connection)
        for record in records:
            for file in record.files:
                users.setdefault(file, []).append(record.name)
        bad = {file: fault for file in users if (fault := fault_in_file(store, *file))}
        if bad:
            with database.transaction() as connection:
                replaced = bad.keys() - integrity.needed_files(connection)
            if replaced:
                # By an erasure or a deletion, since the tables were read.
                return examine(database, store)
        problems += [
            f"data/{store.path(*file).name} {fault}. It is needed by {some(dict.fromkeys(users[file]))}."
            for file, fault in bad.items()
        ]
        for record in records:
            if bad.keys().isdisjoint(record.files):
                found = islice(_faults_in(database, store, record), _FAULTS_SHOWN)
                problems += [f"In {record.name}, {fault}." for fault in found]
    except DamagedError as error:
        return Findings(problems=(error.message,), database_opens=False)
    except ValueError as error:
        return Findings(problems=(f"{database.path} holds JSON that cannot be read ({error}).",))
    bad_files = tuple(store.path(*file).name for file in bad)
    return Findings(len(records), sum(counts.values()), len(users), tuple(problems), bad_files)


def fault_in_file(store: BulkStore, kind: str, content_hash: str) -> str | None:
    try:
        deque(store.verified_lines(kind, content_hash), maxlen=0)
    except MissingFileError:
        return "is missing"
    except WorkspaceError:
        return "does not match its hash"
    return None


def _faults_in(database: Database, store: BulkStore, record: ComparisonRecord) -> Iterator[str]:
    with database.transaction() as connection:
        rows = events.since(connection, record.uid, 0)
    try:
        yield from comparison_integrity.faults(store, record, list(map(Event._make, rows)))
    except (JudgingError, LookupError, TypeError) as error:
        yield f"the settings cannot be read ({error})"
