"""One record of a table, and the reading of its cells as ids, numbers and text."""

import math
import numbers
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np

from storage.errors import InputError
from storage.formats import limits
from storage.formats.tables.columns import gives_away, shown
from storage.formats.tables.paths import sole
from storage.formats.tables.totals import is_totals
from storage.messages import Message, Option
from storage.rankings import SEPARATOR

_DECIMAL_COMMA = re.compile(r"[-+]?(\d*|\d{1,3}([. \xa0\u202f]\d{3})+),\d+([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?\d{1,3}(,\d{3})+\.\d+")
_COMMA_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_POINT_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_HALF_CHARACTERS = re.compile("[\ud800-\udfff]")
# What a spreadsheet leaves of a long number.
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
# Spreadsheets keep 15 digits.
_EXACT_BELOW = 1e15


@dataclass(frozen=True)
class Shape:
    """What the rows of one table share."""

    source: str
    positions: Mapping[str, int]
    # The columns whose numbers are written 0,5.
    comma_columns: frozenset[int] = frozenset()
    # What a row's number counts: a text file's lines, or the rows of a table in another form.
    unit: str = "line"
    # The name of each cell, where rows differ in that, as JSON records do.
    names: Sequence[Any] | None = None
    # The places of each required role, or group of them.
    needed: Sequence[Collection[int]] = ()
    # The lines that were met so far and left out as totals.
    totals: set[int] = field(default_factory=set, compare=False)

    def leaves_out(self, line: int, cells: Sequence[Any], width: int) -> bool:
        if is_totals(cells, width, self.needed):
            self.totals.add(line)
        return line in self.totals


class Row:
    """Each method reads the cell of one role, or raises InputError. A role with no column reads as blank."""

    __slots__ = ("cells", "line", "shape")

    def __init__(self, shape: Shape, line: int | None, cells: Sequence[Any]) -> None:
        self.shape = shape
        self.line = line
        self.cells = cells

    def error(self, problem: str) -> InputError:
        if self.line is None:
            ids = [role for role in ("query_id", "doc_id") if role in self.shape.positions]
            place = ", ".join(f"{role} {shown(self.raw(role))}" for role in ids)
            return InputError(self.shape.source, f"at {place}, " + problem if place else problem)
        if self.shape.unit == "line":
            return InputError(self.shape.source, problem, self.line)
        return InputError(self.shape.source, f"in {self.shape.unit} {self.line}, " + problem)

    def raw(self, role: str) -> Any:
        position = self.shape.positions.get(role)
        return None if position is None else self.cells[position]

    def is_blank(self, role: str) -> bool:
        return _is_blank(self.raw(role))

    def id(self, role: str) -> str:
        """Exact text, never blank."""
        value = self.raw(role)
        if type(value) is str and value.isalnum() and len(value) <= limits.MAX_ID_CHARACTERS:
            return value
        if _is_blank(value):
            raise self.error(f"the {role} is blank. Fill it in, or remove the row.")
        text = self._id_text(role, sole(value))
        if problem := id_problem(text):
            raise self.error(f"the {role} {shown(text)} " + problem)
        return text

    def optional_id(self, role: str) -> str:
        return "" if self.is_blank(role) else self.id(role)

    def text(self, role: str) -> str:
        value = self.raw(role)
        text = as_text(value)
        if len(text) > limits.MAX_DOCUMENT_CHARACTERS:
            raise self.error(
                f"the {role} is longer than the limit of {limits.MAX_DOCUMENT_CHARACTERS:,} characters. "
                "Split or shorten it."
            )
        # JSON can spell half of an emoji, which UTF-8 cannot store.
        return text if text.isascii() else _HALF_CHARACTERS.sub("\ufffd", text)

    def number(self, role: str) -> float:
        """Never NaN, but possibly infinite."""
        value = self.raw(role)
        if isinstance(value, str) or isinstance(value := sole(value), str):
            number = self._parse(role, value)
        else:
            try:
                number = float(value)
            except (TypeError, ValueError, OverflowError):
                number = math.nan
        if number != number:
            problem = "is blank" if value is None or value == "" else f"{shown(value)} is not a number"
            raise self.error(f"the {role} {problem}. Give a number, or remove the row.")
        return number

    def optional_number(self, role: str) -> float | None:
        return None if self.is_blank(role) else self.number(role)

    def _parse(self, role: str, text: str) -> float:
        commas = self.shape.comma_columns and self.shape.positions[role] in self.shape.comma_columns
        if not commas and "_" not in text:
            try:
                return float(text)
            except ValueError:
                pass
        text = text.strip().replace("−", "-")
        if (_POINT_OR_THOUSANDS if commas else _COMMA_OR_THOUSANDS).fullmatch(text):
            raise self.error(
                f"the {role} {shown(text)} could hold a decimal mark or a thousands separator. "
                "Write numbers with a decimal point and no thousands separator."
            )
        if _DECIMAL_COMMA.fullmatch(text):
            text = re.sub(r"[.\s]", "", text).replace(",", ".")
        elif _GROUPED.fullmatch(text):
            text = text.replace(",", "")
        return float(text) if is_number(text) and "," not in text else math.nan

    def _id_text(self, role: str, value: object) -> str:
        if isinstance(value, str):
            return str(value)
        if isinstance(value, numbers.Integral | Decimal) and not isinstance(value, bool):
            return str(value)
        if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_BELOW:
            return str(int(value))
        if type(value).__name__ == "UUID":
            return str(value)
        raise self.error(
            f"the {role} {shown(value)} is stored as a {type(value).__name__}, which may have changed it. "
            "Store ids as text."
        )


def as_text(value: Any) -> str:
    """A cell as a person would read it: a list a line at a time, and an object as its names and values."""
    if isinstance(value, str):
        return value if value.strip() else ""
    if isinstance(value, Mapping):
        texts = ((name, as_text(part)) for name, part in value.items() if not gives_away(name))
        return "\n".join(f"{name}: {text}" for name, text in texts if text)
    if isinstance(value, list | tuple | np.ndarray):
        return "\n".join(
            part if isinstance(part, str) else as_text(part) for part in value if part is not None
        )
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if _is_blank(value) else str(value)


def as_number(value: Any) -> float | None:
    """For judging what a column holds. `Row.number` is what reads it."""
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def id_problem(text: str) -> str | None:
    if len(text) > limits.MAX_ID_CHARACTERS:
        return f"is longer than the limit of {limits.MAX_ID_CHARACTERS:,} characters. Use a shorter id."
    if SEPARATOR in text or "\0" in text or (not text.isascii() and _HALF_CHARACTERS.search(text)):
        return Message(
            "holds a control code or half a character. Remove it, or check ", Option("encoding"), "."
        )
    if "E+" in text and _ROUNDED_ID.fullmatch(text):
        return "is a long number that a spreadsheet has rounded. Export it again with ids formatted as text."
    return None


def are_plain_ids(values: Collection[Any]) -> bool:
    """Whether there are some, and `Row.id` would take each as it stands."""
    if set(map(type, values)) != {str} or max(map(len, values)) > limits.MAX_ID_CHARACTERS:
        return False
    joined = "".join(values)
    return joined.isprintable() and "E+" not in joined and all(map(str.strip, values))


def is_number(text: str) -> bool:
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return "_" not in text


def comma_columns(sample: Sequence[Sequence[Any]], semicolons: bool = False) -> frozenset[int]:
    """The columns that are seen to use a decimal comma. Between semicolons, even 1,234 shows that."""
    return frozenset(
        position
        for cells in sample
        for position, cell in enumerate(cells)
        if isinstance(cell, str)
        and _DECIMAL_COMMA.fullmatch(cell)
        and (semicolons or not _COMMA_OR_THOUSANDS.fullmatch(cell))
    )


def _is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))
