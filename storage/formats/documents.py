"""Reading documents. A corpus is streamed, and only the wanted texts are kept."""

from collections.abc import Container

from storage.errors import InputError
from storage.formats import columns
from storage.formats.columns import shown
from storage.formats.headerless import documents_layout
from storage.formats.nested import document_records
from storage.formats.records import (
    DEFAULT_OPTIONS,
    Corpus,
    Document,
    Progress,
    ReadOptions,
    Source,
    no_progress,
)
from storage.formats.tables import Schema, open_table

DOCUMENTS = Schema(
    "documents",
    roles={
        "doc_id": (*columns.DOC_ID, "id"),
        "text": columns.DOC_TEXT,
        "title": ("title",),
        "parent_id": ("parent_id",),
        "url": ("url",),
    },
    required=("doc_id", "text"),
    headerless=documents_layout,
    unnest=document_records,
)


def read_documents(
    source: Source,
    wanted: Container[str] | None,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    progress: Progress = no_progress,
) -> Corpus:
    """The documents whose id or parent_id is wanted, in the file's order. None wants them all."""
    table = open_table(source, DOCUMENTS, options, progress=progress)
    documents: dict[str, Document] = {}
    count = 0
    for row in table:
        count += 1
        doc_id, parent_id = row.id("doc_id"), row.optional_id("parent_id")
        if wanted is None or doc_id in wanted or (parent_id and parent_id in wanted):
            document = Document(row.text("text"), row.text("title"), row.text("url"), parent_id)
            known = documents.setdefault(doc_id, document)
            if (known.text, known.title) != (document.text, document.title):
                raise row.error(
                    f"document {shown(doc_id)} has two texts, {shown(f'{known.title} {known.text}'.strip())} "
                    f"and {shown(f'{document.title} {document.text}'.strip())}. "
                    "Keep one, or give each chunk its own id and a parent_id."
                )
    if not count:
        raise InputError(table.source, "it is empty. Give an id and a text for each document.")
    return Corpus(documents, table.reading(count))


def read_parents(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS, *, progress: Progress = no_progress
) -> dict[str, str]:
    """Chunk id to parent_id. With no such column, the file is not read past its start."""
    table = open_table(source, DOCUMENTS, options, progress=progress)
    parents: dict[str, str] = {}
    for row in table if "parent_id" in table.columns else ():
        doc_id, parent_id = row.id("doc_id"), row.optional_id("parent_id")
        if parent_id and parents.setdefault(doc_id, parent_id) != parent_id:
            raise row.error(
                f"chunk {shown(doc_id)} has two parents, {shown(parents[doc_id])} and {shown(parent_id)}. "
                "Give each chunk its own id."
            )
    return parents
