"""One streaming reader for every table of named columns.

    COSTS = Schema(
        "request costs",
        roles={"query_id": QUERY_ID, "latency_ms": ("latency_ms", "latency")},
        required=("query_id",),
    )
    table = open_table(source, COSTS, options)
    for row in table:
        latency = row.optional_number("latency_ms")
        if latency is not None and latency < 0:
            raise row.error("the latency is negative. Give milliseconds.")

The format is known by the content: CSV, TSV, xlsx, Parquet, JSON Lines or a JSON list, any of them compressed,
or a DataFrame, a list of dicts or a dict of columns. Column names match in any case and spacing, and
`options.columns` maps others, by a dotted path if they lie within a field. Title rows, blank rows and decimal
commas are understood.

A row has `id`, `optional_id`, `number`, `optional_number`, `text`, `raw` and `is_blank`, each taking a role.
A table has `columns`, `header`, `source` and `reading(rows, warnings)`. An empty file has no rows.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Source, no_progress
from storage.formats.tables import json_tables, parquet, traces, typed_tables
from storage.formats.tables.columns import QUERY_ID, Matcher, Records, Schema
from storage.formats.tables.delimited import TextRows, open_text, separator_of, split_line
from storage.formats.tables.rows import Row, as_text
from storage.formats.tables.streams import InputFile
from storage.formats.tables.table import SAMPLE_ROWS, Table

__all__ = ["QUERY_ID", "Row", "Schema", "Table", "open_table"]

# The rows that Arrow can parse in pieces, and the size of text from which importing it pays.
BulkRows: TypeAlias = TextRows | json_tables.JsonLines | parquet.ParquetRows | typed_tables.FrameRows
BULK_BYTES = 1_500_000

_READERS = {b"PAR1": parquet.open_parquet, b"PK\x03\x04": typed_tables.open_workbook}
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an xls or password-protected workbook. Save it as xlsx or CSV, with no password",
    b"%PDF-": "a PDF. Give a table or JSON",
    b"7z\xbc\xaf": "a 7z archive. Unpack it first",
    b"Rar!\x1a": "a RAR archive. Unpack it first",
    b"\x1f\x9d": "compressed with Unix compress. Unpack it first",
    b"SQLite f": "an SQLite database. Export the table as CSV",
    b"ARROW1": "an Arrow or Feather file. Save it as Parquet",
    b"\x80\x04\x95": "a Python pickle, which could run code when read. Save it as JSON or Parquet",
    b"\x80\x05\x95": "a Python pickle, which could run code when read. Save it as JSON or Parquet",
}


def open_table(
    source: Source,
    schema: Schema,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    progress: Progress = no_progress,
) -> Table:
    """Finds the layout and the columns. Raises UnknownColumnsError if a required role has none."""
    others = (*options.text, *options.show, options.image or "") if "title" in schema.roles else ()
    if isinstance(source, str | os.PathLike):
        file = InputFile(Path(source), options.encoding_of(Path(source)), progress)
        return _open_file(
            file, Matcher(schema, options.columns, str(file.path), options.header_row_of(file.path), others)
        )
    matcher = Matcher(
        schema, options.columns, f"The {type(source).__name__} given as {schema.kind}", None, others
    )
    if isinstance(source, Mapping):
        return json_tables.open_mapping(source, matcher, "dict")
    if isinstance(source, list | tuple):
        return json_tables.open_list(source, matcher, "list")
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _open_rows(partial(typed_tables.open_frame, source), matcher)
    raise InputError(matcher.source, "this type cannot be read. Give a path, a pandas DataFrame or a dict.")


def first_rows(path: Path, options: ReadOptions, count: int) -> list[tuple[int, list[str]]]:
    """A table's start as it stands in the file, each row with its number. Empty for JSON and Parquet."""
    file = InputFile(path, options.encoding_of(path))
    start = file.start()
    if start.startswith(b"PK\x03\x04"):
        return [
            (number, list(map(as_text, cells)))
            for number, cells in typed_tables.first_sheet_rows(file, count)
        ]
    if start.startswith((b"PAR1", *_UNREADABLE)) or json_tables.is_json(file):
        return []
    lines = list(
        islice(((number, line[:20_000]) for number, line in file.lines() if line.strip()), SAMPLE_ROWS)
    )
    separator = separator_of([line for _, line in lines])
    return [(number, split_line(line, separator)) for number, line in lines[:count]]


def bulk_rows(table: Table) -> BulkRows | None:
    """The table's rows, if they are best read in pieces."""
    rows = table.rows
    if isinstance(rows, TextRows) and rows.foreign:
        return None
    if isinstance(rows, TextRows | json_tables.JsonLines):
        return rows if len(next(rows.file.blocks()).data) >= BULK_BYTES else None
    return rows if isinstance(rows, parquet.ParquetRows | typed_tables.FrameRows) else None


def _open_file(file: InputFile, matcher: Matcher) -> Table:
    attempts = (partial(layout, file) for layout in matcher.schema.layouts.files)
    if file.path.is_dir() and (table := json_tables.first_recognised(attempts, matcher, file.path, "file")):
        return table
    magic = file.start()
    if reader := _READERS.get(magic[:4]):
        return _open_rows(partial(reader, file), matcher)
    for start, problem in _UNREADABLE.items():
        if magic.startswith(start):
            raise file.error(f"this is {problem}.")
    if json_tables.is_json(file):
        return json_tables.open_json(file, matcher)
    table = json_tables.first_recognised(attempts, matcher, file.path, "line")
    return table or _open_rows(partial(open_text, file), matcher)


def _open_rows(opener: Callable[[Matcher], Table], matcher: Matcher) -> Table:
    """What a table's columns lack may lie within its cells, as objects or as a list of results."""
    try:
        table = opener(matcher)
    except UnknownColumnsError as error:
        if not (plain := _unmapped(opener, matcher, error.found)):
            raise
        try:
            return _as_records(plain, matcher)
        except UnknownColumnsError as deeper:
            deeper.header_row = error.header_row
            raise (
                deeper if any("." in name for name in {*deeper.found} - {*error.found}) else error
            ) from None
    inner = (path for path in matcher.paths if path not in table.header)
    rows = (
        dict.fromkeys(table.header) | row for row in table.sample(SAMPLE_ROWS * bool(matcher.schema.traced))
    )
    if any(path.startswith(f"{name}.") for path in inner for name in table.header) or traces.are_in(rows):
        return _as_records(_unmapped(opener, matcher, table.header) or table, matcher)
    return table


def _unmapped(opener: Callable[[Matcher], Table], matcher: Matcher, header: Sequence[str]) -> Table | None:
    names = {name: (name,) for name in header if not re.fullmatch(r"column \d+", name)}
    with suppress(InputError):
        plain = opener(replace(matcher, schema=Schema(matcher.schema.kind, names, list(names)), mapped={}))
        list(islice(plain, SAMPLE_ROWS))
        return plain if names and plain.sample(1) else None
    return None


def _as_records(plain: Table, matcher: Matcher) -> Table:
    def records() -> Records:
        return ((row.line, plain.by_name(row)) for row in plain)

    table = json_tables.open_records(plain.layout, records, matcher, plain.path, plain.shape.unit)
    return table if table.fixed else replace(table, header_row=plain.header_row)
