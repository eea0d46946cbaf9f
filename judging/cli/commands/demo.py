from pathlib import Path

import click

from judging.cli.options import common_options, workspace_path
from judging.cli.render import emit, say

DEMO_FOLDER = "diffset-demo"


@click.command("demo")
@click.option(
    "--port", type=click.IntRange(1, 65535), metavar="N", help="Default: the first free one from 8501."
)
@click.option("--no-browser", is_flag=True, help="Print the link, and open no browser.")
@click.option("--no-app", is_flag=True, help="Only load the sample, to try the commands on it.")
@common_options
def command(port: int | None, no_browser: bool, no_app: bool) -> None:
    """Load the sample into a workspace of its own and open the app.

    The workspace is ./diffset-demo unless --workspace names another. Grades that you give there are kept.
    """
    from judging.sample import SWEEP, load_sample
    from judging.ui.launch import serve
    from judging.workbench import Workbench

    with Workbench(workspace_path() or Path(DEMO_FOLDER)) as workbench:
        waiting, finished = load_sample(workbench)
    folder = workbench.workspace.path
    loaded = (
        f"The sample is in {folder}: {waiting} waits to be graded, {finished} is finished, "
        f"and {SWEEP} picks the best of five configurations."
    )
    emit(
        {"workspace": str(folder), "waiting": waiting, "finished": finished, "sweep": SWEEP},
        (),
        lambda: say(loaded),
    )
    if not no_app:
        serve(folder, port=port, open_browser=not no_browser)
