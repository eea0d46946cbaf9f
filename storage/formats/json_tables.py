"""Tables in JSON: lines of records, a list of records, or nested objects. Dicts are read the same way."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from storage.errors import InputError
from storage.formats import limits
from storage.formats.columns import Matcher, shown
from storage.formats.rows import Row, Shape
from storage.formats.streams import InputFile
from storage.formats.table import Table

_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\[\]])')
_STRINGS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
# How many records are searched for keys that not every record has.
_SAMPLE_RECORDS = 1_000

Records = Callable[[], Iterable[tuple[int | None, Any]]]


class _Repeating(dict[str, Any]):
    """An object that gives a key more than once."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    return plain if len(plain) == len(pairs) else _Repeating(pairs)


def entries(mapping: Mapping[Any, Any]) -> Iterable[tuple[Any, Any]]:
    """An object's entries, with each use of a repeated key, where a dict would keep only the last."""
    return mapping.pairs if isinstance(mapping, _Repeating) else mapping.items()


# Numbers stay as they are written, since an id such as 1e5 is text.
_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=str, parse_int=str, parse_constant=str)


def is_json(file: InputFile) -> bool:
    head = file.head()
    named = ".json" in file.path.name.lower() and head.lstrip()[:1] in ("{", "[")
    return "\0" not in head and (named or bool(_START.match(head)))


def parse(file: InputFile, text: str, line: int = 1) -> Any:
    if (
        text.count("[") + text.count("{") > limits.MAX_JSON_NESTING
        and _nesting(text) > limits.MAX_JSON_NESTING
    ):
        raise file.error(
            f"the JSON is nested deeper than the limit of {limits.MAX_JSON_NESTING} levels. Flatten it.", line
        )
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise file.error(
            f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}). "
            "Correct it, or export the file again.",
            line + error.lineno - 1,
        ) from None


def _nesting(text: str) -> int:
    others = bytes(set(range(256)) - set(b"[]{}"))
    brackets = np.frombuffer(_STRINGS.sub("", text).encode().translate(None, others), np.uint8)
    steps = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1))
    return int(steps.cumsum(dtype=np.int32).max(initial=0))


def open_json(file: InputFile, matcher: Matcher) -> Table:
    def lines() -> Iterator[tuple[int, Any]]:
        return ((number, parse(file, line, number)) for number, line in file.lines() if line.strip())

    if _has_a_record_a_line(file):
        return _of_records("JSON Lines", lines, matcher, file.path, "line")
    value = parse(file, file.text())
    if isinstance(value, list):
        return open_list(value, matcher, "JSON", file.path)
    scalars = [key for key, cell in value.items() if not isinstance(cell, dict | list)]
    if matcher.positions(scalars) and not matcher.missing(list(value)):
        return _of_records("JSON Lines", lambda: [(1, value)], matcher, file.path, "line")
    return open_mapping(value, matcher, "nested JSON", file.path)


def _has_a_record_a_line(file: InputFile) -> bool:
    first, line_end, rest = file.head().lstrip().partition("\n")
    if first.startswith("["):
        return False
    if {".jsonl", ".ndjson"} & set(map(str.lower, file.path.suffixes)):
        return first.strip() != "{"
    return bool(line_end) and first.rstrip().endswith("}") and rest.lstrip().startswith("{")


def open_list(records: Sequence[Any], matcher: Matcher, layout: str, path: Path | None = None) -> Table:
    return _of_records(layout, lambda: enumerate(records, 1), matcher, path, "record")


def open_mapping(value: Mapping[Any, Any], matcher: Matcher, layout: str, path: Path | None = None) -> Table:
    if not matcher.missing(list(value)) and all(is_list(column) for column in value.values()):
        if len({len(column) for column in value.values()}) > 1:
            raise InputError(matcher.source, "its columns differ in length. Give each a value for every row.")
        records = [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]
        return open_list(records, matcher, layout, path)
    unnest = matcher.schema.unnest
    if unnest is None:
        raise matcher.unknown(list(value))

    def records_of() -> Iterator[tuple[None, Mapping[str, Any]]]:
        try:
            for record in unnest(value):
                yield None, record
        except ValueError as error:
            raise InputError(matcher.source, f"cannot be read as {matcher.schema.kind}: {error}") from None

    return _of_records(layout, records_of, matcher, path, "record")


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _of_records(layout: str, records: Records, matcher: Matcher, path: Path | None, unit: str) -> Table:
    def flat() -> Iterator[tuple[int | None, Mapping[str, Any]]]:
        for line, record in records():
            if not isinstance(record, Mapping) or isinstance(record, _Repeating):
                problem = f'{shown(record)} is not an object with each key once, as in {{"doc_id": "d1"}}.'
                raise Row(Shape(matcher.source, {}, unit=unit), line, ()).error(problem)
            metadata = record.get("metadata")
            yield line, {**metadata, **record} if metadata and isinstance(metadata, Mapping) else record

    def rows() -> Iterator[Row]:
        shapes: dict[tuple[str, ...], Shape] = {}
        for line, record in flat():
            keys = tuple(record)
            if keys not in shapes:
                if len(shapes) > _SAMPLE_RECORDS:
                    shapes.clear()
                shapes[keys] = Shape(matcher.source, matcher.positions(keys), unit=unit)
            yield Row(shapes[keys], line, tuple(record.values()))

    header = list({key: None for _, record in islice(flat(), _SAMPLE_RECORDS) for key in record})
    if header and matcher.missing(header):
        raise matcher.unknown(header)
    return Table(
        layout,
        [str(key) for key in header],
        Shape(matcher.source, matcher.positions(header), unit=unit),
        rows,
        path,
    )
