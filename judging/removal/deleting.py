"""Deleting a comparison, or a stored input that no comparison uses."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from judging.errors import JudgingError, counted, some, unknown_name
from judging.evaluation.grades import UNDO, Event
from judging.evaluation.settings import OFF
from judging.state.contents import Contents
from judging.state.log import Log
from judging.state.pool_index import Access, indexed_logs
from judging.state.snapshots import undoing
from storage.engine import Connection
from storage.errors import WorkspaceError
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, events, inputs, pool, removal
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.inputs import InputRecord

COMPARISON = "comparison"
_NOUNS = {"qrels": "qrels version", "run": "stored run", "queries": "stored query set"}


@dataclass(frozen=True)
class Deletion:
    name: str
    # "comparison", "qrels version", "stored run" or "stored query set".
    kind: str
    grades: int = 0
    # A comparison's diff-only version, and its grades by labeller.
    version: str | None = None
    labellers: Mapping[str, int] = field(default_factory=dict)
    # By other comparison: how many of its pairs have a grade that rests on these.
    used_by: Mapping[str, int] = field(default_factory=dict)
    # The stored runs and query sets that only this comparison used, which go with it.
    inputs: tuple[str, ...] = ()
    deleted: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def what_goes(self) -> list[str]:
        if self.kind != COMPARISON:
            held = f", with its {counted(self.grades, 'grade')}" if self.grades else ""
            return [f"The {self.kind} {self.name}{held}."]
        by = some((f"{count:,} by {who}" for who, count in self.labellers.items()), 10)
        return [
            f"The comparison {self.name}, its version {self.version}, and the texts that only it holds.",
            f"Its {counted(self.grades, 'grade')} ({by})." if self.grades else "It has no grades of its own.",
            *(
                f"{other} uses its grades for {counted(count, 'pair')}, and will lose them."
                for other, count in self.used_by.items()
            ),
            *([f"What only it uses: {some(self.inputs, 25)}."] if self.inputs else []),
        ]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def delete(workspace: Workspace, name: str, main_version: bool, dry_run: bool) -> Deletion:
    with workspace.database.transaction() as connection:
        records = comparisons.newest_first(connection)
        found = _find(connection, records, name, main_version)
    if isinstance(found, InputRecord):
        grades = found.details["rows"] if found.kind == "qrels" else 0
        plan = Deletion(found.name, _NOUNS[found.kind], grades)
    else:
        plan = _plan(workspace, found, records)
    if dry_run:
        return plan
    with workspace.database.transaction() as connection:
        # Looked up again, since another process may have begun to use it.
        records = comparisons.newest_first(connection)
        found = _find(connection, records, name, main_version)
        workspace.ask_for_cleanup()
        if isinstance(found, InputRecord):
            removal.delete_input(connection, found.kind, found.name)
        else:
            _delete_comparison(connection, found, records)
    return replace(plan, deleted=True, warnings=tuple(workspace.clean_up()))


def _find(
    connection: Connection, records: Sequence[ComparisonRecord], name: str, main_version: bool
) -> ComparisonRecord | InputRecord:
    for attribute in () if main_version else ("name", "version"):
        for record in records:
            if getattr(record, attribute) == name:
                return record
    stored = [
        one
        for kind in (["qrels"] if main_version else _NOUNS)
        for one in inputs.named(connection, kind).values()
    ]
    for one in stored:
        if one.name == name:
            if users := [record.name for record in records if _uses(record, one)]:
                raise JudgingError(
                    f"The {_NOUNS[one.kind]} {name} is used by {some(users)}. "
                    f"Delete {'that comparison' if len(users) == 1 else 'those comparisons'} first."
                )
            return one
    raise unknown_name(COMPARISON, name, [record.name for record in records] + [one.name for one in stored])


def _uses(record: ComparisonRecord, stored: InputRecord) -> bool:
    if stored.kind == "run":
        return any((run.stored_name, run.hash) == (stored.name, stored.hash) for run in record.runs)
    return record.base_name == stored.name if stored.kind == "qrels" else record.queries_hash == stored.hash


def _only_its_own(
    connection: Connection, record: ComparisonRecord, records: Sequence[ComparisonRecord]
) -> list[InputRecord]:
    """Qrels versions are labels in their own right, and stay."""
    others = [other for other in records if other.uid != record.uid]
    return [
        stored
        for kind in ("run", "queries")
        for stored in inputs.named(connection, kind).values()
        if _uses(record, stored) and not any(_uses(other, stored) for other in others)
    ]


def _plan(workspace: Workspace, record: ComparisonRecord, records: Sequence[ComparisonRecord]) -> Deletion:
    """It reads none of the comparison's own files, so that a damaged one can be deleted."""
    indexed_logs(Access.to(workspace))
    with workspace.database.transaction() as connection:
        log = list(map(Event._make, events.since(connection, record.uid, 0)))
        judged = {(entry[4], entry[5]) for entry in pool.entries(connection, record.uid)}
        with_copies = pool.comparisons_with_copies(connection)
        stored = _only_its_own(connection, record, records)
    undone = {event.target for event in log}
    given = {
        (event.labeller, event.kind, event.source, event.pair)
        for event in log
        if event.grade is not None and event.request_id not in undone
    }
    used_by = {}
    for other in records if given else ():
        if other.uid != record.uid and (other.settings.get("pool", OFF) != OFF or other.uid in with_copies):
            with suppress(WorkspaceError):
                used_by[other.name] = _resting_on(workspace, record.uid, judged, other)
    return Deletion(
        name=record.name,
        kind=COMPARISON,
        grades=len(given),
        version=record.version,
        labellers=dict(sorted(Counter(labeller for labeller, *_ in given).items())),
        used_by={name: count for name, count in used_by.items() if count},
        inputs=tuple(f"the {_NOUNS[one.kind]} {one.name}" for one in stored),
    )


def _resting_on(
    workspace: Workspace, home: str, judged: Set[tuple[str, str]], other: ComparisonRecord
) -> int:
    """How many of the other's pairs have a grade from `home`. It reads the pool only where that has judged."""
    with workspace.database.transaction() as connection:
        rows = events.since(connection, other.uid, 0)
    log = Log(other, Contents(workspace.bulk, other), judged)
    log.take_in(rows)
    log.read_pool(Access.to(workspace))
    taken = {key for key, one in log.drawn.pooled.items() if one.home == home}
    return sum(
        any(one.request_id in taken for one in standing.deciders)
        for standing in log.ledger.standings.values()
    )


def _delete_comparison(
    connection: Connection, record: ComparisonRecord, records: Sequence[ComparisonRecord]
) -> None:
    for stored in _only_its_own(connection, record, records):
        removal.delete_input(connection, stored.kind, stored.name)
    holders = pool.comparisons_with_copies(connection) - {record.uid}
    yielding = {uid: pool.originals(connection, uid).keys() for uid in holders}
    removal.delete_comparison(connection, record.uid)
    removal.forget_replies_without_comparison(connection)
    # A copy would count again without its original, even one that had been corrected or withdrawn there.
    for uid, before in yielding.items():
        orphans = before - pool.originals(connection, uid).keys()
        log = list(map(Event._make, events.since(connection, uid, 0))) if orphans else []
        orphans -= {event.target for event in log}
        if undos := [undoing(event) for event in log if event.request_id in orphans and event.kind != UNDO]:
            events.append(connection, uid, len(log), undos)
