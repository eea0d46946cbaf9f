"""Cutting a big table into pieces, which are parsed on several cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from storage.errors import InputError
from storage.formats.tables.arrow_columns import Columns, JsonParser, TextParser, checked
from storage.formats.tables.delimited import TextRows
from storage.formats.tables.json_tables import JsonLines
from storage.formats.tables.parquet import ParquetRows
from storage.formats.tables.reader import BulkRows
from storage.formats.tables.rows import Row
from storage.formats.tables.streams import Block
from storage.formats.tables.typed_tables import FrameRows

Parsed = TypeVar("Parsed")

_WORKERS = min(4, os.cpu_count() or 1)
_BATCH_ROWS = 65_536
# A row of a corpus is far longer than a row of a run.
_DOCUMENT_BATCH_ROWS = 2_048


class Piece(NamedTuple):
    """Ways to read the same rows."""

    columns: Callable[[], Columns | None]
    rows: Callable[[], Iterable[Row]]
    # Given some places in `columns` and its length, gives at least the rows at those places.
    rows_at: Callable[[Sequence[int], int], Iterable[Row]]
    last_row: Callable[[], Iterable[Row]] = tuple


def parsed_pieces(
    source: BulkRows, roles: Sequence[str], digest: Callable[[Columns], Parsed | None]
) -> Iterator[tuple[Piece, Parsed | None]]:
    """Each piece in order, with the digest of its columns, while the next few are parsed."""

    def parse(piece: Piece) -> Parsed | None:
        columns = piece.columns()
        return None if columns is None else digest(columns)

    pieces = _of_lines(source, roles) if isinstance(source, TextRows | JsonLines) else _typed(source, roles)
    ahead: deque[tuple[Piece, Future[Parsed | None]]] = deque()
    failure = None
    with ThreadPoolExecutor(_WORKERS) as workers:
        try:
            for piece in pieces:
                ahead.append((piece, workers.submit(parse, piece)))
                if len(ahead) > 2 * _WORKERS:
                    due, parsed = ahead.popleft()
                    yield due, parsed.result()
        except InputError as error:
            # A fault in an earlier piece is reported first.
            failure = error
        for due, parsed in ahead:
            yield due, parsed.result()
    pa.default_memory_pool().release_unused()
    if failure:
        raise failure


def _typed(source: ParquetRows | FrameRows, roles: Sequence[str]) -> Iterator[Piece]:
    def columns(part: Any) -> Columns | None:
        try:
            return checked({role: source.arrow_column(part, source.shape.positions[role]) for role in roles})
        except (pa.ArrowException, OverflowError, UnicodeError):
            return None

    def rows_at(first: int, part: Any, places: Sequence[int], count: int) -> Iterable[Row]:
        if 10 * len(places) > count:
            return source.rows_of(first, part)
        return chain.from_iterable(source.rows_of(first + at, part[at : at + 1]) for at in places)

    for first, part in source.parts(
        _DOCUMENT_BATCH_ROWS if "text" in source.shape.positions else _BATCH_ROWS
    ):
        yield Piece(
            partial(columns, part),
            partial(source.rows_of, first, part),
            partial(rows_at, first, part),
            partial(source.rows_of, first + len(part) - 1, part[len(part) - 1 :]),
        )


def _of_lines(source: TextRows | JsonLines, roles: Sequence[str]) -> Iterator[Piece]:
    def rows_at(block: Block, places: Sequence[int], count: int) -> Iterable[Row]:
        starts = np.concatenate([[0], np.flatnonzero(np.frombuffer(block.data, np.uint8) == ord("\n")) + 1])
        # With blank lines among them, rows and lines do not correspond.
        if len(starts) != count + 1:
            return source([block])
        return source(Block(block.first_line + at, block.data[starts[at] : starts[at + 1]]) for at in places)

    parser = TextParser(source, roles) if isinstance(source, TextRows) else JsonParser(source, roles)
    header_line = source.header_line if isinstance(source, TextRows) else 0
    blocks = source.file.blocks()
    for block in blocks:
        above = max(0, header_line + 1 - block.first_line)
        block = Block(block.first_line + above, block.data.split(b"\n", above)[-1]) if above else block
        if not parser.ends_on_a_row(block.data):
            yield Piece(lambda: None, partial(source, chain([block], blocks)), lambda places, count: ())
            return
        last = Block(block.first_line, block.data[block.data.rfind(b"\n", 0, -1) + 1 :])
        yield Piece(
            partial(parser, block.data),
            partial(source, [block]),
            partial(rows_at, block),
            partial(source, [last]),
        )
