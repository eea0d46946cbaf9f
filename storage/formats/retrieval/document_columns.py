"""The columns of a documents file that play no fixed role: parts of the text, displayed fields and a picture."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from storage.errors import InputError
from storage.formats.records import Document, Reading, ReadOptions
from storage.formats.retrieval.layouts.sgml import without_markup
from storage.formats.retrieval.layouts.table import SPARE_IDS
from storage.formats.tables.columns import DOC_TEXT, listed, shown, simplified
from storage.formats.tables.rows import Row, Shape, as_text
from storage.formats.tables.table import Table

MAX_FIELD_CHARACTERS = 2_000
# The role of a column that the user named, where that is all that a file has for a text.
STAND_IN = "a named column"
# What a run folder's documents hold their fields and their picture in.
_FIELDS, _IMAGE = "fields", "image"


def text_columns(options: ReadOptions) -> tuple[str, ...]:
    """A mapping of the text to `brand+description` or `brand,description` may name several too."""
    parts = [part.strip() for part in re.split("[+,]", options.columns.get("text", ""))]
    return options.text or (tuple(parts) if len(parts) > 1 and all(parts) else ())


class DocumentColumns:
    """Makes each row's document, and notes the columns that hold something and were not read."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table = table
        self._names = {simplified(name): str(name) for name in reversed(table.header)}
        self._whole_text = options.columns.get("text", "")
        self._text = self._text_columns(options)
        self._show = [name for name in options.show if simplified(name) in self._names]
        captured = _FIELDS in self._names or (table.path is not None and table.path.name == "docs.jsonl")
        self._image = simplified(options.image or (_IMAGE if captured else ""))
        roles = [name for role, name in table.columns.items() if role != "text" or not self._text]
        spare = (*SPARE_IDS, "doc_id", "_index") if table.fixed else ()
        # Where a row's text is empty, the first of these that is filled stands in.
        guessed = "text" in table.columns and not self._text and not self._whole_text
        self._other_texts = [key for key in map(simplified, DOC_TEXT) if guessed and key in self._names]
        self._used = {self._image, "metadata", *map(simplified, [*roles, *self._text, *self._show, *spare])}
        self._plain = self._names.keys() <= set(map(simplified, roles)) and not (self._text or self._show)
        self._described = _is_description(table.columns.get("text", ""))
        self._used |= {simplified(name.partition(".")[0]) for name in (*roles, *self._text, *self._show)}
        self._left_out: dict[str, None] = {}
        self._simplified: dict[Any, str] = {}

    def _text_columns(self, options: ReadOptions) -> Sequence[str]:
        named = text_columns(options)
        if not options.text and simplified(self._whole_text) in self._names:
            return ()
        missing = [name for name in named if simplified(name) not in self._names]
        if missing and len(missing) < len(named):
            raise InputError(
                self._table.source,
                f"it has no column {shown(missing[0])}, which is part of the text. "
                f"The columns found are {listed(self._table.header, 30)}.",
            )
        return () if missing else named

    def document(self, row: Row, parent_id: str) -> Document:
        document = Document(row.text("text"), row.text("title"), row.text("url"), parent_id)
        if self._described:
            document = replace(document, text=without_markup(document.text))
        if self._plain:
            return document
        cells = {self._key(name): cell for name, cell in reversed(self._table.by_name(row).items())}
        fields = _pairs(cells.get(_FIELDS))
        if not document.text and (
            key := next((one for one in self._other_texts if as_text(cells.get(one))), "")
        ):
            document = replace(document, text=_text(row, "text", as_text(cells[key])))
        for key in reversed(cells):
            unread = key not in self._used and key not in self._left_out and not (key == _FIELDS and fields)
            if unread and key in self._names and _holds_something(cells[key]):
                self._left_out[key] = None
        fields += [(self._names[key], cells.get(key)) for key in map(self._key, self._show)]
        values = {_text(row, _FIELDS, name): _text(row, name, value, ", ") for name, value in fields}
        parts = [(self._names[key], _text(row, key, cells.get(key))) for key in map(self._key, self._text)]
        parts = [(name, without_markup(text) if _is_description(name) else text) for name, text in parts]
        labelled = "\n".join(f"{name}: {text}" if len(parts) > 1 else text for name, text in parts if text)
        return replace(
            document,
            text=_text(row, "text", labelled) if parts else document.text,
            fields=tuple((name, _shortened(value)) for name, value in values.items() if value),
            image=_text(row, _IMAGE, cells.get(self._image)).partition("\n")[0].strip(),
        )

    def _key(self, name: object) -> str:
        if name not in self._simplified:
            self._simplified[name] = simplified(name)
        return self._simplified[name]

    def described(self, reading: Reading) -> Reading:
        columns = {role: name for role, name in reading.columns.items() if role != STAND_IN}
        if self._text:
            joined = " + ".join(self._names[simplified(name)] for name in self._text)
            columns["text"] = self._whole_text if len(self._text) > 1 and self._whole_text else joined
        if self._image in self._names:
            columns["image"] = self._names[self._image]
        return replace(
            reading,
            columns=columns,
            used=tuple(name for key, name in self._names.items() if key in self._used),
            left_out=tuple(name for name in self._table.header if simplified(name) in self._left_out),
        )


def _is_description(name: str) -> bool:
    """Shops keep these as HTML. In any other text, a tag may be what the text is about."""
    return bool(re.search("description|html", name, re.IGNORECASE))


def _holds_something(cell: object) -> bool:
    if isinstance(cell, str | list | tuple | Mapping):
        return bool(cell.strip() if isinstance(cell, str) else cell)
    return cell is not None and (not isinstance(cell, float) or cell == cell)


def _pairs(cell: object) -> list[tuple[str, Any]]:
    """An object's entries, or a list of names and values."""
    if isinstance(cell, Mapping):
        return list(cell.items())
    pairs = cell if isinstance(cell, list | tuple) else ()
    return [(one[0], one[1]) for one in pairs if isinstance(one, list | tuple) and len(one) == 2]


def _text(row: Row, name: str, cell: Any, between: str = "\n") -> str:
    """As a text file would spell it, so that one catalogue gives the same texts in every format."""
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, list | tuple):
        cell = between.join(filter(None, (_text(row, name, part) for part in cell)))
    elif isinstance(cell, Mapping):
        cell = json.dumps(cell, ensure_ascii=False, default=str)
    elif isinstance(cell, bool):
        cell = str(cell).lower()
    elif isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return Row(Shape(row.shape.source, {name: 0}, unit=row.shape.unit), row.line, [cell]).text(name)


def _shortened(value: str) -> str:
    return value if len(value) <= MAX_FIELD_CHARACTERS else value[: MAX_FIELD_CHARACTERS - 1] + "…"
