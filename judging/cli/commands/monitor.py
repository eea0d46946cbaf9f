import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.gating import PATH, config_option, grading, open_option
from judging.cli.options import BLOCKED, NEEDS_LABELS, common_options, open_workbench, read_options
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
@open_option
@read_options
@common_options
def command(config: Path, run: Path, at: datetime | None, open_app: bool, options: "ReadOptions") -> None:
    """Check a later run against the rollback trigger.

    Exit status 1 means that it fired, and 3 that it needs labels to tell. The check is recorded in the history.
    """
    workbench = open_workbench()
    watch = workbench.gates.monitor(config, run, grade=grading(workbench, open_app), at=at, options=options)
    emit(watch.to_json(), watch.warnings, lambda: say("\n".join(filter(None, (str(watch), watch.command)))))
    sys.exit(BLOCKED if watch.fired else NEEDS_LABELS if watch.needs_labels else 0)
