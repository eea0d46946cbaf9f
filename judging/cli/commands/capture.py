from typing import TYPE_CHECKING, Any

import click

from judging.capture.grids import parse_grid
from judging.cli import capturing
from judging.cli.gating import PATH
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import emit, say, show_table
from judging.errors import counted
from judging.shell import command_line

if TYPE_CHECKING:
    from judging.capture.summary import Captured


@click.command("capture")
@capturing.retriever_options
@click.option(
    "--queries", type=PATH, required=True, metavar="PATH", help="A queries file, or a folder that holds one."
)
@capturing.output_option
@capturing.settings_option
@click.option(
    "--grid",
    multiple=True,
    metavar="NAME=V1,V2",
    help="Values to try for a setting. Each combination gets a run folder under DIR. Repeatable.",
)
@click.option(
    "-k",
    type=int,
    help="How many results to ask for. Default: what an engine's request says, and 100 of a retriever.",
)
@click.option("--replace", is_flag=True, help="Replace an earlier capture in DIR. Nothing else is replaced.")
@capturing.corpus_options
@read_options
@common_options
def command(grid: tuple[str, ...], **given: Any) -> None:
    """Ask a search engine or a Python retriever each query, and write a run folder.

    It holds the results, their texts, and each request's latency and tokens. After a failure, the same
    command goes on where it stopped.
    """
    capturing.require_source(given)
    with capturing.running_users_code() as report:
        captured = open_workbench().baselines.capture_runs(grid=parse_grid(grid), progress=report, **given)
    emit(captured.to_json(), captured.warnings, lambda: _show(captured))


def _show(captured: "Captured") -> None:
    from judging.gate.wording import value

    first = captured.runs[0]
    if first.folder == captured.folder:
        capturing.show_summary("Captured", first)
        return
    sizes = (
        f"{counted(first.queries, 'query', 'queries')} with {counted(len(captured.runs), 'configuration')}"
    )
    say(f"Captured {sizes} into {captured.folder}.", bold=True)
    metrics = list(dict.fromkeys(name for run in captured.runs for name in run.values))
    rows = ([run.folder.name, *(value(one, run.values.get(one)) for one in metrics)] for run in captured.runs)
    show_table(["Run", *metrics], rows, numeric=range(1, len(metrics) + 1))
    if len(captured.runs) > 1:
        say(f"\nNext: {command_line(['diffset', 'compare', captured.folder])}")
