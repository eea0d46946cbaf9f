"""Terminal output. Users' text is printed as text: never as markup, never as control codes."""

import io
import json
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from judging.cli.options import wants_json
from judging.render import text
from judging.render.blocks import Block, Heading, Headline, Table
from judging.render.text import literal as literal

# Fitting takes about a millisecond a row.
_MOST_ROWS_TO_FIT = 500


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


def say(words: str = "", *, bold: bool = False) -> None:
    click.secho(literal(words), bold=bold or None)


def show(blocks: Iterable[Block]) -> None:
    for block, lines in text.laid_out(blocks):
        if isinstance(block, Table) and _needs_folding(lines):
            _fit_to_terminal(block)
        else:
            click.secho("\n".join(lines), bold=isinstance(block, Headline | Heading) or None)


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, numeric: Iterable[int] = ()
) -> None:
    """Aligned columns. Those whose index is in `numeric` align right."""
    show([Table(headers, [list(map(str, row)) for row in rows], set(numeric))])


def _needs_folding(lines: Sequence[str]) -> bool:
    """A log or a pipe has no width to fit."""
    too_wide = max(map(len, lines)) > shutil.get_terminal_size().columns
    return too_wide and sys.stdout.isatty() and len(lines) <= _MOST_ROWS_TO_FIT


def _fit_to_terminal(block: Table) -> None:
    from rich import console, table
    from rich.text import Text

    fitted = table.Table(box=None, pad_edge=False, show_header=any(block.headers))
    for place, header in enumerate(block.headers):
        fitted.add_column(
            Text(literal(header)), justify="right" if place in block.numeric else "left", overflow="fold"
        )
    for row in block.rows:
        fitted.add_row(*(Text(text.one_line(cell)) for cell in row))
    console.Console().print(fitted)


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
