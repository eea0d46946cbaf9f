"""One entry of a list of results, however it is wrapped, as a flat record."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from storage.formats.tables.columns import DOC_ID, QUERY_ID, QUERY_TEXT, RANK, simplified
from storage.formats.tables.json_tables import is_list
from storage.formats.tables.rows import as_number

LIST_ORDER = "place in the list"

# Where search engines and RAG libraries keep a result's document.
_WRAPPERS = ("_source", "doc", "document", "node", "payload", "entity", "fields")
_OF_THE_RESULT = set(map(simplified, (*QUERY_ID, *QUERY_TEXT, *RANK, "score", "system", "parent_id")))
_IDS = set(map(simplified, (*DOC_ID, "id")))


def unwrapped(result: Mapping[Any, Any]) -> dict[Any, Any]:
    """With the document's own fields beside the result's. A product's `score` or `rank` is not the result's."""
    record = dict(result)
    for wrapper in _WRAPPERS:
        if isinstance(fields := record.get(wrapper), Mapping):
            del record[wrapper]
            has_id = not _IDS.isdisjoint(map(simplified, record))
            barred = _OF_THE_RESULT | _IDS if has_id else _OF_THE_RESULT
            record = {
                **{key: cell for key, cell in fields.items() if simplified(key) not in barred},
                **record,
            }
    return record


def listed_results(results: Sequence[Any]) -> Iterator[dict[Any, Any]]:
    score_at = _score_place(results)
    for place, result in enumerate(results, 1):
        if is_list(result) and len(result) == 2:
            document, score = result[1 - score_at], result[score_at]
            yield {
                **(unwrapped(document) if isinstance(document, Mapping) else {"doc_id": document}),
                "score": score,
            }
        elif isinstance(result, Mapping):
            record = unwrapped(result)
            yield (
                record if {"score", "rank"} & set(map(simplified, record)) else {**record, LIST_ORDER: place}
            )
        else:
            yield {"doc_id": result, LIST_ORDER: place}


def _score_place(results: Sequence[Any]) -> int:
    """1 for [id, score], and 0 for [score, id], as a heap leaves them."""
    pairs = [one for one in results[:50] if is_list(one) and len(one) == 2]
    if not pairs:
        return 1

    def likeness(at: int) -> int:
        if any(as_number(pair[at]) is None for pair in pairs):
            return 0
        # A whole number may as well be an id.
        return 1 + any(isinstance(pair[at], float) or "." in str(pair[at]) for pair in pairs)

    first, second = likeness(0), likeness(1)
    nan = any(str(pair[1]).lower().lstrip("-") in ("nan", "inf", "infinity", "none") for pair in pairs)
    return 0 if first > second and not nan else 1
