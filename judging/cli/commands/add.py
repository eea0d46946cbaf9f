from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from judging.cli.confirming import confirm_on_a_terminal
from judging.cli.documents import document_options, file_option
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import progress
from judging.cli.workload import emit_workload


@click.command("add")
@click.argument("name")
@click.argument("runs", nargs=-1, type=click.Path(path_type=Path), metavar="[RUN]...")
@click.option(
    "--run-name",
    "--run-names",
    "run_names",
    multiple=True,
    metavar="NAME",
    help="A name for each RUN, in order.",
)
@file_option("--queries", "More queries, or corrected ones.")
@file_option("--docs", "Texts to add or to correct. Every other text stays.")
@file_option("--candidate-docs", "The new runs' own chunks.")
@click.option("--keep-grades", is_flag=True, help="The changed texts mean the same, so their grades stay.")
@read_options
@document_options
@common_options
def command(name: str, runs: tuple[Path, ...], **given: Any) -> None:
    """Add runs, queries or corrected texts to a comparison, keeping every grade that still holds.

    A RUN with the name of one that the comparison has brings that run's results for further queries.
    """
    with ExitStack() as bar:

        def confirm(lapsing: str) -> None:
            # The bar would draw over the question.
            bar.close()
            confirm_on_a_terminal(lapsing)

        report = bar.enter_context(progress())
        workload = open_workbench().comparisons.add(name, *runs, progress=report, confirm=confirm, **given)
    emit_workload(workload)
