"""Blocks as Markdown, for a pull request or a wiki. Users' text stays text."""

import re
from collections.abc import Iterable

from judging.render.blocks import (
    Badge,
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

_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# A word, between the punctuation of its sentence. A span that is code already counts as one word.
_WORD = re.compile(r"""([("']*)(`[^`]+`|\S+?)([)"'.,;:?]*)(?=\s|$)""")
# Figures and ordinary words: nothing that a host could take for markup, a link, a mention or an issue.
_HARMLESS = re.compile(r"(?!gh-\d)(?:[+x-]?\d[\d,./]*%?|[^\W_]+(?:['’-][^\W_]+)*|-)", re.IGNORECASE)
_OPENS_A_BLOCK = re.compile(r"^(\d*)([-+>=<]|(?<=\d)[.)](?= |$))")


def render(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"#### {_prose(block.text)}"
        case Headline():
            return f"### {_prose(block.text)}\n\n{_line(block.more)}".rstrip()
        case Paragraph():
            return f"**{_prose(block.lead)}** {_prose(block.text)}" if block.lead else _line(block.text)
        case Caution():
            return f"> **Warning:** {_prose(block.text)}"
        case Notes():
            return "\n".join(f"- {_line(line)}" for line in block.lines)
        case Command():
            fence = _fence_for(block.line, 3)
            return f"{fence}sh\n{printable(block.line)}\n{fence}"
        case Questions():
            return "\n".join(f"- **{_prose(asked)}** {_prose(answer)}" for asked, answer in block.answers)
        case Figures():
            return "\n".join(f"- {_line(name)}: {_prose(value)}" for name, value in block.values)
        case Table():
            return _table(block)
    return ""


def printable(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: ascii(found.group())[1:-1], text)


def _fence_for(text: str, shortest: int) -> str:
    return "`" * max(shortest, *(len(run) + 1 for run in re.findall("`*", text)))


def _code(text: str) -> str:
    """Only a code span keeps a link, a mention or an issue number from coming alive."""
    flat = printable(" ".join(text.split()))
    fence = _fence_for(flat, 1)
    return f"{fence} {flat} {fence}" if "`" in flat else f"`{flat or ' '}`"


def _prose(text: str) -> str:
    """A sentence may quote a name anywhere, so every word that is not plainly harmless becomes code."""

    def safe(found: re.Match[str]) -> str:
        before, word, after = found.groups()
        if _HARMLESS.fullmatch(word) or re.fullmatch("`[^`]+`", word) or found.group() in ("<", ">", "="):
            return found.group()
        return before + _code(word) + after

    return _WORD.sub(safe, printable(" ".join(text.split())))


def _line(text: str) -> str:
    return _OPENS_A_BLOCK.sub(r"\1\\\2", _prose(text))


def _table(table: Table) -> str:
    def cell(place: int, value: str | Badge) -> str:
        if isinstance(value, Badge):
            return f"**{_prose(value.text)}**" if value.tone in ("bad", "caution") else _prose(value.text)
        return _code(value) if value and place in table.quoted else _prose(value)

    rule = ["---:" if place in table.numeric else "---" for place in range(len(table.headers))]
    rows = [
        list(map(_prose, table.headers)),
        rule,
        *([cell(*one) for one in enumerate(row)] for row in table.rows),
    ]
    # Parsers differ on whether a backslash before a bar is itself escaped, so the two are kept apart.
    safe = ([one.replace("\\|", "\\ |").replace("|", "\\|") for one in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in safe)
