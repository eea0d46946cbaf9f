import click

from judging.cli.confirming import confirm, yes_option
from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say


@click.command("delete")
@click.argument("name")
@yes_option
@common_options
def command(name: str, yes: bool) -> None:
    """Delete a comparison with its grades. It says what will go, and asks first.

    NAME can also be a main qrels version, a stored run or a stored query set that no comparison uses.
    To hide a comparison and keep its grades, use `archive`.
    """
    removal = open_workbench().removal
    if not yes:
        confirm("delete", removal.delete(name, dry_run=True).what_goes)
    deletion = removal.delete(name)
    told = f"Deleted {deletion.name}." + "".join(f"\n  {line}" for line in deletion.what_goes if yes)
    emit(deletion.to_json(), deletion.warnings, lambda: say(told))
