"""Parsing many rows of a run at once, with Arrow.

Only rows that are plainly valid are accepted. Anything else gives None, and the row reader takes those rows,
so every reading of an oddity, and every error, has one source.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from storage.formats import limits
from storage.formats.delimited import TextRows
from storage.formats.ordering import Floats
from storage.formats.run_rows import RunRows

_SPACE, _LINE_FEED = ord(" "), ord("\n")
_EDGE = r"[\pZ\x00-\x20\x85\x{feff}]"
_DOUBTFUL_ID = rf"^{_EDGE}|{_EDGE}$|[\x00\x1f]|E\+"


class Batch(NamedTuple):
    # Arrow string arrays.
    query_ids: Any
    doc_ids: Any
    keys: Floats
    ranks: Floats | None
    query_texts: Any = None


def to_numpy(array: Any, dtype: Any) -> NDArray[Any]:
    # Arrow's own conversions, in both directions, import pandas.
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def to_arrow(indices: NDArray[Any]) -> Any:
    return pa.Array.from_buffers(pa.int32(), len(indices), [None, pa.py_buffer(indices.astype(np.int32))])


def one_string(data: bytes) -> Any:
    offsets = pa.py_buffer(np.array([0, len(data)], np.int32))
    return pa.Array.from_buffers(pa.string(), 1, [None, offsets, pa.py_buffer(data)])


def from_columns(columns: dict[str, Any], rules: RunRows, *, clean_ids: bool = False) -> Batch | None:
    """`columns` has an Arrow array for each of `rules.roles`."""
    try:
        ids = {role: _ids(columns[role], clean_ids) for role in ("query_id", "doc_id")}
        numbers = {role: _numbers(columns[role]) for role in ("score", "rank") if role in columns}
        texts = _ids(columns["query_text"], clean_ids) if "query_text" in columns else None
    except (ValueError, pa.ArrowException):
        return None
    ranks = numbers.get("rank")
    if rules.whole_ranks and ranks is not None and not (np.abs(np.floor(ranks)) == ranks).all():
        return None
    keys = numbers["score"] if rules.ordered_by == "score" else -numbers["rank"]
    return Batch(ids["query_id"], ids["doc_id"], keys, ranks if rules.checks_ranks else None, texts)


def _ids(array: Any, clean: bool) -> Any:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    is_text = pa.types.is_string(array.type) or pa.types.is_large_string(array.type)
    if array.null_count or not len(array) or not (is_text or pa.types.is_integer(array.type)):
        raise ValueError("not ids")
    array = array if array.type == pa.string() else array.cast(pa.string())
    lengths = to_numpy(pc.binary_length(array), np.int32)
    if lengths.min() == 0 or lengths.max() > limits.MAX_ID_CHARACTERS:
        raise ValueError("blank or long")
    if is_text and not clean and pc.any(pc.match_substring_regex(array, _DOUBTFUL_ID)).as_py():
        raise ValueError("doubtful")
    return array


def _numbers(array: Any) -> Floats:
    if array.null_count or not (pa.types.is_floating(array.type) or pa.types.is_integer(array.type)):
        raise ValueError("not numbers")
    numbers = to_numpy(array if array.type == pa.float64() else array.cast(pa.float64()), np.float64)
    if not np.isfinite(numbers).all():
        raise ValueError("not finite")
    return numbers


@dataclass(frozen=True)
class BlockParser:
    rows: TextRows
    rules: RunRows

    def ends_on_a_row(self, data: bytes) -> bool:
        """False if a quoted field may be malformed, or run on past its line."""
        separator = self.rows.layout.separator
        if not self.rows.layout.quoted or separator is None or b'"' not in data:
            return True
        fields = rf'\A(?:(?:"(?:[^"\n]|"")*"|[^"\n{separator}]*)[\n{separator}])*\z'
        return bool(pc.match_substring_regex(one_string(data), fields)[0].as_py())

    def __call__(self, data: bytes) -> Batch | None:
        if not data.isascii() and not _is_unmarked_utf8(data):
            return None
        separator = self.rows.layout.separator
        if separator is not None:
            return self._parse(data, separator)
        tabs = b"\t" in data
        if tabs and b" " not in data and (batch := self._parse(data, "\t")):
            return batch
        return (None if tabs else self._parse(data, " ")) or self._parse(_single_spaced(data), " ")

    def _parse(self, data: bytes, separator: str) -> Batch | None:
        layout = self.rows.layout
        try:
            columns = self._columns(data, separator)
        except pa.ArrowException:
            return None
        # If separators and line ends are the only bytes up to the space, no id holds a space or control.
        blank = np.frombuffer(data, np.uint8) <= _SPACE
        per_row = len(layout.fields) if separator in " \t" else 1
        tight = np.count_nonzero(blank) == len(columns["doc_id"]) * per_row
        if layout.separator is None:
            commented = b"#" in data and pc.any(pc.starts_with(columns["query_id"], "#")).as_py()
            if commented or not tight or blank[0] or (blank[1:] & blank[:-1]).any():
                return None
        clean = tight and data.isascii() and not (b"+" in data and b"E+" in data)
        return from_columns(columns, self.rules, clean_ids=clean)

    def _columns(self, data: bytes, separator: str) -> dict[str, Any]:
        layout, shape = self.rows.layout, self.rows.shape
        positions = {role: shape.positions[role] for role in self.rules.roles}
        numeric = [role for role in ("score", "rank") if role in positions]
        commas = [role for role in numeric if positions[role] in shape.comma_columns]
        types = {
            str(positions[role]): pa.float64() if role in (commas or numeric) else pa.string()
            for role in positions
        }
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 1,
                column_names=list(map(str, range(len(layout.fields)))),
            ),
            arrow_csv.ParseOptions(
                delimiter=separator, quote_char='"' if layout.quoted and layout.separator else False
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                null_values=[],
                decimal_point="," if commas else ".",
            ),
        )
        columns = {role: _whole(table[str(position)]) for role, position in positions.items()}
        return columns | {role: columns[role].cast(pa.float64()) for role in numeric if commas}


def _whole(column: Any) -> Any:
    if not len(column):
        raise pa.ArrowInvalid("no rows")
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


def _is_unmarked_utf8(data: bytes) -> bool:
    try:
        return "\ufeff" not in data.decode()
    except UnicodeDecodeError:
        return False


def _single_spaced(data: bytes) -> bytes:
    """One space between fields, and no blank lines."""
    text = np.frombuffer(b"\n" + data.replace(b"\t", b" "), np.uint8)
    before, after = text[:-1], text[1:]
    kept = after[~((after == _SPACE) & ((before == _SPACE) | (before == _LINE_FEED)))]
    single: bytes = kept.tobytes().replace(b" \n", b"\n").lstrip(b"\n")
    while b"\n\n" in single:
        single = single.replace(b"\n\n", b"\n")
    return single
