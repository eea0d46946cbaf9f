"""What pandas makes of a table with `to_json` and `to_dict`, which can pass for nested JSON."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from storage.errors import InputError
from storage.formats.tables.columns import Matcher, listed
from storage.formats.tables.rows import as_number
from storage.messages import Message, Option

_MOST_COLUMNS = 200
_TWO_KEYS = re.compile(r"\(('[^']*'|\d+)(, ('[^']*'|\d+))+\)")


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
    if any(_TWO_KEYS.fullmatch(str(next(iter(keys)))) for keys in (value, first)):
        raise InputError(
            matcher.source,
            "pandas saved this with several columns as its index. Call reset_index() before to_json().",
        )
    if _are_row_numbers(value) and not matcher.missing(list(islice(first, _MOST_COLUMNS))):
        # Texts by id may have keys that count from 0 too, and a bare `id` of their own within.
        named = not matcher.missing([name for name in first if name not in ("id", "_id", "query")] + ["text"])
        return list(value.values()) if (_counts(value) and named) or not matcher.schema.of_texts else None
    if len(value) > 2 and _counts(value) and _is_grid(value) and not matcher.schema.of_texts:
        columns = [[row[name] for row in islice(value.values(), 200)] for name in first]
        if differ_in_kind(columns) and not any(map(str.isdigit, "".join(map(str, first)))):
            return list(value.values())
    return _by_column(value, first, matcher) if len(value) <= _MOST_COLUMNS else None


def _by_column(value: Mapping[Any, Any], index: Mapping[Any, Any], matcher: Matcher) -> list[Any] | None:
    if not _is_grid(value):
        return None
    names = list(value)
    if matcher.schema.of_texts and matcher.missing(names) and not matcher.missing(["id", *names]):
        return [{"id": key, **{name: value[name][key] for name in names}} for key in index]
    if not _are_row_numbers(index):
        return None
    cells = (cell for column in value.values() for cell in islice(column.values(), 20))
    worded = any(isinstance(cell, str) and as_number(cell) is None and cell != "NaN" for cell in cells)
    counted = len(index) > 1 and _counts(index)
    mixed = len(index) > 2 and differ_in_kind([list(islice(one.values(), 200)) for one in value.values()])
    if len(names) < 2 or not (worded or (counted and mixed) or len(matcher.positions(names)) >= 2 - counted):
        return None
    return [{name: value[name][key] for name in names} for key in index]


def about_grid(value: Mapping[Any, Any]) -> tuple[str, ...]:
    """For nested JSON that may yet be a frame, of numbers alone and with names of the user's own."""
    if not _is_grid(value):
        return ()
    inner = next(iter(value.values()))
    for rows, names in (inner, value), (value, inner):
        worded = all(re.fullmatch(r"\D{2,}", str(name)) for name in islice(names, _MOST_COLUMNS))
        if len(rows) > 2 and 2 < len(names) <= _MOST_COLUMNS and worded and _counts(rows):
            return (
                Message(
                    "it was read as {query: {document: number}}, but has keys 0, 1, 2 and on, as a table from "
                    f"pandas does. If {listed(list(map(str, names)))} are its columns, map them with ",
                    Option("column"),
                    ".",
                ),
            )
    return ()


def differ_in_kind(columns: Sequence[Sequence[Any]]) -> bool:
    """Whether each holds whole numbers, fractions or words alone, as columns do, and not all the same."""

    def kind(cell: Any) -> str:
        return "word" if as_number(cell) is None else "fraction" if "." in str(cell) else "whole"

    kinds = [frozenset(map(kind, column)) for column in columns]
    return all(len(one) == 1 for one in kinds) and len(set(kinds)) > 1


def _is_grid(value: Mapping[Any, Any]) -> bool:
    first = next(iter(value.values()), None)
    return isinstance(first, Mapping) and all(
        isinstance(one, Mapping) and one.keys() == first.keys() for one in value.values()
    )


def _counts(keys: Iterable[Any]) -> bool:
    return all(str(key) == str(place) for place, key in enumerate(keys))


def _are_row_numbers(keys: Iterable[Any]) -> bool:
    return all(str(key).isdecimal() and (str(key) == "0" or str(key)[0] != "0") for key in keys)
