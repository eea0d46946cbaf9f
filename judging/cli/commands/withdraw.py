from dataclasses import asdict

import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say


@click.command("withdraw")
@click.argument("name")
@click.argument("labeller")
@click.option("--undo", is_flag=True, help="Bring the grades back.")
@common_options
def command(name: str, labeller: str, undo: bool) -> None:
    """Take one labeller's grades out of the scores, or bring them back.

    The log keeps them. Pairs that nobody else graded are queued again.
    """
    withdrawal = open_workbench().review.withdraw(name, labeller, not undo)
    emit(asdict(withdrawal), (), lambda: say(withdrawal.summary))
