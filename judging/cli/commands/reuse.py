import click

from judging.cli.options import common_options, open_workbench
from judging.cli.workload import emit_workload


@click.command("reuse")
@click.argument("name")
@common_options
def command(name: str) -> None:
    """Take over earlier comparisons' grades for the same query and text.

    Each keeps its labeller, and records the version that it came from.
    """
    emit_workload(open_workbench().comparisons.reuse(name))
