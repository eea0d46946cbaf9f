"""What the gate's commands share: their options, the table of rules, and the exit status."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.options import BLOCKED, NEEDS_LABELS
from judging.cli.render import show
from judging.render.blocks import Paragraph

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
    from judging.workflows.gates import documents, wording

    # A log is read from its end, so the answer comes after the rules.
    headline, *blocks = documents.verdict_blocks(result)
    blocks.append(headline)
    if advice := wording.about_workspace(result):
        blocks.append(Paragraph(advice))
    if not result.in_workspace or result.in_workspace.command:
        blocks += documents.labelling_blocks(result)
    show(blocks)


def exit_status(result: "GateResult") -> int:
    return {"block": BLOCKED, "needs_labels": NEEDS_LABELS}.get(result.status, 0)
