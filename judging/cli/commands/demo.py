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
@click.option(
    "--shop", is_flag=True, help="Load a shop with pictures and weighted queries, not the help centre."
)
@common_options
def command(port: int | None, no_browser: bool, no_app: bool, shop: bool) -> None:
    """Load the sample into a workspace of its own and open the app.

    The workspace is ./diffset-demo unless --workspace names another. Grades that you give there are kept.
    """
    from judging.sample import CLOSE, SWEEP, load_answers, load_sample, load_shop
    from judging.ui.launch import serve
    from judging.workbench import Workbench

    with Workbench(workspace_path() or Path(DEMO_FOLDER)) as workbench:
        # First, so that the pages open on the newest comparison of rankings.
        answers = None if shop else load_answers(workbench)
        waiting, finished = load_shop(workbench) if shop else load_sample(workbench)
    folder = workbench.workspace.path
    loaded = f"The sample is in {folder}: {waiting} waits to be graded, "
    if shop:
        loaded += f"and {finished} is finished."
    else:
        loaded += f"{finished} is a clear gain, {CLOSE} is too close to call, "
        loaded += f"and {SWEEP} picks the best of five configurations."
    if answers:
        loaded += f" {answers} waits for votes on generated answers."
    names = {
        "waiting": waiting,
        "finished": finished,
        **({} if shop else {"sweep": SWEEP, "answers": answers, "close": CLOSE}),
    }
    emit({"workspace": str(folder), **names}, (), lambda: say(loaded))
    if not no_app:
        serve(folder, port=port, open_browser=not no_browser)
