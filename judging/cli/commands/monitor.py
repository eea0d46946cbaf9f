import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.gating import PATH, config_option
from judging.cli.options import BLOCKED, common_options, open_workbench, read_options
from judging.cli.render import emit, say

if TYPE_CHECKING:
    from judging import ReadOptions


@click.command("monitor")
@config_option
@click.option("--run", type=PATH, required=True, metavar="DIR", help="A later run of what was shipped.")
@click.option(
    "--at",
    type=datetime.fromisoformat,
    metavar="TIME",
    help="When the run was made, in ISO 8601 and UTC unless it has a zone. Default: now.",
)
@read_options
@common_options
def command(config: Path, run: Path, at: datetime | None, options: "ReadOptions") -> None:
    """Check a later run against the rollback trigger.

    Exit status 1 means that it fired. The check is recorded in the history.
    """
    watch = open_workbench().gates.monitor(config, run, at=at, options=options)
    emit(watch.to_json(), watch.warnings, lambda: say(str(watch)))
    if watch.fired:
        sys.exit(BLOCKED)
