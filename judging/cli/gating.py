"""What the gate's commands share: their options, the table of rules, and the exit status."""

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
    show_table(wording.HEADERS, map(wording.cells, result.verdicts), numeric=wording.NUMERIC)
    say()
    for note in wording.notes(result):
        say(note)
    say(wording.summary(result), bold=True)
    if result.command:
        say(f"\n{wording.how_to_label(result)}\n  {result.command}\n{wording.after_labelling(result)}")


def exit_status(result: "GateResult") -> int:
    return {"block": BLOCKED, "needs_labels": NEEDS_LABELS}.get(result.status, 0)
