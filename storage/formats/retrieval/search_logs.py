"""Reading a search log: a row or a line for each search, or a query with its count."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from storage.errors import UnknownColumnsError
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Source, no_progress
from storage.formats.tables.columns import Headerless, shown
from storage.formats.tables.delimited import TextRows, separator_of, split_line
from storage.formats.tables.reader import Row, Schema, Table, bulk_rows, open_table
from storage.formats.tables.rows import Shape
from storage.formats.tables.streams import InputFile

SEARCH_LOG = Schema(
    "a search log",
    roles={
        "query": (
            *("query", "query_text", "search_query", "user_query", "search_term", "search_terms", "q"),
            *("search", "keyword", "keywords", "term", "text"),
        ),
        "count": (
            *("count", "searches", "search_count", "query_count", "num_searches", "total_searches"),
            *("frequency", "freq", "volume", "n", "weight"),
        ),
    },
    required=("query",),
)
MAX_COUNT = 10**15

_BATCH_ROWS = 100_000
_LINES_SEEN = 200
_MOST_TITLE_LINES = 5
_SPREADSHEETS = {".csv", ".tsv", ".tab"}
# Ten digits are more likely a time than a count.
_COUNT = re.compile(r"\d{1,9}")
_FROM_UNIQ = re.compile(r" *(\d+)(?: (.*))?")


def open_search_log(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS, progress: Progress = no_progress
) -> Table:
    try:
        table = open_table(source, SEARCH_LOG, options, progress=progress)
    except UnknownColumnsError as error:
        if options.columns or not isinstance(source, str | Path):
            raise
        file = InputFile(Path(source), options.encoding_of(Path(source)), progress)
        is_text = file.magic()[:4] not in (b"PAR1", b"PK\x03\x04") and not re.match(
            r'\s*\[?\s*\{"', file.head()
        )
        if is_text and (plain := _without_header(file)):
            return plain
        raise error from None
    rows = table.rows
    if not isinstance(rows, TextRows) or options.columns:
        return table
    # Among plain lines, someone's search for "query" or "search light" is no header.
    first = next(number for number, line in rows.file.lines() if line.strip())
    under_titles = _is_spreadsheet(rows.file.path) and rows.header_line - first <= _MOST_TITLE_LINES
    is_header = (rows.header_line == first or under_titles) and rows.layout.separator is not None
    is_header &= not any(map(_COUNT.fullmatch, table.header))
    return table if is_header else _without_header(rows.file) or table


def _is_spreadsheet(path: Path) -> bool:
    return not _SPREADSHEETS.isdisjoint(map(str.lower, path.suffixes))


def _without_header(file: InputFile) -> Table | None:
    """None for a table whose columns have to be named."""
    lines = list(islice((line for _, line in file.lines() if line.strip()), _LINES_SEEN))
    shape = Shape(str(file.path), {"query": 0, "count": 1})
    if all(map(_FROM_UNIQ.fullmatch, lines)) and any(line[0] == " " for line in lines):
        return Table(
            "counts from uniq -c", ("query", "count"), shape, lambda: _from_uniq(file, shape), file.path
        )
    separator = separator_of(lines)
    cells = [split_line(line, separator) for line in lines] if separator else []
    warnings: tuple[str, ...] = ()
    if 10 * sum(len(row) > 1 for row in cells) < 8 * len(lines):
        quoted = _is_spreadsheet(file.path)
        layout = Headerless("a search on each line", ("query",), "\t", quoted, open_ended=True)
        shape = Shape(str(file.path), {"query": 0})
    elif all(len(row) == 2 and _COUNT.fullmatch(row[1]) for row in cells):
        layout = Headerless("query and count", ("query", "count"), separator, quoted=separator != "\t")
        warnings = ("it has no header, so its second column was taken for the number of searches.",)
    else:
        return None
    # A row that equals the fields' names is skipped as a repeated header, and no trimmed cell equals these.
    rows = TextRows(file, replace(layout, fields=tuple(f" {name}" for name in layout.fields)), shape)
    return Table(layout.name, layout.fields, shape, rows, file.path, warnings)


def _from_uniq(file: InputFile, shape: Shape) -> Iterator[Row]:
    for number, line in file.lines():
        if found := _FROM_UNIQ.fullmatch(line):
            yield Row(shape, number, [found[2] or "", found[1]])
        elif line.strip():
            raise file.error(f"{shown(line)} has no count, as the lines above it do. Give it one.", number)


def searches(table: Table) -> Iterator[Any]:
    """Arrow tables of `query` and `count`, a part of the log each."""
    source = bulk_rows(table)
    if source is None:
        yield from _row_by_row(table, "count" in table.columns)
        return
    import numpy as np

    from storage.formats.tables.pieces import parsed_pieces

    for piece, found in parsed_pieces(source, list(table.columns), dict):
        if found is not None:
            counts = found.get("count", np.ones(len(found["query"])))
            if ((counts >= 0) & (counts <= MAX_COUNT) & (counts == np.floor(counts))).all():
                yield _batch(found["query"], counts.astype(np.int64))
                continue
        yield from _row_by_row(piece.rows(), "count" in table.columns)


def _row_by_row(rows: Iterable[Row], counted: bool) -> Iterator[Any]:
    read = ((row.text("query"), _count(row) if counted else 1) for row in rows)
    while part := list(islice(read, _BATCH_ROWS)):
        yield _batch(*zip(*part, strict=True))


def _count(row: Row) -> int:
    count = row.number("count")
    # A point before three digits is a thousands separator in much of the world.
    if not (0 <= count <= MAX_COUNT and count.is_integer()) or re.search(r"\.\d{3}$", str(row.raw("count"))):
        raise row.error(
            f"the count is {shown(row.raw('count'))}. Give a whole number of searches, with no separator."
        )
    return int(count)


def _batch(queries: Sequence[str], counts: Any) -> Any:
    import pyarrow as pa

    return pa.table({"query": pa.array(queries, pa.string()), "count": pa.array(counts, pa.int64())})
