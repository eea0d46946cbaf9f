"""Asking an engine of any kind: with retries, at a pace, and with no secret in any error."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

from storage import fingerprints
from storage.formats.run_folders.journal import Hit
from storage.formats.run_folders.manifests import IndexState
from storage.formats.run_folders.recipes import Recipe
from storage.remote.engines.catalogue import ENGINES, Json
from storage.remote.engines.errors import EngineError, PassingError
from storage.remote.engines.pacing import Pacer
from storage.remote.engines.results import ResultReader
from storage.remote.engines.secrets import PREFIX, Secrets

FIRST_PAUSE_SECONDS = 0.25
_LONGEST_BACK_OFF_SECONDS = 30

T = TypeVar("T")


class _Backend(Protocol):
    # Says which index this is. It may hold what a variable expanded to.
    address: str

    def search(self, query: str) -> tuple[list[Any], float]: ...

    def id_field(self) -> str: ...

    def index(self) -> Json: ...


class Session(ExitStack):
    """The connections that a capture's configurations share. Nothing is opened until it is needed."""

    def __init__(self, pacer: Pacer) -> None:
        super().__init__()
        self.pacer = pacer
        self._shared: dict[object, Any] = {}

    def backend(self, secrets: Secrets, k: int) -> _Backend:
        recipe = secrets.recipe
        if recipe.engine != "postgres":
            from storage.remote.engines.web import WebEngine, open_transport

            files = recipe.ca_file, recipe.client_certificate
            return WebEngine(secrets, k, self._once(files, lambda: open_transport(*files)), self.pacer)
        try:
            from storage.remote.engines.postgres import Connections, PostgresEngine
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


class Searcher:
    """One configuration of an engine. Making it checks the recipe, and sends nothing."""

    def __init__(self, recipe: Recipe, k: int, session: Session) -> None:
        engine = ENGINES[recipe.engine]
        if engine.most_results and k > engine.most_results:
            raise EngineError(
                f"{engine.title} serves at most {engine.most_results:,} results. Ask for fewer."
            )
        self._secrets, self._pacer, self._k = Secrets(recipe), session.pacer, k
        # Without its secrets.
        self.recipe = self._secrets.recipe
        with self._redacting():
            self._backend = session.backend(self._secrets, k)
        self.address = fingerprints.of_text(self._backend.address)
        # How patiently the engine is asked has no bearing on its answers.
        asking = replace(self.recipe, timeout=0, retries=0, max_reply_mb=0, ca_file="", client_certificate="")
        self.identity = fingerprints.of_value([self.address, asking.to_json() | {"settings": None}])
        self.retried = 0

    @cached_property
    def reader(self) -> ResultReader:
        return ResultReader(self._secrets, self.recipe.id or self._persisting(self._backend.id_field))

    def hits(self, query: str) -> tuple[list[Any], float]:
        """As the engine gave them, with the milliseconds of the attempt that succeeded."""
        hits, elapsed = self._persisting(lambda: self._backend.search(query))
        return hits[: self._k], elapsed

    def search(self, query: str) -> tuple[list[Hit], float]:
        hits, elapsed = self.hits(query)
        return self.reader.read(hits), elapsed

    def index(self) -> IndexState | None:
        """None where the engine, or this key, tells nothing of it."""
        told = self._backend.index()
        counts = {name: told[name] for name in ("documents", "size_bytes") if type(told.get(name)) is int}
        revision = None if told.get("revision") is None else fingerprints.of_value(told["revision"])
        address = fingerprints.of_value([self.address, told.get("tables")])
        return IndexState(address, revision=revision, **counts) if counts or revision else None

    def finish(self) -> list[str]:
        """Checks the results as a whole, and returns the warnings."""
        self.reader.require_texts()
        found = self.reader.warnings()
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
        failures = 0
        with self._redacting():
            while True:
                self._pacer.wait()
                try:
                    return attempt()
                except PassingError as error:
                    if failures == self.recipe.retries:
                        tries = f"After {failures + 1} tries: " if failures else ""
                        raise EngineError(f"{tries}{error}") from None
                self._pacer.hold(min(FIRST_PAUSE_SECONDS * 2**failures, _LONGEST_BACK_OFF_SECONDS))
                failures += 1
                self.retried += 1

    @contextmanager
    def _redacting(self) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            raise EngineError(" ".join([self._secrets.redacted(str(error)), *self._unexpanded()])) from None
