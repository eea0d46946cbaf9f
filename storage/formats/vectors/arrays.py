"""Arrays of vectors, and arrays of ranked rows."""

import os
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from storage.errors import InputError
from storage.formats.tables.streams import InputFile

ArraySource: TypeAlias = str | os.PathLike[str] | NDArray[Any]

# The widest embeddings in use have a few thousand columns. More is a transposed array.
MAX_WIDTH = 65_536
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Array:
    values: NDArray[Any]
    # Its path, or its role when it was given in memory.
    source: str


def is_array(source: object) -> bool:
    named = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".npy", ".npz")
    return named or isinstance(source, np.ndarray | list)


def read_vectors(source: ArraySource, role: str) -> Array:
    """A row for each vector. A file is mapped, not loaded."""
    array = _read_matrix(source, role)
    values = array.values
    if values.dtype.kind != "f":
        raise InputError(
            array.source,
            f"it holds {values.dtype} values, and vectors are float16, float32 or float64. "
            "Check that this is the right file, or convert it with array.astype('float32').",
        )
    if values.shape[1] > MAX_WIDTH:
        raise InputError(
            array.source,
            f"its shape is {values.shape}, past the limit of {MAX_WIDTH:,} columns. Transpose it.",
        )
    step = _BLOCK_CELLS // values.shape[1]
    for start in range(0, len(values), step):
        block = values[start : start + step]
        with np.errstate(over="ignore"):
            finite = np.isfinite(block.astype(np.float32) if values.itemsize > 4 else block)
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            raise InputError(
                array.source,
                f"row {start + row} holds {block[row, column]} in column {column} (both count from 0), "
                "which is not a finite float32. Embed that text again, or remove the row.",
            )
    return array


def read_ranked(source: ArraySource, corpus_rows: int | None) -> Array:
    """A line of corpus rows for each query, best first. Padding is negative."""
    array = _read_matrix(source, "the ranked array")
    if array.values.dtype.kind not in "iu":
        raise InputError(
            array.source,
            f"it holds {array.values.dtype} values, and ranked rows are integers. "
            "Save the ids that the index returned, not its distances.",
        )
    ranked = array.values.astype(np.intp)
    # An index with unsigned ids pads with 2^64 - 1, which the cast has made -1, or with 2^32 - 1.
    ranked[ranked == 2**32 - 1] = -1
    if ranked.max() < 0:
        raise InputError(array.source, "it holds only padding. Check that the index was filled.")
    if corpus_rows is not None and ranked.max() >= corpus_rows:
        line, place = np.argwhere(ranked >= corpus_rows)[0]
        raise InputError(
            array.source,
            f"query row {line} lists row {ranked[line, place]}, but the corpus has rows 0 to "
            f"{corpus_rows - 1}. Check that the index was built from this corpus, and counts from 0.",
        )
    return Array(ranked, array.source)


def _read_matrix(source: ArraySource, role: str) -> Array:
    array = read_array(source, role)
    if not array.values.size:
        raise InputError(
            array.source, f"it is empty, with shape {array.values.shape}. Give at least one row."
        )
    if array.values.ndim != 2:
        raise InputError(
            array.source,
            f"its shape is {array.values.shape}, and it needs two axes: rows and columns. "
            "Save a single row as array.reshape(1, -1).",
        )
    return array


def read_array(source: ArraySource, role: str) -> Array:
    if not isinstance(source, str | os.PathLike):
        try:
            return Array(np.asarray(source), role)
        except ValueError:
            raise InputError(role, "its rows differ in length. Give rows of one length.") from None
    file = InputFile(Path(source))
    magic = file.magic()
    if not magic:
        raise file.error("the file is empty. Save the array again with numpy.save.")
    if magic.startswith(b"PK"):
        raise file.error("this is an archive, such as .npz. Save the one array in it with numpy.save.")
    if magic.startswith(b"\x80"):
        raise file.error("this is a pickle, which can run code and is never loaded. Use numpy.save.")
    try:
        mapped = np.lib.format.open_memmap(file.path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        if "Python objects" in str(error):
            raise file.error(
                "it holds pickled Python objects, which can run code and are never loaded. "
                "Save plain values, as in numpy.save(path, numpy.stack(rows))."
            ) from None
        raise file.error(
            f"this is not a whole, uncompressed .npy file ({error}). Save it again with numpy.save."
        ) from None
    if file.path.stat().st_size > mapped.offset + mapped.nbytes:
        raise file.error(
            f"more data follows its array of shape {mapped.shape}, as when batches are saved to one open "
            "file. Join them with numpy.concatenate, and save once."
        )
    return Array(np.asarray(mapped), str(file.path))


class RowSource(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


def write_vectors(path: Path, vectors: RowSource) -> None:
    """A block at a time. Plain writes, since a full disk under a mapped file would kill the process."""
    count, width = vectors.shape
    header = np.lib.format.header_data_from_array_1_0(vectors[:1]) | {"shape": (count, width)}
    with path.open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, header)
        for start in range(0, count, step := _BLOCK_CELLS // width):
            stream.write(vectors[start : start + step].tobytes())
