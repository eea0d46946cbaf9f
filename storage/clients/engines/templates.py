"""Placeholders. They are filled once, into the parsed request, so no value can change its structure."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from storage.clients.engines.errors import EngineError
from storage.clients.engines.secrets import VARIABLE, Secrets
from storage.formats.run_folders.recipes import Recipe
from storage.formats.tables.columns import listed

Escape: TypeAlias = Callable[[str], str]
Keys: TypeAlias = tuple[str, ...]

# Where neither the user nor the request says how many.
DEFAULT_RESULTS = 100

PLACEHOLDER = re.compile(rf"\{{\{{\s*(?P<name>[\w.-]+)\s*\}}\}}|{VARIABLE}")
_BORROWED = re.compile(r"%SearchText%|#\$(?:qOption\.([\w.-]+)|(query|keyword\d+))##")
_QUERY = re.compile(r"query|keyword([1-9]\d*)")


def in_own_spelling(template: str) -> str:
    """Quepid's placeholders and OpenSearch Workbench's, as ours."""
    return _BORROWED.sub(lambda found: "{{" + (found[1] or found[2] or "query") + "}}", template)


def settings_used(recipe: Recipe) -> set[str]:
    return _settings_in(json.dumps([recipe.url, recipe.headers, recipe.request], ensure_ascii=False))


def settings_in_address(recipe: Recipe) -> set[str]:
    """Those that have a say in which server is asked. In a database's address, any of them may."""
    server = re.match(r"https?://[^/?#]*", in_own_spelling(recipe.url), re.IGNORECASE)
    return _settings_in(server[0] if server else recipe.url)


def _settings_in(template: str) -> set[str]:
    text = in_own_spelling(template)
    names = {found["name"] for found in PLACEHOLDER.finditer(text)}
    return {name for name in names if name and name != "k" and not _QUERY.fullmatch(name)}


class QueryPart(NamedTuple):
    """The whole query, or one of its words, counted from 1."""

    word: int | None

    def of(self, query: str) -> str:
        return "".join(re.findall(r"[^\s,]+", query)[self.word - 1 : self.word]) if self.word else query


@dataclass
class Slot:
    """A string that still waits for the query."""

    parts: list[str | QueryPart]
    escape: Escape = str

    def __str__(self) -> str:
        return "".join(part if isinstance(part, str) else "{{query}}" for part in self.parts)

    def filled(self, query: str) -> str:
        return "".join(part if isinstance(part, str) else self.escape(part.of(query)) for part in self.parts)

    def altered(self, query: str) -> str | None:
        """The query as it is sent here, if that is not as it was typed."""
        typed = (part.of(query) for part in self.parts if isinstance(part, QueryPart))
        return next((sent for text in typed if (sent := self.escape(text)) != text), None)


class Values:
    """Everything that a placeholder can stand for, but the query."""

    def __init__(self, settings: Mapping[str, Any], k: int | None, secrets: Secrets) -> None:
        self._settings = {**settings, "k": k or DEFAULT_RESULTS}
        self._secrets = secrets

    def of(self, found: re.Match[str]) -> Any:
        if found["variable"]:
            return self._secrets.value_of(found["variable"])
        if query := _QUERY.fullmatch(found["name"]):
            return QueryPart(int(query[1]) if query[1] else None)
        if found["name"] not in self._settings:
            raise EngineError(
                f"Nothing fills the placeholder {found[0]}. Give it a value under `settings:`, "
                f"or choose from: {listed(['query', *self._settings], 12)}."
            )
        return self._settings[found["name"]]

    def into(self, template: Any) -> Any:
        """The template with a `Slot` for each string that holds the query."""
        if isinstance(template, dict):
            return {self.into_text(key, "a key"): self.into(value) for key, value in template.items()}
        if isinstance(template, list):
            return [self.into(item) for item in template]
        if not isinstance(template, str):
            return template
        whole = PLACEHOLDER.fullmatch(in_own_spelling(template))
        if whole and not isinstance(value := self.of(whole), QueryPart):
            return value
        return self.into_string(template)

    def into_string(self, template: str, encode: Escape = str) -> str | Slot:
        template, start = in_own_spelling(template), 0
        parts: list[str | QueryPart] = []
        for found in PLACEHOLDER.finditer(template):
            value = self.of(found)
            parts.append(template[start : found.start()])
            parts.append(value if isinstance(value, QueryPart) else encode(as_text(value)))
            start = found.end()
        slot = Slot([*parts, template[start:]], encode)
        return slot if any(isinstance(part, QueryPart) for part in parts) else str(slot)

    def into_text(self, template: str, place: str, encode: Escape = str) -> str:
        if isinstance(filled := self.into_string(template, encode), Slot):
            raise EngineError(f"The query cannot stand in {place}. Put it in a value of the request.")
        return filled


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def slots(request: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Slot]]:
    """Each with the keys that lead to it."""
    if isinstance(request, Slot):
        yield keys, request
    elif isinstance(request, dict):
        for key, value in request.items():
            yield from slots(value, (*keys, key))
    elif isinstance(request, list):
        for item in request:
            yield from slots(item, keys)


def filled(request: Any, query: str) -> Any:
    if isinstance(request, dict):
        return {key: filled(value, query) for key, value in request.items()}
    if isinstance(request, list):
        return [filled(item, query) for item in request]
    return request.filled(query) if isinstance(request, Slot) else request


def no_query() -> EngineError:
    return EngineError(
        'The request has no place for the query. Write "{{query}}" where it belongs. '
        "In YAML, that and #$query## need their quotes."
    )
