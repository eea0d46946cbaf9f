"""Tables in plain text: with a header and a separator, or in a layout that is known by its fields."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from storage.errors import UnknownColumnsError
from storage.formats import limits
from storage.formats.tables.columns import NO_COLUMN, Headerless, Matcher, named, shown, simplified
from storage.formats.tables.headers import header_among
from storage.formats.tables.rows import Row, Shape, comma_columns
from storage.formats.tables.streams import Block, InputFile
from storage.formats.tables.table import SAMPLE_ROWS, Table, rows_above

SEPARATORS = {
    "\t": "TSV",
    ",": "CSV",
    ";": "CSV with semicolons",
    "|": "text separated by bars",
    None: "text separated by spaces",
}

split_on_spaces = re.compile(r"[^ \t]+").findall

QUEPID = "Quepid CSV"

_MOST_TITLES = 3
# Quepid doubles every quote, but wraps a field only if it holds a comma or a line break.
_QUEPID_FIELD = re.compile(r'(?:"((?:[^"]|"")*+)"|((?!"(?:"")*+(?!"))[^,\n]*))(?:,|\Z)')

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class TextRows:
    """Splits a file's lines into rows."""

    file: InputFile
    layout: Headerless
    shape: Shape
    # The last line above the rows, or 0.
    header_line: int = 0
    # How many fields a tab-separated line needs, if those after them are optional.
    least_fields: int | None = None
    # The lines of the file's other tables.
    foreign: frozenset[int] = frozenset()

    def __call__(self, blocks: Iterable[Block] | None = None) -> Iterator[Row]:
        lines = self.file.lines(blocks)
        fields, separator = list(self.layout.fields), self.layout.separator
        for number, line in lines:
            if number <= self.header_line or number in self.foreign:
                continue
            if separator is None:
                cells = split_on_spaces(line)
                if not cells or cells[0][0] == "#":
                    continue
            else:
                cells = self._split(separator, number, line, lines)
                if not any(cells):
                    continue
                whole = len(cells) == len(fields) and all(cells) and not cells[0].startswith("Total")
                if not whole and self.shape.leaves_out(number, cells, len(fields)):
                    continue
            if len(cells) != len(fields):
                if line[0] == "#" and len(cells) < len(fields):
                    continue
                cells = self._fitted(cells, number, line)
            # Files that were joined with `cat` repeat their header.
            if cells != fields:
                yield Row(self.shape, number, cells)

    def _split(self, separator: str, number: int, line: str, rest: Lines) -> list[str]:
        if not self.layout.quoted or '"' not in line:
            splits = len(self.layout.fields) - 1 if self.layout.open_ended else -1
            return [cell.strip() for cell in line.split(separator, splits)]
        taken = [line]
        if self.layout.name == QUEPID and (cells := _quepid_cells(self._record(number, taken, rest))):
            return cells
        try:
            cells = next(_reader(self._record(number, taken, rest), separator))
        except csv.Error:
            # Many programs write tab-separated text with no quoting at all.
            if separator == "\t" and len(taken) == 1:
                return [cell.strip() for cell in line.split(separator)]
            raise self.file.error(
                f"a quotation mark is unmatched in {shown(line)}. "
                'Put the whole field in quotes, and write each quote inside it as "".',
                number,
            ) from None
        if separator == "\t" and len(taken) > 1 and {one.count("\t") for one in taken} == {len(cells) - 1}:
            raise self.file.error(
                f"the quotation mark in {shown(line)} joins {len(taken)} lines that look like whole rows. "
                'Put each field that holds a quote in quotes, and write the quote as "".',
                number,
            )
        return [cell if _is_quoted_padding(cell, taken) else cell.strip() for cell in cells]

    def _record(self, number: int, taken: list[str], rest: Lines) -> Iterator[str]:
        """The first line, then as many more as the CSV reader asks for."""
        size = len(taken[0])
        yield from [line + "\n" for line in taken]
        for _, line in rest:
            taken.append(line)
            size += len(line) + 1
            if size > limits.MAX_LINE_BYTES:
                raise self.file.error(
                    f"a quoted field runs past the limit of {limits.MAX_LINE_BYTES // limits.MB} MB. "
                    "Close its quotation mark.",
                    number,
                )
            yield line + "\n"
        taken.append("")

    def _fitted(self, cells: list[str], number: int, line: str) -> list[str]:
        fields, separator = self.layout.fields, self.layout.separator
        if len(cells) > len(fields) and not any(cells[len(fields) :]):
            return cells[: len(fields)]
        # A query with no results.
        if self.layout.name == QUEPID and len(cells) == self.shape.positions["query_id"] + 1:
            return cells + [""] * (len(fields) - len(cells))
        # Editors trim the tabs of empty cells at the end of a line.
        if separator == "\t" and self.least_fields and self.least_fields <= len(cells) < len(fields):
            return cells + [""] * (len(fields) - len(cells))
        if len(cells) < len(fields):
            fix = "Complete the line, or remove it."
        elif separator is None:
            fix = "Remove the extra fields. If an id holds a space, save the file as CSV or JSON."
        else:
            fix = f"Remove the extra fields, or put quotes around a value that holds {separator!r}."
        raise self.file.error(
            f"found {len(cells)} field{'s' * (len(cells) != 1)} in {shown(line)}, "
            f"but this {self.layout.name} file has {len(fields)} ({', '.join(fields[:12])}). {fix}",
            number,
        )


def _reader(lines: Iterable[str], separator: str, *, strict: bool = True) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _quepid_cells(lines: Iterator[str]) -> list[str] | None:
    """None if the record is broken, for the CSV reader to say how."""
    cells: list[str] = []
    text, at = next(lines)[:-1], 0
    while True:
        if found := _QUEPID_FIELD.match(text, at):
            cells.append((found[2] if found[1] is None else found[1]).replace('""', '"').strip())
            at = found.end()
            if not found[0].endswith(","):
                return cells
            continue
        more = [text]
        # An open field can close only on a line with a quote.
        for line in lines:
            more.append(line[:-1])
            if '"' in line.replace('""', ""):
                break
        if len(more) == 1 or '"' in text[at + 1 :].replace('""', ""):
            return None
        text = "\n".join(more)


def _is_quoted_padding(cell: str, lines: Sequence[str]) -> bool:
    """Spaces inside quotes belong to the value. Those outside only line the columns up."""
    return cell != cell.strip() and '"' + cell.replace('"', '""') + '"' in "\n".join(lines)


def split_line(line: str, separator: str | None) -> list[str]:
    """A sampled line's cells, without the empty ones at its end."""
    if separator is None:
        return split_on_spaces(line)
    cells = [cell.strip() for cell in next(_reader([line], separator, strict=False), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def open_text(file: InputFile, matcher: Matcher) -> Table:
    filled = ((number, line) for number, line in file.lines() if line.strip(" \t,;|"))
    # A header is short, and the start of a long line shows its layout.
    sample = ((number, line[:20_000]) for number, line in filled)
    lines = list(islice((entry for entry in sample if not entry[1].lstrip().startswith("#")), SAMPLE_ROWS))
    for number, line in lines[:2]:
        if "\0" in line:
            raise file.has_nul(number)
    if matcher.header_row is not None and lines:
        return _with_given_header(file, matcher, matcher.header_row, lines)
    table = _with_header(file, matcher, lines) or _without_header(file, matcher, lines)
    if table is None:
        comments = [(number, line) for number, line in islice(file.lines(), SAMPLE_ROWS) if line[:1] == "#"]
        table = _with_header(file, matcher, comments, spaces=False) if lines else None
    if table is not None:
        return table
    if not lines:
        # Whether an empty file will do is for the caller to say.
        return Table("empty", (), Shape(str(file.path), {}), lambda: iter(()), file.path)
    raise _unknown(matcher, lines)


def _with_given_header(
    file: InputFile, matcher: Matcher, number: int, lines: Sequence[tuple[int, str]]
) -> Table:
    start = list(islice(((at, line[:20_000]) for at, line in file.lines() if at >= number), SAMPLE_ROWS))
    if not start:
        raise file.error(f"it has no line {number} to take the columns' names from. Give another header row.")
    if number:
        separator = separator_of([line for _, line in start])
        return _under_header(file, matcher, number, split_line(start[0][1], separator), separator, start[1:])
    separator = separator_of([line for _, line in lines])
    width = max(len(split_line(line, separator)) for _, line in lines)
    if matcher.missing([""] * width) and (table := _without_header(file, matcher, lines)):
        return table
    return _under_header(file, matcher, 0, [""] * width, separator, lines)


def _under_header(
    file: InputFile,
    matcher: Matcher,
    number: int,
    header: Sequence[str],
    separator: str | None,
    below: Sequence[tuple[int, str]],
) -> Table:
    positions = matcher.require(header, number)
    shape = Shape(str(file.path), positions, needed=matcher.needed(positions))
    quepid = separator == "," and {"querytext", "docid", "docposition"} <= set(map(simplified, header))
    name = (
        QUEPID if quepid and matcher.schema.roles.keys() >= {"query_id", "doc_id"} else SEPARATORS[separator]
    )
    needed = [shape.positions.get(role, 0) for group in matcher.schema.groups for role in group]
    rows = TextRows(
        file, Headerless(name, tuple(header), separator, quoted=True), shape, number, max([1, *needed]) + 1
    )
    foreign = frozenset(_other_tables(file, number, header, separator) if "count" in positions else ())
    table = _table(replace(rows, foreign=foreign), [one for one in below if one[0] not in foreign])
    unread = f"line {min(foreign, default=0)} starts a table with other columns, and no such table was read."
    return replace(table, header_row=number, warnings=(unread,) if foreign else ())


def _other_tables(
    file: InputFile, number: int, header: Sequence[str], separator: str | None
) -> Iterator[int]:
    """A report that opens with a rule, as Google Analytics' do, has a blank line before each further header."""
    if not re.match(r"# ?---", next(file.lines())[1]):
        return
    after_gap = is_other = False
    for at, line in islice(file.lines(), number, None):
        if not line.strip(" \t,;"):
            after_gap = True
        elif line[0] != "#":
            cells = split_line(line, separator) if after_gap else []
            if len(cells) > 1 and not any(cell[:1].isdigit() for cell in cells[1:]):
                is_other = cells != header
            after_gap = False
            if is_other:
                yield at


def _with_header(
    file: InputFile, matcher: Matcher, lines: Sequence[tuple[int, str]], *, spaces: bool = True
) -> Table | None:
    for index, (number, line) in enumerate(lines):
        # Names are matched without their punctuation, so `,id` would pass for one tab-separated column.
        for separator in sorted(SEPARATORS, key=lambda one: one is None or one not in line):
            # Prose and titles can hold the columns' names too, but not above rows of the same width.
            header = split_line(line, separator)
            below = [split_line(later, separator) for _, later in lines[index + 1 : index + 2]]
            if separator is None and not (
                spaces and index == 0 and all(len(c) == len(header) for c in below)
            ):
                continue
            if not matcher.missing(header):
                table = _under_header(file, matcher, number, header, separator, lines[index + 1 :])
                above = [(earlier, split_line(text, separator)) for earlier, text in lines[:index]]
                return replace(table, warnings=(*rows_above(number, header, above), *table.warnings))
    return None


def _without_header(file: InputFile, matcher: Matcher, lines: Sequence[tuple[int, str]]) -> Table | None:
    recognise = matcher.schema.headerless
    titles = _title_count(lines)
    below = lines[titles:]
    try:
        layout = recognise([line for _, line in below]) if recognise and below else None
    except ValueError as error:
        raise file.error(error.args[0], below[0][0]) from None
    if layout is None:
        return None
    roles = ["system" if field == "tag" else field for field in layout.fields]
    positions = {
        role: index
        for index, role in enumerate(roles)
        if role in matcher.schema.roles and matcher.mapped.get(role) != NO_COLUMN
    }
    # A guess at the fields is open to the user's own mapping, by place.
    places = named([""] * len(roles))
    chosen = {
        role: places.index(name)
        for role, name in matcher.mapped.items()
        if name in places and role in matcher.schema.roles
    }
    positions = {role: at for role, at in positions.items() if at not in chosen.values()} | chosen
    if chosen and any(positions.keys().isdisjoint(group) for group in matcher.schema.groups):
        return None
    last_title = lines[titles - 1][0] if titles else 0
    shape = Shape(str(file.path), positions, needed=[*filter(None, matcher.needed(positions))])
    table = _table(TextRows(file, layout, shape, last_title), below)
    notes = (
        f"line {number}, {shown(line.strip())}, was taken for a title." for number, line in lines[:titles]
    )
    header = places if chosen or layout.note else table.header
    guess = [layout.note] if layout.note and not chosen else []
    return replace(table, header=header, warnings=(*notes, *guess), header_row=0, fixed=True)


def _title_count(lines: Sequence[tuple[int, str]]) -> int:
    """A title is a lone cell above tab-separated rows, padded by a spreadsheet or set off by a blank line."""
    lone = list(takewhile(lambda entry: "\t" not in entry[1].rstrip(), lines))
    if not 0 < len(lone) < len(lines) or len(lone) > _MOST_TITLES:
        return 0
    set_off = lone[-1][1].endswith("\t") or lines[len(lone)][0] > lone[-1][0] + 1
    return len(lone) if set_off and not any(" Q0 " in line for _, line in lone) else 0


def _table(rows: TextRows, lines: Sequence[tuple[int, str]]) -> Table:
    layout = rows.layout
    sample = [split_line(line, layout.separator) for _, line in lines]
    shape = replace(rows.shape, comma_columns=comma_columns(sample, layout.separator == ";"))
    return Table(layout.name, named(layout.fields), shape, replace(rows, shape=shape), rows.file.path)


def separator_of(lines: Sequence[str]) -> str | None:
    """The one that splits the most lines into the same number of cells."""

    def agreement(separator: str) -> tuple[int, int]:
        widths = Counter(
            len(next(_reader([line], separator, strict=False))) for line in lines if separator in line
        )
        # Decimal commas split the rows of a table with semicolons too, but into fewer cells.
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    best = max(("\t", ";", "|", ","), key=agreement)
    return best if agreement(best)[0] else None


def _unknown(matcher: Matcher, lines: Sequence[tuple[int, str]]) -> UnknownColumnsError:
    separator = separator_of([line for _, line in lines])
    by_line = {number: split_line(line, separator) for number, line in lines}
    if lines[0][1].lstrip().startswith("<"):
        return matcher.no_table("XML or HTML")
    if any(re.match(r'\s*\{\s*("|$)', line) for _, line in lines[1:5]):
        return matcher.no_table("JSON with other text above it, which has to be removed")
    number, first = lines[0]
    if matcher.positions([first]) and 2 * sum(
        len(split_line(line, separator or ",")) > 1 for _, line in lines
    ) < len(lines):
        return matcher.unknown([first.strip('" ')], number)
    widths = Counter(map(len, by_line.values()))
    if separator is None and len(lines) > 1 and 4 * max(widths.values()) <= 3 * len(lines):
        return matcher.no_table("plain text")
    # With a blank row for each gap.
    numbers = sorted({*by_line, *(number - 1 for number in by_line)} - {0})
    number = numbers[
        header_among([by_line.get(at, []) for at in numbers], lambda row: len(matcher.positions(row)))
    ]
    return matcher.unknown(by_line[number], number)
