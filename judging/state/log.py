"""A comparison's grade log and its share of the pool, kept resolved in memory and topped up at each use."""

import os
import time
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from judging.errors import unknown_name
from judging.evaluation.admission import Admission, admit
from judging.evaluation.backlog import Backlog
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import Event, Ledger
from judging.evaluation.settings import Settings
from judging.state.contents import Contents
from judging.state.pool import NOTHING, Pooled, PoolReader
from judging.state.pool_index import Access, IndexRow
from storage.engine import Connection
from storage.formats.records import Query
from storage.workspace.folder import Workspace
from storage.workspace.repositories import claims, comparisons, events
from storage.workspace.repositories.claims import Claim
from storage.workspace.repositories.comparisons import ComparisonRecord

_LOGS_KEPT = 8
_TICK = 1e-6


class Staged(NamedTuple):
    """Events that are ready to be appended, and their file."""

    events: Sequence[Event]
    path: Path


class Log:
    """Only to be used inside `open_log`, whose transaction keeps other threads out."""

    _connection: Connection

    def __init__(
        self, record: ComparisonRecord, contents: Contents, within: Container[tuple[str, str]] | None = None
    ) -> None:
        """`within` is as for `PoolReader`."""
        self._within = within
        self.record = record
        self.contents = contents
        self.settings = Settings.from_json(record.settings)
        self.appended: Sequence[Event] = ()
        # This transaction has written nothing but the log's events and claims.
        self.kept_to_itself = True
        self._start_over()

    def _start_over(self) -> None:
        # The log's own events, in order. The ledger has the pool's too, and lacks the copies that yield to those.
        self.logged: dict[str, Event] = {}
        self._copies: list[Event] = []
        self._pool = PoolReader(self.record, self.settings, self.contents, self._within)
        self.drawn = NOTHING
        self.ledger = Ledger(
            self.contents.text_hashes, self.settings.disagreements, self.settings.count_model_grades
        )
        self.__dict__.pop("answers_of", None)
        self.__dict__.pop("backlog", None)

    @property
    def connection(self) -> Connection:
        """For other work in the log's transaction."""
        self.kept_to_itself = False
        return self._connection

    @property
    def position(self) -> int:
        return len(self.logged)

    @cached_property
    def answers_of(self) -> defaultdict[str, dict[Pair, Event]]:
        """Each person's current answers, oldest first. Only grading needs them."""
        found: defaultdict[str, dict[Pair, Event]] = defaultdict(dict)
        for pair, standing in self.ledger.standings.items():
            for answer in standing.answers + standing.withdrawn_answers:
                found[answer.labeller][pair] = answer
        for labeller, answers in found.items():
            found[labeller] = dict(sorted(answers.items(), key=lambda item: item[1].recorded_at))
        return found

    @cached_property
    def backlog(self) -> Backlog:
        pairs = self.contents.by_people.pairs_to_grade(self.settings.scope)
        return Backlog(
            pairs, self.ledger.standings, self.record.uid, self.settings.overlap, self.contents.erased
        )

    @cached_property
    def claims(self) -> dict[str, Claim]:
        """By labeller, expired ones included."""
        return claims.of_comparison(self._connection, self.record.uid)

    def put_claim(self, labeller: str, claim: Claim) -> None:
        claims.put(self._connection, self.record.uid, labeller, claim)
        self.claims[labeller] = claim

    def admit(
        self, new_events: Sequence[Event], asked: Mapping[str, str] | None = None, *, overwrite: bool = False
    ) -> Admission:
        """Every new answer passes here. `asked` has, by request id, the hash of the query as its labeller read it.

        The admitted are timed now, in order, and after every earlier event even if the clock was put back.
        """
        reworded = {
            event.request_id
            for event in new_events
            if (seen := (asked or {}).get(event.request_id)) and not self._still_asks(event.query_id, seen)
        }
        found = admit(self.ledger, new_events, self.contents.text_hashes, reworded, self._first_id, overwrite)
        start = max(time.time(), self.ledger.latest_time + _TICK)
        timed = [
            event._replace(recorded_at=start + place * _TICK) for place, event in enumerate(found.events)
        ]
        return found._replace(events=timed)

    def stamped(self, new_events: Sequence[Event]) -> list[Event]:
        """`admit`, for events that rest on no earlier look at a query, such as a withdrawal."""
        return self.admit(new_events).events

    def _still_asks(self, query_id: str, seen: str) -> bool:
        """Gaining a first text or description is no rewording, and nor is one that kept its grades."""
        now = self.contents.queries[query_id]
        same = {
            query.wording_hash
            for query in (now, Query(now.text), Query("", description=now.description), Query(""))
        }
        return not same.isdisjoint((seen, self.record.provenance.corrected_texts.get(seen)))

    def _first_id(self, answer: Event) -> str:
        pooled = self.drawn.pooled.get(answer.request_id)
        return (pooled.original if pooled else answer).request_id

    def stage(self, new_events: Sequence[Event], path: Path) -> Staged:
        """For a log that no other thread uses, between its transactions."""
        own = self._own(new_events)
        events.stage(path, own, list(map(self._entry, own)))
        return Staged(own, path)

    def append(self, new_events: Sequence[Event], staged: Staged | None = None) -> None:
        """Saves events that the log lacks. They show in `ledger` once it is next opened, and so only if committed."""
        own = self.appended = self._own(new_events)
        if staged and staged.events == own:
            events.append_staged(self._connection, self.record.uid, self.position, staged.path)
        elif own:
            events.append(self._connection, self.record.uid, self.position, own, list(map(self._entry, own)))
        if staged or any(map(self._is_about_copy, own)):
            self.kept_to_itself = False
        for event in new_events:
            if pooled := self.drawn.pooled.get(event.target):
                self._undo_at_home(event, pooled)

    def _own(self, new_events: Sequence[Event]) -> list[Event]:
        pooled = self.drawn.pooled
        return [event for event in new_events if event.target not in pooled]

    def _entry(self, event: Event) -> IndexRow:
        return self._pool.keys.entry(event.pair, event.text_hash)

    def _undo_at_home(self, undo: Event, pooled: Pooled) -> None:
        """A pooled grade is taken back in the log that holds it, and so for every comparison."""
        query_id, doc_id = pooled.original.pair
        undo = undo._replace(query_id=query_id, doc_id=doc_id, target=pooled.original.request_id)
        events.append(self.connection, pooled.home, events.counts(self.connection)[pooled.home], [undo])

    def _is_about_copy(self, event: Event) -> bool:
        return bool(self.logged.get(event.target, event).origin)

    def follow_on(self, connection: Connection) -> None:
        """Starts a transaction that directly follows the log's last, which was committed."""
        self.take_in_appended()
        self._begin(connection)

    def take_in_appended(self) -> None:
        """Only once its last transaction is committed. It spares reading the events back."""
        self.take_in(self.appended)
        self.appended = ()

    def _begin(self, connection: Connection) -> None:
        self._connection, self.appended, self.kept_to_itself = connection, (), True

    def catch_up(self, connection: Connection) -> None:
        self._begin(connection)
        self.__dict__.pop("claims", None)
        rows = events.since(connection, self.record.uid, self.position)
        if self.position:
            # The last known event is read again: after a restore, another one may stand in its place.
            if not rows or rows[0][0] != next(reversed(self.logged)):
                self._start_over()
                rows = events.since(connection, self.record.uid, 0)
            else:
                rows = rows[1:]
        self.take_in(rows)

    def take_in(self, rows: Sequence[Sequence[Any]]) -> None:
        new = list(map(Event._make, rows))
        for event in new:
            self.logged[event.request_id] = event
            if (event.origin or event.target) and self._is_about_copy(event):
                self._copies.append(event)
        for pair in self.ledger.add(new):
            self._index(pair)

    def read_pool(self, access: Access) -> None:
        before, drawn = self.drawn, self._pool.read(access, self._copies)
        if drawn is before:
            return
        gone = [key for key, one in before.pooled.items() if drawn.pooled.get(key) != one]
        gone += [key for key in drawn.yielding if key not in before.yielding]
        new = [one.event for key, one in drawn.pooled.items() if before.pooled.get(key) != one]
        new += [event for key, event in before.yielding.items() if key not in drawn.yielding]
        self.drawn = drawn
        for pair in dict.fromkeys([*self.ledger.remove(gone), *self.ledger.add(new)]):
            self._index(pair)

    def _index(self, pair: Pair) -> None:
        standing = self.ledger.standings[pair]
        if "answers_of" in self.__dict__:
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


class Logs:
    """The logs that were last used in one workspace. Its transactions keep threads from meeting here."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._kept: dict[str, Log] = {}
        # The database's turn, if that transaction wrote nothing but this log's events and claims.
        self._last: tuple[int, Log] | None = None

    @contextmanager
    def open(self, name: str) -> Iterator[Log]:
        """One transaction on an up-to-date log. Append at most once in it."""
        self._workspace.require()
        database = self._workspace.database
        prepared: Log | None = None
        while True:
            with database.transaction() as connection:
                turn = database.turn
                log = self._following_on(turn, name, connection)
                if log is None:
                    record = find_record(connection, name)
                    log = self._caught_up(connection, record, prepared)
                if log is None:
                    rows = events.since(connection, record.uid, 0)
                else:
                    yield log
                    if log.kept_to_itself:
                        database.only_added(len(log.appended))
            if log is not None:
                self._last = (turn, log) if log.kept_to_itself else None
                return
            # Reading bulk files and resolving a long log are slow, so they happen between two transactions.
            prepared = Log(record, self._contents(record))
            prepared.take_in(rows)
            prepared.read_pool(Access.to(self._workspace))

    def _following_on(self, turn: int, name: str, connection: Connection) -> Log | None:
        """When one grade follows another, nothing has to be read back, which halves its cost."""
        last = self._last
        if last is None or last[0] + 1 != turn or last[1].record.name != name:
            return None
        last[1].follow_on(connection)
        return last[1]

    def _caught_up(
        self, connection: Connection, record: ComparisonRecord, prepared: Log | None
    ) -> Log | None:
        for log in (self._kept.get(record.uid), prepared):
            if log is not None and log.record == record:
                self._kept.pop(record.uid, None)
                self._kept[record.uid] = log
                if len(self._kept) > _LOGS_KEPT:
                    del self._kept[next(iter(self._kept))]
                log.catch_up(connection)
                log.read_pool(Access(lambda: nullcontext(connection), self._workspace.bulk))
                return log
        return None

    def _contents(self, record: ComparisonRecord) -> Contents:
        known = self._kept.get(record.uid)
        if known and (known.record.files, known.record.provenance) == (record.files, record.provenance):
            return known.contents
        return Contents(self._workspace.bulk, record)


class WorkspaceInUse(Workspace):
    """A workspace as a workbench holds it: its logs stay resolved from one call to the next."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        super().__init__(path)
        self.logs = Logs(self)


def open_log(workspace: Workspace, name: str) -> AbstractContextManager[Log]:
    """`Logs.open`, on the workbench's logs if the workspace is one's."""
    return (workspace.logs if isinstance(workspace, WorkspaceInUse) else Logs(workspace)).open(name)
