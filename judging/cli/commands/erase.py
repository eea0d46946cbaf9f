import click

from judging.cli.confirming import confirm, yes_option
from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say
from judging.errors import counted


@click.command("erase")
@click.option("--doc", "docs", multiple=True, metavar="ID", help="A document, with its chunks. Repeatable.")
@click.option(
    "--query", "queries", multiple=True, metavar="ID", help="A query, with its description. Repeatable."
)
@yes_option
@common_options
def command(docs: tuple[str, ...], queries: tuple[str, ...], yes: bool) -> None:
    """Remove texts from every file of the workspace. It says what will go, and asks first.

    The ids and the grades stay. It names the older backups and bundles that still hold a text.
    """
    removal = open_workbench().removal
    if not yes:
        plan = removal.erase(docs=docs, queries=queries, dry_run=True)
        confirm("erase", plan.what_goes, plan.warnings)
    erasure = removal.erase(docs=docs, queries=queries)
    told = f"Erased {counted(erasure.texts, 'text')}." + "".join(
        f"\n  {line}" for line in erasure.what_goes if yes
    )
    emit(erasure.to_json(), erasure.warnings, lambda: say(told))
