"""The labels file: one JSON object a line, and no text of a query or a document.

Lines are only ever added, and mean the same in any order and any number of times, so git can merge two branches'
files by taking the lines of both. Each line has its own format number for that reason.
"""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec

from storage import atomic
from storage.formats.gate import stamps
from storage.formats.tables.streams import InputFile

MERGE_RULE = "merge=union"
_CONFLICT_MARKS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")


class _Line(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind"):
    # Seconds since 1970. Of two lines about one thing, the later counts.
    at: float
    format: int


class Grade(_Line, frozen=True, tag="grade"):
    """One labeller's answer for a query and a text."""

    id: str
    # The hash of the query's text and description, and after a colon the grades of the scale.
    query: str
    # The hash of the document's title and text. Where it had none, `doc_id` stands in.
    text: str
    doc_id: str
    grade: float | None
    by: str
    act: Literal["grade", "skip", "adjudicate", "score"] = "grade"
    source: Literal["person", "model"] = "person"
    score: float | None = None
    marks: str = ""
    # The runs whose queue asked for it, the sitting or file that it came in, and the pairs which that left blank.
    runs: str = ""
    batch: str = ""
    blanks: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        if self.grade is not None and f"{self.grade:g}" not in set(self.query.rpartition(":")[2]):
            raise ValueError("its grade is not on its scale")


class Withdrawal(_Line, frozen=True, tag="withdrawal"):
    """Takes back the line with this id, or lets it count again."""

    target: str
    restored: bool = False


class Resolution(_Line, frozen=True, tag="resolution"):
    """How answers become grades for particular runs, where their comparison does not do so by the defaults."""

    runs: str
    settings: dict[str, str | bool]


class Origin(_Line, frozen=True, tag="origin"):
    """The code that gave particular runs, and the lowest hashes of their results, to know them by elsewhere."""

    runs: str
    code: str
    sketch: tuple[int, ...]


Line: TypeAlias = Grade | Withdrawal | Resolution | Origin


def read_labels(path: Path, more: Iterable[Line] = ()) -> list[Line]:
    """With `more`, in the order of their times. A file that is not there yet has none."""
    lines = list(more)
    if path.exists():
        file = InputFile(path)
        lines += (_line(file, number, text) for number, text in file.lines() if text.strip())
    return sorted(lines, key=lambda line: (line.at, msgspec.json.encode(line)))


def _line(file: InputFile, number: int, text: str) -> Line:
    if text.startswith(_CONFLICT_MARKS):
        raise file.error(
            "this is the mark of a merge conflict. Keep the lines of both sides and remove the marks. "
            f"To have git do that, add '{file.path.name} {MERGE_RULE}' to .gitattributes.",
            number,
        )
    try:
        fields = msgspec.json.decode(text, type=dict)
        stamps.refuse_newer(fields, str(file.path), number)
        line: Line = msgspec.convert(fields, Line)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise file.error(
            f"this is no line of a labels file ({error}). Restore the file from version control. "
            "Grades that were made elsewhere go under `qrels:` in the gate file.",
            number,
        ) from None
    return line


def add_labels(path: Path, lines: Iterable[Line]) -> None:
    """As one block, at a place that its hash picks.

    GitHub's merge button ignores the merge rule, but merges two blocks that are not at the very same place.
    """
    kept = [line + b"\n" for line in path.read_bytes().splitlines()] if path.exists() else []
    added = b"".join(msgspec.json.encode(line) + b"\n" for line in sorted(lines, key=lambda line: line.at))
    place = 1 + zlib.crc32(added) % max(len(kept), 1)
    with atomic.replacing(path) as draft:
        draft.write_bytes(b"".join([*kept[:place], added, *kept[place:]]))
