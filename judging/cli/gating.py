"""What the gate's commands share: their options, the table of rules, and the exit status."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.options import BLOCKED, NEEDS_LABELS, Command
from judging.cli.render import show
from judging.render.blocks import Headline, Paragraph

if TYPE_CHECKING:
    from judging.gate import GateResult
    from judging.workbench import Workbench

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


prepare_option = click.option(
    "--prepare",
    metavar="COMMAND",
    help="A shell command that builds the index, run in each revision's files.",
)


open_option = click.option(
    "--open",
    "open_app",
    is_flag=True,
    help="Grade what is missing in the browser, and add it to the labels file.",
)


def search_options(command: Command) -> Command:
    """What to capture in each git revision."""
    retriever = click.option(
        "--retriever",
        metavar="MODULE:FUNCTION",
        help="A function, called with a query's text and the settings.",
    )
    engine = click.option(
        "--engine", type=PATH, metavar="FILE", help="Instead of a retriever: an engine file."
    )
    return retriever(engine(prepare_option(command)))


def announce(step: str, share: float | None) -> None:
    """In lines, since the user's own processes write to the terminal meanwhile."""
    click.echo(f"{step}.", err=True)


def grading(workbench: "Workbench", open_app: bool) -> Callable[[str], None] | None:
    from judging.cli.workload import open_queue

    return partial(open_queue, workbench) if open_app else None


def show_gate(result: "GateResult") -> None:
    from judging.gate import documents, wording

    # A log is read from its end, so the answer comes after the rules.
    _, *blocks = documents.verdict_blocks(result)
    blocks += [Paragraph(wording.answer(result)), Headline(wording.summary(result))]
    if advice := wording.about_workspace(result):
        blocks.append(Paragraph(advice))
    if not result.in_workspace or result.in_workspace.command:
        blocks += documents.labelling_blocks(result)
    show(blocks)


def exit_status(result: "GateResult") -> int:
    return {"block": BLOCKED, "needs_labels": NEEDS_LABELS}.get(result.status, 0)
