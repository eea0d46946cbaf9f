"""Reading a big run in pieces, on several cores. A piece that is not plainly valid goes to the row reader."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from storage.errors import InputError
from storage.formats.batches import Batch, BlockParser, from_columns
from storage.formats.delimited import TextRows
from storage.formats.grouping import Groups, Shuffled, grouped
from storage.formats.rows import Row
from storage.formats.run_rows import RunRows
from storage.formats.streams import Block
from storage.formats.typed_tables import FrameRows, ParquetRows

_WORKERS = min(4, os.cpu_count() or 1)
_BATCH_ROWS = 65_536


class _Piece(NamedTuple):
    """Two ways to read the same rows."""

    batch: Callable[[], Batch | None]
    rows: Callable[[], Iterable[Row]]


_Parsed = tuple[Batch | None, Groups | None]


def read_in_bulk(source: TextRows | ParquetRows | FrameRows, rules: RunRows) -> None:
    shuffled = Shuffled(rules.best)
    for piece, (batch, groups) in _parsed_ahead(_pieces(source, rules), rules.best.capacity):
        if batch is None or not _take_query_texts(batch, rules):
            shuffled.sift()
            rules.read(piece.rows())
            continue
        rules.count += len(batch.keys)
        if groups is None:
            shuffled.add(batch._replace(query_texts=None))
        else:
            shuffled.sift()
            groups.add_to(rules.best)
    shuffled.flush()
    pa.default_memory_pool().release_unused()


def _parsed_ahead(pieces: Iterator[_Piece], capacity: int | None) -> Iterator[tuple[_Piece, _Parsed]]:
    """Each piece in order, while the next few are parsed."""

    def parse(piece: _Piece) -> _Parsed:
        batch = piece.batch()
        return batch, batch and grouped(batch, capacity)

    ahead: deque[tuple[_Piece, Future[_Parsed]]] = deque()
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
    if failure:
        raise failure


def _pieces(source: TextRows | ParquetRows | FrameRows, rules: RunRows) -> Iterator[_Piece]:
    if isinstance(source, TextRows):
        yield from _text_pieces(source, rules)
        return

    def batch(part: Any) -> Batch | None:
        try:
            columns = {role: source.arrow_column(part, source.shape.positions[role]) for role in rules.roles}
        except (pa.ArrowException, OverflowError, UnicodeError):
            return None
        return from_columns(columns, rules)

    for first, part in source.parts(_BATCH_ROWS):
        yield _Piece(partial(batch, part), partial(source.rows_of, first, part))


def _text_pieces(rows: TextRows, rules: RunRows) -> Iterator[_Piece]:
    parser = BlockParser(rows, rules)
    blocks = rows.file.blocks()
    for block in blocks:
        above = max(0, rows.header_line + 1 - block.first_line)
        block = Block(block.first_line + above, block.data.split(b"\n", above)[-1]) if above else block
        if not parser.ends_on_a_row(block.data):
            yield _Piece(lambda: None, partial(rows, chain([block], blocks)))
            return
        yield _Piece(partial(parser, block.data), partial(rows, [block]))


def _take_query_texts(batch: Batch, rules: RunRows) -> bool:
    """False, with nothing taken, if a query has two texts: the row reader then names the line."""
    if batch.query_texts is None:
        return True
    query_ids = pc.unique(batch.query_ids)
    first_rows = pc.index_in(query_ids, batch.query_ids)
    texts = batch.query_texts.take(first_rows)
    found = dict(zip(query_ids.to_pylist(), texts.to_pylist(), strict=True))
    agrees = texts.take(pc.index_in(batch.query_ids, query_ids)).equals(batch.query_texts)
    if not agrees or any(rules.query_texts.get(query_id, text) != text for query_id, text in found.items()):
        return False
    rules.query_texts.update(found)
    return True
