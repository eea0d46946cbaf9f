"""Writing a query set: a sample of a log, or what a model wrote."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from storage import fingerprints
from storage.atomic import replacing
from storage.errors import InputError, StorageError
from storage.formats.records import Query
from storage.formats.retrieval.queries import QUERIES
from storage.formats.tables import writers
from storage.formats.tables.reader import open_table

_TYPES = {"query_id": "string", "text": "string", "stratum": "string", "weight": "double", "chance": "double"}
_WRITTEN_TYPES = dict.fromkeys(("query_id", "text", "stratum", "source"), "string")
_FORMATS = (".csv", ".tsv", ".txt", ".jsonl", ".json", ".parquet")
_ID_DIGITS = 12


def sampled_id(key: str) -> str:
    """The same in every sample, so that a query's grades outlast the log that it came from."""
    return "q" + fingerprints.of_text(key)[:_ID_DIGITS]


def sample_bytes(name: str, queries: Mapping[str, Query]) -> bytes:
    rows = [
        (key, one.text, one.stratum, *map(writers.plain_number, (one.weight or 0, one.chance or 1)))
        for key, one in queries.items()
    ]
    return _file_of(name, _TYPES, rows)


def written_bytes(name: str, rows: Sequence[writers.Cells]) -> bytes:
    return _file_of(name, _WRITTEN_TYPES, rows)


def _file_of(name: str, types: Mapping[str, str], rows: Sequence[writers.Cells]) -> bytes:
    suffix, header = _format_of(Path(name)), list(types)
    if suffix == ".parquet":
        data = writers.parquet(types, rows)
    elif suffix == ".jsonl":
        data = writers.json_lines(header, rows)
    elif suffix == ".json":
        data = writers.as_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        # Strangers typed these, and a spreadsheet would run one that starts as a formula does.
        rows = [
            [writers.as_spreadsheet_text(one) if isinstance(one, str) else one for one in row] for row in rows
        ]
        data = writers.separated(header, rows, "," if suffix == ".csv" else "\t")
    return writers.packed_for(Path(name), data)


def require_free(path: Path) -> None:
    """An earlier sample may be replaced, and nothing else."""
    _format_of(path)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    with suppress(InputError):
        table = open_table(path, QUERIES)
        ids = (row.id("query_id") for row in table)
        if {*table.header, "chance"} == set(_TYPES) and all(
            re.fullmatch(rf"q[0-9a-f]{{{_ID_DIGITS}}}", one) for one in ids
        ):
            return
    raise StorageError(f"Cannot write {path}: it exists, and is no sample of queries. Name a new file.")


def require_unedited(path: Path, id_of: Callable[[int, str], str]) -> None:
    """A model's earlier queries may be replaced, unless a person has worked on them."""
    _format_of(path)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    problem = "is no set of model-written queries"
    with suppress(InputError):
        table = open_table(path, QUERIES)
        if list(table.header) == list(_WRITTEN_TYPES):
            problem = "has been edited since a model wrote it"
            if all(
                row.id("query_id") == id_of(number, row.text("text").strip())
                for number, row in enumerate(table, 1)
            ):
                return
    raise StorageError(f"Cannot write {path}: it exists, and {problem}. Name a new file.")


def write_queries(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


def _format_of(path: Path) -> str:
    if (suffix := writers.format_suffix(path)) not in _FORMATS:
        raise StorageError(f"Cannot write {path}: end its name in one of {', '.join(_FORMATS)}.")
    return suffix
