"""The best k columns of each row of a score matrix that is only ever seen a tile at a time."""

import numpy as np
from numpy.typing import NDArray

from judging.embeddings.checks.rows import Rows, Singles

_EMPTY = np.iinfo(np.int64).max
_LOW_HALF = 0xFFFFFFFF


class Leaders:
    """Keeps each row's k highest scores. Among equal scores the lower column wins.

    A score and its column are packed into one integer whose order is that rule. After the first tile
    few scores beat a row's k-th best, so a tile costs one comparison per cell, not a partition.
    """

    def __init__(self, rows: int, k: int) -> None:
        self._k = k
        self._keys = np.full((rows, k), _EMPTY)
        self._floors = np.full(rows, -np.inf, dtype=np.float32)

    @property
    def columns(self) -> Rows:
        return np.asarray(self._keys & _LOW_HALF, dtype=np.intp)

    @property
    def scores(self) -> Singles:
        return _scores(self._keys)

    def offer(self, tile: Singles, rows: slice, columns: slice) -> None:
        """Takes in the scores of these rows and columns. A row must meet its columns in rising order."""
        floors = self._floors[rows]
        above = tile > floors[:, None]
        if np.count_nonzero(above) > 2 * self._k * len(tile) and tile.shape[1] > self._k:
            above = tile > np.maximum(floors, _below_kth(tile, self._k))[:, None]
        row, column = _true_cells(above)
        if len(row):
            self._merge(row + rows.start, _keys(tile[row, column], column + columns.start))

    def _merge(self, rows: Rows, keys: NDArray[np.int64]) -> None:
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        counts = np.diff(starts, append=len(rows))
        changed = rows[starts]
        merged = np.full((len(changed), self._k + counts.max()), _EMPTY)
        merged[:, : self._k] = self._keys[changed]
        line = np.repeat(np.arange(len(changed)), counts)
        merged[line, self._k + np.arange(len(rows)) - starts[line]] = keys
        merged.sort(axis=1)
        self._keys[changed] = merged[:, : self._k]
        last = merged[:, self._k - 1]
        self._floors[changed] = np.where(last == _EMPTY, -np.inf, _scores(last))


def _below_kth(tile: Singles, k: int) -> Singles:
    """For each row, a value just under at least k of its scores, from the maxima of groups of columns."""
    groups = min(tile.shape[1], max(8 * k, 128))
    depth = tile.shape[1] // groups
    maxima = tile[:, : depth * groups].reshape(len(tile), depth, groups).max(axis=1)
    bound: Singles = np.nextafter(np.partition(maxima, -k, axis=1)[:, -k], np.float32(-np.inf))
    return bound


def _true_cells(mask: NDArray[np.bool_]) -> tuple[Rows, Rows]:
    """Rows, in rising order, and columns. Scans in memory order, which is many times faster than nonzero."""
    if mask.flags.c_contiguous:
        return np.divmod(np.flatnonzero(mask), mask.shape[1])
    column, row = np.divmod(np.flatnonzero(mask.T), mask.shape[0])
    return np.divmod(np.sort(row * mask.shape[1] + column), mask.shape[1])


def _sortable(bits: NDArray[np.int32]) -> NDArray[np.int32]:
    """Turns a float's bits into an integer of the same order, and back."""
    return bits ^ ((bits >> 31) & np.int32(0x7FFFFFFF))


def _keys(scores: Singles, columns: Rows) -> NDArray[np.int64]:
    return (_sortable((0 - scores).view(np.int32)).astype(np.int64) << 32) | columns


def _scores(keys: NDArray[np.int64]) -> Singles:
    return 0 - _sortable((keys >> 32).astype(np.int32)).view(np.float32)
