"""Arrays of vectors, arrays of ranked rows, and the files that give their rows ids."""

import csv
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from storage.errors import InputError
from storage.formats.columns import DOC_ID, QUERY_ID, shown, simplified
from storage.formats.rows import id_problem
from storage.formats.streams import InputFile
from storage.formats.vector_settings import read_json

ArraySource: TypeAlias = str | os.PathLike[str] | NDArray[Any]
IdSource: TypeAlias = ArraySource | Sequence[str] | Sequence[int]

# The widest embeddings in use have a few thousand columns. More is a transposed array.
MAX_WIDTH = 65_536
_BLOCK_CELLS = 1 << 20
_HEADERS = {simplified(name) for name in ("id", "_id", "ids", *DOC_ID, *QUERY_ID)}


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
    if corpus_rows is not None and ranked.max() >= corpus_rows:
        line, place = np.argwhere(ranked >= corpus_rows)[0]
        raise InputError(
            array.source,
            f"query row {line} lists row {ranked[line, place]}, but the corpus has rows 0 to "
            f"{corpus_rows - 1}. Check that the index was built from this corpus, and counts from 0.",
        )
    return Array(ranked, array.source)


def _read_matrix(source: ArraySource, role: str) -> Array:
    array = _read_array(source, role)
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


def _read_array(source: IdSource, role: str) -> Array:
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
        return Array(np.asarray(np.lib.format.open_memmap(file.path, mode="r")), str(file.path))
    except (ValueError, OverflowError) as error:
        if "Python objects" in str(error):
            raise file.error(
                "it holds pickled Python objects, which can run code and are never loaded. "
                "Save plain values, as in numpy.save(path, numpy.stack(rows))."
            ) from None
        raise file.error(
            f"this is not a whole, uncompressed .npy file ({error}). Save it again with numpy.save."
        ) from None


class RowNumbers(Sequence[str]):
    """The ids of rows that have no others, without a string in memory for each."""

    def __init__(self, count: int) -> None:
        self._rows = range(count)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> list[str]: ...
    def __getitem__(self, row: int | slice) -> str | list[str]:
        return list(map(str, self._rows[row])) if isinstance(row, slice) else str(self._rows[row])


def read_ids(source: IdSource, role: str, rows_of: Array | None = None, encoding: str = "utf-8") -> list[str]:
    """One id on each line, or a JSON list, or an array. With `rows_of`, there must be one for each row."""
    name = str(source) if isinstance(source, str | os.PathLike) else role
    numbered = _numbered_ids(source, role, encoding)
    if not numbered:
        raise InputError(name, "it is empty. Give one id on each line, in the order of the rows.")
    seen: set[str] = set()
    for line, one in numbered:
        problem = "is blank. Fill it in." if not one.strip() else id_problem(one)
        if "\t" in one or "\n" in one or "\r" in one:
            problem = "holds a tab or a line break. Give the ids alone, one on each line."
        if one in seen:
            problem = "stands twice. Give each row an id of its own."
        if problem:
            raise InputError(name, f"the id {shown(one)} {problem}", line)
        seen.add(one)
    expected = None if rows_of is None else len(rows_of.values)
    if expected != len(numbered) and simplified(numbered[0][1]) in _HEADERS:
        del numbered[0]
    if rows_of is not None and expected != len(numbered):
        raise InputError(
            name,
            f"it holds {len(numbered):,} ids, but {rows_of.source} has shape {rows_of.values.shape}. "
            "Give one id for each row, in order, with no title and no other lines.",
        )
    return [one for _, one in numbered]


def _numbered_ids(source: IdSource, role: str, encoding: str) -> list[tuple[int | None, str]]:
    if not isinstance(source, str | os.PathLike):
        return _listed_ids(list(source), role)
    file = InputFile(Path(source), encoding)
    if is_array(source):
        return _listed_ids(_read_array(source, role).values.tolist(), str(source))
    if ".json" in file.path.suffixes:
        return _listed_ids(read_json(file), str(source))
    lines = ((line, text.strip()) for line, text in file.lines())
    if ".csv" in file.path.suffixes:
        lines = ((line, "\t".join(next(csv.reader([text]), [])).strip()) for line, text in lines)
    return [(line, text) for line, text in lines if text]


def _listed_ids(values: object, source: str) -> list[tuple[int | None, str]]:
    if not isinstance(values, list) or not all(isinstance(one, str | int | np.integer) for one in values):
        raise InputError(source, "it is not a flat list of texts or whole numbers. Give one id for each row.")
    return [(None, str(one)) for one in values]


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


def write_ids(path: Path, ids: Sequence[str]) -> None:
    path.write_bytes("".join(f"{one}\n" for one in ids).encode())
