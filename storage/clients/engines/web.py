"""Engines that answer JSON over HTTP."""

import json
import re
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from storage.clients.engines.catalogue import Json, Served, api_faults, engine_for
from storage.clients.engines.errors import EngineError, too_large
from storage.clients.engines.escaping import chosen
from storage.clients.engines.paging import first_page, laid_over
from storage.clients.engines.paths import at
from storage.clients.engines.secrets import Secrets
from storage.clients.engines.templates import Slot, Values, as_text, filled, in_own_spelling, no_query, slots
from storage.clients.pacing import LONGEST_PAUSE_SECONDS, Pacer, PassingError
from storage.clients.transport import Reply, TooLargeError, Transport
from storage.formats.run_folders.recipes import Recipe, url_parameters

_LOOKUP_SECONDS = 5
# Typesense takes no longer a query string, and Solr's container little more.
_LONGEST_QUERY_STRING = 4000
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_URL = re.compile(
    r"(?P<scheme>https?://)(?:(?P<login>[^/?]*)@)?(?P<host>[^/?]+)(?P<path>[^?]*)\??(?P<rest>.*)", re.I
)
_ADVICE = {
    400: "Check the request.",
    401: "Check the key or password, and the header that carries it.",
    403: "Check the key, and what it may read.",
    404: "Check the URL, and the name of the index in it.",
    405: "Check the URL and the method.",
    429: "Lower the rate.",
}


def open_transport(ca_file: str, client_certificate: str) -> Transport:
    try:
        context = ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
        if client_certificate:
            context.load_cert_chain(client_certificate)
    except OSError as error:
        files = " or ".join(filter(None, (ca_file, client_certificate)))
        raise EngineError(f"Cannot use {files}: {error.strerror}. Give a file in PEM format.") from None
    return Transport(context)


def _in_path(text: str) -> str:
    # Two dots would otherwise step out of the path.
    return quote(text, safe="*,") if text.strip(".") else "%2E" * len(text)


class WebEngine:
    def __init__(self, secrets: Secrets, k: int | None, transport: Transport, pacer: Pacer) -> None:
        self._recipe: Recipe = secrets.recipe
        self._engine = engine_for(self._recipe.engine, self._recipe.request)
        self._secrets, self._transport, self._pacer = secrets, transport, pacer
        values = Values(self._recipe.settings, k, secrets)
        self._headers = httpx.Headers({"Accept": "application/json", "User-Agent": "diffset"})
        parameters = self._read_url(values)
        for name, template in self._recipe.headers.items():
            value = values.into_text(template, "a header").strip()
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
                raise EngineError(f"The header {name!r} holds a line break, or a sign that is not ASCII.")
            self._headers[name] = value
        self._read_request(values.into(self._recipe.request or {}), parameters, k)

    def _read_url(self, values: Values) -> Json:
        """Returns the parameters after its question mark."""
        template = in_own_spelling(self._recipe.url)
        if leading := re.match(r"\$\{\w+\}", template):
            template = values.into_text(leading[0], "the URL") + template[leading.end() :]
        if not (url := _URL.fullmatch(template)):
            raise EngineError(
                f"The URL must start with http:// or https://, as in {self._engine.example_url}."
            )
        if url["login"]:
            login = values.into_text(url["login"], "the URL", lambda text: quote(text, safe=""))
            user = httpx.URL(f"http://{login}@host")
            self._headers["Authorization"] = self._secrets.basic_authorization(user.username, user.password)
        self._origin = url["scheme"] + values.into_text(url["host"], "the host's name")
        path, self._search_path = url["path"], self._engine.path
        if self._engine.path:
            # People paste the whole search URL too.
            path = path.rstrip("/")
            if self._engine.own_path and (own := re.search(self._engine.own_path, path)):
                path = path.removesuffix(handler := own[own.lastindex or 0])
                self._search_path = values.into_text(handler, "the name of the handler")
            else:
                path = path.removesuffix(self._engine.path.rstrip("/"))
            values.into_text(path, "the name of the index")
        self._path = values.into_string(path, _in_path)
        self.address = f"{self._origin}{self._path}"
        try:
            httpx.URL(self._origin)
        except httpx.InvalidURL as error:
            raise EngineError(f"The URL is not valid: {error}. Follow {self._engine.example_url}.") from None
        parameters: Json = values.into(url_parameters(url["rest"].replace("+", " ")))
        return parameters

    def _read_request(self, request: Json, parameters: Json, k: int | None) -> None:
        engine = self._engine
        by_hand = self._recipe.engine == "http"
        self._method = self._recipe.method or ("GET" if by_hand and not request else engine.method)
        if not by_hand and self._method != engine.method:
            raise EngineError(f"{engine.title} is asked with {engine.method}. Leave `method:` out.")
        if self._method == "GET":
            request, parameters = {**parameters, **request}, {}
        places = [*slots(request), *slots(parameters)]
        if not places and not isinstance(self._path, Slot):
            raise no_query()
        for name in set(engine.required) - request.keys():
            raise EngineError(f"The request has no {name}. Follow {engine.example_request}.")
        for keys, slot in () if self._recipe.escape is False else places:
            slot.escape = chosen(engine.escape(keys, slot, parameters | request), self._recipe.escape)
        self.slots = [slot for _, slot in places]
        request, parameters, self.later_pages = first_page(engine, request, parameters, k)
        self._request = laid_over({**engine.defaults, **request}, engine.overrides)
        self._parameters = laid_over(parameters, engine.parameters)

    def search(self, query: str) -> Served:
        request, path = filled(self._request, query), filled(self._path, query) + self._search_path
        if self._method == "POST":
            try:
                reply, elapsed = self._send("POST", path, filled(self._parameters, query), json=request)
            except EngineError as error:
                # A Meilisearch so old that it refuses the details never cuts a ranking off, which they would show.
                if "showRankingScoreDetails" not in request or "`score details` experimental" not in str(
                    error
                ):
                    raise
                self._request = laid_over(self._request, {"showRankingScoreDetails": None})
                self._pacer.wait()
                return self.search(query)
        elif len(encoded := _encoded(request)) <= _LONGEST_QUERY_STRING or self._recipe.engine == "http":
            reply, elapsed = self._send("GET", path, request)
        elif self._recipe.engine == "solr":
            reply, elapsed = self._send("POST", path, {}, form=encoded)
        else:
            root, _, collection = str(self._path).rpartition("/collections/")
            searches = {"searches": [{**request, "collection": collection}]}
            replies, elapsed = self._send("POST", f"{root}/multi_search", {}, json=searches)
            reply = at(replies, "results.0")
        return Served(self._hits_of(reply, request), elapsed, self._engine.keyword_only(reply, request))

    def _hits_of(self, reply: Any, request: Json) -> list[Any]:
        signs = self._engine.faults(reply, request) | {path: at(reply, path) for path in self._recipe.fail_if}
        if self._recipe.engine == "http":
            signs |= api_faults(reply, self._recipe.hits)
        if faults := {name: value for name, value in signs.items() if value}:
            raise PassingError(f"The engine's reply is incomplete: {self._secrets.excerpt(faults)}.")
        path = self._recipe.hits or self._engine.hits
        hits = at(reply, path) if path else reply
        # Vespa leaves the list out when it is empty.
        if hits is None and path == "root.children" and at(reply, "root.fields.totalCount") == 0:
            return []
        if not isinstance(hits, list):
            raise EngineError(
                f"The reply has no list of results{f' at {path}' if path else ''}. Check the URL, or give the "
                f"list's path as `hits:`. It was: {self._secrets.excerpt(reply)}"
            )
        if path == "root.children":
            # The output of Vespa's grouping stands among the hits.
            return [hit for hit in hits if not str(at(hit, "id")).startswith("group:root:")]
        return hits

    def index(self) -> Json:
        return self._engine.index(self._look_up)

    def id_field(self) -> str:
        if self._recipe.engine != "meilisearch":
            return self._engine.id
        try:
            return at(self._send("GET", str(self._path), {})[0], "primaryKey") or self._engine.id
        except EngineError:
            # A key that may only search.
            return self._engine.id

    def _look_up(self, path: str, parameters: Json) -> Any:
        try:
            self._pacer.wait()
            return self._send("GET", f"{self._path}{path}", parameters, seconds=_LOOKUP_SECONDS)[0]
        except (EngineError, PassingError):
            return None

    def _send(
        self,
        method: str,
        path: str,
        parameters: Json,
        *,
        json: Any = None,
        form: str = "",
        seconds: float = 0,
    ) -> tuple[Any, float]:
        limit = min(seconds or self._recipe.timeout, self._recipe.timeout)
        where = self._origin + path
        try:
            url = f"{where}?{_encoded(parameters)}" if parameters else where
            request = httpx.Request(method, url, headers=self._headers, json=json, content=form or None)
            if form:
                request.headers["Content-Type"] = "application/x-www-form-urlencoded"
            reply = self._transport.send(request, limit, self._recipe.max_reply_mb)
        except TooLargeError:
            raise too_large(self._recipe.max_reply_mb) from None
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            raise PassingError(
                f"{where} timed out after {limit:g} s. To allow more, raise `timeout:`."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise EngineError(
                    f"Cannot trust the certificate of {self._origin}: {error}. "
                    "If a private authority signed it, name that authority's certificate as `ca_file:`."
                ) from None
            kind = PassingError if isinstance(error, httpx.TransportError) else EngineError
            raise kind(
                f"No whole reply from {where}: {str(error).rstrip('.')}. Check the URL, and that the engine runs."
            ) from None
        return self._parsed(reply, where), reply.milliseconds

    def _parsed(self, reply: Reply, where: str) -> Any:
        status = reply.status
        if status == 200:
            with suppress(ValueError):
                return json.loads(reply.body)
        said = self._secrets.excerpt(reply.start)
        if status == 200:
            raise EngineError(f"The reply from {where} is not JSON. Check the URL. It was: {said}")
        if 300 <= status < 400:
            raise EngineError(
                f"{where} redirects to {self._secrets.excerpt(reply.headers.get('Location', ''))}. No redirect "
                "is followed, since the key would go with it. If that is the engine, give its URL."
            )
        pause = reply.pause if status in _PASSING_STATUSES else None
        advice = f"It asks for a pause of {pause:,.0f} s." if pause else _ADVICE.get(status, "")
        message = " ".join(filter(None, (f"{where} answered HTTP {status}.", advice, f"It said: {said}")))
        if status not in _PASSING_STATUSES or (pause or 0) > LONGEST_PAUSE_SECONDS:
            raise EngineError(message)
        raise PassingError(message, pause)


def _encoded(parameters: Json) -> str:
    lists = ((name, value if isinstance(value, list) else [value]) for name, value in parameters.items())
    return urlencode([(name, as_text(one)) for name, values in lists for one in values if one is not None])
