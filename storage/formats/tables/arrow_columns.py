"""Parsing many rows at once, with Arrow.

Only rows that are plainly valid are accepted. Anything else gives None, and the row reader takes those rows,
so every reading of an oddity, and every error, has one source.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.json as arrow_json
from numpy.typing import NDArray

from storage.formats import limits
from storage.formats.tables.delimited import QUEPID, TextRows
from storage.formats.tables.json_tables import JsonLines

# By role: a numpy array of doubles for NUMBER_ROLES, and an Arrow array of strings for any other.
Columns: TypeAlias = dict[str, Any]

NUMBER_ROLES = ("score", "rank", "count")
# Free text, which may be blank or padded.
_TEXT_ROLE = "query"
_SPACE, _LINE_FEED = ord(" "), ord("\n")
_EDGE = r"[\pZ\x00-\x20\x85\x{feff}]"
_DOUBTFUL_ID = rf"^{_EDGE}|{_EDGE}$|[\x00\x1f]|E\+"


def to_numpy(array: Any, dtype: Any) -> NDArray[Any]:
    # Arrow's own conversions, in both directions, import pandas.
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def to_arrow(indices: NDArray[Any]) -> Any:
    return pa.Array.from_buffers(pa.int32(), len(indices), [None, pa.py_buffer(indices.astype(np.int32))])


def one_string(data: bytes) -> Any:
    offsets = pa.py_buffer(np.array([0, len(data)], np.int32))
    return pa.Array.from_buffers(pa.string(), 1, [None, offsets, pa.py_buffer(data)])


def places_of(texts: Any, text: str) -> NDArray[np.uint64]:
    places = pc.indices_nonzero(pc.equal(texts, one_string(text.encode())[0]))
    return to_numpy(places, np.uint64) if len(places) else np.empty(0, np.uint64)


def checked(arrays: dict[str, Any]) -> Columns | None:
    try:
        return {
            role: (_numbers if role in NUMBER_ROLES else _texts if role == _TEXT_ROLE else _ids)(array)
            for role, array in arrays.items()
        }
    except (ValueError, pa.ArrowException):
        return None


def _texts(array: Any) -> Any:
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if kind not in (pa.string(), pa.large_string()):
        raise ValueError("not text")
    array.validate(full=True)
    return array.cast(pa.string())


def _ids(array: Any) -> Any:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    is_text = pa.types.is_string(array.type) or pa.types.is_large_string(array.type)
    if array.null_count or not len(array) or not (is_text or pa.types.is_integer(array.type)):
        raise ValueError("not ids")
    array = array if array.type == pa.string() else array.cast(pa.string())
    offsets = np.frombuffer(array.buffers()[1], np.int32, array.offset + len(array) + 1)[array.offset :]
    lengths = np.diff(offsets)
    if lengths.min() == 0 or lengths.max() > limits.MAX_ID_CHARACTERS:
        raise ValueError("blank or long")
    # As signed bytes, all that is doubtful lies up to the plus sign, so most ids are spared the pattern.
    if np.frombuffer(array.buffers()[2], np.int8)[offsets[0] : offsets[-1]].min() <= ord("+"):
        array.validate(full=True)
        if pc.any(pc.match_substring_regex(array, _DOUBTFUL_ID)).as_py():
            raise ValueError("doubtful")
    return array


def _numbers(array: Any) -> NDArray[np.float64]:
    if array.null_count or not (pa.types.is_floating(array.type) or pa.types.is_integer(array.type)):
        raise ValueError("not numbers")
    numbers = to_numpy(array if array.type == pa.float64() else array.cast(pa.float64()), np.float64)
    if np.isnan(numbers).any():
        raise ValueError("not numbers")
    return numbers


@dataclass(frozen=True)
class TextParser:
    rows: TextRows
    roles: Sequence[str]

    def ends_on_a_row(self, data: bytes) -> bool:
        """False if a quoted field may be malformed, or run on past its line."""
        separator = self.rows.layout.separator
        if not self.rows.layout.quoted or separator is None or b'"' not in data:
            return True
        if self.rows.layout.name == QUEPID:
            return False
        quoted, bare = r'"(?:[^"\n]|"")*"', rf' *(?:[^" \n{separator}][^\n{separator}]*)?'
        fields = rf"\A(?:(?:{quoted}|{bare})[\n{separator}])*\z"
        return bool(pc.match_substring_regex(one_string(data), fields)[0].as_py())

    def __call__(self, data: bytes) -> Columns | None:
        if not _is_unmarked_utf8(data):
            return None
        separator = self.rows.layout.separator
        if separator is not None:
            return self._parse(data, separator)
        tabs = b"\t" in data
        if tabs and b" " not in data and (columns := self._parse(data, "\t")):
            return columns
        return (None if tabs else self._parse(data, " ")) or self._parse(_single_spaced(data), " ")

    def _parse(self, data: bytes, separator: str) -> Columns | None:
        try:
            arrays = self._arrays(data, separator)
        except pa.ArrowException:
            return None
        if self.rows.layout.separator is None:
            # Arrow takes two spaces for an empty field, and knows no comments.
            blank = np.frombuffer(data, np.uint8) <= _SPACE
            commented = b"#" in data and (data.startswith(b"#") or b"\n#" in data)
            if commented or blank[0] or (blank[1:] & blank[:-1]).any():
                return None
        return checked(arrays)

    def _arrays(self, data: bytes, separator: str) -> dict[str, Any]:
        layout, shape = self.rows.layout, self.rows.shape
        positions = {role: shape.positions[role] for role in self.roles}
        numeric = [role for role in NUMBER_ROLES if role in positions]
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
        arrays = {role: _whole(table[str(position)]) for role, position in positions.items()}
        return arrays | {role: arrays[role].cast(pa.float64()) for role in numeric if commas}


@dataclass(frozen=True)
class JsonParser:
    rows: JsonLines
    roles: Sequence[str]

    def ends_on_a_row(self, data: bytes) -> bool:
        return True

    def __call__(self, data: bytes) -> Columns | None:
        if not _is_unmarked_utf8(data):
            return None
        text = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(text == _LINE_FEED)
        # Arrow would also take a record that spans lines, or two on one line.
        if (text[ends - 1] != ord("}")).any() or (text[ends[:-1] + 1] != ord("{")).any():
            return None
        keys = {role: self.rows.keys[role] for role in self.roles}
        try:
            first = json.loads(data[: ends[0]])
            schema = pa.schema({key: _json_type(role, first[key]) for role, key in keys.items()})
            table = arrow_json.read_json(
                pa.py_buffer(data),
                arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                arrow_json.ParseOptions(schema, unexpected_field_behavior="ignore"),
            )
        except (ValueError, LookupError, TypeError, RecursionError, pa.ArrowException):
            return None
        if len(table) != len(ends):
            return None
        return checked({role: _whole(table[key]) for role, key in keys.items()})


def _json_type(role: str, example: object) -> Any:
    if role in NUMBER_ROLES:
        return pa.float64()
    return pa.int64() if isinstance(example, int) else pa.string()


def _whole(column: Any) -> Any:
    if not len(column):
        raise pa.ArrowInvalid("no rows")
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


def _is_unmarked_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or "\ufeff" not in data.decode()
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
