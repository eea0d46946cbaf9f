"""Keeping a query text where an engine would read it as syntax.

Each engine's function is told where the query lands, and returns how to escape it there.
"""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from storage.clients.engines.errors import EngineError
from storage.clients.engines.paths import at
from storage.clients.engines.templates import Escape, Keys, Slot


class ForUsers(NamedTuple):
    """Syntax that is made for people to type. Applications pass it on, and so it is escaped only on request."""

    on_request: Escape
    otherwise: Escape = str


def chosen(escape: Escape | ForUsers, requested: bool | None) -> Escape:
    if isinstance(escape, ForUsers):
        return escape.on_request if requested else escape.otherwise
    return escape


def _backslashed(pattern: str) -> Escape:
    return partial(re.compile(pattern).sub, r"\\\g<0>")


def _blanked(pattern: str) -> Escape:
    """For syntax that has no escape. Tokenizers split words at these signs anyway."""
    return partial(re.compile(pattern).sub, " ")


_lucene = _backslashed(r'[-+=&|!(){}\[\]^"~*?:\\/]|\b(?:AND|OR|NOT)\b')
_ranges = _blanked(r"[<>]")
_phrases_and_exclusions = _blanked(r'"|(?<!\w)-')
_dismax = _blanked(r'"|(?<!\w)[-+]|(?<=\$)(?=\{)|\{(?=!)')
# Solr expands ${...} in any parameter, before a parser sees it.
_macros = _blanked(r"(?<=\$)(?=\{)")
_vespa_simple = _blanked(r'["“”„«»:()\[\]*!<>;]|(?<!\w)[-+]')


def _query_string(text: str) -> str:
    return _lucene(_ranges(text))


def _is_code(place: str, instead: str) -> EngineError:
    return EngineError(f"The query would be read as code in {place}. {instead}")


def elasticsearch(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape | ForUsers:
    *_, grandparent, parent, key = ("", "", *keys)
    if parent == "query_string" or keys == ("q",):
        return _query_string
    if parent == "simple_query_string":
        return ForUsers(_backslashed(r'[-+|"*()~\\]'))
    if parent == "script" and key in ("source", "inline"):
        raise _is_code("a script", "Pass it in the script's params.")
    # Both {wildcard: {field: text}} and {wildcard: {field: {value: text}}}.
    kinds = {grandparent} if key in ("value", "wildcard") else set()
    kinds |= {parent} if key != "query" else set()
    if "wildcard" in kinds:
        return _backslashed(r"[*?\\]")
    return _backslashed(r'[.?+*|{}\[\]()"\\#@&<>~]') if "regexp" in kinds else str


def solr(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape | ForUsers:
    if re.search(r"\{![^}]*\{\{query\}\}", str(slot)):
        raise _is_code("local parameters", "Give it a parameter of its own, as in {!edismax v=$text}.")
    parser = _solr_parser(keys, slot, request)
    if parser in ("dismax", "edismax"):
        return ForUsers(_dismax if parser == "dismax" else _lucene, _macros)
    return _macros if parser in ("field", "term", "raw", "prefix", "knn_text_to_vector") else _lucene


def _solr_parser(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Any:
    reference = rf"\{{!(\w+)[^}}]*\bv=\${re.escape(keys[-1])}\b"
    if found := re.match(r"\{!(\w+)", str(slot)) or re.search(reference, _spelt(request)):
        return found[1]
    if keys in (("q",), ("query",), ("params", "q")):
        return request.get("defType") or at(request, "params.defType")
    # The JSON Request API's {edismax: {query: text}}, or {edismax: text}.
    return keys[-2] if keys[-1] in ("query", "v") and len(keys) > 1 else keys[-1]


def _spelt(value: Any) -> str:
    parts = list(value.values()) if isinstance(value, Mapping) else value
    return " ".join(map(_spelt, parts)) if isinstance(parts, list) else str(value)


def meilisearch(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape | ForUsers:
    if keys == ("filter",):
        raise _is_code("a filter", "Give it as q.")
    return ForUsers(_phrases_and_exclusions) if keys == ("q",) else str


def typesense(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape | ForUsers:
    if keys != ("q",):
        raise _is_code(keys[0], "Give it as q.")
    # A lone * would match everything.
    return ForUsers(lambda text: r"\*" if (plain := _phrases_and_exclusions(text)).strip() == "*" else plain)


def vespa(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape | ForUsers:
    name = ".".join(keys)
    if name == "yql" or str(slot).startswith("embed("):
        raise _is_code(name, "Give it a parameter of its own, and write userQuery() or @name here.")
    parsed = re.search(rf"userInput\(\s*@{re.escape(name)}\s*\)", str(request.get("yql")))
    return ForUsers(_vespa_simple) if parsed or name in ("query", "model.queryString") else str


def postgres(sql_before: str) -> Escape | ForUsers:
    """A bound parameter is never SQL, but these functions and operators read syntax of their own in it."""
    if call := re.search(r"(?i)\b(websearch_)?to_tsquery\s*\([^()]*$", sql_before):
        if not call[1]:
            raise _is_code("to_tsquery", "Use plainto_tsquery or websearch_to_tsquery.")
        return ForUsers(_blanked(r'(?i)"|(?<!\w)-|(?<![\w-])or(?![\w-])'))
    wrappers = r"(?:'[^']*'\s*(?:\|\||,)\s*|\w*\(\s*)*$"
    if re.search(rf"(?i)(?:\bi?like|~~\*?)\s*{wrappers}", sql_before):
        return _backslashed(r"[%_\\]")
    is_pattern = re.search(rf"(?i)(?:~\*?|\bsimilar\s+to)\s*{wrappers}", sql_before)
    return _backslashed(r"[!-/:-@\[-`{-~]") if is_pattern else str
