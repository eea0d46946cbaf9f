"""Reading a run one row at a time. This defines what a valid row is; the bulk reader defers to it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from storage.formats.records import Document
from storage.formats.retrieval.headerless import MS_MARCO
from storage.formats.retrieval.ordering import BestResults, Floats
from storage.formats.tables.columns import gives_away, shown, simplified
from storage.formats.tables.json_tables import NestedRows, entries
from storage.formats.tables.rows import Row, Shape, are_plain_ids
from storage.formats.tables.table import Table
from storage.messages import Message, Option

_FLUSH_ROWS = 500_000
_DOCUMENT_ROLES = {"parent_id", "text", "title"}


class RunRows:
    """Feeds rows to `best`, and gathers the parents and texts that come with them."""

    def __init__(self, table: Table, best: BestResults, ordered_by: str, only: str | None = None) -> None:
        # The system whose rows are read, and those that were seen, up to two.
        self.only = only
        self.systems: set[str] = set()
        self._has_systems = "system" in table.columns
        self.best = best
        self.ordered_by = ordered_by
        self.checks_ranks = ordered_by == "score" and "rank" in table.columns
        self.whole_ranks = table.layout == MS_MARCO
        self.count = 0
        self.parents: dict[str, str] = {}
        self.documents: dict[str, Document] = {}
        self.query_texts: dict[str, str] = {}
        # Documents whose text differs between rows, as snippets cut for the query do.
        self.varying: dict[str, None] = {}
        self._keyed_by_text = simplified(table.columns.get("query_id")) == "querytext"
        self._fields = _snapshot_fields(table)
        found = table.columns.keys()
        has_documents = bool(self._keyed_by_text or self._fields or found & _DOCUMENT_ROLES)
        self._has_texts = has_documents or "query_text" in found
        self.suit_bulk = not has_documents and bool(found) and ordered_by != "file"
        # The columns that the bulk reader has to parse.
        self.roles = [
            role for role in found if role in ("query_id", "doc_id", "rank", "query_text", ordered_by)
        ] + ["system"] * (only is not None)

    def read(self, rows: Iterable[Row]) -> None:
        pending: dict[str, tuple[list[str], list[float], list[float]]] = {}
        for row in rows:
            if self._has_systems and not self.admits(row):
                continue
            self.count += 1
            query_id = row.id("query_id")
            if query_id not in pending:
                self.best.note(query_id)
                pending[query_id] = [], [], []
            if self._has_texts:
                self._read_texts(row, query_id)
            # A query with nothing beside it returned nothing.
            if not row.raw("doc_id") and all(map(row.is_blank, ("doc_id", "score", "rank"))):
                continue
            doc_ids, keys, ranks = pending[query_id]
            doc_ids.append(row.id("doc_id"))
            keys.append(row.number("score") if self.ordered_by == "score" else -self._rank(row))
            if self.checks_ranks:
                ranks.append(row.number("rank") if row.raw("rank") not in (None, "") else np.inf)
            if self.count % _FLUSH_ROWS == 0:
                self._flush(pending)
        self._flush(pending)

    def admits(self, row: Row) -> bool:
        if len(self.systems) < 2:
            self.systems.add(name if type(name := row.raw("system")) is str else row.text("system"))
        return self.only is None or row.text("system") == self.only

    def read_nested(self, rows: NestedRows) -> None:
        """Takes each query's results at once where they are plainly valid, and as rows where not."""
        if self.checks_ranks or self._has_systems:
            self.read(rows())
            return
        for query_id, results in entries(rows.value):
            keys = self._plain_keys(results) if are_plain_ids([query_id]) else None
            if keys is None:
                self.read(rows({query_id: results}))
            else:
                self.count += len(keys)
                self.best.add(query_id, list(results), keys, None)

    def _plain_keys(self, results: Any) -> Floats | None:
        if type(results) is not (dict if self.ordered_by == "score" else list) or not are_plain_ids(results):
            return None
        if isinstance(results, list):
            return -np.arange(1.0, len(results) + 1)
        try:
            # Python alone reads 1_0 as ten.
            if str in set(map(type, results.values())) and "_" in "".join(results.values()):
                return None
            keys = np.fromiter(map(float, results.values()), np.float64)
        except (TypeError, ValueError, OverflowError):
            return None
        return None if np.isnan(keys).any() else keys

    def _flush(self, pending: dict[str, tuple[list[str], list[float], list[float]]]) -> None:
        for query_id, (doc_ids, keys, ranks) in pending.items():
            if doc_ids:
                self.best.add(
                    query_id, doc_ids, np.array(keys), np.array(ranks) if self.checks_ranks else None
                )
        pending.clear()

    def _rank(self, row: Row) -> float:
        if self.ordered_by == "file":
            return self.count
        rank = row.number("rank")
        if self.whole_ranks and not (rank >= 0 and rank.is_integer()):
            raise row.error(
                Message(
                    f"{shown(row.raw('rank'))} is not a rank, which the third of three fields is taken to be. "
                    "If it is a score, add the header row: query_id, doc_id, score, or keep the file's own order with ",
                    Option("order_by", "file"),
                    ".",
                )
            )
        return rank

    def _read_texts(self, row: Row, query_id: str) -> None:
        text = query_id if self._keyed_by_text else row.text("query_text")
        if text and self.query_texts.setdefault(query_id, text) != text:
            raise row.error(
                f"query {shown(query_id)} has two texts, {shown(self.query_texts[query_id])} "
                f"and {shown(text)}. Give each query its own id."
            )
        doc_id, parent_id = row.optional_id("doc_id"), row.optional_id("parent_id")
        if parent_id and self.parents.setdefault(doc_id, parent_id) != parent_id:
            raise row.error(
                f"chunk {shown(doc_id)} has two parents, {shown(self.parents[doc_id])} "
                f"and {shown(parent_id)}. Give each chunk its own id."
            )
        document = Document(
            row.text("text") or self._field_text(row), row.text("title"), row.text("url"), parent_id
        )
        if document.text or document.title:
            known = self.documents.setdefault(doc_id, document)
            if (known.text, known.title) != (document.text, document.title):
                self.varying[doc_id] = None

    def _field_text(self, row: Row) -> str:
        if not self._fields:
            return ""
        fields = Row(self._fields, row.line, row.cells)
        return "\n".join(f"{name}: {text}" for name in self._fields.positions if (text := fields.text(name)))


def _snapshot_fields(table: Table) -> Shape | None:
    """A Quepid snapshot's document fields, which have whatever names the search index gave them."""
    positions = table.shape.positions
    if (
        simplified(table.columns.get("rank")) != "docposition"
        or "text" in positions
        or "JSON" in table.layout
    ):
        return None
    after = range(positions["rank"] + 1, len(table.header))
    taken = {index for role, index in positions.items() if role != "system"}
    fields = {table.header[index]: index for index in after if index not in taken}
    fields = {name: index for name, index in fields.items() if not gives_away(name)}
    return Shape(table.source, fields) if fields else None
