"""Reading documents. A corpus is streamed, and only the wanted texts are kept."""

import heapq
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice

from storage import fingerprints
from storage.errors import InputError
from storage.formats.records import (
    DEFAULT_OPTIONS,
    Corpus,
    Document,
    Progress,
    ReadOptions,
    Source,
    no_progress,
)
from storage.formats.retrieval import ambiguous_columns as rivals
from storage.formats.retrieval.document_columns import STAND_IN, DocumentColumns, text_columns
from storage.formats.retrieval.headerless import documents_layout
from storage.formats.retrieval.layouts import table as layouts
from storage.formats.retrieval.nested import document_records
from storage.formats.tables import columns
from storage.formats.tables.columns import shown, simplified
from storage.formats.tables.reader import Row, Schema, Table, bulk_rows, open_table

DOCUMENTS = Schema(
    "documents",
    roles={
        "doc_id": (*columns.DOC_ID, "id", "product_id", "handle", "url_handle"),
        "text": (*columns.DOC_TEXT, "product_description", "body_html", "description"),
        "title": ("title", "product_title", "product_name"),
        "parent_id": ("parent_id",),
        "url": ("url", "product_url"),
    },
    required=("doc_id", ("text", "title")),
    headerless=documents_layout,
    unnest=document_records,
    layouts=layouts.DOCUMENTS,
    parts=("corpus", "documents", "docs", "examples"),
    also="a folder of text files, TREC SGML, an RSS or Atom feed, or JSON such as {id: text}",
)


def read_documents(
    source: Source,
    wanted: Container[str] | None,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    progress: Progress = no_progress,
    text_needed: bool = True,
) -> Corpus:
    """The documents whose id or parent_id is wanted, in the file's order. None wants them all."""
    table = _keyed(source, options, wanted, progress, text_needed)
    other_columns = DocumentColumns(table, options)
    documents: dict[str, Document] = {}
    rows = _WantedRows(table, wanted)
    for row, doc_id, parent_id in rows:
        document = other_columns.document(row, parent_id)
        known = documents.setdefault(doc_id, document)
        # A product's further rows, for its variants and pictures, leave its title and description blank.
        variant = not document.title and (
            not document.text or (known.title and "text" in table.columns and row.is_blank("text"))
        )
        if document != known and not (known.text or known.title):
            documents[doc_id] = document
        elif not variant and (known.text, known.title) != (document.text, document.title):
            raise row.error(
                f"document {shown(doc_id)} has two texts, {shown(f'{known.title} {known.text}'.strip())} "
                f"and {shown(f'{document.title} {document.text}'.strip())}. "
                "Keep one, or give each chunk its own id and a parent_id."
            )
    if not rows.count:
        raise InputError(table.source, "it is empty. Give an id and a text for each document.")
    return Corpus(documents, other_columns.described(table.reading(rows.count)))


def draw_documents(
    source: Source,
    count: int,
    seed: int,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    progress: Progress = no_progress,
) -> Corpus:
    """A random sample of those with a text, in a random order. Neither depends on the file's own order."""
    table = _keyed(source, options, None, progress)
    other_columns, rows = DocumentColumns(table, options), _WantedRows(table, None)
    drawn: dict[str, Document] = {}
    highest: list[tuple[str, str]] = []
    for row, doc_id, parent_id in rows:
        lot = fingerprints.of_text(f"{seed} {doc_id}"), doc_id
        if doc_id in drawn or (len(highest) == count and lot < highest[0]):
            continue
        document = other_columns.document(row, parent_id)
        if (document.text + document.title).strip() and not document.is_erased:
            drawn[doc_id] = document
            heapq.heappush(highest, lot)
            if len(highest) > count:
                del drawn[heapq.heappop(highest)[1]]
    if not drawn:
        raise InputError(table.source, "it holds no text. Give an id and a text for each document.")
    in_order = {doc_id: drawn[doc_id] for _, doc_id in sorted(highest, reverse=True)}
    return Corpus(in_order, other_columns.described(table.reading(rows.count)))


def _keyed(
    source: Source,
    options: ReadOptions,
    wanted: Container[str] | None,
    progress: Progress,
    text_needed: bool = True,
) -> Table:
    """Of several columns that could be the ids, the one that has the wanted documents is taken."""

    def reopen(chosen: ReadOptions) -> Table:
        return _open(source, chosen, progress, text_needed)

    def found(name: str, most: int | None) -> int:
        with suppress(InputError):
            table = reopen(replace(choice.options, columns={**choice.options.columns, "doc_id": name}))
            return sum(1 for _ in islice(_WantedRows(table, wanted), most))
        return 0

    choice = rivals.Choice(reopen, options)
    if not text_columns(options):
        rivals.check_text(choice)
    table = choice.table
    spare = [name for name in table.header if name in layouts.SPARE_IDS and "doc_id" not in options.columns]
    others = spare if table.fixed else rivals.other_document_ids(choice)
    if others:
        names = [table.columns["doc_id"], *others]
        # Numbers in a column named `id` may match some wanted ids by chance.
        alike = simplified(names[0]) == simplified(others[0])
        if wanted is not None and (alike or not found(names[0], 1)):
            choice.switch("doc_id", max(names, key=lambda name: found(name, None)))
        if not table.fixed:
            choice.tell(
                "doc_id",
                "the documents' ids",
                [name for name in names if name != choice.table.columns["doc_id"]],
            )
    return choice.table


def _open(
    source: Source, options: ReadOptions, progress: Progress = no_progress, text_needed: bool = True
) -> Table:
    stand_ins = (*text_columns(options), *(() if text_needed else (*options.show, options.image or "")))
    if not any(stand_ins):
        return open_table(source, DOCUMENTS, options, progress=progress)
    # Any of the named columns does for a text, so that a catalogue needs none called that.
    roles = {**DOCUMENTS.roles, STAND_IN: tuple(filter(None, stand_ins))}
    schema = replace(DOCUMENTS, roles=roles, required=("doc_id", ("text", "title", STAND_IN)))
    return open_table(source, schema, replace(options, text=text_columns(options)), progress=progress)


def first_ids(source: Source, options: ReadOptions, count: int) -> list[str]:
    return [doc_id for _, doc_id, _ in islice(_WantedRows(_open(source, options), None), count)]


def has_parents(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> bool:
    """Whether there is a parent_id column. The file is not read past its start."""
    return "parent_id" in _open(source, options).columns


def read_parents(
    source: Source,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    wanted: Container[str] | None = None,
    progress: Progress = no_progress,
) -> dict[str, str]:
    """Chunk id to parent_id, where either is wanted. With no such column, only the file's start is read."""
    parents: dict[str, str] = {}
    if not has_parents(source, options):
        return parents
    for row, doc_id, parent_id in _WantedRows(_keyed(source, options, wanted, progress), wanted):
        if parent_id and parents.setdefault(doc_id, parent_id) != parent_id:
            raise row.error(
                f"chunk {shown(doc_id)} has two parents, {shown(parents[doc_id])} and {shown(parent_id)}. "
                "Give each chunk its own id."
            )
    return parents


class _WantedRows:
    """Checks and counts every row, and yields those that are wanted, each with its id and parent_id."""

    def __init__(self, table: Table, wanted: Container[str] | None) -> None:
        self._table = table
        self._wanted = wanted
        self.count = 0

    def __iter__(self) -> Iterator[tuple[Row, str, str]]:
        wanted = self._wanted
        for row in self._table if wanted is None else self._likely_rows(wanted):
            self.count += 1
            doc_id, parent_id = row.id("doc_id"), row.optional_id("parent_id")
            if wanted is None or doc_id in wanted or (parent_id and parent_id in wanted):
                yield row, doc_id, parent_id

    def _likely_rows(self, wanted: Container[str]) -> Iterator[Row]:
        """In a big corpus, Arrow finds the ids, and the rows that it rules out never reach Python."""
        source = bulk_rows(self._table)
        if source is None:
            yield from self._table
            return
        from storage.formats.tables.pieces import parsed_pieces

        roles = [role for role in ("doc_id", "parent_id") if role in self._table.columns]
        for piece, found in parsed_pieces(source, roles, dict):
            if found is None:
                yield from piece.rows()
                continue
            before, size = self.count, len(found["doc_id"])
            places = {
                place
                for ids in found.values()
                for place in compress(range(size), map(wanted.__contains__, ids.to_pylist()))
            }
            yield from piece.rows_at(sorted(places), size) if places else ()
            self.count = before + size
