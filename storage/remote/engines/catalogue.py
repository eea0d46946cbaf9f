"""The engines: where each is asked, where its results are, and how it says that some are missing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from storage.remote.engines import escaping
from storage.remote.engines.paths import at
from storage.remote.engines.templates import Escape, Keys, Slot

Json: TypeAlias = dict[str, Any]
# GETs a path under the index's URL, with parameters. It gives None where the engine or the key refuses.
Lookup: TypeAlias = Callable[[str, Json], Any]


@dataclass(frozen=True)
class Engine:
    title: str
    example_url: str
    example_request: str
    path: str = ""
    method: str = "POST"
    hits: str = ""
    # Within a hit: the stored fields, the id and the score.
    document: str = ""
    id: str = "id"
    score: str = "score"
    # Laid over the user's request, given k. None removes a key.
    overrides: Callable[[int], Json] = lambda k: {}
    # Laid under it.
    defaults: Json = field(default_factory=dict)
    parameters: Json = field(default_factory=dict)
    required: tuple[str, ...] = ()
    most_results: int | None = None
    escape: Callable[[Keys, Slot, Mapping[str, Any]], Escape] = lambda keys, slot, request: str
    # Given the reply and the request, the parts of the reply that may say it is incomplete.
    faults: Callable[[Any, Json], Json] = lambda reply, request: {}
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
        overrides=lambda k: {"size": k},
        parameters={"allow_partial_search_results": False, "size": None, "filter_path": None},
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
        method="GET",
        hits="response.docs",
        overrides=lambda k: {"rows": k, "wt": "json", "omitHeader": False},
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
        overrides=lambda k: {"limit": k, "page": None, "hitsPerPage": None, "showRankingScoreDetails": True},
        defaults={"showRankingScore": True},
        most_results=1000,
        escape=escaping.meilisearch,
        faults=_meilisearch_faults,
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
        overrides=lambda k: {"per_page": k, "limit": None},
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
        overrides=lambda k: {"hits": k},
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
