"""Which column plays which role."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import Reading, ReadOptions
from storage.formats.tables.headers import header_among
from storage.messages import Message, Option

if TYPE_CHECKING:
    from storage.formats.tables.streams import InputFile

QUERY_ID = ("query_id", "qid", "q_id", "topic_id", "question_id")
QUERY_TEXT = ("query", "query_text")
# PyTerrier's frames have both: docno is the id, and docid a number inside its index.
DOC_ID = ("docno", "doc_id", "corpus_id", "document_id", "chunk_id", "passage_id", "pid")
DOC_TEXT = (
    *("text", "contents", "content", "body", "passage", "page_content", "doc_text", "document_text"),
    *("segment", "passage_text", "chunk_text", "document_content"),
)
RANK = ("rank", "position", "doc_position")

# Mapped to a role, it leaves that role with no column.
NO_COLUMN = "none"

_GIVEAWAY = re.compile(
    r"\b(rating|grade|label|judge?ment|judge|rater|relevanc[ey]|relevant|score|rank|position|distance|similarity"
    r"|explain|explanation|run|system)s?\b"
)

Positions = dict[str, int]
# Each with its line or number, if it has one.
Records: TypeAlias = Iterable[tuple[int | None, Any]]


class Recognised(NamedTuple):
    """Another tool's layout, as ordinary records."""

    layout: str
    records: Callable[[], Records]
    warnings: tuple[str, ...] = ()
    # The fields of the file that roles were taken from, where the records call them otherwise.
    origins: Mapping[str, str] = {}
    # The columns that play roles in this layout alone.
    roles: Mapping[str, str] = {}


@dataclass(frozen=True)
class Layouts:
    """Functions that each return None for what is not their layout, and raise ValueError for a broken one."""

    # Given a JSON object or a dict.
    objects: Sequence[Callable[[Mapping[Any, Any], "Matcher"], Recognised | None]] = ()
    # Given the first record of a table in any format, and a way to read them all.
    records: Sequence[Callable[[Mapping[Any, Any], Callable[[], Records], "Matcher"], Recognised | None]] = ()
    # Given a text file, or a folder.
    files: Sequence[Callable[["InputFile"], Recognised | None]] = ()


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
    # What was assumed, for a warning.
    note: str = ""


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
    layouts: Layouts = Layouts()
    # The keys under which a JSON file of several inputs keeps this one.
    parts: Sequence[str] = ()
    # What is read besides tables, for the message about a file that is none.
    also: str = ""
    # The roles that an exported trace fills, by the parts that `traces` names.
    traced: Mapping[str, str] = field(default_factory=dict)

    @property
    def of_texts(self) -> bool:
        """Whether it has a text for each id, as queries and documents do."""
        return any("text" in group for group in self.groups)

    @property
    def groups(self) -> list[tuple[str, ...]]:
        return [(group,) if isinstance(group, str) else group for group in self.required]


def simplified(name: object) -> str:
    """A column's name without regard to case, spacing and punctuation."""
    return _simplified(str(name))


@lru_cache(maxsize=4096)
def _simplified(name: str) -> str:
    # Every reading of a header asks for each role's names again.
    return re.sub(r"[\W_]+", "", name).casefold() or name.strip()


def words(name: object) -> str:
    """`humanGrade2` and `human_grade_2` as "human grade 2"."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))).casefold()


def gives_away(name: object) -> bool:
    """Whether a column of this name may show a labeller an earlier grade, or what a run made of a result."""
    return bool(_GIVEAWAY.search(words(name)))


def named(header: Sequence[object]) -> list[str]:
    """With "column 3" for a third that has no name."""
    return [
        f"column {place}" if name is None or not str(name).strip() else str(name)
        for place, name in enumerate(header, 1)
    ]


@dataclass(frozen=True)
class Matcher:
    """A schema, with the user's own mapping of roles to columns laid over it."""

    schema: Schema
    mapped: Mapping[str, str]
    source: str
    # The line that the user says holds the names, or 0 if none does.
    header_row: int | None = None
    # Columns that the user named and that play no role, such as those to display.
    others: Sequence[str] = ()

    @property
    def paths(self) -> list[str]:
        """The names that may lead to a field within another."""
        roles = (name for role, name in self.mapped.items() if role in self.schema.roles)
        return [name for name in dict.fromkeys((*roles, *self.others)) if "." in name]

    def positions(self, header: Sequence[object]) -> Positions:
        names = [simplified(name) for name in header]
        found: Positions = {}
        for role, column in self.mapped.items():
            if role in self.schema.roles and simplified(column) in names:
                found[role] = header.index(column) if column in header else names.index(simplified(column))
            elif role in self.schema.roles and column in named(header):
                found[role] = named(header).index(column)
        for role, aliases in self.schema.roles.items():
            if self.mapped.get(role) == NO_COLUMN:
                continue
            free = (names.index(name) for name in map(simplified, aliases) if name in names)
            position = next((index for index in free if index not in found.values()), None)
            if role not in found and position is not None:
                found[role] = position
        return found

    def missing(self, header: Sequence[object]) -> list[tuple[str, ...]]:
        found = self.positions(header)
        return [group for group in self.schema.groups if not found.keys() & set(group)]

    def needed(self, positions: Positions) -> list[set[int]]:
        return [{positions[role] for role in group if role in positions} for group in self.schema.groups]

    def require(self, header: Sequence[object], line: int | None = None) -> Positions:
        if self.missing(header):
            raise self.unknown(header)
        found = self.positions(header)
        names = [simplified(name) for name in named(header)]
        for role, position in found.items():
            name = header[position]
            chosen = self.mapped.get(role) == name and header.count(name) == 1
            # Elasticsearch's `_id` often stands beside an `id`, and their values decide.
            ids = names[position] == "id" and header.count(name) == 1
            if names.count(names[position]) > 1 and not (chosen or ids):
                raise InputError(self.source, f"two columns are named {name!r}. Rename or remove one.", line)
        return found

    def unknown(
        self, header: Sequence[object], line: int | None = None, inner: Iterable[str] = ()
    ) -> UnknownColumnsError:
        """`line` is where the header was taken from, in a file that has rows to choose among."""
        found = list(dict.fromkeys([*named(header), *inner])) if inner else named(header)
        groups = self.missing(header)
        missing = [group[0] for group in groups]
        listed = ", ".join(shown(name) for name in found[:60]) + (", ..." if len(found) > 60 else "")
        problem = Message(
            f"cannot be read as {self.schema.kind}: no column for {', '.join(map(' or '.join, groups))}. "
            f"The columns found are {listed or 'none'}. Map them with",
            *(part for role in missing for part in (" ", Option("column", f"{role}=COLUMN"))),
            ", or name them in a header row.",
        )
        if line:
            problem += Message(
                f" If line {line} does not hold their names, give the line that does, or 0 for none, with ",
                Option("header_row"),
                ".",
            )
        error = UnknownColumnsError(self.source, problem, found, missing)
        error.header_row = line
        return error

    def no_table(self, looks_like: str) -> UnknownColumnsError:
        """For a file in which no choice of columns could help."""
        missing = [group[0] for group in self.schema.groups]
        also = f", or {self.schema.also}" if self.schema.also else ""
        problem = (
            f"cannot be read as {self.schema.kind}: it looks like {looks_like}. "
            f"Give a table with columns for {', '.join(map(' or '.join, self.schema.groups))}{also}."
        )
        return UnknownColumnsError(self.source, problem, (), missing)

    def likeliest(self, rows: Sequence[Sequence[object]]) -> Sequence[object]:
        """Of rows that are not a complete header, the one that was most likely meant as one."""
        return rows[header_among(rows, lambda row: len(self.positions(row)))] if rows else ()


def unused_mappings(options: ReadOptions, readings: Iterable[Reading]) -> list[str]:
    """A mapping is offered to every input, so only all of them together show that one is misspelt."""
    used = {
        (role, simplified(name))
        for reading in readings
        for role, path in reading.columns.items()
        for name in (path, path.partition(".")[0])
    }
    return [
        Message(
            Option("column", f"{role}={name}"),
            " had no effect: no input has both that role and that column. "
            f"The roles found are {', '.join(sorted({role for role, _ in used}))}.",
        )
        for role, name in options.columns.items()
        if (role, simplified(name)) not in used and name != NO_COLUMN
    ]


def could_each_hold(role: str, what: str, names: Sequence[str], chosen: str, rival: str) -> Message:
    return Message(
        f"the columns {listed(names)} could each hold {what}, and {chosen} was read. Choose with ",
        column_option(role, chosen),
        " or ",
        column_option(role, rival),
        ".",
    )


def column_option(role: str, name: str) -> Option:
    """Quoted where a shell would split it."""
    return Option("column", f'"{role}={name}"' if re.search(r"[^\w.+-]", name) else f"{role}={name}")


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], limit: int = 5) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(name if len(name) <= 80 else name[:77] + "..." for name in names[:limit]) + more
