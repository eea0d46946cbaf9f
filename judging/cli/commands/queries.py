from pathlib import Path
from typing import Any

import click

from judging.cli.gating import PATH
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import emit, literal, progress, say, show_table
from judging.judgments.pregrading import DEFAULT_CONCURRENCY
from judging.queries import GeneratedQueries

_output = click.option(
    "-o",
    "--output",
    "out",
    type=PATH,
    required=True,
    metavar="FILE",
    help="CSV, TSV, JSON or Parquet, by its name.",
)


@click.group("queries")
@common_options
def command() -> None:
    """Make a query set from a search log, or from the documents alone."""


@command.command("sample")
@click.argument("log", type=PATH)
@click.option("-n", type=int, required=True, help="How many queries to draw.")
@_output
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


@command.command("generate")
@click.argument("corpus", type=PATH)
@click.option("-n", type=int, required=True, help="How many queries to write.")
@click.option(
    "--url", required=True, metavar="U", help="An OpenAI-compatible server, as in http://localhost:11434/v1."
)
@click.option("--model", required=True, metavar="M", help="The model's name on that server.")
@_output
@click.option(
    "--examples",
    type=PATH,
    metavar="FILE",
    help="Real queries. The model is shown up to ten, for their tone.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed draws the same passages.")
@click.option("--dry-run", is_flag=True, help="Send nothing: show the requests, the tokens and one prompt.")
@click.option(
    "--concurrency", default=DEFAULT_CONCURRENCY, show_default=True, metavar="N", help="Requests at a time."
)
@click.option("--timeout", default=120.0, show_default=True, metavar="SECONDS", help="For each reply.")
@read_options
@common_options
def generate(out: Path, **given: Any) -> None:
    """Have a model write keyword searches, questions and paraphrases from passages across the corpus.

    CORPUS is a file or a folder of documents. The server's key is read from $DIFFSET_MODEL_KEY. Every reply is
    saved in the workspace as it arrives, and is not asked for again.
    """
    with progress() as report:
        done = open_workbench().queries.generate(
            out=out, announce=lambda text: click.echo(literal(text), err=True), progress=report, **given
        )
    emit(
        {"path": None if done.dry_run else str(out), **done.to_json()},
        done.warnings,
        lambda: _show(done, out),
    )


def _show(done: GeneratedQueries, out: Path) -> None:
    if done.example:
        say(f"The first prompt:\n\n{done.example}\n")
    say(done.summary, bold=True)
    if done.dry_run:
        say(f"{done.destination} Nothing was sent this time.")
        return
    rows = done.table()
    show_table(list(rows[0]), (list(row.values()) for row in rows), numeric=range(1, 4))
    say(f"\nWrote {out}. Delete or reword what nobody would ask, and then give it as --queries.")
