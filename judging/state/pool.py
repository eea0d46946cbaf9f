"""The pool of grades: what other comparisons' logs say about one comparison's pairs.

Nothing is copied, so a correction, an undo, a withdrawal or a later grade shows at the next reading. A log can
still hold copies, which the first release made and which bundles carry. Each yields to its original, if that is here.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from judging.evaluation.diffset import Pair
from judging.evaluation.grades import ADJUDICATE, UNDO, Event
from judging.evaluation.settings import IDS, OFF, Settings
from judging.state.contents import Contents
from judging.state.pool_index import Access, Keys, add_likenesses, by_id, indexed_logs
from storage import fingerprints
from storage.workspace.repositories import pool
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.pool import Found, LogEnd

# Begins the request id of a copy that a bundle carries. The first release's copies have bare hashes.
SNAPSHOT_PREFIX = "copy-"


class Pooled(NamedTuple):
    # As it counts here: under this comparison's ids, with `origin` set.
    event: Event
    # The uid of the comparison whose log holds it, and the event as it stands there.
    home: str
    original: Event
    # A text is missing, so an id stood in.
    by_id: bool
    other_guidelines: bool


@dataclass(frozen=True)
class Drawn:
    """What a comparison reads from the pool."""

    # By the request id that it has here.
    pooled: Mapping[str, Pooled] = field(default_factory=dict)
    # The log's own copies that yield to an original, and the undoing of those.
    yielding: Mapping[str, Event] = field(default_factory=dict)

    def beside(self, logged: Iterable[Event]) -> list[Event]:
        """The events that count: the pool's, oldest first, and then the log's."""
        pooled = sorted((one.event for one in self.pooled.values()), key=lambda event: event.order)
        return pooled + [event for event in logged if event.request_id not in self.yielding]


NOTHING = Drawn()


def identity(event: Event) -> tuple[float, str, str, str, Pair, str]:
    """Equal for an answer and its copies on one pair and text."""
    return event.recorded_at, event.labeller, event.kind, event.source, event.pair, event.text_hash


class _Wish(NamedTuple):
    """A pair, and how its grades are known in the pool."""

    pair: Pair
    keys: tuple[str, str]
    doc_id: str


class PoolReader:
    """Reads the pool for one comparison, and after that only the queries that new events bear on."""

    def __init__(
        self,
        record: ComparisonRecord,
        settings: Settings,
        contents: Contents,
        within: Container[tuple[str, str]] | None = None,
    ) -> None:
        """`within` limits it to the pairs with these query and text keys."""
        self._within = within
        self._uid, self._settings, self._contents = record.uid, settings, contents
        self.keys = Keys(record, settings, contents)
        self._seen: tuple[Mapping[str, LogEnd], int] | None = None
        self._drawn = NOTHING

    def read(self, access: Access, copies: Sequence[Event]) -> Drawn:
        """`copies` are the log's events with an origin, and the undoing of those. Unchanged, it is the same object."""
        if self._settings.pool == OFF and not copies:
            return NOTHING
        ends = indexed_logs(access, self._uid)
        if self._seen == (ends, len(copies)):
            return self._drawn
        touched = None if copies else self._touched(access, ends)
        if touched is None:
            self._drawn = self._read_all(access, copies) if ends else NOTHING
        elif wishes := self._wishes(touched):
            stale = {wish.pair for wish in wishes}
            kept = {key: one for key, one in self._drawn.pooled.items() if one.event.pair not in stale}
            self._drawn = Drawn(kept | self._fulfil(access, wishes))
        self._seen = ends, len(copies)
        return self._drawn

    def _touched(self, access: Access, ends: Mapping[str, LogEnd]) -> set[str] | None:
        """The query keys that other logs have added to. None if more than that may have changed."""
        if self._seen is None or not self._seen[0].keys() <= ends.keys():
            return None
        touched: set[str] = set()
        for uid, end in ends.items():
            before = self._seen[0].get(uid, end._replace(length=0))
            if before == end:
                continue
            if before.texts != end.texts or before.length >= end.length:
                return None
            with access.connect() as connection:
                keys = pool.queries_touched(connection, uid, before.length)
            if keys is None:
                return None
            touched |= keys
        return touched

    def _read_all(self, access: Access, copies: Sequence[Event]) -> Drawn:
        with access.connect() as connection:
            graded = set() if self._settings.pool == OFF else pool.queries_graded(connection, self._uid)
            originals = pool.originals(connection, self._uid) if copies else {}
        wishes = self._wishes(graded)
        pooled = self._fulfil(access, wishes)
        yielding = {one.request_id: one for one in copies if (one.target or one.request_id) in originals}
        # A copy that was made here, by the first release's reuse or for a corrected text, is followed in the
        # comparison that it was taken from, whatever the setting.
        followed: defaultdict[str, set[_Wish]] = defaultdict(set)
        for copy in yielding.values():
            fits = copy.text_hash in ("", self._contents.text_hashes.get(copy.pair))
            if copy.kind != UNDO and fits and not copy.request_id.startswith(SNAPSHOT_PREFIX):
                home, query_key, text_key, doc_id = originals[copy.request_id]
                followed[home].add(_Wish(copy.pair, (query_key, text_key), doc_id))
        for home, theirs in followed.items():
            pooled |= self._fulfil(access, theirs.difference(wishes), only=home)
        taken_back = {identity(yielding[one.target]) for one in yielding.values() if not one.origin}
        return Drawn(
            {key: one for key, one in pooled.items() if identity(one.event) not in taken_back}, yielding
        )

    @cached_property
    def _pairs_by_query(self) -> Mapping[str, list[Pair]]:
        found: dict[str, list[Pair]] = {}
        for pair in self._contents.by_people.pairs_to_grade("union"):
            found.setdefault(self.keys.of_query(pair[0]), []).append(pair)
        return found

    def _wishes(self, query_keys: Collection[str]) -> list[_Wish]:
        return [
            _Wish(pair, keys, pair[1])
            for query_key in query_keys
            for pair in self._pairs_by_query.get(query_key, ())
            for keys in [self.keys.of_pair(pair)]
            if (self._settings.pool == IDS or not by_id(*keys))
            and (self._within is None or keys in self._within)
        ]

    def _fulfil(
        self, access: Access, wishes: Collection[_Wish], only: str | None = None
    ) -> dict[str, Pooled]:
        matches = self._matches(access, wishes, only)
        if homes := {
            found.comparison
            for wish, answers in matches.items()
            for found, event in answers
            if event.doc_id != wish.doc_id and found.likeness is None
        }:
            for home in homes:
                add_likenesses(access, home)
            matches = self._matches(access, wishes, only)
        likenesses = self.keys.likenesses(
            wish.pair
            for wish, answers in matches.items()
            if any(one.doc_id != wish.doc_id for _, one in answers)
        )
        pooled = {}
        for wish, answers in matches.items():
            fitting = [
                (found, event)
                for found, event in answers
                if event.doc_id == wish.doc_id or (found.likeness and found.likeness == likenesses[wish.pair])
            ]
            for found, event in _current(fitting, wish.pair):
                # That someone could not judge a pair only cancels their earlier grade. Others may still try.
                if event.grade in self._settings.scale.grades:
                    one = self._pooled(wish.pair, found, event)
                    pooled[one.event.request_id] = one
        return pooled

    def _matches(
        self, access: Access, wishes: Collection[_Wish], only: str | None
    ) -> dict[_Wish, list[tuple[Found, Event]]]:
        """The answers on each wish's texts, under any id. Without a text, only those under its own."""
        if not wishes:
            return {}
        with access.connect() as connection:
            rows = pool.standing_answers(connection, {wish.keys for wish in wishes}, but=self._uid, only=only)
        answers = defaultdict(list)
        for found in rows:
            event = Event._make(found.event)
            answers[found.query_key, found.text_key or ("", event.doc_id)].append((found, event))
        return {wish: answers.get((wish.keys[0], wish.keys[1] or ("", wish.doc_id)), []) for wish in wishes}

    def _pooled(self, pair: Pair, found: Found, original: Event) -> Pooled:
        event = original._replace(
            request_id="pool-" + fingerprints.of_text(repr((found.comparison, original.request_id, pair))),
            query_id=pair[0],
            doc_id=pair[1],
            text_hash=original.text_hash and self._contents.text_hashes.get(pair, ""),
            origin=original.origin or found.version,
            seconds=None,
            blanks="",
        )
        differ = found.guidelines_key != self.keys.guidelines
        return Pooled(event, found.comparison, original, by_id(found.query_key, found.text_key), differ)


def _current(answers: Sequence[tuple[Found, Event]], pair: Pair) -> list[tuple[Found, Event]]:
    """The adjudications, and each labeller's last answer.

    Where they graded one text under two ids in one comparison, neither grade corrects the other.
    """
    rulings = []
    last: dict[tuple[str, str], tuple[Found, Event]] = {}
    for found, event in sorted(answers, key=lambda answer: answer[1].order):
        if event.kind == ADJUDICATE:
            rulings.append((found, event))
            continue
        who = event.labeller, event.source
        beside_ours = who in last and (last[who][0].comparison, last[who][1].pair) == (found.comparison, pair)
        if not beside_ours or event.pair == pair:
            last[who] = found, event
    return [*rulings, *last.values()]
