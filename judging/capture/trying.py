"""Setting an engine up: what there is to choose from, one query's results, and the file to keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from judging.capture.configurations import read_recipes
from storage.clients.engines.catalogue import ENGINES, Engine
from storage.clients.engines.errors import EngineError
from storage.clients.engines.results import TEXTS, TITLES
from storage.clients.engines.searching import Searcher, Session
from storage.clients.engines.secrets import Secrets
from storage.clients.engines.templates import settings_in_address
from storage.clients.pacing import Pacer
from storage.formats.records import DEFAULT_OPTIONS
from storage.formats.run_folders.journal import Hit
from storage.formats.run_folders.recipes import EngineSource, engine_file_text, read_engine_file


@dataclass(frozen=True)
class TriedQuery:
    """What one query brought back."""

    results: Sequence[Hit]
    latency_ms: float
    # Every field of the results, with a value that it has.
    fields: Mapping[str, Any]
    # The fields that are the title and the text unless others are named.
    title: str | None
    text: str | None
    # Why there are fields to choose from, but no results yet.
    problem: str | None = None
    warnings: Sequence[str] = ()


def engines() -> Mapping[str, Engine]:
    return ENGINES


def try_query(
    engine: EngineSource,
    query: str,
    *,
    variant: str | None = None,
    settings: Mapping[str, Any] | None = None,
    k: int | None = None,
) -> TriedQuery:
    """Asks once, with no retries, and writes nothing. The variant is the first unless one is named."""
    recipes, _ = read_recipes(engine, DEFAULT_OPTIONS)
    recipe = recipes[variant or next(iter(recipes))]
    with Session(Pacer()) as session:
        searcher = Searcher(
            replace(recipe, settings={**recipe.settings, **(settings or {})}, retries=0), k, session
        )
        hits, latency_ms, _ = searcher.hits(query)
        reader = searcher.reader
    with searcher.explaining():
        fields = {path: value for hit in hits for path, value in reader.fields_of(hit).items()}
    title, text = (next((name for name in names if name in fields), None) for names in (TITLES, TEXTS))
    try:
        with searcher.explaining():
            results = reader.read(hits)
        return TriedQuery(results, latency_ms, fields, title, text, warnings=searcher.alterations([query]))
    except EngineError as error:
        return TriedQuery([], latency_ms, fields, title, text, str(error))


def engine_file(engine: EngineSource) -> str:
    """As YAML, with a variable in the place of any key or password."""
    recipes, _ = read_recipes(engine, DEFAULT_OPTIONS)
    return engine_file_text({name: Secrets(recipe).recipe for name, recipe in recipes.items()})


def address_settings(engine: EngineSource) -> set[str]:
    """The settings that would send its requests, and its key, to another server."""
    return {name for recipe in read_engine_file(engine).values() for name in settings_in_address(recipe)}
