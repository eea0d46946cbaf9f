"""Finding every stored text that belongs to some documents and queries, or that quotes one of them."""

import json
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from judging.evaluation import chunks
from judging.inputs.sources import CHUNK
from judging.state.contents import Contents
from judging.state.pool_index import query_hash
from storage import erased
from storage.formats.records import Document, Query
from storage.workspace.bulk import BulkStore
from storage.workspace.repositories import inputs
from storage.workspace.repositories.comparisons import ComparisonRecord

# A shorter text turns up in others by chance.
_SHORTEST_QUOTATION = 30


@dataclass
class Traces:
    # By their hashes. They include those that were erased before.
    documents: dict[str, Document] = field(default_factory=dict)
    queries: dict[str, Query] = field(default_factory=dict)
    # The ids that were asked for, and that have or had a text.
    found: set[tuple[str, str]] = field(default_factory=set)
    # By comparison's uid: the ids that those texts have there.
    doc_ids: dict[str, set[str]] = field(default_factory=dict)
    query_ids: dict[str, set[str]] = field(default_factory=dict)
    # By comparison's uid: the hashes of the documents that it has among them.
    held: dict[str, set[str]] = field(default_factory=dict)

    @property
    def passages(self) -> list[str]:
        """The texts that are long enough to be told by their words."""
        texts = [part for one in self.documents.values() for part in (one.text, one.title)]
        texts += [part for one in self.queries.values() for part in (one.text, one.description)]
        return [text.strip() for text in set(texts) if _can_be_quoted(text)]


def _can_be_quoted(text: str) -> bool:
    return len(text.strip()) >= _SHORTEST_QUOTATION and not erased.hash_in(text)


def trace(
    store: BulkStore,
    records: Sequence[ComparisonRecord],
    query_files: Set[str],
    doc_ids: Set[str],
    query_ids: Set[str],
) -> Traces:
    traces = Traces()
    _trace_queries(
        traces, {file: inputs.load_queries(store, file) for file in query_files}, records, query_ids
    )
    if not doc_ids and not any(record.of_answers for record in records):
        return traces
    for record in records if doc_ids else ():
        for doc_id, document in _documents_of(store, record, doc_ids):
            traces.found.add(("doc", doc_id))
            traces.documents[document.text_hash] = document
    bodies = {one.text.strip() for one in traces.documents.values() if _can_be_quoted(one.text)}
    for file in {record.texts_hash for record in records} if bodies else ():
        for text_hash, title, text, *_ in store.rows("texts", file):
            if any(body in text for body in bodies):
                traces.documents[text_hash] = Document(text, title)
    for record in records:
        if record.of_answers:
            _trace_answers(traces, Contents(store, record))
    for record in records:
        held = [(row[1], row[2]) for row in store.rows("pool", record.pool_hash)]
        held += [(row[0], row[2]) for row in _passage_rows(store, record)]
        traces.doc_ids[record.uid] = {doc_id for doc_id, text_hash in held if text_hash in traces.documents}
        traces.held[record.uid] = {text_hash for _, text_hash in held} & traces.documents.keys()
    return traces


def in_captures(folder: Path, doc_ids: Set[str], query_ids: Set[str]) -> set[tuple[str, str]]:
    """Those of the ids that cached captures have a text for. A change that needed no grades left nothing else."""
    found = set()
    for kind, name, wanted in (("doc", "docs.jsonl", doc_ids), ("query", "queries.jsonl", query_ids)):
        for file in folder.rglob(name) if wanted else ():
            with suppress(OSError):
                for row in map(json.loads, file.read_bytes().splitlines()):
                    own = row[f"{kind}_id"]
                    named = {own, row.get("parent_id"), chunks.likely_parent(own)}
                    found |= {(kind, one) for one in wanted & named}
    return found


def _trace_answers(traces: Traces, contents: Contents) -> None:
    """An answer retells its question and its passages, and so goes with them."""
    query_ids = set(traces.query_ids.get(contents.record.uid, ()))
    for run in range(len(contents.runs)) if traces.documents else ():
        for query_id, passages in contents.passages(run, contents.query_ids).items():
            if any(one.text_hash in traces.documents for one in passages.values()):
                query_ids.add(query_id)
    ballots = contents.texts(pair for pair in contents.text_hashes if pair[0] in query_ids)
    traces.documents |= {one.text_hash: one for one in ballots.values()}


def _trace_queries(
    traces: Traces,
    files: Mapping[str, Mapping[str, Query]],
    records: Sequence[ComparisonRecord],
    ids: Set[str],
) -> None:
    """The same words go too where they have another id or another description."""
    asked = [(key, queries[key]) for queries in files.values() for key in ids & queries.keys()]
    asked = [(key, query) for key, query in asked if query.text or query.description]
    traces.found |= {("query", key) for key, _ in asked}
    wordings = {query_hash(Query(query.text)) for _, query in asked if query.text}
    for file, queries in files.items() if asked else ():
        going = {
            key: query
            for key, query in queries.items()
            if (query.text or query.description) and (key in ids or query_hash(Query(query.text)) in wordings)
        }
        traces.queries |= {query_hash(query): query for query in going.values()}
        traces.query_ids |= {record.uid: set(going) for record in records if record.queries_hash == file}


def _passage_rows(store: BulkStore, record: ComparisonRecord) -> Iterator[tuple[str, ...]]:
    for file in {run.passages_hash for run in record.runs}:
        yield from store.rows("passages", file) if file else ()


def _documents_of(
    store: BulkStore, record: ComparisonRecord, wanted: Set[str]
) -> Iterator[tuple[str, Document]]:
    """One comparison's texts of these ids: as documents, as their chunks, and as what was made of chunks."""
    contents, provenance = Contents(store, record), record.provenance
    separator = provenance.parent_separator

    def stands_for(doc_id: str, parent_id: str = "") -> Set[str]:
        plain = chunks.plain_id(doc_id)
        cut = plain.rpartition(separator)[0] if separator else chunks.likely_parent(plain)
        return wanted & {doc_id, plain, parent_id, cut}

    hashes = {
        (doc_id, text_hash)
        for pair, text_hash in contents.text_hashes.items()
        for doc_id in stands_for(pair[1])
    }
    passages = list(_passage_rows(store, record))
    hashes |= {(doc_id, row[2]) for row in passages if row[2] for doc_id in stands_for(row[0], row[1])}
    if provenance.unit == CHUNK:
        for place in range(len(record.runs)):
            own = contents.own_documents(place)[0]
            hashes |= {(doc_id, one.text_hash) for key, one in own.items() for doc_id in stands_for(key)}
    texts = inputs.load_texts(store, record.texts_hash, (text_hash for _, text_hash in hashes))
    found = [(doc_id, texts[text_hash]) for doc_id, text_hash in hashes if text_hash in texts]
    yield from found
    for chunk_id in wanted if provenance.rolled_up else ():
        parents = {row[1] for row in passages if row[0] == chunk_id}
        parents |= {chunk_id.rpartition(separator)[0]} if separator and not passages else set()
        bodies = [one.text.strip() for doc_id, one in found if doc_id == chunk_id]
        for gathered in contents.texts(pair for pair in contents.text_hashes if pair[1] in parents).values():
            # The first release kept no passages, so any text of the parent may hold this one.
            if not passages or any(body in gathered.text for body in bodies):
                yield chunk_id, gathered
