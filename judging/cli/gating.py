"""What the gate's commands share: their options, the table of rules, and the exit status."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.options import BLOCKED, NEEDS_LABELS
from judging.cli.render import say, show_table

if TYPE_CHECKING:
    from judging.workflows.gates import GateResult

PATH = click.Path(path_type=Path)

config_option = click.option(
    "--config", type=PATH, default="ship-gate.yaml", show_default=True, metavar="FILE", help="The gate file."
)
qrels_option = click.option(
    "--qrels",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Exported diff-only labels, besides those that the gate file lists. Repeatable.",
)


def show_gate(result: "GateResult") -> None:
    from judging.workflows.gates import wording

    say(wording.title(result) + "\n")
    rows = [wording.HEADERS, *map(wording.cells, result.verdicts)]
    notes = wording.notes(result)
    width = sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True))
    if sys.stdout.isatty() and width > shutil.get_terminal_size().columns:
        # The reasons go below the table, so that each rule keeps to one row.
        notes = [*(f"{row[0]}: {row[-1]}." for row in rows[1:] if row[-1]), *notes]
        rows = [row[:-1] for row in rows]
    show_table(rows[0], rows[1:], numeric=wording.NUMERIC)
    say()
    for note in notes:
        say(note)
    say(wording.summary(result), bold=True)
    if advice := wording.about_workspace(result):
        say(f"\n{advice}")
    if result.command and not (result.in_workspace and not result.in_workspace.command):
        say(f"\n{wording.how_to_label(result)}\n  {result.command}\n{wording.after_labelling(result)}")


def exit_status(result: "GateResult") -> int:
    return {"block": BLOCKED, "needs_labels": NEEDS_LABELS}.get(result.status, 0)
