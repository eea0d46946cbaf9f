"""What a capture asks: each configuration of a retriever or of an engine, behind one interface."""

import asyncio
import inspect
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from judging.capture.grids import combinations, require_shallow
from judging.capture.retrievers import Generation, Retriever, guarded, read_answer, read_generation
from judging.errors import JudgingError, Message, Option, counted, unknown_name
from storage.clients.engines.searching import Searcher, Session, page_size_settings
from storage.clients.engines.templates import settings_used
from storage.formats.records import ReadOptions
from storage.formats.run_folders.journal import Hit
from storage.formats.run_folders.manifests import IndexState
from storage.formats.run_folders.recipes import EngineSource, Recipe, engine_file_text, read_engine_file


class Retrieved(NamedTuple):
    hits: Sequence[Hit]
    latency_ms: float
    prompt_tokens: float | None = None
    # A hybrid search in which no hit came from the vectors.
    keyword_only: bool = False
    generation: Generation = Generation()


class Configuration(Protocol):
    # The function's name, or the kind of engine.
    name: str
    settings: Mapping[str, Any]
    # An engine's: the text of its file, a hash of which index it asks, and one of all that decides its answers.
    recipe: str | None
    address: str | None
    identity: str | None
    # A retriever's: the git commit that its code is at, if all of it is committed.
    revision: str | None

    def ask(self, query: str) -> Retrieved: ...

    def index(self) -> IndexState | None: ...

    def companion(self, name: str) -> Any:
        """What the user's module says of the corpus or the index."""

    def finish(self, queries: Iterable[str]) -> list[str]:
        """Checks the answers as a whole, and returns the warnings."""


def require_one_source(retriever: object, engine: object) -> None:
    if (retriever is None) == (engine is None):
        raise JudgingError(Message("Give either ", Option("engine"), " or ", Option("retriever"), "."))


def read_recipes(engine: EngineSource, options: ReadOptions) -> tuple[Mapping[str, Recipe], set[str]]:
    """Each variant's, and the settings that have a placeholder in any of them."""
    recipes = read_engine_file(engine, options)
    return recipes, {name for recipe in recipes.values() for name in settings_used(recipe)}


def configurations(
    retriever: str | Callable[..., Any] | None,
    engine: EngineSource | None,
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    k: int | None,
    session: Session,
    options: ReadOptions,
) -> dict[str, Configuration]:
    """By their folders' names. With no grid and no variants there is one, whose name is empty."""
    require_one_source(retriever, engine)
    settings, grid = _storable(settings), _storable(grid)
    for name in settings.keys() & grid.keys():
        raise JudgingError(f"{name} is both set and in the grid. Keep one.")
    if retriever is not None:
        found, loop = Retriever.find(retriever), _EventLoop()
        session.callback(loop.close)
        return {
            name: _Function(found, {**settings, **own}, k, loop, session)
            for name, (_, own) in combinations([""], grid).items()
        }
    recipes, used = read_recipes(engine or {}, options)
    for name in {*settings, *grid} - used:
        if used:
            raise unknown_name("setting", name, used)
        raise JudgingError(
            f'{name} would change nothing. Write "{{{{{name}}}}}" in the request, where it belongs.'
        )
    for name in (
        one for recipe in recipes.values() for one in page_size_settings(recipe) if k and one in grid
    ):
        raise JudgingError(
            Message(f"The grid's {name} is the number of results, and so is ", Option("k"), ". Keep one.")
        )
    return {
        name: _Engine(
            replace(recipes[variant], settings={**recipes[variant].settings, **settings, **own}), k, session
        )
        for name, (variant, own) in combinations(list(recipes), grid).items()
    }


def _storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As a replay will read them back."""
    if "k" in settings:
        raise JudgingError(
            Message("k is the number of results, and no setting. Give it with ", Option("k"), ".")
        )
    for name, value in settings.items():
        require_shallow(name, value)
    try:
        stored: dict[str, Any] = json.loads(json.dumps(dict(settings), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise JudgingError(f"Settings are stored as JSON, and these cannot be: {error}.") from None
    return stored


class _Engine:
    revision: str | None = None

    def __init__(self, recipe: Recipe, k: int | None, session: Session) -> None:
        self._searcher = Searcher(recipe, k, session)
        self.name, self.settings = recipe.engine, self._searcher.recipe.settings
        self.recipe: str | None = engine_file_text({"": self._searcher.recipe})
        self.address: str | None = self._searcher.address
        self.identity: str | None = self._searcher.identity

    def ask(self, query: str) -> Retrieved:
        hits, latency_ms, keyword_only = self._searcher.search(query)
        return Retrieved(hits, latency_ms, keyword_only=keyword_only)

    def index(self) -> IndexState | None:
        return self._searcher.index()

    def companion(self, name: str) -> None:
        return None

    def finish(self, queries: Iterable[str]) -> list[str]:
        searcher = self._searcher
        retried = f"{counted(searcher.retried, 'request')} failed, and succeeded when sent again."
        return [*searcher.finish(queries), *([retried] if searcher.retried else [])]


class _Function:
    recipe: str | None = None
    address: str | None = None
    identity: str | None = None

    def __init__(
        self,
        retriever: Retriever,
        settings: Mapping[str, Any],
        k: int | None,
        loop: "_EventLoop",
        session: Session,
    ) -> None:
        self.name, self.settings = retriever.name, settings
        self._retriever, self._arguments = retriever, retriever.arguments(settings, k)
        self._loop, self._pacer = loop, session.pacer
        self._is_warm = False
        self.revision = retriever.revision

    def ask(self, query: str) -> Retrieved:
        if not self._is_warm:
            # The first call often loads an index or opens a connection, so it is not timed.
            self._is_warm = True
            self.ask(query)
        self._pacer.wait()
        with self._retriever.imports:
            start = time.perf_counter()
            answer = guarded(self.name, lambda: self._call(query))
            latency_ms = (time.perf_counter() - start) * 1000
        hits, tokens = read_answer(answer)
        return Retrieved(hits, latency_ms, tokens, generation=read_generation(answer, hits))

    def _call(self, query: str) -> Any:
        answer = self._retriever.function(query, **self._arguments)
        if inspect.iscoroutine(answer):
            answer = self._loop.run(answer)
        # A generator does its work as it is read, which has to be on the clock.
        return list(answer) if isinstance(answer, Iterator) else answer

    def index(self) -> None:
        return None

    def companion(self, name: str) -> Any:
        return self._retriever.companion(name, self.settings)

    def finish(self, queries: Iterable[str]) -> list[str]:
        return []


class _EventLoop:
    """One for all calls of an async retriever, which may keep connections on it."""

    def __init__(self) -> None:
        self._runner, self._thread = asyncio.Runner(), ThreadPoolExecutor(1)

    def run(self, coroutine: Any) -> Any:
        return self._step(self._runner.run, coroutine)

    def close(self) -> None:
        self._step(self._runner.close)
        self._thread.shutdown()

    def _step(self, step: Callable[..., Any], *arguments: Any) -> Any:
        # A notebook's thread already runs a loop. Anywhere else, staying on this thread lets Ctrl-C cancel.
        return self._thread.submit(step, *arguments).result() if _loop_is_running() else step(*arguments)


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
