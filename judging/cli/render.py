"""Terminal output. Users' text is printed as text: never as markup, never as control codes."""

import io
import json
import re
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any

import click

from judging.cli.options import wants_json

# Direction overrides too, which would reorder the rest of the line.
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Fitting takes about a millisecond a row.
_MOST_ROWS_TO_FIT = 500
_WIDEST_PADDING = 120
_PARAGRAPH_WIDTH = 100


def literal(text: str) -> str:
    return _CONTROL_CODES.sub(lambda found: repr(found.group())[1:-1], text)


def emit(result: Mapping[str, Any], warnings: Iterable[str], readable: Callable[[], None]) -> None:
    """With --json, prints `result` as one object; otherwise the warnings, then what `readable` prints."""
    if wants_json():
        click.echo(json.dumps({**result, "warnings": list(warnings)}, allow_nan=False))
        return
    for warning in warnings:
        click.echo(f"Warning: {literal(warning)}", err=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows is in a code page that lacks most scripts.
        sys.stdout.reconfigure(errors="backslashreplace")
    readable()


def show_error(message: str) -> None:
    click.echo(f"Error: {literal(message)}", err=True)
    if wants_json():
        click.echo(json.dumps({"error": message, "warnings": []}))


def say(text: str = "", *, bold: bool = False) -> None:
    click.secho(literal(text), bold=bold or None)


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, _PARAGRAPH_WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, numeric: Iterable[int] = ()
) -> None:
    """Aligned columns, a row to a line. Those whose index is in `numeric` align right."""
    lines = [[literal(str(cell)).replace("\n", " ").replace("\t", " ") for cell in row] for row in rows]
    right = set(numeric)
    if sys.stdout.isatty() and len(lines) <= _MOST_ROWS_TO_FIT:
        _fit_to_terminal(headers, lines, right)
        return
    # A log or a pipe has no width to fit, and a row that stays on one line can be searched.
    lines = [list(map(literal, headers)), *lines] if any(headers) else lines
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip_longest(*lines, fillvalue="")]
    for line in lines:
        cells = (
            cell.rjust(widths[place]) if place in right else cell.ljust(widths[place])
            for place, cell in enumerate(line)
        )
        click.echo("  ".join(cells).rstrip())


def _fit_to_terminal(headers: Sequence[str], lines: Sequence[Sequence[str]], right: set[int]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, show_header=any(headers))
    for place, header in enumerate(headers):
        table.add_column(
            Text(literal(header)), justify="right" if place in right else "left", overflow="fold"
        )
    for line in lines:
        table.add_row(*map(Text, line))
    Console().print(table)


@contextmanager
def progress() -> Iterator[Callable[[str, float | None], None]]:
    """Yields a callback that shows long work on standard error: a bar on a terminal, lines in a log."""
    if not sys.stderr.isatty():
        yield _LoggedProgress()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda step, share: bar.update(task, description=literal(step), completed=share or 0)


class _LoggedProgress:
    """Stays silent for quick work, then prints at most a line every few seconds."""

    QUIET_SECONDS = 2

    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def __call__(self, step: str, share: float | None) -> None:
        if time.monotonic() - self._last_line >= self.QUIET_SECONDS:
            self._last_line = time.monotonic()
            click.echo(literal(step) + ("" if share is None else f" ({share:.0%})"), err=True)
