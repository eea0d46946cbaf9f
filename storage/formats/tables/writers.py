"""Tables as bytes, written so that the readers give every id back exactly."""

import gzip
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from storage.errors import StorageError
from storage.formats.tables.columns import shown

Cells = Sequence[Any]

# The ids that a format cannot give back, and what to call them.
Unwritable = tuple[re.Pattern[str], str]
NOT_IN_TREC: Unwritable = re.compile(r"[\s\ufeff]"), "white space"
NOT_IN_TSV: Unwritable = re.compile(r"\r|\n\ufeff"), "a carriage return"
# A CSV file opens in a spreadsheet, and has no way to mark a cell as text without changing the id.
NOT_IN_CSV: Unwritable = (
    re.compile(r"\r|\n\ufeff|\A\t*[-=+@][^(|!]*[(|!]"),
    "a carriage return, or a formula that a spreadsheet would run",
)
NOT_IN_XLSX: Unwritable = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x000D_|x005F_"), "a control code"

_USE_JSON = "Use the json or parquet format (a name ending in .json or .parquet)."


def require_writable(
    path: Path, ids: Iterable[str], unwritable: Unwritable | None, format: str, advice: str = _USE_JSON
) -> None:
    if unwritable is not None:
        pattern, description = unwritable
        if (refused := next(filter(pattern.search, ids), None)) is not None:
            raise _cannot_hold(path, format, refused, f"holds {description}", advice)


def as_spreadsheet_text(text: str) -> str:
    """With a space before what would start a formula, as Quepid writes it."""
    return " " + text if text.startswith(("=", "+", "-", "@")) else text


def require_trec_queries(path: Path, query_ids: Iterable[str]) -> None:
    """The readers would take such a line for a comment, or the file for JSON."""
    if (refused := next(filter(re.compile(r'#|\{["}]|\[[{\[\]]').match, query_ids), None)) is not None:
        raise _cannot_hold(path, "TREC", refused, f"starts with {refused[0]}")


def _cannot_hold(path: Path, format: str, refused: str, reason: str, advice: str = _USE_JSON) -> StorageError:
    return StorageError(
        f"Cannot write {path}: the id {shown(refused)} {reason}, which the {format} format cannot hold. "
        + advice
    )


def plain_number(value: float) -> int | float:
    """Whole numbers without a decimal point, which trec_eval and BEIR need."""
    return int(value) if float(value).is_integer() and abs(value) < 2**53 else float(value)


def spaced(rows: Iterable[Cells]) -> bytes:
    return "".join(" ".join(map(str, cells)) + "\n" for cells in rows).encode()


def separated(header: Cells, rows: Iterable[Cells], separator: str = ",") -> bytes:
    # The csv module leaves spaces at a cell's ends unquoted, and the readers trim those.
    needs_quotes = re.compile(rf'["\n{separator}]|\A[\s\ufeff]|\s\Z').search

    def cell(value: object) -> str:
        text = "" if value is None else str(value)
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    return "".join(separator.join(map(cell, cells)) + "\n" for cells in (header, *rows)).encode()


def as_json(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()


def json_lines(header: Sequence[str], rows: Iterable[Cells]) -> bytes:
    records = (dict(zip(header, cells, strict=True)) for cells in rows)
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def parquet(types: Mapping[str, str], rows: Sequence[Cells]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {
        name: pa.array([cells[index] for cells in rows], pa.type_for_alias(alias))
        for index, (name, alias) in enumerate(types.items())
    }
    written = io.BytesIO()
    pq.write_table(pa.table(columns), written)
    return written.getvalue()


def packed_for(path: Path, data: bytes) -> bytes:
    """Gzipped if the name says so, with no time stamp, so that equal exports are equal files."""
    return gzip.compress(data, compresslevel=6, mtime=0) if path.suffix.lower() == ".gz" else data


def format_suffix(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).suffix.lower()
