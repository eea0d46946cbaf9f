"""A comparison's grade log, kept resolved in memory and topped up from the database at each use."""

import time
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from judging.core.backlog import Backlog
from judging.core.diffset import Pair
from judging.core.grades import Event, Ledger
from judging.core.settings import Settings
from judging.errors import unknown_name
from judging.state.contents import Contents
from storage.engine import Connection
from storage.repositories import claims, comparisons, events
from storage.repositories.claims import Claim
from storage.repositories.comparisons import ComparisonRecord
from storage.workspace import Workspace

_LOGS_KEPT = 8
_TICK = 1e-6
_logs: "weakref.WeakKeyDictionary[Workspace, dict[str, Log]]" = weakref.WeakKeyDictionary()


class Log:
    """Only to be used inside `open_log`, whose transaction keeps other threads out."""

    connection: Connection

    def __init__(self, record: ComparisonRecord, contents: Contents) -> None:
        self.record = record
        self.contents = contents
        self.settings = Settings.from_json(record.settings)
        # What the last transaction appended, and that transaction's turn once it is committed.
        self.appended: Sequence[Event] = ()
        self.committed: tuple[int, Sequence[Event]] | None = None
        self._start_over()

    def _start_over(self) -> None:
        self.ledger = Ledger(
            self.contents.text_hashes, self.settings.disagreements, self.settings.count_model_grades
        )
        # Each person's current answers, oldest first.
        self.answers_of: defaultdict[str, dict[Pair, Event]] = defaultdict(dict)
        self.__dict__.pop("backlog", None)

    @property
    def position(self) -> int:
        return len(self.ledger.events)

    @cached_property
    def backlog(self) -> Backlog:
        pairs = self.contents.pairs_to_grade(self.settings.scope)
        return Backlog(pairs, self.ledger.standings, self.record.uid, self.settings.overlap)

    @cached_property
    def claims(self) -> dict[str, Claim]:
        """By labeller, expired ones included."""
        return claims.of_comparison(self.connection, self.record.uid)

    def put_claim(self, labeller: str, claim: Claim) -> None:
        claims.put(self.connection, self.record.uid, labeller, claim)
        self.claims[labeller] = claim

    def stamped(self, new_events: Sequence[Event]) -> list[Event]:
        """Timed now, in order, and after every earlier event even if the clock was put back."""
        start = max(time.time(), self.ledger.latest_time + _TICK)
        return [event._replace(recorded_at=start + place * _TICK) for place, event in enumerate(new_events)]

    def append(self, new_events: Sequence[Event]) -> None:
        """Saves events that the log lacks. They show in `ledger` once it is next opened, and so only if committed."""
        if new_events:
            events.append(self.connection, self.record.uid, self.position, new_events)
            self.appended = new_events

    def catch_up(self, connection: Connection) -> None:
        self.connection = connection
        self.__dict__.pop("claims", None)
        rows = events.since(connection, self.record.uid, self.position)
        if self.position:
            # The last known event is read again: after a restore, another one may stand in its place.
            if not rows or rows[0][0] != next(reversed(self.ledger.events)):
                self._start_over()
                rows = events.since(connection, self.record.uid, 0)
            else:
                rows = rows[1:]
        self.take_in(rows)

    def take_in(self, rows: Sequence[Sequence[Any]]) -> None:
        for pair in self.ledger.add(map(Event._make, rows)):
            self._index(pair)

    def _index(self, pair: Pair) -> None:
        standing = self.ledger.standings[pair]
        current = {answer.labeller: answer for answer in standing.answers + standing.withdrawn_answers}
        for labeller, answers in self.answers_of.items():
            if pair in answers and answers[pair] is not current.get(labeller):
                del answers[pair]
        for labeller, answer in current.items():
            self.answers_of[labeller][pair] = answer
        if "backlog" in self.__dict__:
            self.backlog.update(pair, standing)


def find_record(connection: Connection, name: str) -> ComparisonRecord:
    """By the comparison's name, or by its version's."""
    if record := comparisons.find(connection, name):
        return record
    records = comparisons.newest_first(connection)
    for record in records:
        if record.version == name:
            return record
    raise unknown_name("comparison", name, (record.name for record in records))


@contextmanager
def open_log(workspace: Workspace, name: str) -> Iterator[Log]:
    """One transaction on an up-to-date log. Append at most once in it."""
    workspace.require()
    logs = _logs.setdefault(workspace, {})
    prepared: Log | None = None
    while True:
        with workspace.database.transaction() as connection:
            record = find_record(connection, name)
            known = logs.get(record.uid)
            for log in (known, prepared):
                if log is not None and log.record == record:
                    logs.pop(record.uid, None)
                    logs[record.uid] = log
                    if len(logs) > _LOGS_KEPT:
                        del logs[next(iter(logs))]
                    log.catch_up(connection)
                    yield log
                    return
            rows = events.since(connection, record.uid, 0)
        # Reading bulk files and resolving a long log are slow, so they happen between two transactions.
        unchanged = known and (known.record.files, known.record.provenance) == (
            record.files,
            record.provenance,
        )
        prepared = Log(record, known.contents if known and unchanged else Contents(workspace.bulk, record))
        prepared.take_in(rows)


@contextmanager
def open_log_to_grade(workspace: Workspace, name: str) -> Iterator[Log]:
    """As `open_log`, for work that writes only events and claims, and in no outer transaction.

    When one such transaction follows another, nothing has to be read back, which halves the cost of a grade.
    """
    with ExitStack() as stack:
        log = _follow_on(stack, workspace, name) or stack.enter_context(open_log(workspace, name))
        log.appended = ()
        yield log
        outcome = workspace.database.turn, log.appended
    log.committed = outcome


def _follow_on(stack: ExitStack, workspace: Workspace, name: str) -> Log | None:
    database = workspace.database
    log = next((one for one in list(_logs.get(workspace, {}).values()) if one.record.name == name), None)
    if log is None or not workspace.exists():
        return None
    connection = stack.enter_context(database.transaction())
    if log.committed is None or log.committed[0] + 1 != database.turn:
        stack.close()
        return None
    log.connection = connection
    log.take_in(log.committed[1])
    return log
