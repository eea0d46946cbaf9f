"""Named runs, query sets and qrels versions: the inputs table, and the rows of their bulk files."""

import json
import time
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from storage.engine import Connection
from storage.formats.records import Document, Query
from storage.rankings import Rankings
from storage.workspace.bulk import BulkStore, Row

_TEXTS_BY_KEY = 200


class InputRecord(NamedTuple):
    kind: str
    name: str
    hash: str
    created_at: float
    details: dict[str, Any]


def named(connection: Connection, kind: str) -> dict[str, InputRecord]:
    """The stored inputs of one kind (run, queries or qrels) by name, newest first."""
    rows = connection.execute(
        "SELECT name, hash, created_at, details FROM inputs WHERE kind = ? ORDER BY created_at DESC, name",
        [kind],
    ).fetchall()
    return {
        name: InputRecord(kind, name, content, at, json.loads(details)) for name, content, at, details in rows
    }


def insert(
    connection: Connection, kind: str, name: str, content_hash: str, details: Mapping[str, Any]
) -> None:
    connection.execute(
        "INSERT INTO inputs VALUES (?, ?, ?, ?, ?)",
        [kind, name, content_hash, time.time(), json.dumps(details)],
    )


def run_rows(rankings: Rankings) -> list[Row]:
    return sorted(rankings.packed.items())


def load_run(store: BulkStore, content_hash: str) -> Rankings:
    return Rankings(dict(store.rows("run", content_hash)))


def query_rows(queries: Mapping[str, Query]) -> Iterator[Row]:
    for query_id, query in queries.items():
        row = query_id, query.text, query.stratum, query.description
        if query.weight is None:
            yield row
        else:
            yield *row, query.weight + 0.0, *(() if query.chance is None else (query.chance + 0.0,))


def load_queries(store: BulkStore, content_hash: str) -> dict[str, Query]:
    return {query_id: Query(*rest) for query_id, *rest in store.rows("queries", content_hash)}


def qrels_rows(
    grades: Mapping[str, Mapping[str, float]],
    text_hashes: Mapping[tuple[str, str], str],
    by_model: Container[tuple[str, str]] = (),
) -> list[Row]:
    # Adding 0.0 makes a float of an int, and a plain zero of a negative one, so that equal grades hash alike.
    rows = sorted(
        (query_id, doc_id, grade + 0.0, text_hashes.get((query_id, doc_id), ""))
        for query_id, row in grades.items()
        for doc_id, grade in row.items()
    )
    return [(*row, "model") if row[:2] in by_model else row for row in rows] if by_model else rows


def load_graded_by_model(store: BulkStore, content_hash: str) -> frozenset[tuple[str, str]]:
    return frozenset(row[:2] for row in store.rows("qrels", content_hash, ["model"], by="source"))


def load_qrels(
    store: BulkStore, content_hash: str
) -> tuple[dict[str, dict[str, float]], dict[tuple[str, str], str]]:
    """The grades, and the hash of the text that each was given on, where that is known."""
    grades: dict[str, dict[str, float]] = {}
    text_hashes = {}
    for query_id, doc_id, grade, text_hash, *_ in store.rows("qrels", content_hash):
        grades.setdefault(query_id, {})[doc_id] = grade
        if text_hash:
            text_hashes[query_id, doc_id] = text_hash
    return grades, text_hashes


def pool_rows(text_hashes: Mapping[tuple[str, str], str]) -> list[Row]:
    return sorted((*pair, text_hash) for pair, text_hash in text_hashes.items())


def load_pool(store: BulkStore, content_hash: str) -> dict[tuple[str, str], str]:
    return {(query_id, doc_id): text_hash for query_id, doc_id, text_hash in store.rows("pool", content_hash)}


def text_rows(documents: Mapping[str, Document]) -> Iterator[Row]:
    return ((text_hash, doc.title, doc.text, doc.url) for text_hash, doc in sorted(documents.items()))


def load_texts(store: BulkStore, content_hash: str, text_hashes: Iterable[str]) -> dict[str, Document]:
    wanted = set(text_hashes) - {""}
    if not wanted:
        return {}
    rows = store.rows("texts", content_hash, wanted if len(wanted) <= _TEXTS_BY_KEY else None)
    return {
        text_hash: Document(text, title, url) for text_hash, title, text, url in rows if text_hash in wanted
    }


def display_rows(texts: Mapping[tuple[str, str], Document], by_hash: Mapping[str, Document]) -> list[Row]:
    """For the pairs that show more than, or another URL than, the stored text with their hash."""
    return sorted(
        (*pair, *_displayed(doc))
        for pair, doc in texts.items()
        if doc.fields or doc.image or doc.url != by_hash[doc.text_hash].url
    )


def load_display(
    store: BulkStore, content_hash: str, texts: Mapping[tuple[str, str], Document]
) -> dict[tuple[str, str], Document]:
    """The texts, each with its pair's own URL, picture and fields."""
    query_ids = {query_id for query_id, _ in texts}
    rows = store.rows("display", content_hash, query_ids if len(query_ids) <= _TEXTS_BY_KEY else None)
    return dict(texts) | {
        (query_id, doc_id): _displaying(texts[query_id, doc_id], "", *displayed)
        for query_id, doc_id, *displayed in rows
        if (query_id, doc_id) in texts
    }


def passage_rows(documents: Mapping[str, Document], parents: Mapping[str, str]) -> Iterator[Row]:
    for doc_id in sorted({*documents, *parents}):
        doc = documents.get(doc_id)
        parent_id = parents.get(doc_id, doc.parent_id if doc else "")
        yield (doc_id, parent_id, doc.text_hash, *_displayed(doc)) if doc else (doc_id, parent_id, *[""] * 4)


def load_passages(
    store: BulkStore, content_hash: str, texts_hash: str, doc_ids: Collection[str] | None = None
) -> tuple[dict[str, Document], dict[str, str]]:
    """A run's own documents, and its chunks' parents."""
    rows = list(store.rows("passages", content_hash, doc_ids))
    texts = load_texts(store, texts_hash, (row[2] for row in rows))
    documents = {
        doc_id: _displaying(texts[text_hash], parent_id, *displayed)
        for doc_id, parent_id, text_hash, *displayed in rows
        if text_hash in texts
    }
    return documents, {doc_id: parent_id for doc_id, parent_id, *_ in rows if parent_id}


def _displayed(doc: Document) -> tuple[str, str, str]:
    return doc.url, doc.image, msgspec.json.encode(doc.fields).decode() if doc.fields else ""


def _displaying(doc: Document, parent_id: str, url: str, image: str, fields: str) -> Document:
    return Document(doc.text, doc.title, url, parent_id, decode_fields(fields), image)


def decode_fields(fields: str) -> tuple[tuple[str, str], ...]:
    """Raises a ValueError if they are malformed."""
    return msgspec.json.decode(fields or "[]", type=tuple[tuple[str, str], ...])
