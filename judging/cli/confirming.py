"""Asking before something goes for good."""

import sys
from collections.abc import Iterable

import click

from judging.cli.render import literal
from judging.errors import JudgingError

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def confirm(verb: str, what_goes: Iterable[str], warnings: Iterable[str] = ()) -> None:
    """Raises unless the user agrees. It writes to standard error, which leaves --json's output clean."""
    lines = [f"This will {verb}, for good:", *(f"  {line}" for line in what_goes)]
    for line in (*lines, *(f"Warning: {warning}" for warning in warnings)):
        click.echo(literal(line), err=True)
    click.echo("Go ahead? [y/N] ", err=True, nl=False)
    reply = sys.stdin.readline() if sys.stdin else ""
    if not (sys.stdin and sys.stdin.isatty()):
        click.echo(err=True)
    if reply.strip().lower() not in ("y", "yes"):
        raise JudgingError(
            f"Nothing was {verb}d." + ("" if reply else " To go ahead without being asked, add --yes.")
        )


def confirm_on_a_terminal(lapsing: str) -> None:
    """For a change that can be taken back, so a script is told, and not stopped."""
    click.echo(literal(lapsing), err=True)
    if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() and not click.confirm("Go ahead?", err=True):
        raise JudgingError("Nothing was changed.")
