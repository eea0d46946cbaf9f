"""Tables whose cells have types: xlsx workbooks and DataFrames."""

import warnings
import zipfile
from collections import UserString
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from storage.errors import UnknownColumnsError
from storage.formats import limits
from storage.formats.tables.columns import Matcher, listed, named
from storage.formats.tables.headers import header_among
from storage.formats.tables.rows import Row, Shape, comma_columns
from storage.formats.tables.streams import InputFile
from storage.formats.tables.table import SAMPLE_ROWS, Table, rows_above

if TYPE_CHECKING:
    import pandas as pd

TEXT_FORMAT = "@"
_BATCH_ROWS = 2_048

# A sheet's first rows that are not blank, each with its number.
Sample = list[tuple[int, list[Any]]]


@dataclass(frozen=True)
class FrameRows:
    frame: "pd.DataFrame"
    shape: Shape

    def parts(self, size: int) -> Iterator[tuple[int, Any]]:
        """Slices of the frame, each with the number of its first row."""
        for start in range(0, len(self.frame), size):
            yield start + 1, self.frame.iloc[start : start + size]

    def rows_of(self, first: int, part: Any) -> Iterator[Row]:
        cells_by_row = part.astype(object).where(part.notna(), None).to_numpy().tolist()
        for number, cells in enumerate(cells_by_row, first):
            if any(cell is not None for cell in cells):
                yield Row(self.shape, number, cells)

    def arrow_column(self, part: Any, position: int) -> Any:
        import pyarrow as pa

        column = pa.array(part.iloc[:, position])
        return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column

    def __call__(self) -> Iterator[Row]:
        for first, part in self.parts(_BATCH_ROWS):
            yield from self.rows_of(first, part)


def open_frame(frame: "pd.DataFrame", matcher: Matcher) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header = [str(name) for name in frame.columns]
    shape = Shape(matcher.source, matcher.require(header), unit="row")
    return Table("DataFrame", header, shape, FrameRows(frame, shape))


@contextmanager
def _workbook(file: InputFile) -> Iterator[Any]:
    import openpyxl

    with file.damage_reported("an xlsx workbook"), file.binary() as stream:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        if limits.is_bomb(file.path.stat().st_size, unpacked):
            raise file.bomb()
        if unpacked > limits.MAX_WHOLE_FILE_BYTES:
            raise file.too_big()
        with warnings.catch_warnings():
            # About styles and extensions, which play no part here.
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        yield book


def _filled_rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    # Some programs store a wrong size, and rows past it would be lost.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_cell_value(cell) for cell in row]
        if any(cell not in (None, "") for cell in cells):
            yield number, cells


class FailedFormula(UserString):
    """Such as #N/A. It reads as text, but never as an id."""


def _cell_value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return FailedFormula(value)
    if isinstance(value, str):
        value = value.replace("_x000D_", "").replace("_x005F_", "_")
        return value if value == value.strip() or cell.number_format == TEXT_FORMAT else value.strip()
    if type(value) is int:
        if abs(value) >= 10**15 and value % 10 == 0:
            # Past 15 digits a spreadsheet writes zeros. As a float it is refused as an id.
            return float(value)
        if set(cell.number_format) == {"0"}:
            return str(value).zfill(len(cell.number_format))
    return value


def open_workbook(file: InputFile, matcher: Matcher) -> Table:
    with _workbook(file) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        size = SAMPLE_ROWS + (matcher.header_row or 0)
        samples = {sheet.title: list(islice(_filled_rows(sheet), size)) for sheet in visible}
    found = {title: one for title, sample in samples.items() if (one := _header_in(sample, matcher))}
    if not found:
        raise _unknown(samples, matcher)
    title, *others = found
    header_line, header = found[title]
    commas = comma_columns([cells for _, cells in samples[title]])
    positions = matcher.require(header, header_line)
    shape = Shape(matcher.source, positions, commas, needed=matcher.needed(positions))

    def rows() -> Iterator[Row]:
        with _workbook(file) as book:
            for number, cells in _filled_rows(book[title]):
                if (
                    number > header_line
                    and cells != header
                    and not shape.leaves_out(number, cells, len(header))
                ):
                    yield Row(shape, number, cells + [None] * (len(header) - len(cells)))
                if number % _BATCH_ROWS == 0:
                    file.report(None)

    notes = rows_above(header_line, header, samples[title]) if matcher.header_row is None else ()
    notes += (f"only the sheet {title} was read, not {listed(others)}.",) if others else ()
    return Table("xlsx", named(header), shape, rows, file.path, notes, header_line)


def _given_header(sample: Sample, number: int) -> list[Any]:
    return (
        dict(sample).get(number, []) if number else [None] * max((len(row) for _, row in sample), default=0)
    )


def _header_in(sample: Sample, matcher: Matcher) -> tuple[int, list[Any]] | None:
    if matcher.header_row is not None:
        sample = [(matcher.header_row, _given_header(sample, matcher.header_row))]
    return next(((number, cells) for number, cells in sample if cells and not matcher.missing(cells)), None)


def _unknown(samples: dict[str, Sample], matcher: Matcher) -> UnknownColumnsError:
    def likeliest(sample: Sample) -> tuple[int, list[Any]]:
        if matcher.header_row is not None:
            return matcher.header_row, _given_header(sample, matcher.header_row)
        rows = dict(sample)
        numbers = sorted({*rows, *(number - 1 for number in rows)} - {0})
        number = numbers[
            header_among([rows.get(at, []) for at in numbers], lambda row: len(matcher.positions(row)))
        ]
        return number, list(
            rows[number][: max(at for at, cell in enumerate(rows[number], 1) if cell not in (None, ""))]
        )

    def merit(header: tuple[int, list[Any]]) -> tuple[int, int]:
        return len(matcher.positions(header[1])), len(header[1])

    number, header = max(map(likeliest, filter(None, samples.values())), key=merit, default=(0, []))
    return matcher.unknown(header, number)


def first_sheet_rows(file: InputFile, count: int) -> Sample:
    """The start of the widest visible sheet."""
    with _workbook(file) as book:
        visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        samples = [list(islice(_filled_rows(sheet), count)) for sheet in visible]
    return max(samples, key=lambda sample: max((len(cells) for _, cells in sample), default=0), default=[])
