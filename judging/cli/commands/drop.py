import click

from judging.cli.confirming import confirm_on_a_terminal
from judging.cli.options import common_options, open_workbench
from judging.cli.workload import emit_workload


@click.command("drop")
@click.argument("name")
@click.argument("run")
@common_options
def command(name: str, run: str) -> None:
    """Take a run out of a comparison. Every grade stays, and `add` brings the run back by its name."""
    emit_workload(open_workbench().comparisons.drop(name, run, confirm=confirm_on_a_terminal))
