"""Which column plays which role."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import Reading, ReadOptions

QUERY_ID = ("query_id", "qid", "q_id", "topic_id", "question_id")
QUERY_TEXT = ("query", "query_text")
# PyTerrier's frames have both: docno is the id, and docid a number inside its index.
DOC_ID = ("docno", "doc_id", "corpus_id", "document_id", "chunk_id", "passage_id", "pid")
DOC_TEXT = ("text", "contents", "content", "body", "passage", "page_content", "doc_text", "document_text")
RANK = ("rank", "position", "doc_position")

Positions = dict[str, int]


@dataclass(frozen=True)
class Headerless:
    """A layout that is known by the number and order of its fields."""

    name: str
    # A role for each field. Fields that are not read have a name that is no role.
    fields: tuple[str, ...]
    # None stands for any run of spaces and tabs.
    separator: str | None = None
    quoted: bool = False
    # Whether the last field takes the rest of the line, separators included.
    open_ended: bool = False


@dataclass(frozen=True)
class Schema:
    """One kind of table."""

    # As in "cannot be read as a run".
    kind: str
    # Each role's column names, the likeliest first. Roles choose in this order, and share no column.
    roles: Mapping[str, Sequence[str]]
    # The roles that must be there. A tuple is met by any one of its roles.
    required: Sequence[str | tuple[str, ...]]
    # Given a text file's first lines, names its layout. Raises ValueError to say what else the file is.
    headerless: Callable[[Sequence[str]], Headerless | None] | None = None
    # Turns nested JSON or a dict into records. Raises ValueError if it has the wrong shape.
    unnest: Callable[[Mapping[Any, Any]], Iterable[Mapping[str, Any]]] | None = None

    @property
    def groups(self) -> list[tuple[str, ...]]:
        return [(group,) if isinstance(group, str) else group for group in self.required]


def simplified(name: object) -> str:
    """A column's name without regard to case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold() or str(name).strip()


@dataclass(frozen=True)
class Matcher:
    """A schema, with the user's own mapping of roles to columns laid over it."""

    schema: Schema
    mapped: Mapping[str, str]
    source: str

    def positions(self, header: Sequence[object]) -> Positions:
        names = [simplified(name) for name in header]
        found: Positions = {}
        for role, column in self.mapped.items():
            if role in self.schema.roles and simplified(column) in names:
                found[role] = header.index(column) if column in header else names.index(simplified(column))
        for role, aliases in self.schema.roles.items():
            free = (names.index(name) for name in map(simplified, aliases) if name in names)
            position = next((index for index in free if index not in found.values()), None)
            if role not in found and position is not None:
                found[role] = position
        return found

    def missing(self, header: Sequence[object]) -> list[tuple[str, ...]]:
        found = self.positions(header)
        return [group for group in self.schema.groups if not found.keys() & set(group)]

    def require(self, header: Sequence[object], line: int | None = None) -> Positions:
        if self.missing(header):
            raise self.unknown(header)
        found = self.positions(header)
        names = [simplified(name) for name in header]
        for role, position in found.items():
            name = header[position]
            chosen = self.mapped.get(role) == name and header.count(name) == 1
            if names.count(names[position]) > 1 and not chosen:
                raise InputError(self.source, f"two columns are named {name!r}. Rename or remove one.", line)
        return found

    def unknown(self, header: Sequence[object]) -> UnknownColumnsError:
        found = [str(name) for name in header if name is not None and str(name).strip()]
        groups = self.missing(header)
        missing = [group[0] for group in groups]
        listed = ", ".join(shown(name) for name in found[:30]) + (", ..." if len(found) > 30 else "")
        return UnknownColumnsError(
            self.source,
            f"cannot be read as {self.schema.kind}: no column for {', '.join(map(' or '.join, groups))}. "
            f"The columns found are {listed or 'none'}. Map them with "
            f"{' '.join(f'--column {role}=COLUMN' for role in missing)}, or name them in a header row.",
            found,
            missing,
        )

    def likeliest(self, rows: Sequence[Sequence[object]]) -> Sequence[object]:
        """Of rows that are not a complete header, the one that was most likely meant as one."""

        def merit(row: Sequence[object]) -> tuple[int, int]:
            return len(self.positions(row)), sum(cell not in (None, "") for cell in row)

        return max(rows, key=merit, default=())


def unused_mappings(options: ReadOptions, readings: Iterable[Reading]) -> list[str]:
    """A mapping is offered to every input, so only all of them together show that one is misspelt."""
    used = {(role, simplified(name)) for reading in readings for role, name in reading.columns.items()}
    return [
        f"--column {role}={name} had no effect: no input has both that role and that column. "
        f"The roles found are {', '.join(sorted({role for role, _ in used}))}."
        for role, name in options.columns.items()
        if (role, simplified(name)) not in used
    ]


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], limit: int = 5) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(name if len(name) <= 80 else name[:77] + "..." for name in names[:limit]) + more
