"""Loopback servers that answer as each engine's documentation says, and fail in the ways it lists."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

PRODUCTS = [
    {
        "id": "007",
        "title": "Red kettle",
        "text": "Boils water.",
        "price": 20,
        "photo": "http://img.test/7.png",
    },
    {"id": "b", "title": "Blue kettle", "text": "A kettle for tea.", "price": 25.5},
    {"id": "c", "title": "Red mug", "text": "Holds tea.", "price": 4},
]


@dataclass
class Request:
    method: str
    path: str
    parameters: dict[str, list[str]]
    headers: Any
    body: Any

    def get(self, name, default=None):
        return self.parameters.get(name, [default])[0]


@dataclass
class Reply:
    # JSON, bytes, or an iterator of bytes that is sent piece by piece. With status 0, the headers too.
    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class StandIn:
    """`searches` are the search requests that came. `faults` are used up, one a search, in place of answers."""

    index_path = search_path = ""
    request: Any = None

    def __init__(self, tls=None):
        self.documents = list(PRODUCTS)
        self.searches, self.faults = [], []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + self.index_path
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def recipe(self, **keys):
        return {"engine": type(self).__name__.lower(), "url": self.url, "request": self.request, **keys}

    def matching(self, query, size):
        """In an order that their scores would not give."""
        words = set(re.findall(r"\w+", query.lower()))
        found = [one for one in self.documents if words & set(re.findall(r"\w+", str(one["title"]).lower()))]
        return found[: int(size)]

    def respond(self, request):
        if (about := self.about(request)) is not None:
            return about
        if not self.is_search(request):
            return Reply({"error": f"no such index [{request.path}]"}, 404)
        self.searches.append(request)
        fault = self.faults.pop(0) if self.faults else None
        answer = self.search(request)
        return fault(answer) if callable(fault) else fault or answer

    def is_search(self, request):
        return request.path == self.index_path + self.search_path

    def about(self, request):
        return None


class Elasticsearch(StandIn):
    index_path, search_path = "/products", "/_search"
    request = '{"query": {"match": {"title": "{{query}}"}}}'

    def about(self, request):
        primaries = {"docs": {"count": len(self.documents)}, "store": {"size_in_bytes": 4096}}
        return {"_all": {"primaries": primaries}} if request.path == "/products/_stats" else None

    def search(self, request):
        found = self.matching(json.dumps(request.body["query"]), request.body.get("size", 10))
        hits = [{"_index": "products", "_id": one["id"], "_score": None, "_source": one} for one in found]
        shards = {"total": 2, "successful": 2, "skipped": 0, "failed": 0}
        return {"took": 1, "timed_out": False, "_shards": shards, "hits": {"hits": hits}}


class Solr(StandIn):
    index_path, search_path = "/solr/products", "/select"
    request = "q=#$query##&defType=edismax&qf=title&fq=a:1&fq=b:2"

    def about(self, request):
        everything = self.is_search(request) and request.get("q") == "*:*"
        return {"response": {"numFound": len(self.documents), "docs": []}} if everything else None

    def search(self, request):
        found = self.matching(request.get("q"), request.get("rows", 10))
        docs = [{**one, "title": [one["title"]], "score": 1.0} for one in found]
        header = {"zkConnected": True, "status": 0, "QTime": 1}
        return {"responseHeader": header, "response": {"numFound": len(docs), "start": 0, "docs": docs}}


class Meilisearch(StandIn):
    """A version that can cut a ranking off, as the one that the tests run for real cannot."""

    index_path, search_path = "/indexes/products", "/search"
    request = '{"q": "{{query}}"}'

    def search(self, request):
        found = self.matching(request.body["q"], request.body.get("limit", 20))
        assert request.body["showRankingScoreDetails"]
        return {"hits": [{**one, "_rankingScoreDetails": {"words": {"order": 0}}} for one in found]}


class Typesense(StandIn):
    index_path, search_path = "/collections/products", "/documents/search"
    request = "q={{query}}&query_by=title"

    def about(self, request):
        return {"num_documents": len(self.documents)} if request.path == self.index_path else None

    def is_search(self, request):
        return super().is_search(request) or request.path == "/multi_search"

    def search(self, request):
        if request.path == "/multi_search":
            [search] = request.body["searches"]
            assert search["collection"] == "products"
            return {"results": [self._results(search["q"], search.get("per_page", 10))]}
        return self._results(request.get("q"), request.get("per_page", 10))

    def _results(self, query, size):
        found = self.matching(query, size)
        hits = [{"document": one, "text_match": 578730123365187705 - at} for at, one in enumerate(found)]
        return {"found": len(hits), "hits": hits, "search_cutoff": False, "search_time_ms": 1}


class Vespa(StandIn):
    search_path = "/search/"
    request = '{"yql": "select * from sources * where userQuery()", "query": "{{query}}"}'

    def about(self, request):
        return self._results([]) if request.method == "GET" and self.is_search(request) else None

    def search(self, request):
        return self._results(self.matching(request.body["query"], request.body.get("hits", 10)))

    def _results(self, found):
        children = [
            {"id": f"index:shop/0/{at:024x}", "relevance": "-Infinity", "fields": one}
            for at, one in enumerate(found)
        ]
        coverage = {"coverage": 100, "documents": len(self.documents), "full": True, "nodes": 1}
        root = {"id": "toplevel", "fields": {"totalCount": len(found)}, "coverage": coverage}
        return {"root": {**root, "children": children} if children else root}


class Http(StandIn):
    index_path = "/api/find"
    request = '{"text": "%SearchText%", "top": "{{k}}"}'

    def recipe(self, **keys):
        paths = {"hits": "data.items", "id": "item.id", "title": "item.title", "text": "item.text"}
        return super().recipe(**{**paths, **keys})

    def search(self, request):
        asked = request.body or {name: values[0] for name, values in request.parameters.items()}
        found = self.matching(asked["text"], asked.get("top", 10))
        return {"data": {"items": [{"item": one, "score": at} for at, one in enumerate(found)]}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        is_form = "form-urlencoded" in self.headers.get("Content-Type", "")
        parameters = parse_qs(sent if is_form else url.query, keep_blank_values=True)
        body = json.loads(sent) if sent and not is_form else None
        reply = self.server.stand_in.respond(Request(self.command, url.path, parameters, self.headers, body))
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        whole = json.dumps(reply.body).encode() if isinstance(reply.body, dict | list) else reply.body
        length = {"Content-Length": str(len(whole))} if isinstance(whole, bytes) else {"Connection": "close"}
        try:
            if reply.status:
                self.send_response(reply.status)
                for name, value in {**length, **reply.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
            for piece in [whole] if isinstance(whole, bytes) else whole:
                self.wfile.write(piece)
        except OSError:
            self.close_connection = True

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
