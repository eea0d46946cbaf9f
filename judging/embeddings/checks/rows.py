"""Working through a matrix of vectors a block at a time, so that it can stay on disk."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from judging.evaluation.measures import Floats

Singles: TypeAlias = NDArray[np.float32]
Rows: TypeAlias = NDArray[np.intp]
# Told the share of a long job that is finished.
Tick: TypeAlias = Callable[[float], None]

BLOCK_ROWS = 2048
# Two vectors at this cosine or above count as the same text.
NEAR_DUPLICATE = 0.99


class Matrix(Protocol):
    """An array, a mapped file, or rows that are computed on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice | Rows, /) -> NDArray[Any]: ...


def no_tick(share: float) -> None:
    """For callers that show no progress."""


def spans(count: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def lengths_of(vectors: NDArray[Any]) -> Floats:
    # Summed as doubles, since the square of a large or a tiny float32 is not a float32.
    lengths: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=np.float64))
    return lengths


def unit(vectors: NDArray[Any], precision: type[np.floating[Any]] = np.float32) -> NDArray[Any]:
    """Each vector at length 1. A zero vector stays zero, so its cosine to anything is 0."""
    cast = np.asarray(vectors, dtype=precision)
    lengths = np.sqrt(np.einsum("...i,...i->...", cast, cast))
    # Doubles take six times as long, so only the rows whose squares leave float32's range get them.
    extreme = (lengths < 1e-12) | (lengths > 1e12)
    scaled: NDArray[Any] = cast / np.where(extreme, 1, lengths)[..., None]
    doubles = vectors[extreme].astype(np.float64)
    exact = lengths_of(doubles)
    scaled[extreme] = doubles / np.where(exact > 0, exact, 1)[..., None]
    return scaled


def zero_rows(matrix: Matrix) -> Rows:
    filled = [np.asarray(matrix[span], dtype=np.float32).any(axis=1) for span in spans(matrix.shape[0])]
    return np.flatnonzero(~np.concatenate(filled))


def column_moments(matrix: Matrix, rows: Rows) -> tuple[Floats, Floats]:
    """Each column's mean and population variance over the given rows."""
    # Measured from the first row, so that a large shared offset costs no precision.
    origin = matrix[rows[:1]][0].astype(np.float64)
    total, squares = np.zeros_like(origin), np.zeros_like(origin)
    for span in spans(len(rows)):
        offsets = matrix[rows[span]] - origin
        total += offsets.sum(axis=0)
        squares += np.einsum("ij,ij->j", offsets, offsets)
    mean = total / len(rows)
    return origin + mean, np.maximum(squares / len(rows) - mean**2, 0)


@dataclass(frozen=True)
class Copies:
    # For each row, the first row that has the same float32 values. A zero row is empty, and no copy.
    original: Rows
    # Identifies the whole matrix. Saved audits hold it, so its recipe never changes.
    fingerprint: str

    @classmethod
    def of(cls, matrix: Matrix) -> "Copies":
        digests = np.empty(matrix.shape[0], dtype="S16")
        for span in spans(len(digests)):
            # Adding zero turns -0.0 into 0.0.
            block = np.ascontiguousarray(matrix[span], dtype=np.float32) + np.float32(0)
            digests[span] = [hashlib.sha256(row).digest()[:16] for row in block]
        _, first, group = np.unique(digests, return_index=True, return_inverse=True)
        original, empty = first[group], zero_rows(matrix)
        original[empty] = empty
        return cls(original, hashlib.sha256(digests.tobytes()).hexdigest()[:32])

    @property
    def repeats(self) -> Rows:
        """The rows that repeat an earlier one."""
        return np.flatnonzero(self.original != np.arange(len(self.original)))

    @property
    def has_copy(self) -> NDArray[np.bool_]:
        return np.bincount(self.original)[self.original] > 1
