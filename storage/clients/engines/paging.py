"""Which results a request asks for: always the first page, of the request's own size unless k is given."""

import re
from typing import Any

from storage.clients.engines.catalogue import Engine, Json
from storage.clients.engines.errors import EngineError
from storage.clients.engines.paths import at

# In YQL, outside quotes. Its limit counts the skipped hits too, and beats the parameter `hits`.
_YQL_PAGE = re.compile(
    r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
    r"|(?P<page>\s+limit\s+(?P<limit>\d+|@\w+)(?:\s+offset\s+(?P<skip>\d+|@\w+))?|\s+offset\s+(?P<only>\d+|@\w+))",
    re.IGNORECASE,
)


def first_page(
    engine: Engine, request: Json, parameters: Json, k: int | None
) -> tuple[Json, Json, list[str]]:
    """The request and the URL's parameters to send, and what of theirs asked for a later page."""
    parts, later = [], []
    for part in (request, parameters):
        changes: Json = dict.fromkeys(engine.sizes if k else ())
        for path, first in engine.paging.items():
            if (value := at(part, path)) is not None and str(value) != str(first):
                changes.setdefault(path, first)
                later.append(f"{path}: {value}")
        if engine.title == "Vespa" and isinstance(part.get("yql"), str):
            changes["yql"] = _YQL_PAGE.sub(lambda found: _yql_page(found, request, k, later), part["yql"])
        parts.append(laid_over(part, changes))
    if not engine.sizes:
        _refuse_later_page(parameters | request)
    elif k:
        parts[0][engine.sizes[0]] = k
    return parts[0], parts[1], later


def _yql_page(found: re.Match[str], request: Json, k: int | None, later: list[str]) -> str:
    if not found["page"]:
        return found[0]
    limit, skipped = (
        str(request.get(text.removeprefix("@"), text)) if text.startswith("@") else text
        for text in (found["limit"] or "", found["skip"] or found["only"] or "0")
    )
    if skipped != "0":
        later.append(f"offset {skipped}")
    if k or not limit:
        return ""
    if skipped == "0":
        return found[0]
    if not (limit.isdecimal() and skipped.isdecimal() and int(limit) > int(skipped)):
        raise EngineError("The YQL skips results, and a run starts at the first. Remove its offset.")
    return f" limit {int(limit) - int(skipped)}"


def _refuse_later_page(asked: Json) -> None:
    """For an unknown API, whose first page cannot be told. Alone, `from` or `start` may be a price or a year."""
    firsts = {"offset": 0, "skip": 0, "page": 1}
    firsts |= {"from": 0, "start": 0} if asked.keys() & {"size", "rows"} else {}
    for name, first in firsts.items():
        if (value := str(asked.get(name))).isdecimal() and float(value) > first:
            raise EngineError(
                f"The request asks for a later page ({name}: {value}), and a run starts at the first result. "
                "Ask for the first page."
            )


def laid_over(given: Json, changes: Json) -> Json:
    """None removes a key. A dotted name reaches into an object that is there."""
    result: dict[str, Any] = dict(given)
    for path, value in changes.items():
        outer, _, inner = path.partition(".")
        if inner and isinstance(result.get(outer), dict):
            result[outer] = laid_over(result[outer], {inner: value})
        elif value is None:
            result.pop(path, None)
        else:
            result[path] = value
    return result
