from pathlib import Path

import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say
from judging.errors import counted


@click.command("restore")
@click.argument("file", type=click.Path(path_type=Path))
@common_options
def command(file: Path) -> None:
    """Put a backup in the workspace's place. The app can stay open.

    The backup is verified first, and what it replaces is kept in the workspace's backups/ folder.
    """
    restored = open_workbench().upkeep.restore(file)

    def show() -> None:
        say(
            f"Restored {counted(restored.comparisons, 'comparison')} and {counted(restored.events, 'logged event')}."
        )
        if restored.kept:
            say(f"What was there before is kept in {restored.kept}.")

    emit(restored.to_json(), restored.warnings, show)
