"""Writing xlsx workbooks. Users' text goes into text cells, never into formulas."""

import io
import math
import re
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.hyperlink import Hyperlink
from openpyxl.writer.excel import ExcelWriter

from storage.errors import StorageError
from storage.formats.tables.typed_tables import TEXT_FORMAT
from storage.formats.tables.writers import Cells
from storage.messages import Message, Option

MAX_ROWS = 1_048_575
_MAX_CELL_CHARACTERS = 32_767
_MAX_ROW_POINTS = 409
_LINE_POINTS = 15
_FIELDS_WIDTH = 32
_ROW_LINES = _MAX_ROW_POINTS // _LINE_POINTS - 1
_LONG_TEXTS = "Long texts"
_CUT_NOTICE = " [cut: a cell holds no more]"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_WIDE = re.compile("[\u1100-\u115f\u2e80-\ud7a3\uff00-\uff60]")
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_BOLD = Font(bold=True)

# Each column's width. What is read comes first, then what is filled in, then what ties the row to its pair.
QUEUE_COLUMNS = {
    "query": 28,
    "description": 26,
    "title": 24,
    "text": 90,
    "grade": 9,
    "note": 26,
    "query_id": 12,
    "doc_id": 16,
    "text_hash": 12,
    "query_hash": 12,
}


def table_workbook(widths: Mapping[str, int], rows: Sequence[Cells]) -> bytes:
    book = Workbook()
    _fill(book.worksheets[0], "Grades", widths, rows)
    return _saved(book)


def queue_workbook(
    rows: Sequence[Cells], scale: Sequence[tuple[int, str]], guidelines: str, fields: Sequence[str] = ()
) -> bytes:
    """`rows` follow QUEUE_COLUMNS. Each row's displayed fields, if any has some, come after its text."""
    widths = dict(QUEUE_COLUMNS)
    if any(fields):
        columns, at = list(widths.items()), list(widths).index("grade")
        widths = dict([*columns[:at], ("fields", _FIELDS_WIDTH), *columns[at:]])
        rows = [[*cells[:at], shown, *cells[at:]] for cells, shown in zip(rows, fields, strict=True)]
    book = Workbook()
    sheet = book.worksheets[0]
    if len(rows) > MAX_ROWS:
        raise StorageError(
            Message(
                f"A sheet holds {MAX_ROWS:,} rows, not {len(rows):,}. Take fewer with ", Option("limit"), "."
            )
        )
    long_texts = _LongTexts()
    rows = [long_texts.noted(number, cells) for number, cells in enumerate(rows, 2)]
    _fill(sheet, "Queue", widths, rows)
    _style_queue(sheet, widths, rows, scale)
    guide = [*scale, (None, "Leave the grade blank if you cannot judge the pair. Do not change the ids.")]
    guide += [(None, line) for line in guidelines.splitlines()]
    _fill(book.create_sheet(), "Guidelines", {"grade": 9, "meaning": 110}, guide)
    long_texts.add_to(book)
    return _saved(book)


class _LongTexts:
    """A spreadsheet shows only so much of a row. What would be hidden is laid out on a sheet of its own."""

    def __init__(self) -> None:
        self._parts: list[Cells] = []
        self._first_rows: dict[str, int] = {}
        self._links: dict[tuple[int, int], int] = {}

    def noted(self, number: int, cells: Cells) -> Cells:
        """The row, with a notice at the top of each text that does not fit."""
        noted = list(cells)
        for column, (name, width) in enumerate(
            list(QUEUE_COLUMNS.items())[: list(QUEUE_COLUMNS).index("grade")]
        ):
            text = cells[column]
            if _line_count(text, width) <= _ROW_LINES:
                continue
            if text not in self._first_rows:
                self._first_rows[text] = len(self._parts) + 2
                parts = _in_parts(text, QUEUE_COLUMNS["text"])
                self._parts += [(f"{place} of {len(parts)}", part) for place, part in enumerate(parts, 1)]
            row = self._links[number, column + 1] = self._first_rows[text]
            noted[column] = (
                f"[Only the start of this {name} fits here. Click to read it all on the sheet "
                f"{_LONG_TEXTS}, from row {row}.]\n{text}"
            )
        return noted

    def add_to(self, book: Workbook) -> None:
        if not self._parts:
            return
        sheet, width = book.create_sheet(), QUEUE_COLUMNS["text"]
        _fill(sheet, _LONG_TEXTS, {"part": 12, "text": width}, self._parts)
        for number, (_, part) in enumerate(self._parts, 2):
            sheet.row_dimensions[number].height = _points(_line_count(part, width))
        for (number, column), row in self._links.items():
            cell = book.worksheets[0].cell(number, column)
            cell.hyperlink = Hyperlink(cell.coordinate, location=f"'{_LONG_TEXTS}'!B{row}")


def _line_count(text: str, width: int) -> int:
    """Generous, since lines break at words, and Chinese and Japanese characters are twice as wide."""
    return sum(
        math.ceil((len(line) + len(_WIDE.findall(line)) + 1) * 1.1 / width) for line in text.split("\n")
    )


def _in_parts(text: str, width: int) -> list[str]:
    parts: list[list[str]] = []
    room = 0
    for paragraph in text.split("\n"):
        for piece in re.findall(rf".{{1,{8 * width}}}(?:\s+|\Z)|.{{1,{8 * width}}}", paragraph) or [""]:
            lines = _line_count(piece, width)
            if lines > room:
                parts.append([])
                room = _ROW_LINES
            parts[-1].append(piece)
            room -= lines
    return ["\n".join(part) for part in parts]


def _points(lines: int) -> int:
    return min(_MAX_ROW_POINTS, _LINE_POINTS * (lines + 1))


def _fill(sheet: Any, title: str, widths: Mapping[str, int], rows: Sequence[Cells]) -> None:
    if len(rows) > MAX_ROWS:
        raise StorageError(f"A sheet holds {MAX_ROWS:,} rows, not {len(rows):,}. Use the parquet format.")
    sheet.title = title
    sheet.freeze_panes = "A2"
    for number, cells in enumerate((list(widths), *rows), 1):
        for column, value in enumerate(cells, 1):
            cell = sheet.cell(number, column)
            cell.alignment = _WRAPPED
            if isinstance(value, str):
                cell.number_format = TEXT_FORMAT
                if value:
                    cell.value = _cell_text(value)
                    cell.data_type = "s"
            else:
                cell.value = value
    for column, width in enumerate(widths.values(), 1):
        sheet.column_dimensions[get_column_letter(column)].width = width
        sheet.cell(1, column).font = _BOLD
        sheet.cell(1, column).fill = PatternFill("solid", fgColor="E8ECF1")


def _cell_text(text: str) -> str:
    text = _LIKE_AN_ESCAPE.sub("_x005F_", _NOT_IN_XML.sub(" ", text))
    # Excel counts UTF-16 units.
    units = text.encode("utf-16-le")
    if len(units) <= 2 * _MAX_CELL_CHARACTERS:
        return text
    return units[: 2 * (_MAX_CELL_CHARACTERS - len(_CUT_NOTICE))].decode("utf-16-le", "ignore") + _CUT_NOTICE


def _style_queue(
    sheet: Any, widths: Mapping[str, int], rows: Sequence[Cells], scale: Sequence[tuple[int, str]]
) -> None:
    names = list(widths)
    grade, query = names.index("grade"), names.index("query_id")
    to_fill, new_query = PatternFill("solid", fgColor="FFF7D6"), Border(top=Side("medium"))
    one_line, grey = Alignment(vertical="top"), Font(color="808080")
    for index, (cells, styled) in enumerate(zip(rows, sheet.iter_rows(min_row=2), strict=True)):
        sheet.row_dimensions[index + 2].height = _height(cells[:grade], widths)
        styled[0].font = _BOLD
        styled[grade].fill = to_fill
        for cell in styled[query:]:
            cell.font, cell.alignment = grey, one_line
        if index and cells[query] != rows[index - 1][query]:
            for cell in styled:
                cell.border = new_query
    for name in ("description", "title", *(["text"] if "fields" in names else [])):
        unused = not any(cells[names.index(name)] for cells in rows)
        sheet.column_dimensions[get_column_letter(names.index(name) + 1)].hidden = unused
    letter = get_column_letter(grade + 1)
    sheet.add_data_validation(_grade_check(scale, f"{letter}2:{letter}{len(rows) + 2}"))


def _height(texts: Cells, widths: Mapping[str, int]) -> int:
    return _points(max(map(_line_count, texts, widths.values())))


def _grade_check(scale: Sequence[tuple[int, str]], cells: str) -> DataValidation:
    grades = ",".join(str(grade) for grade, _ in scale)
    return DataValidation(
        type="list",
        formula1=f'"{grades}"',
        sqref=cells,
        allow_blank=True,
        showErrorMessage=True,
        error=f"Give one of {grades}, or leave the cell blank.",
        showInputMessage=True,
        # Excel refuses a workbook with a longer prompt.
        prompt=_NOT_IN_XML.sub(" ", "\n".join(f"{grade} {meaning}" for grade, meaning in scale))[:250],
    )


class _InMemory(ExcelWriter):
    """openpyxl drafts each sheet in the temporary folder, where a full disk ends in a traceback."""

    _archive: zipfile.ZipFile

    def write_worksheet(self, ws: Any) -> None:
        ws._drawing = SpreadsheetDrawing()
        writer: Any = WorksheetWriter(ws, io.BytesIO())
        writer.write()
        ws._rels = writer._rels
        self._archive.writestr(ws.path[1:], writer.out.getvalue())
        self.manifest.append(ws)


def _saved(book: Workbook) -> bytes:
    written = io.BytesIO()
    _InMemory(book, zipfile.ZipFile(written, "w", zipfile.ZIP_DEFLATED)).save()
    return written.getvalue()
