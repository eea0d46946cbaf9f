"""Leaving nothing behind of the texts that a comparison has exchanged for others."""

from collections.abc import Collection, Sequence, Set
from contextlib import suppress
from pathlib import Path

from judging.errors import Action, Message, counted, some
from judging.state.pool_index import query_hash
from storage import erased
from storage.engine import Connection
from storage.errors import WorkspaceError
from storage.formats.records import Query
from storage.workspace import older_copies
from storage.workspace.bulk import BulkStore, Row
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, inputs, model_replies, removal
from storage.workspace.repositories.comparisons import ComparisonRecord


def copies_holding(
    workspace: Workspace,
    texts: Collection[str],
    queries: Collection[str],
    doc_ids: Collection[str] = (),
    query_ids: Collection[str] = (),
) -> list[Path]:
    """The backups and bundles with any of these documents or queries, by their hashes, or an earlier text of an id."""
    if not texts and not queries:
        return []

    def is_query(row: Row) -> bool:
        readable = (words := row[1] or row[3]) and not erased.hash_in(words)
        return readable and (row[0] in query_ids or query_hash(Query(*row[1:4])) in queries)

    return older_copies.holding(
        workspace.path,
        {
            "texts": lambda row: row[0] in texts and not erased.hash_in(row[2] or row[1]),
            "pool": lambda row: row[1] in doc_ids and row[2] not in texts,
            "queries": is_query,
        },
    )


def about_copies(paths: Sequence[Path], what: str) -> list[str]:
    if not paths:
        return []
    return [
        f"These older backups and bundles still hold {what}. Delete them yourself: {', '.join(map(str, paths))}"
    ]


class Replacement:
    """Call `record` in the transaction that updates a comparison, once its files are published, and then `finish`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._texts: set[str] = set()
        self._queries: set[str] = set()
        self._others: list[ComparisonRecord] = []

    def record(self, connection: Connection, before: ComparisonRecord, after: ComparisonRecord) -> None:
        store = self._workspace.bulk
        if all(kind in ("run", "qrels") for kind, _ in set(before.files) - set(after.files)):
            return
        self._workspace.ask_for_cleanup()
        self._others = [one for one in comparisons.newest_first(connection) if one.uid != after.uid]
        with suppress(WorkspaceError):
            if before.texts_hash != after.texts_hash:
                self._texts = store.keys("texts", before.texts_hash) - store.keys("texts", after.texts_hash)
                _clear_quoting_notes(connection, store, before, self._texts)
            self._queries = _lost_queries(store, before, after)
        removal.clear_models_notes(connection, after.uid, self._texts)
        model_replies.forget(connection, text_hashes=self._texts)
        if self._queries and all(other.queries_hash != before.queries_hash for other in self._others):
            for stored in inputs.named(connection, "queries").values():
                if stored.hash == before.queries_hash:
                    removal.delete_input(connection, "queries", stored.name)

    def finish(self) -> list[str]:
        """Returns warnings about what still holds the old texts."""
        warnings = self._workspace.clean_up()
        if holders := [other.name for other in self._others if self._holds_old_text(other)]:
            warnings.append(
                Message(
                    f"{counted(len(self._texts), 'text')} replaced here, but not in {some(holders)}. "
                    "To remove a text from every comparison, use ",
                    Action("erase"),
                    ".",
                )
            )
        return warnings + about_copies(
            copies_holding(self._workspace, self._texts, self._queries), "the texts that were replaced"
        )

    def _holds_old_text(self, record: ComparisonRecord) -> bool:
        with suppress(WorkspaceError):
            return bool(self._texts and self._texts & self._workspace.bulk.keys("texts", record.texts_hash))
        return False


def _clear_quoting_notes(
    connection: Connection, store: BulkStore, before: ComparisonRecord, lost: Set[str]
) -> None:
    noted = [row for row in removal.notes(connection) if row[0] == before.uid and row[4] in lost]
    old = inputs.load_texts(store, before.texts_hash, (row[4] for row in noted))
    quoting = [row[:2] for row in noted if (old[row[4]].text or old[row[4]].title).strip() in row[5]]
    removal.clear_notes(connection, quoting)


def _lost_queries(store: BulkStore, before: ComparisonRecord, after: ComparisonRecord) -> set[str]:
    """The hashes of the queries whose text or description was exchanged, and not merely added."""
    if before.queries_hash == after.queries_hash:
        return set()
    old, new = (inputs.load_queries(store, record.queries_hash) for record in (before, after))
    return {
        query_hash(query)
        for query_id, query in old.items()
        for now in [new.get(query_id, Query(""))]
        if query.text not in now.text or query.description not in now.description
    }
