"""The judgments and query sets of OpenSearch's Search Relevance Workbench, as sent or as returned."""

from collections.abc import Mapping
from typing import Any

from storage.formats.retrieval.layouts.elasticsearch import hits_of
from storage.formats.tables.columns import Matcher, Recognised, Records, listed
from storage.formats.tables.json_tables import is_list


def _stored(value: Mapping[Any, Any], key: str) -> Any:
    """What a request has under the key, or the one stored object that a reply found."""
    hits = hits_of(value)
    sources = (
        [value.get("_source", value)]
        if hits is None
        else [hit.get("_source") for hit in hits if isinstance(hit, Mapping)]
    )
    found = [
        source
        for source in sources
        if isinstance(source, Mapping) and isinstance(source.get(key), list | dict)
    ]
    if len(found) > 1:
        names = listed([str(source.get("name")) for source in found])
        raise ValueError(f"this reply holds {len(found)} sets ({names}). Fetch one by its id.")
    return found[0][key] if found else None


def judgments(value: Mapping[Any, Any], matcher: Matcher) -> Recognised | None:
    # Early versions spoke of scores.
    stored = _stored(value, "judgmentRatings") or _stored(value, "judgmentScores")
    if isinstance(stored, Mapping) and all(map(is_list, stored.values())):
        stored = [{"query": query, "ratings": ratings} for query, ratings in stored.items()]
    if not is_list(stored):
        return None

    def records() -> Records:
        try:
            for judgment in stored:
                for one in judgment["ratings"]:
                    query = judgment["query"]
                    yield (
                        None,
                        {
                            "query": query,
                            "doc_id": one["docId"],
                            "grade": one["rating" if "rating" in one else "score"],
                        },
                    )
        except (KeyError, TypeError):
            raise ValueError(
                "each of judgmentRatings needs a query, and ratings with docId and rating."
            ) from None

    return Recognised("OpenSearch judgments", records)


def query_set(value: Mapping[Any, Any], matcher: Matcher) -> Recognised | None:
    stored = _stored(value, "querySetQueries")
    if stored is None:
        return None

    def records() -> Records:
        for place, query in enumerate(stored, 1):
            key = query["queryText"] if isinstance(query, Mapping) else query
            answer = query.get("referenceAnswer") if isinstance(query, Mapping) else None
            # The workbench stores a query and its reference answer as one text. C# has no answer.
            text, _, joined = key.partition("#") if "hits" in value and not answer else (key, "", "")
            if not joined[:1].strip():
                text, joined = key, ""
            yield place, {"query_id": text, "text": text, "description": answer or joined}

    return Recognised("OpenSearch query set", records)
