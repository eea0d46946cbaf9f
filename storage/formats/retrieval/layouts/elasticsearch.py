"""What Elasticsearch, OpenSearch and Solr reply, dump and take for `_rank_eval`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from storage.formats.retrieval.layouts.results import LIST_ORDER, unwrapped
from storage.formats.tables.columns import Matcher, Recognised, Records, listed, shown, simplified
from storage.formats.tables.json_tables import entries
from storage.messages import Message, Option

# A column that tells apart equal ids from two indices, as in products/17.
WITH_INDEX = "index_and_id"
_ACTIONS = ("index", "create", "update")

_HitReader = Callable[[Any], dict[Any, Any]]


def hits_of(reply: Any) -> list[Any] | None:
    """A reply's results in the order served, or None if it is not a reply."""
    if not isinstance(reply, Mapping):
        return None
    for outer, inner in ("hits", "hits"), ("response", "docs"), ("root", "children"):
        if isinstance(reply.get(outer), Mapping) and isinstance(hits := reply[outer].get(inner), list):
            return hits
    # Meilisearch, Typesense and Algolia.
    return reply["hits"] if isinstance(reply.get("hits"), list) else None


def served(query_id: Any, reply: Mapping[Any, Any], hits: list[Any]) -> Iterator[dict[Any, Any]]:
    """Scores are left out: a sorted or rescored search has none, or has them out of order."""
    shards, header = reply.get("_shards") or {}, reply.get("responseHeader") or {}
    if reply.get("timed_out") is True or int(shards.get("failed", 0)) or header.get("partialResults") is True:
        raise ValueError(f"the search for {shown(query_id)} timed out or failed in part. Run it again.")
    for place, hit in enumerate(hits, 1):
        fields = {
            key: cell
            for key, cell in _document(hit).items()
            if simplified(key) not in ("score", "rank", "position")
        }
        yield {**fields, "query_id": query_id, LIST_ORDER: place}
    if not hits:
        yield {"query_id": query_id, "doc_id": None, LIST_ORDER: None}


def _document(hit: Any) -> dict[Any, Any]:
    if not isinstance(hit, Mapping):
        return {"doc_id": hit}
    record = unwrapped(hit)
    if "_id" in hit and "_index" in hit:
        record[WITH_INDEX] = f"{hit['_index']}/{hit['_id']}"
        # Under their own names, for a user whose other files have the source's id.
        source = hit.get("_source") or {}
        record |= {f"_source.{key}": cell for key, cell in source.items() if key not in record}
    return record


def _one_index_each(hits: Iterable[Any], matcher: Matcher) -> tuple[str, ...]:
    """Elasticsearch knows a document by its index and its id together."""
    if matcher.mapped.get("doc_id") == WITH_INDEX:
        return ()
    advice = Message(
        "To keep them apart, write ids as INDEX/ID in the other files, and use ",
        Option("column", f"doc_id={WITH_INDEX}"),
        ".",
    )
    index_of: dict[Any, Any] = {}
    for hit in (hit for hit in hits if isinstance(hit, Mapping) and "_index" in hit and "_id" in hit):
        if index_of.setdefault(hit["_id"], hit["_index"]) != hit["_index"]:
            both = f"{shown(index_of[hit['_id']])} and {shown(hit['_index'])}"
            raise ValueError(
                f"the id {shown(hit['_id'])} stands for documents of two indices, {both}. " + advice
            )
    indices = sorted(set(map(str, index_of.values())))
    note = f"it names several indices ({listed(indices)}), and equal ids in them count as one document. "
    return (note + advice,) if len(indices) > 1 else ()


def _reply_in(saved: Any) -> Any:
    """A client library wraps the reply in its `body`, and a script may keep the hits alone."""
    if isinstance(saved, list):
        return {"hits": saved}
    return saved["body"] if isinstance(saved, Mapping) and hits_of(saved.get("body")) is not None else saved


def _replies(value: Mapping[Any, Any]) -> list[tuple[Any, Any, list[Any]]] | None:
    first = next(iter(value.values()), None)
    if isinstance(first, list):
        # Hits alone are an ordinary list of results, unless they come from several indices.
        lists = (
            one for one in value.values() if isinstance(one, list) and one and isinstance(one[0], Mapping)
        )
        if len({hit.get("_index") for one in lists for hit in one if isinstance(hit, Mapping)}) < 2:
            return None
    elif hits_of(_reply_in(first)) is None and not _is_failure(first):
        return None
    found = []
    for query_id, saved in entries(value):
        reply = _reply_in(saved)
        if (hits := hits_of(reply)) is None:
            raise ValueError(f"the reply for {shown(query_id)} holds no results. If it failed, run it again.")
        found.append((query_id, reply, hits))
    return found


def _is_failure(reply: Any) -> bool:
    return isinstance(reply, Mapping) and isinstance(reply.get("error"), Mapping)


def replies(value: Mapping[Any, Any], matcher: Matcher) -> Recognised | None:
    """Search replies, each saved under its query's id."""
    asked = (value.get("responseHeader") or {}).get("params", {}).get("q") if "response" in value else None
    if asked is not None and hits_of(value) is not None:
        value = {asked: value}
    if isinstance(value.get("responses"), list) or ("took" in value and hits_of(value) is not None):
        raise ValueError(
            'this search reply does not say which query it answers. Save each as {"query id": reply, ...}.'
        )
    if (found := _replies(value)) is None:
        return None
    return Recognised(
        "search replies",
        lambda: ((None, record) for one in found for record in served(*one)),
        _one_index_each((hit for _, _, hits in found for hit in hits), matcher),
    )


def rank_eval_hits(value: Mapping[Any, Any], matcher: Matcher) -> Recognised | None:
    details, failures = value.get("details"), value.get("failures")
    if not isinstance(details, Mapping) or not any(isinstance(one, Mapping) for one in details.values()):
        return None
    if failures and isinstance(failures, Mapping):
        raise ValueError(f"the _rank_eval request for {shown(next(iter(failures)))} failed. Run it again.")
    lists = {}
    for query_id, detail in details.items():
        try:
            lists[query_id] = [{**entry["hit"], "_id": entry["hit"]["_id"]} for entry in detail["hits"]]
        except (KeyError, TypeError):
            raise ValueError(
                f"details.{query_id} lacks hits[].hit._id. Give a whole _rank_eval response."
            ) from None
    return Recognised(
        "_rank_eval reply",
        lambda: ((None, record) for query_id, hits in lists.items() for record in served(query_id, {}, hits)),
        _one_index_each((hit for hits in lists.values() for hit in hits), matcher),
    )


def rank_eval_ratings(value: Mapping[Any, Any], matcher: Matcher) -> Recognised | None:
    """The ratings of a `_rank_eval` request, or those that its reply repeats."""
    requests, details = value.get("requests"), value.get("details")
    notes: tuple[str, ...] = ()
    if isinstance(requests, list) and requests and isinstance(requests[0], Mapping):
        rated = [(request["id"], one) for request in requests for one in request.get("ratings", ())]
    elif isinstance(details, Mapping) and any(isinstance(one, Mapping) for one in details.values()):
        rated = [
            (key, {**one["hit"], "rating": one.get("rating")})
            for key in details
            for one in details[key]["hits"]
        ]
        notes = ("a _rank_eval reply holds only the ratings of what it found. The request holds them all.",)
    else:
        return None
    records = [
        {
            "query_id": key,
            "doc_id": one["_id"],
            "grade": one["rating"],
            WITH_INDEX: f"{one.get('_index')}/{one['_id']}",
        }
        for key, one in rated
    ]
    notes += _one_index_each((one for _, one in rated), matcher)
    return Recognised("_rank_eval ratings", lambda: ((None, record) for record in records), notes)


def _replied(read: _HitReader, value: Mapping[Any, Any], matcher: Matcher) -> Recognised | None:
    """The documents in one reply, or in one for each query."""
    hits = hits_of(value)
    if hits is None:
        if hits_of(next(iter(value.values()), None)) is None:
            return None
        hits = [hit for reply in value.values() for hit in hits_of(reply) or ()]
    return Recognised("search replies", lambda: enumerate(map(read, hits), 1))


def _dumped(
    read: _HitReader, first: Mapping[Any, Any], records: Callable[[], Records], matcher: Matcher
) -> Recognised | None:
    """A bulk request, with an action above each document, or a dump with a hit on each line."""
    if isinstance(first.get("_source"), Mapping):
        return Recognised("Elasticsearch dump", lambda: ((line, read(hit)) for line, hit in records()))
    if len(first) == 1 and any(isinstance(first.get(action), Mapping) for action in (*_ACTIONS, "delete")):
        return Recognised("Elasticsearch bulk file", lambda: _bulk(read, iter(records())))
    return None


def _bulk(read: _HitReader, lines: Iterator[tuple[int | None, Any]]) -> Records:
    for line, action in lines:
        verb = next(iter(action), None)
        if len(action) != 1 or verb not in _ACTIONS:
            raise ValueError(
                f"line {line} is not an index, create or update action. Give a file that only adds documents, "
                "with an action above each."
            )
        below, source = next(lines, (None, None))
        if not isinstance(source, Mapping):
            raise ValueError(f"the action on line {line} has no document below it. Export the file again.")
        if verb == "update":
            source = source["doc"]
        named = {key: action[verb][key] for key in ("_index", "_id") if key in action[verb]}
        yield below, read({**named, "_source": source})


def _event(hit: Any) -> dict[Any, Any]:
    """A logged search has a query of its own, which a document's fields may not bring."""
    return {**hit.get("_source", hit.get("fields", {})), **hit}


replied_documents, dumped_documents = partial(_replied, _document), partial(_dumped, _document)
replied_events, dumped_events = partial(_replied, _event), partial(_dumped, _event)
