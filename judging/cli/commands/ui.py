import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit
from judging.ui import launch


@click.command("ui")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    metavar="N",
    help=f"Default: {launch.DEFAULT_PORT}, or the next free port.",
)
@click.option(
    "--host",
    default=launch.DEFAULT_HOST,
    show_default=True,
    metavar="H",
    help="The address to listen on. Any but loopback needs $DIFFSET_SECRET.",
)
@click.option("--no-browser", is_flag=True, help="Print the link without opening it.")
@common_options
def command(port: int | None, host: str, no_browser: bool) -> None:
    """Open the app."""
    context = click.get_current_context()

    def announce(link: str) -> None:
        # Called from another thread, which has no context of its own.
        with context.scope(cleanup=False):
            emit({"url": link}, [], lambda: launch.print_link(link))

    workspace = open_workbench().workspace.path
    launch.serve(workspace, port=port, host=host, open_browser=not no_browser, announce=announce)
