"""Writing a sample of queries, with their strata, weights and chances."""

import re
from collections.abc import Mapping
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
_FORMATS = (".csv", ".tsv", ".txt", ".jsonl", ".json", ".parquet")
_ID_DIGITS = 12


def sampled_id(key: str) -> str:
    """The same in every sample, so that a query's grades outlast the log that it came from."""
    return "q" + fingerprints.of_text(key)[:_ID_DIGITS]


def sample_bytes(name: str, queries: Mapping[str, Query]) -> bytes:
    suffix, header = _format_of(Path(name)), list(_TYPES)
    rows: list[writers.Cells] = [
        (key, one.text, one.stratum, *map(writers.plain_number, (one.weight or 0, one.chance or 1)))
        for key, one in queries.items()
    ]
    if suffix == ".parquet":
        data = writers.parquet(_TYPES, rows)
    elif suffix == ".jsonl":
        data = writers.json_lines(header, rows)
    elif suffix == ".json":
        data = writers.as_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        # Strangers typed these, and a spreadsheet would run one that starts as a formula does.
        rows = [(key, writers.as_spreadsheet_text(text), *rest) for key, text, *rest in rows]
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


def write_sample(path: Path, queries: Mapping[str, Query]) -> None:
    with replacing(path) as draft:
        draft.write_bytes(sample_bytes(path.name, queries))


def _format_of(path: Path) -> str:
    if (suffix := writers.format_suffix(path)) not in _FORMATS:
        raise StorageError(f"Cannot write {path}: end its name in one of {', '.join(_FORMATS)}.")
    return suffix
