from typing import Any

import click

from judging.cli.commands.vectors.options import (
    FILE,
    corpus_argument,
    id_options,
    k_option,
    queries_option,
)
from judging.cli.options import common_options, read_options
from judging.cli.render import emit, progress, say

# Text, since a Path would drop the final slash that asks for a folder.
_out_option = click.option(
    "-o",
    "--out",
    required=True,
    metavar="RUN",
    help="A run file. With no suffix or a final /, a run folder that the gate can read.",
)


@click.command("search")
@corpus_argument
@queries_option()
@_out_option
@k_option
@id_options
@read_options
@common_options
def command(**given: Any) -> None:
    """Search every row by cosine, and write a run.

    Among equal cosines, the lower row comes first.
    """
    from judging.embeddings import Embeddings

    with progress() as report:
        run = Embeddings.search(**given, progress=report)
    emit(run.to_json(), run.warnings, lambda: say(run.summary))


@click.command("convert")
@click.argument("ranked", type=FILE)
@_out_option
@click.option(
    "--corpus", type=FILE, metavar="FILE", help="The corpus's vectors, to measure duplicate_result_share."
)
@id_options
@read_options
@common_options
def convert(**given: Any) -> None:
    """Write an index's results as a run.

    RANKED is an integer .npy with a line of corpus rows for each query. Negative rows are padding.
    """
    from judging.embeddings import Embeddings

    run = Embeddings.convert(**given)
    emit(run.to_json(), run.warnings, lambda: say(run.summary))
