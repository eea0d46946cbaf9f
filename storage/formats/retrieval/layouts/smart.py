"""The queries and documents of SMART's collections, such as Cranfield and CISI: `.I 1`, then `.T` and `.W`."""

import re
from collections.abc import Callable

from storage.formats.tables.columns import Recognised, Records
from storage.formats.tables.streams import InputFile

_START = re.compile(r"\s*\.I +\S+ *\n\s*\.[A-Z]\s")
_MARK = re.compile(r"\.([A-Z])(?: +(\S+))? *")


def _reader(role: str) -> Callable[[InputFile], Recognised | None]:
    def recognise(file: InputFile) -> Recognised | None:
        known = not file.path.is_dir() and _START.match(file.head())
        return Recognised("SMART", lambda: _records(file, role)) if known else None

    return recognise


def _records(file: InputFile, role: str) -> Records:
    start, mark = 0, "I"
    fields: dict[str, list[str]] = {}

    def record() -> tuple[int, dict[str, str]]:
        key, title, text = (" ".join(" ".join(fields.get(name, ())).split()) for name in "ITW")
        return start, {role: key, "text": text, "title": title}

    for number, line in file.lines():
        if not (found := _MARK.fullmatch(line)):
            fields.setdefault(mark, []).append(line)
        elif (mark := found[1]) == "I":
            if start:
                yield record()
            start, fields = number, {"I": [found[2] or ""]}
    yield record()


queries, documents = _reader("query_id"), _reader("doc_id")
