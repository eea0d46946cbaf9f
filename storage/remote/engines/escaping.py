"""Keeping a query text where an engine would read it as syntax.

Each engine's function is told where the query lands, and returns how to escape it there.
"""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from storage.remote.engines.errors import EngineError
from storage.remote.engines.templates import Escape, Keys, Slot


def _backslashed(pattern: str) -> Escape:
    return partial(re.compile(pattern).sub, r"\\\g<0>")


def _blanked(pattern: str) -> Escape:
    """For syntax that has no escape. Tokenizers split words at these signs anyway."""
    return partial(re.compile(pattern).sub, " ")


_lucene = _backslashed(r'[-+=&|!(){}\[\]^"~*?:\\/]|\b(?:AND|OR|NOT)\b')
_ranges = _blanked(r"[<>]")
_phrases_and_exclusions = _blanked(r'"|(?<!\w)-')
_dismax = _blanked(r'"|(?<!\w)[-+]|(?<=\$)(?=\{)|\{(?=!)')
_vespa_simple = _blanked(r'["“”„«»:()\[\]*!<>;]|(?<!\w)[-+]')


def _query_string(text: str) -> str:
    return _lucene(_ranges(text))


def _is_code(place: str, instead: str) -> EngineError:
    return EngineError(f"The query would be read as code in {place}. {instead}")


def elasticsearch(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape:
    *_, grandparent, parent, key = ("", "", *keys)
    if parent == "query_string" or keys == ("q",):
        return _query_string
    if parent == "simple_query_string":
        return _backslashed(r'[-+|"*()~\\]')
    if parent == "script" and key in ("source", "inline"):
        raise _is_code("a script", "Pass it in the script's params.")
    # Both {wildcard: {field: text}} and {wildcard: {field: {value: text}}}.
    kinds = {grandparent} if key in ("value", "wildcard") else set()
    kinds |= {parent} if key != "query" else set()
    if "wildcard" in kinds:
        return _backslashed(r"[*?\\]")
    return _backslashed(r'[.?+*|{}\[\]()"\\#@&<>~]') if "regexp" in kinds else str


def solr(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape:
    if re.search(r"\{![^}]*\{\{query\}\}", str(slot)):
        raise _is_code("local parameters", "Give it a parameter of its own, as in {!edismax v=$text}.")
    own_parser = re.match(r"\{!(\w+)", str(slot))
    named = re.search(
        rf"\{{!(\w+)[^}}]*\bv=\${re.escape(keys[0])}\b", " ".join(map(_spelt, request.values()))
    )
    default = request.get("defType") if keys == ("q",) else None
    parser = found[1] if (found := own_parser or named) else default
    if parser == "dismax":
        return _dismax
    if parser in ("field", "term", "raw", "prefix", "knn_text_to_vector"):
        # These read no syntax, but a macro expands anywhere.
        return _blanked(r"(?<=\$)(?=\{)")
    return _lucene


def _spelt(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def meilisearch(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape:
    if keys == ("filter",):
        raise _is_code("a filter", "Give it as q.")
    return _phrases_and_exclusions if keys == ("q",) else str


def typesense(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape:
    if keys != ("q",):
        raise _is_code(keys[0], "Give it as q.")
    # A lone * would match everything.
    return lambda text: r"\*" if (plain := _phrases_and_exclusions(text)).strip() == "*" else plain


def vespa(keys: Keys, slot: Slot, request: Mapping[str, Any]) -> Escape:
    name = ".".join(keys)
    if name == "yql" or str(slot).startswith("embed("):
        raise _is_code(name, "Give it a parameter of its own, and write userQuery() or @name here.")
    parsed = re.search(rf"userInput\(\s*@{re.escape(name)}\s*\)", str(request.get("yql")))
    return _vespa_simple if parsed or name in ("query", "model.queryString") else str


def postgres(sql_before: str) -> Escape:
    """A bound parameter is never SQL, but these functions and operators read syntax of their own in it."""
    if call := re.search(r"(?i)\b(websearch_)?to_tsquery\s*\([^()]*$", sql_before):
        if not call[1]:
            raise _is_code("to_tsquery", "Use plainto_tsquery or websearch_to_tsquery.")
        return _blanked(r'(?i)"|(?<!\w)-|(?<![\w-])or(?![\w-])')
    wrappers = r"(?:'[^']*'\s*(?:\|\||,)\s*|\w*\(\s*)*$"
    if re.search(rf"(?i)(?:\bi?like|~~\*?)\s*{wrappers}", sql_before):
        return _backslashed(r"[%_\\]")
    is_pattern = re.search(rf"(?i)(?:~\*?|\bsimilar\s+to)\s*{wrappers}", sql_before)
    return _backslashed(r"[!-/:-@\[-`{-~]") if is_pattern else str
