import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say
from judging.cli.workload import command_line
from judging.errors import counted

_CAUTION = (
    "The new grades cover what the compared runs found. Another run's other results count as 0 "
    "until they are graded, so check its judged share."
)


@click.command("promote")
@click.argument("name", nargs=-1)
@click.option(
    "--all", "--pool", "whole_pool", is_flag=True, help="The whole pool: every comparison with grades."
)
@click.option(
    "--version", metavar="V", help="The new version's name. Default: the diff-only one's, less -diffonly."
)
@common_options
def command(name: tuple[str, ...], whole_pool: bool, version: str | None) -> None:
    """Merge diff-only grades into a new main qrels version. The old versions stay as they are.

    Name one comparison or several, or give --all.
    """
    if bool(name) == whole_pool:
        raise click.UsageError("Name the comparisons to promote, or else give --all for the whole pool.")
    made = open_workbench().versions.promote(name or None, version)

    def show() -> None:
        say(f"{made.name} holds {counted(made.grades, 'grade')}. Give its name to `compare` as --qrels.")
        say(f"Write it to a file: {command_line('export', made.name)}")

    emit({**vars(made), "version": made.name}, [_CAUTION, *made.warnings], show)
