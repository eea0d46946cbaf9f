from pathlib import Path
from typing import Any

import click

from judging.cli.gating import PATH
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import emit, progress, say, show_table


@click.group("queries")
@common_options
def command() -> None:
    """Make a query set from a search log."""


@command.command("sample")
@click.argument("log", type=PATH)
@click.option("-n", type=int, required=True, help="How many queries to draw.")
@click.option(
    "-o",
    "--output",
    "out",
    type=PATH,
    required=True,
    metavar="FILE",
    help="CSV, TSV, JSON or Parquet, by its name.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same sample.")
@click.option(
    "--min-count",
    type=int,
    default=1,
    metavar="N",
    help="Leave out queries searched fewer than N times. A rare one can identify a person.",
)
@read_options
@common_options
def sample(out: Path, **given: Any) -> None:
    """Draw queries from a log's head, torso and tail, each weighted by the traffic that it stands for.

    LOG has a row or a line for each search, or a query and its count. Spellings that differ in case or
    spacing are one query.
    """
    with progress() as report:
        drawn = open_workbench().queries.sample(out=out, progress=report, **given)

    def show() -> None:
        rows = drawn.table()
        say(drawn.how_read)
        say(drawn.headline, bold=True)
        show_table(list(rows[0]), (list(row.values()) for row in rows), numeric=range(1, 5))
        say(f"\nWrote {out}. Give it as --queries, and scores follow the traffic.")

    emit({"path": str(out), **drawn.to_json()}, drawn.warnings, show)
