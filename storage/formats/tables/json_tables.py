"""Tables in JSON: lines of records, a list of records, or nested objects. Dicts are read the same way."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from storage.errors import InputError, UnknownColumnsError
from storage.formats import limits
from storage.formats.tables import traces
from storage.formats.tables.columns import Matcher, Recognised, Records, shown, simplified
from storage.formats.tables.frames import about_grid, differ_in_kind, frame_records
from storage.formats.tables.paths import at, paths_in
from storage.formats.tables.reaching import SAMPLE_RECORDS, guessed, reached, require_values
from storage.formats.tables.rows import Row, Shape
from storage.formats.tables.streams import Block, InputFile
from storage.formats.tables.table import Table

_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\[\]])')
_TEXTS = re.compile(r'\s*\[\s*"')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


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


def _scan_by_entry(text: str, start: int) -> Any:
    """The C scanner remembers every key until it returns, which is slow for the millions in a nested run."""
    scan = _DECODER.scan_once  # type: ignore[attr-defined]
    if not text.startswith("{", start):
        return scan(text, start)
    return json.decoder.JSONObject((text, start + 1), True, scan, None, _object)  # type: ignore[attr-defined]


_FILE_DECODER = json.JSONDecoder()
_FILE_DECODER.scan_once = _scan_by_entry  # type: ignore[attr-defined]


def once_each(file: InputFile, pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    fields: dict[Any, Any] = {}
    for name, value in pairs:
        # By identity first, since NaN differs from itself.
        if fields.setdefault(name, value) is not value and fields[name] != value:
            raise file.error(f"{shown(name)} stands twice, with different values. Keep one.")
    return fields


def read_json(file: InputFile) -> Any:
    """A small file of settings, whose numbers are numbers."""
    try:
        return json.loads(file.text(), object_pairs_hook=lambda pairs: once_each(file, pairs))
    except (ValueError, RecursionError) as error:
        problem, line = getattr(error, "msg", "too long or too deep"), getattr(error, "lineno", None)
        raise file.error(f"this is not valid JSON ({problem}). Mend it, or write it again.", line) from None


def is_json(file: InputFile) -> bool:
    head = file.head()
    named = bool({".json", ".jsonl", ".ndjson"} & set(map(str.lower, file.path.suffixes))) and (
        "{" in head or bool(_TEXTS.match(head))
    )
    return "\0" not in head and (named or bool(_START.match(head)))


def parse(file: InputFile, text: str, line: int = 1, decoder: json.JSONDecoder = _DECODER) -> Any:
    if (
        text.count("[") + text.count("{") > limits.MAX_JSON_NESTING
        and _nesting(text) > limits.MAX_JSON_NESTING
    ):
        raise file.error(
            f"the JSON is nested deeper than the limit of {limits.MAX_JSON_NESTING} levels. Flatten it.", line
        )
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        raise file.error(
            f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}). "
            "Correct it, or export the file again.",
            line + error.lineno - 1,
        ) from None


def _nesting(text: str) -> int:
    unescaped = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(quotes | np.logical_xor.accumulate(quotes))]
    steps = np.where((brackets == ord("[")) | (brackets == ord("{")), np.int8(1), np.int8(-1))
    return int(steps.cumsum(dtype=np.int32).max(initial=0))


@dataclass(frozen=True)
class JsonLines:
    file: InputFile
    matcher: Matcher
    # Each role's key, as the first records spell it.
    keys: Mapping[str, str]

    def __call__(self, blocks: Iterable[Block] | None = None) -> Iterator[Row]:
        return _rows(_lines(self.file, blocks), self.matcher, "line")


@dataclass(frozen=True)
class NestedRows:
    value: Mapping[Any, Any]
    matcher: Matcher

    def __call__(self, part: Mapping[Any, Any] | None = None) -> Iterator[Row]:
        return _rows(_unnested(self.value if part is None else part, self.matcher), self.matcher, "record")


def open_json(file: InputFile, matcher: Matcher) -> Table:
    if _has_a_record_a_line(file):
        table = open_records("JSON Lines", lambda: _lines(file), matcher, file.path, "line")
        has_paths = matcher.paths or any("." in name for name in table.columns.values())
        if table.fixed or has_paths or table.layout == traces.LAYOUT:
            return table
        return replace(table, rows=JsonLines(file, matcher, table.columns))
    value = parse(file, file.text(), decoder=_FILE_DECODER)
    if isinstance(value, list):
        return open_list(value, matcher, "JSON", file.path)
    if not isinstance(value, dict):
        raise file.error("the JSON is a single value. Give an object or a list of records.")
    scalars = [key for key, cell in value.items() if not isinstance(cell, dict | list)]
    if matcher.positions(scalars) and not matcher.missing(list(value)):
        return open_records("JSON Lines", lambda: [(1, value)], matcher, file.path, "line")
    return open_mapping(value, matcher, "nested JSON", file.path)


def _has_a_record_a_line(file: InputFile) -> bool:
    first, line_end, rest = file.head().lstrip().partition("\n")
    if first.startswith("["):
        return False
    if {".jsonl", ".ndjson"} & set(map(str.lower, file.path.suffixes)):
        return first.strip() != "{"
    return bool(line_end) and first.rstrip().endswith("}") and rest.lstrip().startswith("{")


def open_list(records: Sequence[Any], matcher: Matcher, layout: str, path: Path | None = None) -> Table:
    if matcher.schema.of_texts and len(records) and all(isinstance(one, str) for one in records):
        records = [{"text": text} for text in records]
    return open_records(layout, lambda: enumerate(records, 1), matcher, path, "record")


def open_records(
    layout: str, records: Callable[[], Records], matcher: Matcher, path: Path | None, unit: str
) -> Table:
    """Roles that no field of the records plays are looked for within those fields."""
    told: list[str] = []
    if matcher.schema.traced and traces.are_in(record for _, record in records()):
        layout, (records, matcher, told) = traces.LAYOUT, traces.roots(records, matcher)

    def opened(matcher: Matcher, notes: Sequence[str] = ()) -> Table:
        widened, left_out = reached(records, matcher)
        table = in_record_layout(widened, matcher, path, unit)
        table = table or _of_records(layout, widened, matcher, path, unit)
        return replace(table, warnings=(*table.warnings, *told, *notes, *left_out))

    try:
        return opened(matcher)
    except UnknownColumnsError as error:
        require_values(records, error.missing, matcher)
        header = _header(reached(records, matcher)[0], matcher, unit)
        paths, notes = guessed(records, header, matcher)
        if not paths:
            raise
    return opened(replace(matcher, mapped={**matcher.mapped, **paths}), notes)


def in_record_layout(
    records: Callable[[], Records], matcher: Matcher, path: Path | None, unit: str
) -> Table | None:
    """The table, if its records follow another tool's layout."""
    _, first = next(iter(records()), (None, None)) if matcher.schema.layouts.records else (None, None)
    if not isinstance(first, Mapping):
        return None
    attempts = (partial(layout, first, records, matcher) for layout in matcher.schema.layouts.records)
    return first_recognised(attempts, matcher, path, unit)


def first_recognised(
    attempts: Iterable[Callable[[], Recognised | None]], matcher: Matcher, path: Path | None, unit: str
) -> Table | None:
    with _wrong_shape_reported(matcher):
        found = next(filter(None, (attempt() for attempt in attempts)), None)
    if found is None:
        return None

    def records() -> Records:
        with _wrong_shape_reported(matcher, found.layout):
            yield from found.records()

    matcher = replace(matcher, mapped={**found.roles, **matcher.mapped})
    table = _of_records(found.layout, reached(records, matcher)[0], matcher, path, unit)
    return replace(table, warnings=found.warnings, fixed=True, origins=found.origins)


@contextmanager
def _wrong_shape_reported(matcher: Matcher, layout: str = "") -> Iterator[None]:
    refusal = f"cannot be read as {matcher.schema.kind}: "
    try:
        yield
    except ValueError as error:
        raise InputError(
            matcher.source, refusal + (error.args[0] if isinstance(error.args[0], str) else str(error))
        ) from None
    # A layout is recognised by its start, and the rest may be anything.
    except (LookupError, TypeError, AttributeError) as error:
        part = f"lacks {error}" if isinstance(error, KeyError) else "has another shape"
        like = f"it starts as {layout} does" if layout else "it resembles another tool's layout"
        raise InputError(
            matcher.source, f"{refusal}{like}, but a part of it {part}. Export it again."
        ) from None


def open_mapping(value: Mapping[Any, Any], matcher: Matcher, layout: str, path: Path | None = None) -> Table:
    attempts = (partial(one, value, matcher) for one in matcher.schema.layouts.objects)
    if table := first_recognised(attempts, matcher, path, "record"):
        return table
    if all(is_list(column) for column in value.values()) and _are_columns(value, matcher):
        if len({len(column) for column in value.values()}) > 1:
            raise InputError(matcher.source, "its columns differ in length. Give each a value for every row.")
        listed = [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]
        return open_list(listed, matcher, layout, path)
    if (rows := frame_records(value, matcher)) is not None:
        return open_list(rows, matcher, "pandas JSON" if path else layout, path)
    if (part := _part(value, matcher)) is not None:
        return (open_mapping if isinstance(part, Mapping) else open_list)(part, matcher, layout, path)
    if table := in_record_layout(lambda: [(1, value)], matcher, path, "record"):
        return table
    if any(at(value, name) is not None for name in matcher.paths):
        return open_list([value], matcher, layout, path)
    records = partial(_unnested, value, matcher)
    widened, notes = reached(records, matcher)
    table = _of_records(layout, widened, matcher, path, "record")
    notes += () if matcher.schema.of_texts else about_grid(value)
    return replace(
        table, rows=NestedRows(value, matcher) if widened is records else table.rows, warnings=notes
    )


def _are_columns(value: Mapping[Any, Any], matcher: Matcher) -> bool:
    """Whether the lists are a table's columns, and not each query's results."""
    if not matcher.missing(list(value)):
        return True
    if len(set(map(len, value.values()))) != 1 or not len(next(iter(value.values()))) or len(value) > 100:
        return False
    first = {name: column[0] for name, column in value.items()}
    if len(matcher.positions(list(value))) > 1 and {"queryid", "docid", "qid"} & set(map(simplified, value)):
        return True
    # A column of queries repeats each, as a list of results never would.
    starts = [column[:200] for column in value.values()]
    if any(1 < len(set(map(str, one))) <= len(one) / 2 for one in starts) and differ_in_kind(starts):
        return True
    with _wrong_shape_reported(matcher):
        return any(one(first, lambda: [(1, first)], matcher) for one in matcher.schema.layouts.records)


def _part(value: Mapping[Any, Any], matcher: Matcher) -> Any:
    """The input within a file that holds other things too, such as its settings or the other inputs."""
    if len(value) > 100:
        return None
    filled = {
        key: part for key, part in value.items() if (isinstance(part, Mapping) or is_list(part)) and len(part)
    }
    by_id = matcher.schema.of_texts
    for name in map(simplified, matcher.schema.parts):
        for part in (part for key, part in filled.items() if simplified(key) == name):
            if isinstance(part, Mapping):
                # Otherwise it is a query that happens to have that name.
                if by_id or all(isinstance(one, Mapping) or is_list(one) for one in part.values()):
                    return part
            elif by_id or (isinstance(part[0], Mapping) and "query_id" in matcher.positions(list(part[0]))):
                return part
    lists = [part for part in filled.values() if is_list(part) and isinstance(part[0], Mapping)]
    if len(lists) == 1 and len([part for part in value.values() if is_list(part)]) == 1:
        (records,) = lists
        # A page of an API's replies, whose records may yet be mapped.
        whole = by_id or matcher.schema.unnest is None or not matcher.missing(list(records[0]))
        whole = whole or any(at(one, name) is not None for one in records[:50] for name in matcher.paths)
        return (
            records if whole or in_record_layout(lambda: [(1, records[0])], matcher, None, "record") else None
        )
    return None


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _lines(file: InputFile, blocks: Iterable[Block] | None = None) -> Records:
    return ((number, parse(file, line, number)) for number, line in file.lines(blocks) if line.strip())


def _unnested(value: Mapping[Any, Any], matcher: Matcher) -> Records:
    if matcher.schema.unnest is None:
        raise matcher.no_table("a JSON object with no one list of records in it")
    with _wrong_shape_reported(matcher):
        for record in matcher.schema.unnest(value):
            yield None, record


def _flat(records: Records, matcher: Matcher, unit: str) -> Records:
    @lru_cache(SAMPLE_RECORDS)
    def gap_fillers(keys: tuple[str, ...], metadata_keys: tuple[str, ...]) -> list[str]:
        """A doc_id among a chunk's metadata must not displace the chunk's own id."""
        filled = matcher.positions(keys).keys() - matcher.mapped.keys()
        return [key for key in metadata_keys if filled.isdisjoint(matcher.positions([key]))]

    for line, record in records:
        if not isinstance(record, dict | Mapping) or isinstance(record, _Repeating):
            problem = f'{shown(record)} is not an object with each key once, as in {{"doc_id": "d1"}}.'
            raise Row(Shape(matcher.source, {}, unit=unit), line, ()).error(problem)
        metadata = record.get("metadata")
        if metadata and isinstance(metadata, Mapping):
            record = {**{key: metadata[key] for key in gap_fillers(tuple(record), tuple(metadata))}, **record}
        yield line, record


def _rows(records: Records, matcher: Matcher, unit: str) -> Iterator[Row]:
    shapes: dict[tuple[str, ...], Shape] = {}
    for line, record in _flat(records, matcher, unit):
        keys = tuple(record)
        if keys not in shapes:
            if len(shapes) > SAMPLE_RECORDS:
                shapes.clear()
            shapes[keys] = Shape(matcher.source, matcher.positions(keys), unit=unit, names=keys)
        yield Row(shapes[keys], line, tuple(record.values()))


def _header(records: Callable[[], Records], matcher: Matcher, unit: str) -> list[Any]:
    sample = islice(_flat(records(), matcher, unit), SAMPLE_RECORDS)
    return list({key: None for _, record in sample for key in record})


def _of_records(
    layout: str, records: Callable[[], Records], matcher: Matcher, path: Path | None, unit: str
) -> Table:
    header = _header(records, matcher, unit)
    if header and matcher.missing(header):
        raise matcher.unknown(header, inner=paths_in(record for _, record in records()))
    shape = Shape(matcher.source, matcher.positions(header), unit=unit)
    return Table(layout, [str(key) for key in header], shape, lambda: _rows(records(), matcher, unit), path)
