"""The files that give an array's rows their ids."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias, overload

import numpy as np

from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import DEFAULT_OPTIONS, ReadOptions
from storage.formats.tables.columns import DOC_ID, QUERY_ID, Schema, shown, simplified
from storage.formats.tables.json_tables import read_json
from storage.formats.tables.reader import open_table
from storage.formats.tables.rows import id_problem
from storage.formats.tables.streams import InputFile
from storage.formats.vectors.arrays import Array, ArraySource, is_array, read_array

IdSource: TypeAlias = ArraySource | Sequence[str] | Sequence[int]

_COLUMNS = {"doc_id": (*DOC_ID, "id", "ids"), "query_id": (*QUERY_ID, "id", "ids")}
_MAY_LACK_A_HEADER = {".csv", ".tsv"}
_TABLES = {*_MAY_LACK_A_HEADER, ".jsonl", ".ndjson", ".parquet", ".xlsx"}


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


def read_ids(
    source: IdSource, role: str, rows_of: Array | None = None, options: ReadOptions = DEFAULT_OPTIONS
) -> list[str]:
    """One id on each line, a JSON list, an array, or the `role` column of a table: doc_id or query_id.

    With `rows_of`, there must be one for each row.
    """
    name = str(source) if isinstance(source, str | os.PathLike) else f"the {role}s"
    numbered = _numbered_ids(source, name, role, options)
    if not numbered:
        raise InputError(name, "it is empty. Give one id on each line, in the order of the rows.")
    seen: set[str] = set()
    for line, one in numbered:
        problem = "is blank. Fill it in." if not one else id_problem(one)
        if "\t" in one or "\n" in one or "\r" in one:
            problem = f"holds several fields. Give the ids alone, or a table with a column named {role}."
        if one in seen:
            problem = "stands twice. Give each row an id of its own."
        if problem:
            raise InputError(name, f"the id {shown(one)} {problem}", line)
        seen.add(one)
    if rows_of is not None and len(rows_of.values) != len(numbered):
        raise InputError(
            name,
            f"it holds {len(numbered):,} ids, but {rows_of.source} has shape {rows_of.values.shape}. "
            "Give one id for each row, in order, with no title and no other lines.",
        )
    return [one for _, one in numbered]


def _numbered_ids(
    source: IdSource, name: str, role: str, options: ReadOptions
) -> list[tuple[int | None, str]]:
    if not isinstance(source, str | os.PathLike):
        return _listed_ids(list(source), name)
    if is_array(source):
        return _listed_ids(read_array(source, name).values.tolist(), name)
    file = InputFile(Path(source), options.encoding_of(Path(source)))
    suffix = Path(file.path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".json":
        return _listed_ids(read_json(file), name)
    if suffix in _TABLES:
        try:
            table = open_table(source, Schema("ids", {role: _COLUMNS[role]}, (role,)), options)
            return [(row.line, row.id(role)) for row in table]
        except UnknownColumnsError:
            if suffix not in _MAY_LACK_A_HEADER:
                raise
    lines = ((line, text.strip()) for line, text in file.lines())
    if suffix == ".csv":
        lines = ((line, "\t".join(next(csv.reader([text]), [])).strip()) for line, text in lines)
    filled: list[tuple[int | None, str]] = [(line, text) for line, text in lines if text]
    has_header = bool(filled) and simplified(filled[0][1]) in map(simplified, _COLUMNS[role])
    return filled[has_header:]


def _listed_ids(values: object, source: str) -> list[tuple[int | None, str]]:
    if not isinstance(values, list) or not all(
        isinstance(one, str | int | np.integer) and not isinstance(one, bool) for one in values
    ):
        raise InputError(source, "it is not a flat list of texts or whole numbers. Give one id for each row.")
    return [(None, str(one).strip()) for one in values]


def write_ids(path: Path, ids: Sequence[str]) -> None:
    path.write_bytes("".join(f"{one}\n" for one in ids).encode())
