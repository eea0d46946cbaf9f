"""Markdown in which users' text stays text."""

import re
from collections.abc import Collection, Iterable, Sequence

_NOT_IN_XML = re.compile("[^\t\n -~\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def printable(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: ascii(found.group())[1:-1], text)


def fence_for(text: str, shortest: int) -> str:
    return "`" * max(shortest, *(len(run) + 1 for run in re.findall("`*", text)))


def code(text: str) -> str:
    """Only a code span keeps a link, a mention or an issue number from coming alive."""
    flat = printable(" ".join(text.split()))
    fence = fence_for(flat, 1)
    return f"{fence} {flat} {fence}" if "`" in flat else f"`{flat or ' '}`"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[int]) -> str:
    rule = ["---:" if index in numeric else "---" for index in range(len(headers))]
    # Parsers differ on whether a backslash before a bar is itself escaped, so the two are kept apart.
    safe = (
        [cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in row] for row in (headers, rule, *rows)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in safe)
