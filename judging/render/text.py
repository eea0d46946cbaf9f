"""Blocks as plain text, for a terminal or a log. Users' text is never printed as control codes."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate, zip_longest

from judging.render.blocks import (
    Block,
    Caution,
    Command,
    Figures,
    Heading,
    Headline,
    Notes,
    Paragraph,
    Questions,
    Table,
)

WIDTH = 100

# Direction overrides too, which would reorder the rest of the line.
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A command or a setting in quotes stays on one line.
_TO_COPY = re.compile(r"(?<= )([`'])[^`'\n]{1,70}\1")
_WIDEST_PADDING, _NARROWEST_COLUMN = 120, 8
# These follow the block before them with no blank line, unless that is one of the large ones.
_CLOSE = (Caution, Command)
_LARGE = (Table, Questions)


def literal(text: str) -> str:
    return _CONTROL_CODES.sub(lambda found: repr(found.group())[1:-1], text)


def render(blocks: Iterable[Block]) -> str:
    return "\n".join(line for _, lines in laid_out(blocks) for line in lines)


def laid_out(blocks: Iterable[Block]) -> Iterator[tuple[Block | None, list[str]]]:
    """Each block with its lines, and None with the blank line between two of them."""
    before: Block | None = None
    for block in blocks:
        if not (lines := _lines(block)):
            continue
        close = isinstance(before, Heading) or (isinstance(block, _CLOSE) and not isinstance(before, _LARGE))
        if before and not close:
            yield None, [""]
        yield block, lines
        before = block


def _lines(block: Block) -> list[str]:
    match block:
        case Heading():
            return wrapped(block.text)
        case Headline():
            return wrapped(f"{block.text} {block.more}")
        case Paragraph():
            return wrapped(f"{block.lead} {block.text}".strip())
        case Caution():
            return wrapped(block.text if block.kind == "provisional" else f"Warning: {block.text}")
        case Notes():
            return [line for note in block.lines for line in wrapped(note)]
        case Command():
            return [f"  {line}" for line in literal(block.line).split("\n")]
        case Questions():
            return [line for asked, answer in block.answers for line in (asked, *wrapped(answer, "  "))]
        case Figures():
            return wrapped("; ".join(f"{name}: {value}" for name, value in block.values))
        case Table():
            return _table(block)
    return []


def wrapped(text: str, indent: str = "") -> list[str]:
    # No control code is left after `literal`, so one can stand for a space that must not break.
    held = _TO_COPY.sub(lambda found: found.group().replace(" ", "\0"), literal(text))
    lines = textwrap.wrap(
        held, WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in lines]


def one_line(cell: object) -> str:
    return literal(str(cell)).replace("\n", " ").replace("\t", " ")


def _table(table: Table) -> list[str]:
    """A row stays on one line, where it can be searched for."""
    rows = [list(map(one_line, row)) for row in ([table.headers] * any(table.headers) + list(table.rows))]
    widths = [min(max(map(_width, column)), _WIDEST_PADDING) for column in zip_longest(*rows, fillvalue="")]
    if table.fitted and table.quoted:
        for _ in range(sum(widths) + 2 * (len(widths) - 1) - WIDTH):
            widest = max(table.quoted, key=widths.__getitem__)
            widths[widest] -= widths[widest] > _NARROWEST_COLUMN
        rows = [[_cut(cell, width) for cell, width in zip(row, widths, strict=False)] for row in rows]

    def padded(place: int, cell: str) -> str:
        room = " " * (widths[place] - _width(cell))
        return room + cell if place in table.numeric else cell + room

    return ["  ".join(padded(*one) for one in enumerate(row)).rstrip() for row in rows]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(one) in "WF") - bool(unicodedata.combining(one)) for one in text
    )


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    return text[: sum(end <= width - 3 for end in accumulate(map(_width, text[: 2 * width])))] + "..."
