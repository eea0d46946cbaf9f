from pathlib import Path
from typing import Any

import click

from judging.cli.gating import PATH, config_option, search_options
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import emit, show


@click.command("init")
@search_options
@click.option("--queries", type=PATH, required=True, metavar="FILE", help="The queries to ask each revision.")
@click.option("--corpus", type=PATH, metavar="PATH", help="The documents. Both revisions get today's copy.")
@config_option
@read_options
@common_options
def command(config: Path, **given: Any) -> None:
    """Set the gate up for a repository's pull requests.

    It writes a gate file, a GitHub Actions workflow and the labels file's merge rule, and overwrites nothing.
    """
    setup = open_workbench().gates.init(config, **given)
    emit(setup.to_json(), setup.warnings, lambda: show(setup.blocks()))
