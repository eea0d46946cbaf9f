"""PostgreSQL, asked with the user's SQL. Every placeholder becomes a bound parameter."""

import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import certifi
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row
from psycopg.sql import SQL, Identifier
from psycopg.types.json import Jsonb

from storage.clients.engines import escaping
from storage.clients.engines.catalogue import ENGINES, Json, Served
from storage.clients.engines.errors import EngineError, too_large
from storage.clients.engines.secrets import Secrets
from storage.clients.engines.templates import (
    DEFAULT_RESULTS,
    PLACEHOLDER,
    Escape,
    QueryPart,
    Slot,
    Values,
    filled,
    in_own_spelling,
    no_query,
)
from storage.clients.pacing import PassingError
from storage.formats.limits import MAX_DEPTH, MB

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)"""
    r"""|(?P<quoted>\b[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"[^"]*"|(?P<tag>\$\w*\$).*?(?P=tag))"""
    rf"|{PLACEHOLDER.pattern}",
    re.DOTALL,
)
# These two are of the outermost SELECT, which no bracket or quote follows.
_OFFSET = re.compile(r"(?i)\boffset\s+0*[1-9]\d*(?:\s+rows?\b)?(?=[^()'\"]*$)")
_LIMIT = re.compile(r"(?i)\b(?:limit|fetch\s+(?:first|next))\s+(?:[\d$]|\([^()]*\))[^()'\"]*$")
_LOCAL_HOSTS = ("", "localhost", "127.0.0.1", "::1")
# Past this, counting is too much to ask of production, and the planner's estimate stands in.
_MOST_BYTES_TO_COUNT = 256 * MB


class Connections:
    """Shared by the configurations of a capture, so that a grid opens no more than it uses at once."""

    def __init__(self) -> None:
        self._idle: dict[str, list[psycopg.Connection[Any]]] = {}

    @contextmanager
    def reading(self, login: Json, seconds: float) -> Iterator[psycopg.RawCursor[Json]]:
        """A transaction that can change nothing. Its limits end with it, as a pooler needs."""
        idle = self._idle.setdefault(repr(login), [])
        try:
            connection = idle.pop()
        except IndexError:
            connection = psycopg.connect(**login, prepare_threshold=None)
            connection.read_only = True
        try:
            with psycopg.RawCursor(connection, row_factory=dict_row) as cursor:
                cursor.execute(
                    "SELECT set_config('statement_timeout', $1, true)", [str(math.ceil(seconds * 1000))]
                )
                yield cursor
            connection.rollback()
        except BaseException:
            connection.close()
            raise
        idle.append(connection)

    def close(self) -> None:
        for connections in self._idle.values():
            for connection in connections:
                connection.close()


class PostgresEngine:
    def __init__(self, secrets: Secrets, k: int | None, connections: Connections) -> None:
        self._recipe, self._secrets, self._connections = secrets.recipe, secrets, connections
        values = Values(self._recipe.settings, k, secrets)
        self._login = self._read_url(values)
        self.address = " ".join(str(self._login.get(part, "")) for part in ("host", "port", "dbname"))
        self._parameters: list[Any] = []
        sql = self._bound(in_own_spelling(self._recipe.request or ""), values).strip().rstrip(";")
        self.slots = [one for one in self._parameters if isinstance(one, Slot)]
        if not self.slots:
            raise no_query()
        self.later_pages: list[str] = _OFFSET.findall(sql)
        most = k or (MAX_DEPTH if _LIMIT.search(sql) else DEFAULT_RESULTS)
        self._sql = f"SELECT * FROM (\n{_OFFSET.sub('', sql)}\n) AS results LIMIT {most:d}"

    def _read_url(self, values: Values) -> Json:
        recipe = self._recipe
        leading = re.match(r"(\$\{\w+\})?", recipe.url)[0]  # type: ignore[index]
        url = values.into_text(leading, "the URL") + values.into_text(
            recipe.url[len(leading) :], "the URL", lambda text: quote(text, safe="")
        )
        try:
            given = conninfo_to_dict(url) if re.match(r"postgres(ql)?://", url) else None
        except psycopg.Error:
            given = None
        if given is None:
            raise EngineError(f"This is no PostgreSQL URL. Follow {ENGINES['postgres'].example_url}.")
        login: Json = {"application_name": "diffset", "connect_timeout": math.ceil(recipe.timeout)}
        host = str(given.get("host", ""))
        if "sslmode" not in given and (recipe.ca_file or not (host in _LOCAL_HOSTS or host.startswith("/"))):
            login |= {"sslmode": "verify-full", "sslrootcert": "system"}
        if recipe.ca_file:
            login["sslrootcert"] = recipe.ca_file
        if recipe.client_certificate:
            login |= {"sslcert": recipe.client_certificate, "sslkey": recipe.client_certificate}
        login |= {"keepalives_idle": math.ceil(recipe.timeout), "keepalives_interval": 2, **given}
        if login.get("sslrootcert") == "system":
            # The OpenSSL that psycopg bundles looks for the system's authorities in a folder that is not there.
            login["sslrootcert"] = os.environ.get("SSL_CERT_FILE") or certifi.where()
            login.setdefault("sslmode", "verify-full")
        return login

    def _bound(self, sql: str, values: Values) -> str:
        done, start = "", 0
        for token in _TOKEN.finditer(sql):
            done, start = done + sql[start : token.start()], token.end()
            if token["comment"] or not PLACEHOLDER.search(token[0]):
                done += " " if token["comment"] else token[0]
                continue
            # Quotes around one whole placeholder are a habit from templates that paste text.
            placeholder = PLACEHOLDER.fullmatch(token[0].removeprefix("'").removesuffix("'"))
            if placeholder is None:
                raise EngineError(
                    f"A placeholder is a bound parameter, so it cannot stand inside {token[0]}. "
                    "Join it on, as in '%' || {{query}} || '%'."
                )
            value = values.of(placeholder)
            if isinstance(value, QueryPart):
                value = Slot([value], self._escape(done))
            self._parameters.append(Jsonb(value) if isinstance(value, dict) else _one_type(value))
            done += f"${len(self._parameters)}"
        return done + sql[start:]

    def _escape(self, sql_before: str) -> Escape:
        wanted = self._recipe.escape
        escape = str if wanted is False else escaping.chosen(escaping.postgres(sql_before), wanted)
        # PostgreSQL's text cannot hold a NUL.
        return lambda text: escape(text.replace("\0", " "))

    def search(self, query: str) -> Served:
        rows, size = [], 0
        with self._cursor() as cursor:
            start = time.perf_counter()
            for row in cursor.stream(self._sql, filled(self._parameters, query)):
                rows.append(row)
                size += sum(len(value if isinstance(value, str) else str(value)) for value in row.values())
                if size > self._recipe.max_reply_mb * MB:
                    raise too_large(self._recipe.max_reply_mb)
            return Served(rows, (time.perf_counter() - start) * 1000)

    def id_field(self) -> str:
        return ENGINES["postgres"].id

    def index(self) -> Json:
        """Of the tables that the SQL reads: their size with their indexes, and the rows of the largest."""
        try:
            with self._cursor() as cursor:
                cursor.execute(
                    f"EXPLAIN (VERBOSE, FORMAT JSON) {self._sql}", filled(self._parameters, "search")
                )
                names = sorted(set(_tables(cursor.fetchall())))
                tables = [self._table(cursor, Identifier(*name)) for name in names]
        except (EngineError, PassingError):
            return {}
        if not tables:
            return {}
        revisions = [[table["rows"], table.get("newest")] for table in tables]
        return {
            "documents": max(table["rows"] for table in tables),
            "size_bytes": sum(table["bytes"] for table in tables),
            "revision": revisions if all("newest" in table for table in tables) else None,
            "tables": names,
        }

    @staticmethod
    def _table(cursor: psycopg.RawCursor[Json], name: Identifier) -> Json:
        [table] = cursor.execute(
            "SELECT pg_total_relation_size(oid) AS bytes, greatest(reltuples, 0)::bigint AS rows "
            "FROM pg_class WHERE oid = $1::text::regclass",
            [name.as_string(cursor)],
        )
        if table["bytes"] > _MOST_BYTES_TO_COUNT:
            return table
        count = SQL("SELECT count(*) AS rows, max(xmin::text::bigint) AS newest FROM {}").format(name)
        return table | cursor.execute(count).fetchall()[0]

    @contextmanager
    def _cursor(self) -> Iterator[psycopg.RawCursor[Json]]:
        try:
            with self._connections.reading(self._login, self._recipe.timeout) as cursor:
                yield cursor
        except psycopg.Error as error:
            said = self._secrets.excerpt(str(error))
            if isinstance(error, psycopg.errors.QueryCanceled):
                raise PassingError(
                    f"PostgreSQL timed out. To allow more, raise `timeout:`. It said: {said}"
                ) from None
            if not isinstance(error, psycopg.OperationalError):
                raise EngineError(f"PostgreSQL refused the SQL. It said: {said}") from None
            lasting = re.search(r"password|does not exist|certificate|SSL|pg_hba", said)
            raise (EngineError if lasting else PassingError)(
                f"PostgreSQL could not be asked. Check the URL, and that it runs. It said: {said}"
            ) from None


def _one_type(value: Any) -> Any:
    """A list such as the weights [0.1, 1] goes as an array's text, which takes the type that the SQL needs."""
    numbers = isinstance(value, list) and all(type(one) in (int, float) for one in value)
    return "{" + ",".join(map(str, value)) + "}" if numbers else value


def _tables(plan: Any) -> Iterator[tuple[str, str]]:
    if isinstance(plan, dict) and "Relation Name" in plan:
        yield plan["Schema"], plan["Relation Name"]
    for part in plan.values() if isinstance(plan, dict) else plan if isinstance(plan, list) else ():
        yield from _tables(part)
