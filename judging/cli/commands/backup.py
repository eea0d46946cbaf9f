import sys
from pathlib import Path

import click

from judging.cli.options import FAILED, common_options, open_workbench
from judging.cli.render import emit, say
from judging.errors import counted


@click.command("backup")
@click.argument("file", type=click.Path(path_type=Path), required=False)
@common_options
def command(file: Path | None) -> None:
    """Copy the workspace into one file, and check the copy. The app can stay open.

    FILE is diffset-backup-<date>-<time>.zip, here or in the folder that you name, unless you name a file.
    If the workspace is damaged, the rest is still saved, and the exit status is 2.
    """
    backup = open_workbench().upkeep.backup(file)
    held = f"{counted(backup.comparisons, 'comparison')} and {counted(backup.events, 'logged event')}"
    summary = f"Saved {'the damaged workspace' if backup.problems else held} to {backup.path}."
    emit(backup.to_json(), backup.problems, lambda: say(summary))
    if backup.problems:
        sys.exit(FAILED)
