import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say


@click.command("rename")
@click.argument("old")
@click.argument("new")
@common_options
def command(old: str, new: str) -> None:
    """Give a comparison another name. Its grades and its version's name stay."""
    name = open_workbench().comparisons.rename(old, new)
    told = f"{old} is now {name}. Labellers' links name a comparison, so send them new ones."
    emit({"name": name, "old_name": old}, (), lambda: say(told))
