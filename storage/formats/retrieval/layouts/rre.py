"""The ratings file of Rated Ranking Evaluator, which Quepid exports too."""

from collections.abc import Iterator, Mapping
from typing import Any

from storage.formats.tables.columns import Matcher, Recognised, Records, shown
from storage.formats.tables.json_tables import entries, is_list

_LEVELS = ("topics", "query_groups", "queries")
# RRE's own gain for a relevant document that is given none.
_DEFAULT_GAIN = 2


def ratings(value: Mapping[Any, Any], matcher: Matcher) -> Recognised | None:
    first = next(
        (value[level][0] for level in _LEVELS if is_list(value.get(level)) and len(value[level])), None
    )
    if (
        not isinstance(first, Mapping)
        or not {"query_groups", "relevant_documents", "placeholders"} & first.keys()
    ):
        return None

    def records() -> Records:
        for text, documents in _queries(value, {}):
            yield from (
                (None, {"query": text, "doc_id": doc, "grade": gain}) for doc, gain in _gains(documents)
            )

    return Recognised("RRE ratings", records)


def _queries(node: Mapping[Any, Any], inherited: Any) -> Iterator[tuple[Any, Any]]:
    documents = node.get("relevant_documents", inherited)
    if placeholders := node.get("placeholders"):
        texts = [placeholders["$query"]] if "$query" in placeholders else list(placeholders.values())
        if len(texts) != 1:
            raise ValueError(
                f"the placeholders {shown(placeholders)} have no $query. Give the query's text that name."
            )
        yield texts[0], documents
    for level in _LEVELS:
        for child in node.get(level, ()):
            yield from _queries(child, documents)


def _gains(documents: Any) -> Iterator[tuple[Any, Any]]:
    if is_list(documents):
        documents = {one["document_id"]: one for one in documents}
    for key, held in entries(documents):
        if is_list(held):
            yield from ((doc_id, key) for doc_id in held)
        else:
            yield key, held.get("gain", held.get("rating", _DEFAULT_GAIN))
