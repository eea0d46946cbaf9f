"""The engines: where each is asked, where its results are, and how it says that some are missing."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from storage.clients.engines import escaping
from storage.clients.engines.paths import at
from storage.clients.engines.templates import Escape, Keys, Slot

Json: TypeAlias = dict[str, Any]
# GETs a path under the index's URL, with parameters. It gives None where the engine or the key refuses.
Lookup: TypeAlias = Callable[[str, Json], Any]


class Served(NamedTuple):
    """One query's hits, as the engine gave them."""

    hits: list[Any]
    milliseconds: float
    # A hybrid search in which no hit came from the vectors.
    keyword_only: bool = False


@dataclass(frozen=True)
class Engine:
    title: str
    example_url: str
    example_request: str
    path: str = ""
    # Matches the end of a URL that already names where to search.
    own_path: str = ""
    method: str = "POST"
    hits: str = ""
    # Within a hit: the stored fields, the id and the score.
    document: str = ""
    id: str = "id"
    score: str = "score"
    # The keys that can hold the page's size. A given k goes into the first.
    sizes: tuple[str, ...] = ()
    # The keys that can ask for a later page, each with its value for the first. None is its absence.
    paging: Json = field(default_factory=dict)
    # Laid over the user's request. None removes a key.
    overrides: Json = field(default_factory=dict)
    # Laid under it.
    defaults: Json = field(default_factory=dict)
    parameters: Json = field(default_factory=dict)
    required: tuple[str, ...] = ()
    most_results: int | None = None
    escape: Callable[[Keys, Slot, Mapping[str, Any]], Escape | escaping.ForUsers] = (
        lambda keys, slot, request: str
    )
    # Given the reply and the request, the parts of the reply that may say it is incomplete.
    faults: Callable[[Any, Json], Json] = lambda reply, request: {}
    keyword_only: Callable[[Any, Json], bool] = lambda reply, request: False
    # Any of documents, size_bytes and revision, which changes whenever the documents do.
    index: Callable[[Lookup], Json] = lambda get: {}


def _flags(reply: Any, *paths: str) -> Json:
    return {path: at(reply, path) for path in paths}


def _elasticsearch_faults(reply: Any, request: Json) -> Json:
    clusters = (f"_clusters.{state}" for state in ("skipped", "partial", "failed", "running"))
    return {
        **_flags(reply, "error", "timed_out", "_shards.failed", "_shards.failures", *clusters),
        "terminated_early": at(reply, "terminated_early") and "terminate_after" not in request,
        "no index matches the name": at(reply, "_shards.total") == 0,
        "shards did not answer": (at(reply, "_shards.successful") or 0) + (at(reply, "_shards.skipped") or 0)
        < (at(reply, "_shards.total") or 0),
    }


def _elasticsearch_index(get: Lookup) -> Json:
    wanted = "_all.primaries.docs,_all.primaries.store,_all.primaries.indexing,indices.*.uuid"
    stats = get("/_stats", {"filter_path": wanted})
    if (primaries := at(stats, "_all.primaries")) is None:
        # A key that may only read can still count.
        return {"documents": at(get("/_count", {}), "count")}
    writes = [at(primaries, f"indexing.{name}_total") for name in ("index", "delete")]
    return {
        "documents": at(primaries, "docs.count"),
        "size_bytes": at(primaries, "store.size_in_bytes"),
        "revision": None if None in writes else [at(stats, "indices"), writes],
    }


def _solr_faults(reply: Any, request: Json) -> Json:
    header = (f"responseHeader.{name}" for name in ("status", "partialResults", "segmentTerminatedEarly"))
    cut_off = at(reply, "responseHeader.zkConnected") is False
    return {**_flags(reply, "error", *header), "ZooKeeper is not connected": cut_off}


def _solr_index(get: Lookup) -> Json:
    # The Luke handler knows more, but only of whichever shard it reaches.
    everything = get("/select", {"q": "*:*", "defType": "lucene", "rows": 0, "wt": "json"})
    return {"documents": at(everything, "response.numFound")}


def _meilisearch_faults(reply: Any, request: Json) -> Json:
    return {"ranking was cut off": bool(at(reply, "hits._rankingScoreDetails.skipped"))}


def _meilisearch_keyword_only(reply: Any, request: Json) -> bool:
    """So it answers when its embedder fails, and also when the words alone did well enough."""
    is_hybrid = "hybrid" in request and at(request, "hybrid.semanticRatio") != 0
    return is_hybrid and at(reply, "semanticHitCount") == 0


def _meilisearch_index(get: Lookup) -> Json:
    stats = get("/stats", {})
    return {
        "documents": at(stats, "numberOfDocuments"),
        "size_bytes": at(stats, "rawDocumentDbSize"),
        "revision": at(get("", {}), "updatedAt"),
    }


def _vespa_faults(reply: Any, request: Json) -> Json:
    degraded = at(reply, "root.coverage.degraded")
    reasons = [name for name, applies in degraded.items() if applies] if isinstance(degraded, dict) else []
    # A match phase is the rank profile's own limit, and so part of the ranking under test.
    partial = reasons != ["match-phase"] and (reasons or at(reply, "root.coverage.full") is False)
    return {**_flags(reply, "root.errors"), "root.coverage": partial and at(reply, "root.coverage")}


def _vespa_index(get: Lookup) -> Json:
    count = {"yql": "select * from sources * where true", "hits": 0, "ranking": "unranked"}
    return {"documents": at(get("/search/", count), "root.coverage.documents")}


def api_faults(reply: Any, hits: str) -> Json:
    """The usual ways in which an API owns up, in its reply or in any object around the results."""
    found: Json = {}
    for place in ("", *(hits[: dot.end()] for dot in re.finditer(r"\.", hits))):
        if isinstance(part := at(reply, place[:-1]) if place else reply, dict):
            found |= {place + name: part.get(name) for name in ("error", "errors", "timed_out", "partial")}
            found |= {f"{place}{name} is false": part.get(name) is False for name in ("ok", "success")}
            found[f"{place}status"] = part.get("status") in ("error", "fail", "failed") and part["status"]
    return found


def _like_elasticsearch(title: str) -> Engine:
    return Engine(
        title,
        "http://localhost:9200/products",
        '{"query": {"multi_match": {"query": "{{query}}", "fields": ["title", "text"]}}}',
        path="/_search",
        hits="hits.hits",
        document="_source",
        id="_id",
        score="_score",
        sizes=("size",),
        paging={"from": 0, "search_after": None},
        parameters={"allow_partial_search_results": False, "filter_path": None},
        escape=escaping.elasticsearch,
        faults=_elasticsearch_faults,
        index=_elasticsearch_index,
    )


ENGINES = {
    "elasticsearch": _like_elasticsearch("Elasticsearch"),
    "opensearch": _like_elasticsearch("OpenSearch"),
    "solr": Engine(
        "Solr",
        "http://localhost:8983/solr/products",
        "q={{query}}&defType=edismax&qf=title text",
        path="/select",
        own_path=r"/solr/[^/]+(/.+)$|(/query)$",
        method="GET",
        hits="response.docs",
        sizes=("rows",),
        paging={"start": 0, "cursorMark": "*"},
        overrides={"wt": "json", "omitHeader": False},
        defaults={"fl": "*,score"},
        required=("q",),
        escape=escaping.solr,
        faults=_solr_faults,
        index=_solr_index,
    ),
    "meilisearch": Engine(
        "Meilisearch",
        "http://localhost:7700/indexes/products",
        '{"q": "{{query}}"}',
        path="/search",
        hits="hits",
        score="_rankingScore",
        sizes=("limit", "hitsPerPage", "page"),
        paging={"offset": 0, "page": 1},
        overrides={"showRankingScoreDetails": True},
        defaults={"showRankingScore": True},
        most_results=1000,
        escape=escaping.meilisearch,
        faults=_meilisearch_faults,
        keyword_only=_meilisearch_keyword_only,
        index=_meilisearch_index,
    ),
    "typesense": Engine(
        "Typesense",
        "http://localhost:8108/collections/products",
        "q={{query}}&query_by=title,text",
        path="/documents/search",
        method="GET",
        hits="hits",
        document="document",
        score="text_match",
        sizes=("per_page", "limit"),
        paging={"page": 1, "offset": 0},
        defaults={"enable_analytics": False},
        required=("q",),
        most_results=250,
        escape=escaping.typesense,
        faults=lambda reply, request: _flags(reply, "search_cutoff", "error"),
        index=lambda get: {"documents": at(get("", {}), "num_documents")},
    ),
    "vespa": Engine(
        "Vespa",
        "http://localhost:8080",
        '{"yql": "select * from sources * where userQuery()", "query": "{{query}}"}',
        path="/search/",
        hits="root.children",
        document="fields",
        score="relevance",
        sizes=("hits", "count"),
        paging={"offset": 0, "start": 0},
        # Its own default, half a second, cuts a cold query short.
        defaults={"timeout": "10s"},
        escape=escaping.vespa,
        faults=_vespa_faults,
        index=_vespa_index,
    ),
    "postgres": Engine(
        "PostgreSQL",
        "postgresql://reader:${DIFFSET_ENGINE_PASSWORD}@localhost:5432/shop",
        "SELECT id, title, text, ts_rank(words, terms) AS score\n"
        "FROM products, plainto_tsquery('english', {{query}}) AS terms\n"
        "WHERE words @@ terms\nORDER BY score DESC, id",
    ),
    "http": Engine(
        "Any JSON API", "http://localhost:8000/search", '{"query": "{{query}}", "limit": "{{k}}"}'
    ),
}

_SOLR_JSON = replace(
    ENGINES["solr"],
    method="POST",
    sizes=("limit", "rows", "params.rows"),
    paging={"offset": 0, "start": 0, "params.start": 0, "params.cursorMark": "*", "cursorMark": "*"},
    overrides={},
    defaults={"fields": "*,score"},
    parameters=ENGINES["solr"].overrides,
    required=(),
)


def engine_for(name: str, request: Any) -> Engine:
    """Solr takes either parameters, or a body for its JSON Request API."""
    is_body = name == "solr" and request and "q" not in request and request.keys() & {"query", "params"}
    return _SOLR_JSON if is_body else ENGINES[name]
