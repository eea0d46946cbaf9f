"""Tables whose cells have types: xlsx workbooks, Parquet files and DataFrames."""

import io
import warnings
import zipfile
from collections import UserString
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from storage.errors import InputError
from storage.formats import limits
from storage.formats.tables.columns import Matcher, listed
from storage.formats.tables.rows import Row, Shape, comma_columns
from storage.formats.tables.streams import InputFile
from storage.formats.tables.table import SAMPLE_ROWS, Table, rows_above

if TYPE_CHECKING:
    import pandas as pd

TEXT_FORMAT = "@"
_BATCH_ROWS = 2_048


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
def _damage_reported(file: InputFile, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # The libraries raise whatever their zip, XML and Thrift parsers do.
    except Exception as error:
        raise file.error(f"cannot be read as {kind} ({error}). Save or copy it again.") from error


@dataclass(frozen=True)
class ParquetRows:
    file: InputFile
    shape: Shape

    def parts(self, size: int) -> Iterator[tuple[int, Any]]:
        """Arrow record batches, each with the number of its first row."""
        with _parquet(self.file) as parquet:
            done = 0
            for batch in parquet.iter_batches(size):
                yield done + 1, batch
                done += batch.num_rows
                self.file.report(done / max(parquet.metadata.num_rows, 1))

    def rows_of(self, first: int, batch: Any) -> Iterator[Row]:
        with _damage_reported(self.file, "Parquet"):
            columns = [column.to_pylist() for column in batch.columns]
        for number, cells in enumerate(zip(*columns, strict=True), first):
            if any(cell is not None for cell in cells):
                yield Row(self.shape, number, cells)

    def arrow_column(self, batch: Any, position: int) -> Any:
        return batch.column(position)

    def __call__(self) -> Iterator[Row]:
        for first, batch in self.parts(_BATCH_ROWS):
            yield from self.rows_of(first, batch)


@contextmanager
def _parquet(file: InputFile) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with _damage_reported(file, "Parquet"), _binary(file) as stream:
        yield pq.ParquetFile(stream, buffer_size=limits.MB, pre_buffer=False)


def _binary(file: InputFile) -> io.BufferedIOBase:
    # Given a path, the libraries would judge it by its ending, or take it for a URL.
    opened = file.seekable()
    return opened if isinstance(opened, io.BytesIO) else opened.open("rb")


def open_parquet(file: InputFile, matcher: Matcher) -> Table:
    with _parquet(file) as parquet:
        header = parquet.schema_arrow.names
    shape = Shape(matcher.source, matcher.require(header), unit="row")
    return Table("Parquet", header, shape, ParquetRows(file, shape), file.path)


@contextmanager
def _workbook(file: InputFile) -> Iterator[Any]:
    import openpyxl

    with _damage_reported(file, "an xlsx workbook"), _binary(file) as stream:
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
        samples = {sheet.title: list(islice(_filled_rows(sheet), SAMPLE_ROWS)) for sheet in visible}
    found = {
        title: headers[0]
        for title, sample in samples.items()
        if (headers := [(number, cells) for number, cells in sample if not matcher.missing(cells)])
    }
    if not found:
        raise matcher.unknown(
            matcher.likeliest([cells for rows in samples.values() for _, cells in rows[:10]])
        )
    title, *others = found
    header_line, header = found[title]
    commas = comma_columns([cells for _, cells in samples[title]])
    shape = Shape(matcher.source, matcher.require(header, header_line), commas)

    def rows() -> Iterator[Row]:
        with _workbook(file) as book:
            for number, cells in _filled_rows(book[title]):
                if number > header_line and cells != header:
                    yield Row(shape, number, cells + [None] * (len(header) - len(cells)))
                if number % _BATCH_ROWS == 0:
                    file.report(None)

    notes = rows_above(header_line, header, samples[title])
    notes += (f"only the sheet {title} was read, not {listed(others)}.",) if others else ()
    return Table(
        "xlsx", ["" if name is None else str(name) for name in header], shape, rows, file.path, notes
    )
