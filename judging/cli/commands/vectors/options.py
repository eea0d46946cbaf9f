"""Options that several of the vector commands share."""

from collections.abc import Callable
from pathlib import Path

import click

from judging.cli.options import Command

DEFAULT_K = 10
FILE = click.Path(path_type=Path)

corpus_argument = click.argument("corpus", type=FILE)
k_option = click.option("-k", default=DEFAULT_K, show_default=True, help="The length of each list.")
qrels_option = click.option(
    "--qrels", type=FILE, metavar="FILE", help="Grades, by row number unless id files are given."
)
thresholds_option = click.option(
    "--thresholds",
    type=FILE,
    metavar="FILE",
    help='JSON or YAML, as in {"hubness": [2, 4]}: warn, then fail.',
)


def queries_option(required: bool = True) -> Callable[[Command], Command]:
    return click.option(
        "--queries", type=FILE, metavar="FILE", required=required, help="The queries' vectors."
    )


def id_options(command: Command) -> Command:
    for name, rows in ("--query-ids", "query"), ("--doc-ids", "corpus"):
        text = (
            f"Each {rows} row's id: one on each line, or a table's id column. Default: row numbers, from 0."
        )
        command = click.option(name, type=FILE, metavar="FILE", help=text)(command)
    return command
