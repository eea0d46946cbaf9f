"""What an event judged: a query's text and description, a scale, and a document's text.

An event is indexed as it is saved. One that came in a bundle or from the first format is indexed when the pool is
next read, and so is one whose comparison has since been given the texts that it lacked.
"""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import NamedTuple

from judging.evaluation.alignment import plain_text
from judging.evaluation.diffset import Pair
from judging.evaluation.settings import Settings
from judging.state.contents import Contents
from storage import fingerprints
from storage.engine import Connection
from storage.errors import WorkspaceError
from storage.formats.records import Query
from storage.workspace.bulk import BulkStore
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, events, pool
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.pool import LogEnd

_BY_ID = "id:"


class Access(NamedTuple):
    # Begins a transaction, or hands on the one that is open.
    connect: Callable[[], AbstractContextManager[Connection]]
    store: BulkStore

    @classmethod
    def to(cls, workspace: Workspace) -> "Access":
        return cls(workspace.database.transaction, workspace.bulk)


class IndexRow(NamedTuple):
    """The values of `events.INDEX_COLUMNS`."""

    query_key: str
    text_key: str
    guidelines_key: str
    indexed_on: str


def query_hash(query: Query) -> str:
    return query.wording_hash


def query_key(query_id: str, query: Query, scale: Iterable[int]) -> str:
    key = query_hash(query)
    if not query.text.strip():
        key = _BY_ID + fingerprints.of_value([query_id, key])
    return f"{key}:{''.join(map(str, scale))}"


def by_id(query_key: str, text_key: str) -> bool:
    return query_key.startswith(_BY_ID) or not text_key


class Keys:
    """How one comparison's pairs are known in the pool."""

    def __init__(self, record: ComparisonRecord, settings: Settings, contents: Contents) -> None:
        self._settings, self._contents = settings, contents
        self._texts = record.queries_hash + record.pool_hash + record.texts_hash
        self._of_query: dict[str, str] = {}
        self._likenesses: dict[Pair, str] = {}

    @cached_property
    def guidelines(self) -> str:
        """Stands for all that a labeller is told, the wording of the levels included."""
        told = [self._settings.guidelines, str(self._settings.scale)]
        return fingerprints.of_value(list(map(plain_text, told)))

    def of_query(self, query_id: str) -> str:
        if query_id not in self._of_query:
            query = self._contents.queries.get(query_id, Query(""))
            self._of_query[query_id] = query_key(query_id, query, self._settings.scale.grades)
        return self._of_query[query_id]

    def of_pair(self, pair: Pair) -> tuple[str, str]:
        return self.of_query(pair[0]), self._contents.text_hashes.get(pair, "")

    def entry(self, pair: Pair, text_hash: str) -> IndexRow:
        """A grade that was given without a text counts for the text that its pair has now."""
        query_key, current = self.of_pair(pair)
        return IndexRow(query_key, text_hash or current, self.guidelines, self._texts)

    def likenesses(self, pairs: Iterable[Pair]) -> dict[Pair, str]:
        """Equal, and not empty, for two ids that are one document."""
        pairs = list(pairs)
        for pair, document in self._contents.texts(set(pairs) - self._likenesses.keys()).items():
            self._likenesses[pair] = document.likeness and fingerprints.of_text(document.likeness)
        return {pair: self._likenesses.get(pair, "") for pair in pairs}


def indexed_logs(access: Access, but: str = "") -> dict[str, LogEnd]:
    """How far every other log has come, once its events are indexed."""
    with access.connect() as connection:
        ends = pool.log_ends(connection, but)
    for uid, end in ends.items():
        if not end.indexed:
            # One damaged comparison must not stop the others. `check` names it.
            with suppress(WorkspaceError):
                _index(access, uid)
    return {uid: end._replace(indexed=True) for uid, end in ends.items()}


def _keys_of(connection: Connection, store: BulkStore, uid: str) -> Keys | None:
    record = next((one for one in comparisons.newest_first(connection) if one.uid == uid), None)
    return record and Keys(record, Settings.from_json(record.settings), Contents(store, record))


def _index(access: Access, uid: str) -> None:
    with access.connect() as connection:
        keys, rows = _keys_of(connection, access.store, uid), pool.entries(connection, uid)
    if keys is None:
        return
    entries = {}
    for request_id, query_id, doc_id, text_hash, query_key, _, guidelines_key, *_ in rows:
        entry = keys.entry((query_id, doc_id), text_hash)
        # What the labeller was shown stays as it was, whatever the comparison says now.
        if query_key and not query_key.startswith(_BY_ID):
            entry = entry._replace(query_key=query_key)
        entries[request_id] = entry._replace(guidelines_key=guidelines_key or entry.guidelines_key)
    with access.connect() as connection:
        pool.put_entries(connection, uid, events.INDEX_COLUMNS, entries)


def add_likenesses(access: Access, uid: str) -> None:
    """It takes reading the texts, so it waits until a grade is wanted under another id."""
    with access.connect() as connection:
        keys, rows = _keys_of(connection, access.store, uid), pool.entries(connection, uid)
    if keys is None:
        return
    lacking = {row[0]: (row[1:3], IndexRow(*row[4:-1]).text_key) for row in rows if row[-1] is None}
    found = dict.fromkeys(lacking, ("",))
    with suppress(WorkspaceError):
        current = {
            one: pair for one, (pair, text_key) in lacking.items() if keys.of_pair(pair)[1] == text_key
        }
        likenesses = keys.likenesses(current.values())
        found |= {request_id: (likenesses[pair],) for request_id, pair in current.items()}
    with access.connect() as connection:
        pool.put_entries(connection, uid, ["likeness"], found)
