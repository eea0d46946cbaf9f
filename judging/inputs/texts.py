"""What the labeller reads for each pair: a document, its retrieved passages, or a chunk."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from judging.errors import JudgingError, Message, Option
from judging.evaluation import chunks
from judging.evaluation.diffset import Pair
from judging.evaluation.measures import Grades
from judging.inputs.loaded_run import LoadedRun
from judging.inputs.reader import Reader
from judging.inputs.sources import StoredTexts
from storage.formats.records import Document
from storage.rankings import SEPARATOR, Rankings

Texts = dict[Pair, Document]
Documents = Mapping[str, Document]

# From each run. Nobody reads more of one document, and merging them takes quadratic time.
_MOST_PASSAGES = 25


def _read(
    reader: Reader, runs: Sequence[LoadedRun], wanted: Collection[str]
) -> tuple[Documents, list[Documents]]:
    """The shared documents, and each run's: its own file first, then the shared one, then its columns."""
    shared = _with_text(reader.documents("docs", wanted))
    own = []
    for run in runs:
        brought = _with_text({key: doc for key, doc in run.run.documents.items() if key in wanted})
        from_file = _with_text(reader.documents(f"{run.role}_docs", wanted)) or _stored_for(reader, run)
        kept = run.stored and run.stored.record and run.stored.record.own_texts
        layers = [one for one in (from_file, *((brought, shared) if kept else (shared, brought))) if one]
        own.append(layers[0] if len(layers) == 1 else {k: v for one in layers[::-1] for k, v in one.items()})
    return shared, own


def _with_text(documents: Documents) -> Documents:
    return {doc_id: doc for doc_id, doc in documents.items() if doc.text.strip() or doc.title.strip()}


def _stored_for(reader: Reader, run: LoadedRun) -> Documents:
    """A run's own share of a comparison's texts, where that comparison's runs differ in them."""
    own = reader.sources.of(f"{run.role}_docs")
    stored = reader.sources.docs if own is None else own
    if not isinstance(stored, StoredTexts) or not stored.apart:
        return {}
    place = min(reader.sources.run_roles.index(run.role), len(stored.apart) - 1)
    hashes = [lists.fingerprint(stored.depth, stored.query_ids) for lists in (run.given, run.lists)]
    # Two chunkings may give the very same lists, and then the run's place decides.
    for record, documents in (stored.apart[place], *stored.apart):
        if record.source_hash in hashes:
            return documents
    if run.run.documents:
        return {}
    if own is not None and len(stored.apart) == 2:
        return stored.apart[place][1]
    raise JudgingError(
        Message(
            f"In {stored.reading.name!r} one id stands for different texts, and {run.label} is none of its "
            "runs, so its texts are not known. Give them with ",
            Option("baseline_docs" if run.role == "baseline" else "candidate_docs"),
            ".",
        )
    )


def document_texts(
    reader: Reader, runs: Sequence[LoadedRun], query_ids: Iterable[str], depth: int
) -> tuple[list[LoadedRun], Texts]:
    """The whole document where there is one, and else the passages that any run found in it."""
    passages: dict[Pair, list[tuple[int, str]]] = {}
    found_by: list[set[str]] = [set() for _ in runs]
    for query_id in query_ids:
        tops = [run.lists.head(query_id, depth) for run in runs]
        pooled = {doc_id: passages.setdefault((query_id, doc_id), []) for top in tops for doc_id in top}
        for place, run in enumerate(runs):
            found_by[place].update(tops[place])
            for doc_id, chunk_ids in passages_of(run, query_id, pooled, depth).items():
                pooled.get(doc_id, []).extend((place, one) for one in chunk_ids)
                found_by[place].update(chunk_ids)
    shared, own = _read(reader, runs, set().union(*found_by))
    by_column = reader.sources.parent_separator is None and any(run.parent_of for run in runs)
    whole: dict[str, list[Document]] = {}
    texts = {}
    for pair, found in passages.items():
        doc_id = pair[1]
        if (named := whole.get(doc_id)) is None:
            holders = [shared] if doc_id in shared else own
            named = whole[doc_id] = list(dict.fromkeys(one[doc_id] for one in holders if doc_id in one))
        # Where chunks and documents are both numbered, chunk 5 is not document 5.
        parts = [(doc_id, one) for one in named if not (by_column and one.parent_id)]
        parts = parts or [(one, own[place][one]) for place, one in found if one in own[place]]
        parts = parts or [(doc_id, one) for one in named if one.parent_id == doc_id]
        if parts:
            texts[pair] = _merged(parts)
    return [_holding(*each) for each in zip(runs, own, found_by, strict=True)], texts


def _holding(run: LoadedRun, documents: Documents, doc_ids: Iterable[str]) -> LoadedRun:
    return replace(run, documents={doc_id: documents[doc_id] for doc_id in doc_ids if doc_id in documents})


def passages_of(run: LoadedRun, query_id: str, pooled: Collection[str], depth: int) -> dict[str, list[str]]:
    """The chunks that a run that is rolled up shows, by document."""
    if run.parent_of is None:
        return {}
    chunk_ids = run.given.get(query_id, ())
    found = chunks.retrieved_chunks(chunk_ids, run.parent_of, depth)
    # Passages of one size alone would give the run away, so every other run adds its best from further down.
    for chunk_id in chunk_ids:
        if (parent := run.parent_of(chunk_id)) in pooled:
            found.setdefault(parent, [chunk_id])
    return {doc_id: ids[:_MOST_PASSAGES] for doc_id, ids in found.items()}


def _merged(parts: Sequence[tuple[str, Document]]) -> Document:
    documents = [document for _, document in parts]
    if len(parts) == 1:
        return documents[0]
    displayed = next((one for one in documents if one.fields or one.image), documents[0])
    if len({(one.text, one.title, one.url, one.parent_id) for one in documents}) == 1:
        return displayed
    return Document(
        text=chunks.merge_passages((chunk_id, document.text) for chunk_id, document in parts),
        title=min((one.title for one in documents if one.title), default=""),
        url=min((one.url for one in documents if one.url), default=""),
        fields=displayed.fields,
        image=displayed.image,
    )


def chunk_texts(
    reader: Reader, runs: Sequence[LoadedRun], query_ids: Sequence[str], base: Grades, depth: int
) -> tuple[list[LoadedRun], Texts]:
    """The runs with ids that each stand for one text, and those texts."""
    tops = [run.lists.top(depth, query_ids) for run in runs]
    found_by = [{doc_id for doc_ids in top.values() for doc_id in doc_ids} for top in tops]
    judged = {doc_id for query_id in query_ids for doc_id in base.get(query_id, ())}
    _, own = _read(reader, runs, judged.union(*found_by))
    hashes = [{doc_id: document.text_hash for doc_id, document in one.items()} for one in own]
    likeness = [{doc_id: document.likeness for doc_id, document in one.items()} for one in own]
    settled = _ids_are_texts(hashes, likeness)
    packed = [dict(run.lists.packed) for run in runs]
    texts: Texts = {}
    for query_id in query_ids:
        # What the runs so far show for this query, by the ids that are judged.
        shown: dict[str, Document] = {}
        known = ChainMap[str, str]({}, hashes[0]), ChainMap[str, str]({}, likeness[0])
        for place, run in enumerate(runs):
            top = doc_ids = tops[place][query_id]
            if run.stored and query_id in run.stored.judged:
                packed[place][query_id] = run.stored.judged[query_id]
                top = Rankings(packed[place]).head(query_id, depth)
            elif place and not settled:
                whole, others = run.lists.get(query_id, ()), [*base.get(query_id, ()), *shown]
                alike = known[1], likeness[place]
                new_ids = chunks.candidate_ids_by_text(
                    tops[0][query_id], whole, known[0], hashes[place], depth, others, alike
                )
                if new_ids:
                    packed[place][query_id] = SEPARATOR.join(new_ids.get(one, one) for one in whole)
                    top = tuple(new_ids.get(one, one) for one in doc_ids)
            for ours, theirs in zip(top, doc_ids, strict=False):
                if ours not in shown and theirs in own[place]:
                    shown[ours] = own[place][theirs]
                    known[0][ours], known[1][ours] = hashes[place][theirs], likeness[place][theirs]
        texts |= {(query_id, doc_id): document for doc_id, document in shown.items()}
    matched = [replace(run, lists=Rankings(lists)) for run, lists in zip(runs, packed, strict=True)]
    return [_holding(*each) for each in zip(matched, own, found_by, strict=True)], texts


def _ids_are_texts(hashes: Iterable[Mapping[str, str]], likeness: Iterable[Mapping[str, str]]) -> bool:
    """Whether no id has two texts and no document two ids, which leaves nothing to match."""
    text_of: dict[str, str] = {}
    id_of: dict[str, str] = {}
    return all(
        text_of.setdefault(doc_id, text) == text for one in hashes for doc_id, text in one.items()
    ) and all(
        id_of.setdefault(like, doc_id) == doc_id for one in likeness for doc_id, like in one.items() if like
    )
