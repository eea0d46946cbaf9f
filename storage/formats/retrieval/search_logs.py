"""Reading a search log: a row or a line for each search, or a query with its count."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from statistics import median
from typing import Any

from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Source, no_progress
from storage.formats.retrieval import ambiguous_columns as rivals
from storage.formats.retrieval import log_columns
from storage.formats.retrieval.layouts.table import SEARCH_LOGS
from storage.formats.retrieval.log_columns import COUNT, VAGUE_COUNTS
from storage.formats.tables import traces
from storage.formats.tables.columns import DOC_ID, DOC_TEXT, Headerless, Matcher, shown, simplified
from storage.formats.tables.delimited import TextRows, separator_of, split_line
from storage.formats.tables.json_tables import is_json
from storage.formats.tables.reader import Row, Schema, Table, bulk_rows, open_table
from storage.formats.tables.rows import Shape
from storage.formats.tables.streams import InputFile
from storage.messages import Action, Message

SEARCH_LOG = Schema(
    "a search log",
    roles={
        "query": (
            *("user_query", "query", "query_text", "search_query", "search_term", "search_terms", "q"),
            *("search", "keyword", "keywords", "term", "question", "text", "input", "attributes.input.value"),
        ),
        "count": (
            *("count", "searches", "search_count", "query_count", "num_searches", "total_searches"),
            *("total_unique_searches", "unique_searches", "event_count", "search_volume", "doc_count"),
            *("frequency", "freq", "volume", "weight", *VAGUE_COUNTS),
        ),
        "search_id": ("search_id", "trace_id", "context.trace_id", "request_id", "query_id"),
    },
    required=("query",),
    layouts=SEARCH_LOGS,
    also="a search on each line",
    traced={traces.ASKED: "query"},
)
MAX_COUNT = 10**15

_BATCH_ROWS = 100_000
_LINES_SEEN = 200
_MOST_TITLE_LINES = 5
_SPREADSHEETS = {".csv", ".tsv", ".tab"}
_FROM_UNIQ = re.compile(r" *(\d+)(?: (.*))?")
# What programs write, and nobody types into a search box.
_NOT_TYPED = {
    "XML or HTML": re.compile(r"\s*<[\w/?!].*>"),
    "JSON with other text around it": re.compile(r"""\s*[{}\[\]],?\s*$|\s*"[^"]*"\s*:|.*\{\s*["']\w+["']:"""),
    "a server's log": re.compile(r".*(HTTP/\d|[?&]\w+=|\d\d:\d\d:\d\d|\w=\S+ \w+=)|\W?\d{4}-\d\d-\d\d\W+\w"),
}
# In characters. A passage is longer than most questions, and a text with an id or a title may be shorter still.
_PASSAGE, _SHORT_PASSAGE = 300, 100


def open_search_log(
    source: Source, options: ReadOptions = DEFAULT_OPTIONS, progress: Progress = no_progress
) -> Table:
    reopen = partial(_open, source, progress)
    choice = rivals.Choice(reopen, options)
    if "query" not in choice.table.columns:
        return choice.table
    if choice.table.header_row != 0:
        rivals.check_typed(choice, "query", SEARCH_LOG.roles["query"])
    if "count" not in choice.table.columns and (name := choice.guessed("query")):
        _refuse_corpus(choice.table.source, choice.table.header, name, choice.texts(name))
    if choice.table.header_row != 0:
        log_columns.check_counts(choice)
        log_columns.check_search_ids(choice)
    return choice.table


def _refuse_corpus(source: str, header: Sequence[str], name: str, texts: Sequence[str]) -> None:
    if not texts or 10 * len(set(texts)) < 9 * len(texts):
        return
    names, length = set(map(simplified, header)), median(map(len, texts))
    is_body = simplified(name) in map(simplified, DOC_TEXT)
    has_id = "title" in names or not names.isdisjoint(map(simplified, DOC_ID))
    prose = 2 * sum(text.endswith(".") for text in texts) > len(texts)
    if length > _PASSAGE or (is_body and (has_id or length > _SHORT_PASSAGE or (prose and "id" in names))):
        raise InputError(
            source,
            Message(
                f"this looks like documents, not a search log: it starts with {shown(texts[0])}. "
                "To have questions written from documents, use ",
                Action("queries generate"),
                ".",
            ),
        )


def _open(source: Source, progress: Progress, options: ReadOptions) -> Table:
    try:
        table = open_table(source, SEARCH_LOG, options, progress=progress)
    except UnknownColumnsError as error:
        if "query" in options.columns:
            raise
        for name in (name for name in error.found if simplified(name) in map(simplified, DOC_TEXT)):
            found = open_table(source, SEARCH_LOG, replace(options, columns={"query": name}))
            _refuse_corpus(error.source, error.found, name, [row.text("query") for row in islice(found, 50)])
        if options.columns or not isinstance(source, str | Path):
            raise
        file = InputFile(Path(source), options.encoding_of(Path(source)), progress)
        if (
            file.magic()[:4] in (b"PAR1", b"PK\x03\x04")
            or is_json(file)
            or not (plain := _without_header(file))
        ):
            raise
        return plain
    rows = table.rows
    if not isinstance(rows, TextRows) or options.columns or options.header_row_of(rows.file.path) is not None:
        return replace(table, fixed=False)
    # Among plain lines, someone's search for "query" or "search light" is no header.
    above = [
        line for _, line in islice(rows.file.lines(), rows.header_line - 1) if line.strip()[:1] not in "#"
    ]
    under_titles = _is_spreadsheet(rows.file.path) and len(above) <= _MOST_TITLE_LINES
    is_header = (not above or under_titles) and rows.layout.separator is not None
    is_header &= not any(map(COUNT.fullmatch, table.header))
    return table if is_header else _without_header(rows.file) or table


def _is_spreadsheet(path: Path) -> bool:
    return not _SPREADSHEETS.isdisjoint(map(str.lower, path.suffixes))


def _without_header(file: InputFile) -> Table | None:
    """None for a table whose columns have to be named."""
    comments = sum(1 for _ in takewhile(lambda one: re.match(r"#(\W|$)|\s*$", one[1]), file.lines()))
    lines = list(islice((line for at, line in file.lines() if at > comments and line.strip()), _LINES_SEEN))
    shape = Shape(str(file.path), {"query": 0, "count": 1})
    if all(map(_FROM_UNIQ.fullmatch, lines)) and any(line[0] == " " for line in lines):
        rows = partial(_from_uniq, file, shape)
        return Table("counts from uniq -c", ("query", "count"), shape, rows, file.path, header_row=0)
    separator = separator_of(lines)
    cells = [split_line(line, separator) for line in lines] if separator else []
    warnings: tuple[str, ...] = ()
    split = [line for line, row in zip(lines, cells, strict=False) if len(row) > 1]
    # People put a space after a comma.
    fields = sum(separator != "," or bool(re.search(r",\S", line)) for line in split)
    if 10 * len(split) < 8 * len(lines) and 2 * fields < len(lines):
        for kind, pattern in _NOT_TYPED.items():
            if 2 * sum(bool(pattern.match(line[:500])) for line in lines) > len(lines):
                raise Matcher(SEARCH_LOG, {}, str(file.path)).no_table(kind)
        quoted = _is_spreadsheet(file.path)
        layout = Headerless("a search on each line", ("query",), "\t", quoted, open_ended=True)
        shape = Shape(str(file.path), {"query": 0})
    elif all(len(row) == 2 and COUNT.fullmatch(row[1]) for row in cells):
        layout = Headerless("query and count", ("query", "count"), separator, quoted=separator != "\t")
        warnings = ("it has no header, so its second column was taken for the number of searches.",)
    else:
        _refuse_corpus(str(file.path), (), "", lines)
        return None
    # A row that equals the fields' names is skipped as a repeated header, and no trimmed cell equals these.
    below = TextRows(
        file, replace(layout, fields=tuple(f" {name}" for name in layout.fields)), shape, comments
    )
    return Table(layout.name, layout.fields, shape, below, file.path, warnings, header_row=0)


def _from_uniq(file: InputFile, shape: Shape) -> Iterator[Row]:
    for number, line in file.lines():
        if found := _FROM_UNIQ.fullmatch(line):
            yield Row(shape, number, [found[2] or "", found[1]])
        elif line.strip():
            raise file.error(f"{shown(line)} has no count, as the lines above it do. Give it one.", number)


def searches(table: Table) -> Iterator[Any]:
    """Arrow tables of `query` and `count`, a part of the log each. With `search_id`, if rows share searches."""
    counts = [row.text("count") for row in islice(table, _LINES_SEEN)]
    if counts and all(re.fullmatch(r"\d{1,3}\.000", count) for count in counts):
        raise next(iter(table)).error(
            f"the count is {shown(counts[0])}, and the others are like it, so the point could be a decimal mark or "
            "set off thousands. Give whole numbers of searches."
        )
    # Arrow would read the thousands' separator as a decimal mark.
    plain = all(count.isdecimal() or not COUNT.fullmatch(count) for count in counts)
    source = bulk_rows(table) if plain and table.columns.keys() <= {"query", "count"} else None
    if source is None:
        yield from _row_by_row(table, table)
        return
    import numpy as np

    from storage.formats.tables.pieces import parsed_pieces

    for piece, found in parsed_pieces(source, list(table.columns), dict):
        if found is not None:
            times = found.get("count", np.ones(len(found["query"])))
            if ((times >= 0) & (times <= MAX_COUNT) & (times == np.floor(times))).all():
                yield _batch(found["query"], times.astype(np.int64))
                continue
        yield from _row_by_row(piece.rows(), table)


def _row_by_row(rows: Iterable[Row], table: Table) -> Iterator[Any]:
    counted, shared = "count" in table.columns, "search_id" in table.columns
    read = (
        (row.text("query"), _count(row) if counted else 1, *([row.text("search_id")] if shared else ()))
        for row in rows
    )
    while part := list(islice(read, _BATCH_ROWS)):
        yield _batch(*zip(*part, strict=True))


def _count(row: Row) -> int:
    """A count is whole, so a mark before three digits can only set off thousands."""
    cell = row.raw("count")
    grouped = isinstance(cell, str) and COUNT.fullmatch(cell)
    count = float(re.sub(r"\D", "", cell)) if grouped else row.number("count")
    if not (0 <= count <= MAX_COUNT and count.is_integer()):
        raise row.error(f"the count is {shown(cell)}. Give a whole number of searches.")
    return int(count)


def _batch(queries: Sequence[str], counts: Any, search_ids: Sequence[str] = ()) -> Any:
    import pyarrow as pa

    columns = {"query": pa.array(queries, pa.string()), "count": pa.array(counts, pa.int64())}
    return pa.table(columns | ({"search_id": pa.array(search_ids, pa.string())} if search_ids else {}))
