from typing import Any

import click

from judging.cli import capturing
from judging.cli.gating import PATH
from judging.cli.options import common_options, open_workbench, read_options


@click.command("capture")
@capturing.retriever_options
@click.option(
    "--queries", type=PATH, required=True, metavar="PATH", help="A queries file or a baseline folder."
)
@capturing.output_option
@capturing.settings_option
@click.option("-k", type=int, default=100, show_default=True, help="How many results to keep for each query.")
@capturing.corpus_options
@read_options
@common_options
def command(**given: Any) -> None:
    """Run a retriever over the queries and write a run folder.

    It holds the results, their texts, and each request's latency and tokens. After a failure, the same
    command goes on where it stopped.
    """
    with capturing.running_users_code() as report:
        summary = open_workbench().baselines.capture(progress=report, **given)
    capturing.emit_summary("Captured", summary)
