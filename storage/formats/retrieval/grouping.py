"""From batches of rows to each query's best few, so that Python touches little more than what is kept."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from storage.formats.retrieval.ordering import BestResults, Floats
from storage.formats.tables.arrow_columns import one_string, to_arrow, to_numpy
from storage.rankings import SEPARATOR

Indices = NDArray[np.signedinteger[Any]]

# With fewer rows of one query in a row, the file is taken to be shuffled.
_SHORTEST_GROUP = 8
_SIFT_ROWS = 1_000_000
_GROUPS_AT_ONCE = 2_000


class Batch(NamedTuple):
    # Arrow string arrays.
    query_ids: Any
    doc_ids: Any
    keys: Floats
    ranks: Floats | None


@dataclass(frozen=True)
class Groups:
    """Rows that stand together by query, each group with its highest key first."""

    query_ids: list[str]
    starts: list[int]
    # Where the rows end that the query's list has room for, and those rows' ids, joined.
    head_ends: list[int]
    heads: list[str]
    ends: list[int]
    doc_ids: Any
    keys: Floats
    ranks: Floats | None

    def add_to(self, best: BestResults) -> None:
        spans = zip(self.query_ids, self.heads, self.starts, self.head_ends, self.ends, strict=True)
        for query_id, head, start, head_end, end in spans:
            self._add(best, query_id, head.split(SEPARATOR), start, head_end)
            # Ties at the cut, duplicates and padding can make room for later rows.
            if head_end < end and self.keys[head_end] >= (floor := best.floor(query_id)):
                count = int(np.count_nonzero(self.keys[head_end:end] >= floor))
                self._add(
                    best,
                    query_id,
                    self.doc_ids.slice(head_end, count).to_pylist(),
                    head_end,
                    head_end + count,
                )

    def _add(self, best: BestResults, query_id: str, doc_ids: list[str], start: int, end: int) -> None:
        best.add(
            query_id, doc_ids, self.keys[start:end], None if self.ranks is None else self.ranks[start:end]
        )


def grouped(batch: Batch, capacity: int | None) -> Groups | None:
    """None if the queries are shuffled."""
    runs = pc.run_end_encode(batch.query_ids)
    ends = to_numpy(runs.run_ends, np.int32)
    if len(ends) * _SHORTEST_GROUP > len(batch.keys):
        return None
    return _groups(runs.values.to_pylist(), ends, batch.doc_ids, batch.keys, batch.ranks, capacity)


def _groups(
    query_ids: list[str],
    ends: Indices,
    doc_ids: Any,
    keys: Floats,
    ranks: Floats | None,
    capacity: int | None,
) -> Groups:
    sizes = np.diff(ends, prepend=0)
    starts = ends - sizes
    rising = keys[1:] > keys[:-1]
    rising[ends[:-1] - 1] = False
    if rising.any():
        order = np.argsort(-keys)
        order = order[_stable_order(np.repeat(np.arange(len(ends)), sizes)[order], len(ends))]
        doc_ids, keys, ranks = (
            doc_ids.take(to_arrow(order)),
            keys[order],
            None if ranks is None else ranks[order],
        )
    kept = sizes if capacity is None else np.minimum(sizes, capacity)
    offsets = np.concatenate([[0], np.cumsum(kept)])
    chosen = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], kept)
    lists = pa.ListArray.from_arrays(to_arrow(offsets), doc_ids.take(to_arrow(chosen)))
    heads = pc.binary_join(lists, one_string(SEPARATOR.encode())[0]).to_pylist()
    return Groups(
        query_ids, starts.tolist(), (starts + kept).tolist(), heads, ends.tolist(), doc_ids, keys, ranks
    )


def _stable_order(codes: Indices, count: int) -> Indices:
    # numpy sorts 16-bit integers by radix, several times as fast as wider ones.
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    return (
        order if count <= 2**16 else order[np.argsort((codes[order] >> 16).astype(np.uint16), kind="stable")]
    )


class Shuffled:
    """Holds back the rows of a shuffled run that could still be kept, until there are enough to group."""

    def __init__(self, best: BestResults) -> None:
        self._best = best
        self._unsifted: list[Batch] = []
        # In these, a query's id is replaced by its place in `_codes`.
        self._held: list[Batch] = []
        self._codes: dict[str, int] = {}
        self._floors = np.empty(0)

    def add(self, batch: Batch) -> None:
        self._unsifted.append(batch)
        if _rows(self._unsifted) >= _SIFT_ROWS:
            self.sift()

    def sift(self) -> None:
        """Gives new queries their places in the run, and drops the rows that cannot be kept."""
        if not self._unsifted:
            return
        batch, self._unsifted = _joined(self._unsifted), []
        encoded = batch.query_ids.dictionary_encode()
        names = encoded.dictionary.to_pylist()
        for name in names:
            if name not in self._codes:
                self._codes[name] = len(self._codes)
                self._best.note(name)
        self._floors = np.append(self._floors, np.full(len(self._codes) - len(self._floors), -np.inf))
        codes = np.array([self._codes[name] for name in names])[to_numpy(encoded.indices, np.int32)]
        hopeful = np.flatnonzero(batch.keys >= self._floors[codes])
        if len(hopeful):
            self._held.append(_taken(batch._replace(query_ids=to_arrow(codes)), hopeful))
        capacity = self._best.capacity
        if capacity and _rows(self._held) >= max(_SIFT_ROWS, capacity * len(self._codes)):
            self.flush()

    def flush(self) -> None:
        self.sift()
        if not self._held:
            return
        batch, self._held = _joined(self._held), []
        names, codes = list(self._codes), to_numpy(batch.query_ids, np.int32)
        order, sizes = _stable_order(codes, len(names)), np.bincount(codes)
        present, done = np.flatnonzero(sizes), 0
        for first in range(0, len(present), _GROUPS_AT_ONCE):
            some = present[first : first + _GROUPS_AT_ONCE]
            ends = np.cumsum(sizes[some])
            part = _taken(batch, order[done : done + ends[-1]])
            done += ends[-1]
            query_ids = [names[code] for code in some.tolist()]
            _groups(query_ids, ends, part.doc_ids, part.keys, part.ranks, self._best.capacity).add_to(
                self._best
            )
        self._floors = np.array([self._best.floor(name) for name in names])


def _rows(batches: list[Batch]) -> int:
    return sum(len(batch.keys) for batch in batches)


def _joined(batches: list[Batch]) -> Batch:
    ranks = [batch.ranks for batch in batches if batch.ranks is not None]
    return Batch(
        pa.concat_arrays([batch.query_ids for batch in batches]),
        pa.concat_arrays([batch.doc_ids for batch in batches]),
        np.concatenate([batch.keys for batch in batches]),
        np.concatenate(ranks) if ranks else None,
    )


def _taken(batch: Batch, rows: Indices) -> Batch:
    indices = to_arrow(rows)
    ranks = None if batch.ranks is None else batch.ranks[rows]
    return Batch(batch.query_ids.take(indices), batch.doc_ids.take(indices), batch.keys[rows], ranks)
