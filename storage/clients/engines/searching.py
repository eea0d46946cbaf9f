"""Asking an engine of any kind: with retries, at a pace, and with no secret in any error."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

from storage import fingerprints
from storage.clients.engines.catalogue import ENGINES, Json, Served, engine_for
from storage.clients.engines.errors import EngineError
from storage.clients.engines.paging import laid_over
from storage.clients.engines.results import ResultReader
from storage.clients.engines.secrets import PREFIX, Secrets
from storage.clients.engines.templates import Slot, settings_used
from storage.clients.pacing import Pacer, PassingError
from storage.formats.run_folders.journal import Hit
from storage.formats.run_folders.manifests import IndexState
from storage.formats.run_folders.recipes import Recipe

T = TypeVar("T")


class _Backend(Protocol):
    # Says which index this is. It may hold what a variable expanded to.
    address: str
    # Where the query lands.
    slots: list[Slot]
    # What in the request asked for a later page, and is not sent.
    later_pages: list[str]

    def search(self, query: str) -> Served: ...

    def id_field(self) -> str: ...

    def index(self) -> Json: ...


class Session(ExitStack):
    """The connections that a capture's configurations share. Nothing is opened until it is needed."""

    def __init__(self, pacer: Pacer) -> None:
        super().__init__()
        self.pacer = pacer
        self._shared: dict[object, Any] = {}

    def backend(self, secrets: Secrets, k: int | None) -> _Backend:
        recipe = secrets.recipe
        if recipe.engine != "postgres":
            from storage.clients.engines.web import WebEngine, open_transport

            files = recipe.ca_file, recipe.client_certificate
            return WebEngine(secrets, k, self._once(files, lambda: open_transport(*files)), self.pacer)
        try:
            from storage.clients.engines.postgres import Connections, PostgresEngine
        except ImportError:
            raise EngineError(
                "PostgreSQL needs the psycopg package. In Diffset's folder, run: pip install '.[postgres]'"
            ) from None
        return PostgresEngine(secrets, k, self._once("postgres", Connections))

    def _once(self, key: object, opening: Callable[[], Any]) -> Any:
        if key not in self._shared:
            self._shared[key] = opening()
            self.callback(self._shared[key].close)
        return self._shared[key]


def page_size_settings(recipe: Recipe) -> set[str]:
    """The settings that only fill the page's size, and so do nothing once k is given."""
    if recipe.engine == "postgres":
        return set()
    sizes = dict.fromkeys(engine_for(recipe.engine, recipe.request).sizes)
    url = re.sub(rf"[?&](?:{'|'.join(sizes)})=[^&]*", "", recipe.url)
    rest = replace(recipe, url=url, request=laid_over(recipe.request or {}, sizes))
    return settings_used(recipe) - settings_used(rest)


class Searcher:
    """One configuration of an engine. Making it checks the recipe, and sends nothing.

    Without k, the engine is asked for as many results as the request says.
    """

    def __init__(self, recipe: Recipe, k: int | None, session: Session) -> None:
        engine = ENGINES[recipe.engine]
        if engine.most_results and k and k > engine.most_results:
            raise EngineError(
                f"{engine.title} serves at most {engine.most_results:,} results. Ask for fewer."
            )
        self._secrets, self._pacer, self._k = Secrets(recipe), session.pacer, k
        # Without its secrets.
        self.recipe = self._secrets.recipe
        with self.explaining():
            self._backend = session.backend(self._secrets, k)
        self.address = fingerprints.of_text(self._backend.address)
        # How patiently the engine is asked has no bearing on its answers.
        asking = replace(self.recipe, timeout=0, retries=0, max_reply_mb=0, ca_file="", client_certificate="")
        self.identity = fingerprints.of_value([self.address, asking.to_json() | {"settings": None}])
        self.retried = 0

    @cached_property
    def reader(self) -> ResultReader:
        return ResultReader(self._secrets, self.recipe.id or self._persisting(self._backend.id_field))

    def hits(self, query: str) -> Served:
        """With the milliseconds of the attempt that succeeded."""
        served = self._persisting(lambda: self._backend.search(query))
        return served._replace(hits=served.hits[: self._k])

    def search(self, query: str) -> tuple[list[Hit], float, bool]:
        """As `Served`, with the hits read."""
        served = self.hits(query)
        with self.explaining():
            return self.reader.read(served.hits), served.milliseconds, served.keyword_only

    def alterations(self, queries: Iterable[str]) -> list[str]:
        """How what is sent differs from what the application would send."""
        slots, found = self._backend.slots, []
        sent = {query: text for query in queries for slot in slots if (text := slot.altered(query))}
        if sent:
            examples = "; ".join(f"“{query[:60]}” as “{sent[query][:70]}”" for query in list(sent)[:3])
            found.append(
                f"{len(sent):,} {'query was' if len(sent) == 1 else 'queries were'} altered, so that the engine "
                f"sees no operators: {examples}{'; and more' * (len(sent) > 3)}. "
                "If your application sends queries as they are typed, turn escaping off (`escape: false`)."
            )
        if later := self._backend.later_pages:
            found.append(
                f"The request asks for a later page ({', '.join(later)}). The first was taken instead."
            )
        return found

    def index(self) -> IndexState | None:
        """None where the engine, or this key, tells nothing of it."""
        told = self._backend.index()
        counts = {name: told[name] for name in ("documents", "size_bytes") if type(told.get(name)) is int}
        revision = None if told.get("revision") is None else fingerprints.of_value(told["revision"])
        address = fingerprints.of_value([self.address, told.get("tables")])
        return IndexState(address, revision=revision, **counts) if counts or revision else None

    def finish(self, queries: Iterable[str]) -> list[str]:
        """Checks the results as a whole, and returns the warnings."""
        with self.explaining():
            self.reader.require_texts()
            found = [*self.reader.warnings(), *self.alterations(queries)]
        if written := ", ".join(self._secrets.written):
            found.append(
                "The engine file spells out a header, key or password. It was not stored: the stored recipe "
                f"reads {written} from the environment instead."
            )
        return [*found, *self._unexpanded()]

    def _unexpanded(self) -> list[str]:
        names = re.findall(rf"\$\{{(?!{PREFIX})\w+\}}", json.dumps([self.recipe.url, self.recipe.headers]))
        return [f"{name} stays as it is: only variables that start with {PREFIX} expand." for name in names]

    def _persisting(self, attempt: Callable[[], T]) -> T:
        with self.explaining():
            result, failures = self._pacer.persist(attempt, self.recipe.retries)
        self.retried += failures
        return result

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Every fault leaves as an `EngineError`, with no secret in it."""
        try:
            yield
        except (EngineError, PassingError) as error:
            said = self._secrets.redacted(str(error))
            notes = (note for note in self._unexpanded() if note not in said)
            raise EngineError(" ".join([said, *notes]), code=error.code) from None
        except RecursionError:
            raise EngineError(
                "The reply is nested too deeply to be read. Ask only for the fields that you need."
            ) from None
