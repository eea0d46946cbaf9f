"""What pandas makes of a table with `to_json` and `to_dict`, which can pass for nested JSON."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from storage.formats.tables.columns import Matcher
from storage.formats.tables.rows import as_number

_MOST_COLUMNS = 200


def frame_records(value: Mapping[Any, Any], matcher: Matcher) -> list[Any] | None:
    """The rows, in any orientation but plain records. None if this is not a frame."""
    names, data = value.get("columns"), value.get("data")
    if isinstance(data, list) and isinstance(value.get("schema"), Mapping):
        return data
    if isinstance(data, list) and isinstance(names, list) and all(isinstance(row, list) for row in data):
        return [dict(zip(map(str, names), row, strict=False)) for row in data]
    first = next(iter(value.values()), None)
    if not isinstance(first, Mapping) or not first:
        return None
    if _are_row_numbers(value) and not matcher.missing(list(islice(first, _MOST_COLUMNS))):
        # Texts by id may have keys that count from 0 too, and a bare `id` of their own within.
        counted = all(str(key) == str(place) for place, key in enumerate(value))
        named = not matcher.missing([name for name in first if name not in ("id", "_id", "query")] + ["text"])
        return list(value.values()) if (counted and named) or not matcher.schema.of_texts else None
    return _by_column(value, first, matcher) if len(value) <= _MOST_COLUMNS else None


def _by_column(value: Mapping[Any, Any], index: Mapping[Any, Any], matcher: Matcher) -> list[Any] | None:
    if not all(isinstance(column, Mapping) and column.keys() == index.keys() for column in value.values()):
        return None
    names = list(value)
    if matcher.schema.of_texts and matcher.missing(names) and not matcher.missing(["id", *names]):
        return [{"id": key, **{name: value[name][key] for name in names}} for key in index]
    if not _are_row_numbers(index):
        return None
    cells = (cell for column in value.values() for cell in islice(column.values(), 20))
    worded = any(isinstance(cell, str) and as_number(cell) is None and cell != "NaN" for cell in cells)
    counted = len(index) > 1 and all(str(key) == str(place) for place, key in enumerate(index))
    if len(names) < 2 or not (worded or len(matcher.positions(names)) >= 2 - counted):
        return None
    return [{name: value[name][key] for name in names} for key in index]


def _are_row_numbers(keys: Iterable[Any]) -> bool:
    return all(str(key).isdecimal() and (str(key) == "0" or str(key)[0] != "0") for key in keys)
