import click

from judging.cli.commands.vectors import audit, calibrate, fix, search
from judging.cli.options import common_options


@click.group(
    "vectors", commands=[search.command, search.convert, audit.command, fix.command, calibrate.command]
)
@common_options
def command() -> None:
    """Search, audit, fix and calibrate embeddings.

    Vectors are .npy files with a row for each document or query.
    """
