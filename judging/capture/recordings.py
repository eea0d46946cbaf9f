"""One configuration's answers: journalled as they arrive, and written as a run folder once all are in."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from judging.capture.configurations import Configuration, Retrieved
from judging.capture.retrievers import Generation
from judging.errors import JudgingError, Message, Option, counted, some, with_query_texts
from storage.atomic import write_text
from storage.formats.limits import MAX_DOCUMENT_CHARACTERS, MAX_LINE_BYTES, MAX_PASSAGES, MB
from storage.formats.records import Document, Query
from storage.formats.run_folders import writing as run_folders
from storage.formats.run_folders.costs import Request, write_costs
from storage.formats.run_folders.journal import Hit, Journal
from storage.formats.run_folders.layout import CAPTURED_FILES, RECIPE_NAME
from storage.formats.run_folders.manifests import IndexState, RunManifest, write_run_manifest

_HASH_IN_ID = 8


class Recording:
    def __init__(self, configuration: Configuration, journal: Journal, k: int | None, texts: bool) -> None:
        self.configuration, self.journal, self.folder = configuration, journal, journal.path.parent
        self._k, self._texts = k, texts
        self.hits: dict[str, list[Hit]] = {}
        self._costs: dict[str, Sequence[Sequence[Any]]] = {}
        self._generations: dict[str, Generation] = {}
        # The queries whose hybrid search found nothing by its vectors.
        self.keyword_only: set[str] = set()
        # The index as it was before the first answer, in this attempt or an earlier one.
        self.first_index: IndexState | None = None
        # Each document as it last came back. Its texts are journalled, and kept, only when they are new.
        self._known: dict[str, tuple[Any, ...]] = {}

    def resume(self, plan: Mapping[str, Any], queries: Mapping[str, Query]) -> None:
        """Takes over the saved answers, but not those to a query that has since been changed or removed."""
        for entry in self.journal.resume(plan):
            hits = [self._restored(*hit) for hit in entry["hits"]]
            query = queries.get(entry["query_id"])
            if query is not None and entry.get("query") == query.text:
                self.hits[entry["query_id"]], self._costs[entry["query_id"]] = hits, entry["costs"]
                self._generations[entry["query_id"]] = msgspec.convert(
                    entry.get("generation", []), Generation
                )
                self.first_index = self.first_index or IndexState.from_json(entry.get("index"))
                self.keyword_only.update([entry["query_id"]] * entry.get("keyword_only", False))

    def _restored(self, doc_id: str, score: float | None, *texts: Any) -> Hit:
        if texts:
            hit = Hit(doc_id, score, *texts)
            self._known[doc_id] = hit._replace(fields=tuple((name, value) for name, value in hit.fields))[2:]
        return Hit(doc_id, score, *self._known[doc_id])

    def add(self, query_id: str, query: str, answers: Sequence[Retrieved]) -> None:
        hits, saved = [], []
        for hit in answers[-1].hits[: self._k]:
            hit = hit if self._texts else Hit(hit.doc_id, hit.score, parent_id=hit.parent_id)
            known = self._known.get(hit.doc_id)
            if known == hit[2:]:
                hits.append(Hit(hit.doc_id, hit.score, *known))
                saved.append(hit[:2])
            else:
                _require_readable(hit)
                self._known[hit.doc_id] = hit[2:]
                hits.append(hit)
                saved.append(hit)  # type: ignore[arg-type]
        costs = [(round(answer.latency_ms, 4), answer.prompt_tokens) for answer in answers]
        index = self.first_index and self.first_index._asdict()
        entry = {"query_id": query_id, "query": query, "hits": saved, "costs": costs, "index": index}
        generation = self._generations[query_id] = answers[-1].generation
        if generation.passages and not self._texts:
            bare = [Hit(hit.doc_id) for hit in generation.passages]
            generation = self._generations[query_id] = generation._replace(passages=bare)
        self.journal.add(entry | {"keyword_only": answers[-1].keyword_only, "generation": generation})
        self.keyword_only.update([query_id] * answers[-1].keyword_only)
        self.hits[query_id], self._costs[query_id] = hits, costs

    def write(self, queries: Mapping[str, Query], manifest: RunManifest) -> list[str]:
        """Returns the warnings. The journal stays, and marks the folder as unfinished until it is discarded."""
        folder, recipe = self.folder, self.configuration.recipe
        found = _as_passages({query_id: self.hits[query_id] for query_id in queries})
        hits = {query_id: _once_each(row) for query_id, row in found.items()}
        latest = {hit.doc_id: hit for row in hits.values() for hit in row}
        documents = {doc_id: _document(hit) for doc_id, hit in latest.items() if hit.text or hit.title}
        for name in CAPTURED_FILES:
            (folder / name).unlink(missing_ok=True)
        run_folders.write_results(
            folder,
            {query_id: [hit.doc_id for hit in row] for query_id, row in hits.items()},
            {hit.doc_id: hit.parent_id for row in hits.values() for hit in row if hit.parent_id},
            {query_id: [hit.score for hit in row if hit.score is not None] for query_id, row in hits.items()},
        )
        run_folders.write_documents(folder, documents)
        generations = {query_id: self._generations[query_id] for query_id in queries}
        answers = {
            query_id: (one.answer, hits[query_id][:MAX_PASSAGES] if one.passages is None else one.passages)
            for query_id, one in generations.items()
            if one.answer is not None
        }
        run_folders.write_answers(folder, answers)
        # One retriever that gives bare ids keeps the three files that programs know it by.
        if documents or answers or recipe or "place" in manifest.own:
            run_folders.write_queries(folder, queries)
        if recipe:
            write_text(folder / RECIPE_NAME, recipe)
        write_costs(folder, [Request(key, *cost) for key in queries for cost in self._costs[key]])
        write_run_manifest(folder, manifest)
        empty = [query_id for query_id, row in hits.items() if not row]
        repeating = [query_id for query_id, row in hits.items() if len(row) < len(found[query_id])]
        faults = {"nothing": empty, "a result twice, which keeps its best place,": repeating}
        faults["no answer, or an empty one,"] = [
            key for key, one in generations.items() if answers and not one.answer
        ]
        warnings: list[str] = [
            f"The {'engine' if recipe else 'retriever'} returned {fault} for "
            f"{counted(len(query_ids), 'query', 'queries')} ({with_query_texts(some(query_ids), queries)})."
            for fault, query_ids in faults.items()
            if query_ids
        ]
        if left_out := dict.fromkeys(key for one in generations.values() for key in one.left_out):
            warnings.append(
                f"The retriever also returned {some(map(repr, left_out))}, which the capture leaves out. "
                "It keeps results, prompt_tokens, answer and the answer's passages."
            )
        if recipe and self._texts and latest and not documents:
            lack = "No result has a title or a text to grade. Name their fields as `title:` and `text:`, or give "
            warnings.append(Message(lack, Option("docs"), " when you compare."))
        return warnings


def _require_readable(hit: Hit) -> None:
    """Within the limits that hold when the folder is read."""
    texts = (hit.text, hit.title, hit.url, hit.image, *(value for _, value in hit.fields))
    # JSON spells a character in at most six bytes.
    may_overflow = 6 * sum(map(len, texts)) > MAX_LINE_BYTES - MB
    if max(map(len, texts)) > MAX_DOCUMENT_CHARACTERS or (
        may_overflow and len(json.dumps(hit, ensure_ascii=False).encode()) > MAX_LINE_BYTES - 1024
    ):
        raise JudgingError(
            f"The result {hit.doc_id!r} is longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters "
            f"or {MAX_LINE_BYTES // MB} MB. Split that document, or take a shorter field as its text."
        )


def _document(hit: Hit) -> Document:
    return Document(hit.text, hit.title, hit.url, hit.parent_id, hit.fields, hit.image)


def _once_each(hits: Sequence[Hit]) -> list[Hit]:
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.doc_id, hit)
    return list(first.values())


def _as_passages(found: dict[str, list[Hit]]) -> dict[str, list[Hit]]:
    """Where one id comes back with several texts, each is a passage of it, and gets an id of its own."""
    texts: dict[str, tuple[str, str]] = {}
    every = (hit for row in found.values() for hit in row)
    if all(texts.setdefault(hit.doc_id, (hit.title, hit.text)) == (hit.title, hit.text) for hit in every):
        return found
    return {query_id: [_passage(hit) for hit in row] for query_id, row in found.items()}


def _passage(hit: Hit) -> Hit:
    doc_id = f"{hit.doc_id}~{_document(hit).text_hash[:_HASH_IN_ID]}"
    return hit._replace(doc_id=doc_id, parent_id=hit.parent_id or hit.doc_id)
