import sys

import click

from judging.cli.options import FAILED, common_options, open_workbench
from judging.cli.render import emit, say
from judging.errors import counted


@click.command("check")
@click.option(
    "--accept-loss", is_flag=True, help="Go on without the acknowledged grades that the workspace is missing."
)
@common_options
def command(accept_loss: bool) -> None:
    """Verify the workspace's hashes and references. The exit status is 2 if anything is damaged.

    It also clears the drafts that killed processes left.
    """
    checked = open_workbench().upkeep.check(accept_loss=accept_loss)

    def show() -> None:
        if checked.cleared:
            say(f"Cleared {counted(checked.cleared, 'draft')} left by an interrupted command.")
        for problem in checked.problems:
            say(problem)
        if checked.problems:
            say(
                f"Found {counted(len(checked.problems), 'problem')}. "
                "`diffset restore` brings a backup back, and keeps what it replaces.",
                bold=True,
            )
        else:
            say(
                f"No damage in {counted(checked.comparisons, 'comparison')}, "
                f"{counted(checked.events, 'logged event')} and {counted(checked.files, 'data file')}."
            )

    emit(checked.to_json(), (), show)
    if checked.problems:
        sys.exit(FAILED)
