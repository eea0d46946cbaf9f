import click

from judging.cli.options import common_options, open_workbench
from judging.cli.workload import emit_workload


@click.command("reuse")
@click.argument("name")
@common_options
def command(name: str) -> None:
    """Count other comparisons' grades for the same query and text.

    Nothing is copied, so later grades, corrections and withdrawals carry over. Where a text is missing, its id
    stands in. To go by texts alone, or to stop, use `configure --pool`.
    """
    emit_workload(open_workbench().comparisons.reuse(name))
