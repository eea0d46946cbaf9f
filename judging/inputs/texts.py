"""What the labeller reads for each pair: a document, its retrieved passages, or a chunk."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from judging.core import chunks
from judging.core.diffset import Pair
from judging.core.measures import Grades
from judging.inputs.reader import Reader
from storage.formats.records import Document, Run
from storage.rankings import SEPARATOR, Rankings

Texts = dict[Pair, Document]

# From each run. Nobody reads more of one document, and merging them takes quadratic time.
_MOST_PASSAGES = 25


@dataclass(frozen=True)
class Side:
    """One of the two runs."""

    role: str
    run: Run
    # Keyed by query id, with the ids that the run gave.
    given: Rankings
    # The same, rolled up where chunks have parents.
    lists: Rankings
    parent_of: chunks.ParentOf | None = None


def _read(
    reader: Reader, sides: Sequence[Side], wanted: Collection[str]
) -> tuple[Mapping[str, Document], Sequence[Mapping[str, Document]]]:
    """The shared documents, and each run's: its own file first, then the shared one, then its columns."""
    shared = _with_text(reader.documents("docs", wanted))
    own = [
        {
            **_with_text({key: doc for key, doc in side.run.documents.items() if key in wanted}),
            **shared,
            **_with_text(reader.documents(f"{side.role}_docs", wanted)),
        }
        for side in sides
    ]
    return shared, own


def _with_text(documents: Mapping[str, Document]) -> dict[str, Document]:
    return {doc_id: doc for doc_id, doc in documents.items() if doc.text.strip() or doc.title.strip()}


def document_texts(reader: Reader, sides: Sequence[Side], query_ids: Iterable[str], depth: int) -> Texts:
    """The whole document where there is one, and else the passages that either run found in it."""
    passages: dict[Pair, list[tuple[int, str]]] = {}
    for query_id in query_ids:
        pooled = dict.fromkeys(doc_id for side in sides for doc_id in side.lists.head(query_id, depth))
        for place, side in enumerate(sides):
            for doc_id, chunk_ids in _passages(side, query_id, pooled, depth).items():
                passages.setdefault((query_id, doc_id), []).extend((place, one) for one in chunk_ids)
    wanted = {doc_id for _, doc_id in passages} | {one for found in passages.values() for _, one in found}
    shared, own = _read(reader, sides, wanted)
    by_column = reader.sources.parent_separator is None and any(side.parent_of for side in sides)
    texts = {}
    for pair, found in passages.items():
        doc_id = pair[1]
        named = [one[doc_id] for one in ([shared] if doc_id in shared else own) if doc_id in one]
        # Where chunks and documents are both numbered, chunk 5 is not document 5.
        parts = [(doc_id, one) for one in named if not (by_column and one.parent_id)]
        parts = parts or [(one, own[place][one]) for place, one in found if one in own[place]]
        parts = parts or [(doc_id, one) for one in named if one.parent_id == doc_id]
        if parts:
            texts[pair] = _merged(parts)
    return texts


def _passages(side: Side, query_id: str, pooled: Collection[str], depth: int) -> dict[str, list[str]]:
    if side.parent_of is None:
        return {doc_id: [] for doc_id in side.lists.head(query_id, depth)}
    chunk_ids = side.given.get(query_id, ())
    found = chunks.retrieved_chunks(chunk_ids, side.parent_of, depth)
    # Passages of one size alone would give the run away, so the other run adds its best from further down.
    for chunk_id in chunk_ids:
        if (parent := side.parent_of(chunk_id)) in pooled:
            found.setdefault(parent, [chunk_id])
    return {doc_id: ids[:_MOST_PASSAGES] for doc_id, ids in found.items()}


def _merged(parts: Sequence[tuple[str, Document]]) -> Document:
    if all(document == parts[0][1] for _, document in parts):
        return parts[0][1]
    return Document(
        text=chunks.merge_passages((chunk_id, document.text) for chunk_id, document in parts),
        title=min((document.title for _, document in parts if document.title), default=""),
        url=min((document.url for _, document in parts if document.url), default=""),
    )


def chunk_texts(
    reader: Reader, baseline: Side, candidate: Side, query_ids: Sequence[str], base: Grades, depth: int
) -> tuple[Side, Texts]:
    """The candidate with ids that each stand for one text, and those texts."""
    wanted = {
        doc_id
        for query_id in query_ids
        for doc_id in (
            *baseline.lists.head(query_id, depth),
            *candidate.lists.head(query_id, depth),
            *base.get(query_id, ()),
        )
    }
    _, (before, after) = _read(reader, [baseline, candidate], wanted)
    hashes = [{doc_id: document.text_hash for doc_id, document in own.items()} for own in (before, after)]
    packed = dict(candidate.lists.packed)
    texts: Texts = {}
    for query_id in query_ids:
        top, doc_ids = baseline.lists.head(query_id, depth), candidate.lists.get(query_id, ())
        new_ids = chunks.candidate_ids_by_text(
            top, doc_ids, hashes[0], hashes[1], depth, base.get(query_id, ())
        )
        if new_ids:
            packed[query_id] = SEPARATOR.join(new_ids.get(doc_id, doc_id) for doc_id in doc_ids)
        texts |= {(query_id, new_ids.get(one, one)): after[one] for one in doc_ids[:depth] if one in after}
        texts |= {(query_id, one): before[one] for one in top if one in before}
    return replace(candidate, lists=Rankings(packed)), texts
