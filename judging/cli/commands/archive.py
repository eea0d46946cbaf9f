import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say


@click.command("archive")
@click.argument("name")
@click.option("--undo", is_flag=True, help="Bring it back.")
@common_options
def command(name: str, undo: bool) -> None:
    """Hide a comparison, or bring it back. It keeps its grades, and still opens by name."""
    open_workbench().comparisons.archive(name, not undo)
    emit(
        {"name": name, "archived": not undo}, (), lambda: say(f"{name} is {'back' if undo else 'archived'}.")
    )
