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

The format is known by the content: CSV, TSV, xlsx, Parquet, JSON Lines or a JSON list, any of them gzipped,
or a DataFrame, a list of dicts or a dict of columns. Column names match in any case and spacing, and
`options.columns` maps others. Title rows, blank rows and decimal commas are understood.

A row has `id`, `optional_id`, `number`, `optional_number`, `text`, `raw` and `is_blank`, each taking a role.
A table has `columns`, `header`, `source` and `reading(rows, warnings)`. An empty file has no rows.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from storage.errors import InputError
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Source, no_progress
from storage.formats.tables import json_tables, typed_tables
from storage.formats.tables.columns import QUERY_ID, Matcher, Schema
from storage.formats.tables.delimited import TextRows, open_text
from storage.formats.tables.rows import Row
from storage.formats.tables.streams import InputFile
from storage.formats.tables.table import Table

__all__ = ["QUERY_ID", "Row", "Schema", "Table", "open_table"]

# The rows that Arrow can parse in pieces, and the size of text from which importing it pays.
BulkRows: TypeAlias = TextRows | json_tables.JsonLines | typed_tables.ParquetRows | typed_tables.FrameRows
BULK_BYTES = 1_500_000

_READERS = {b"PAR1": typed_tables.open_parquet, b"PK\x03\x04": typed_tables.open_workbook}
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an xls or password-protected workbook. Save it as xlsx or CSV, with no password",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip",
    b"BZh91AY": "compressed with bzip2. Unpack it, or use gzip",
    b"%PDF-": "a PDF. Give a table or JSON",
}


def open_table(
    source: Source,
    schema: Schema,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    progress: Progress = no_progress,
) -> Table:
    """Finds the layout and the columns. Raises UnknownColumnsError if a required role has none."""
    if isinstance(source, str | os.PathLike):
        file = InputFile(Path(source), options.encoding_of(Path(source)), progress)
        return _open_file(file, Matcher(schema, options.columns, str(file.path)))
    matcher = Matcher(schema, options.columns, f"The {type(source).__name__} given as {schema.kind}")
    if isinstance(source, Mapping):
        return json_tables.open_mapping(source, matcher, "dict")
    if isinstance(source, list | tuple):
        return json_tables.open_list(source, matcher, "list")
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return typed_tables.open_frame(source, matcher)
    raise InputError(matcher.source, "this type cannot be read. Give a path, a pandas DataFrame or a dict.")


def bulk_rows(table: Table) -> BulkRows | None:
    """The table's rows, if they are best read in pieces."""
    rows = table.rows
    if isinstance(rows, TextRows | json_tables.JsonLines):
        return rows if len(next(rows.file.blocks()).data) >= BULK_BYTES else None
    return rows if isinstance(rows, typed_tables.ParquetRows | typed_tables.FrameRows) else None


def _open_file(file: InputFile, matcher: Matcher) -> Table:
    magic = file.magic()
    if reader := _READERS.get(magic[:4]):
        return reader(file, matcher)
    for start, problem in _UNREADABLE.items():
        if magic.startswith(start):
            raise file.error(f"this is {problem}.")
    return json_tables.open_json(file, matcher) if json_tables.is_json(file) else open_text(file, matcher)
