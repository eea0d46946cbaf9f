from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.options import common_options, open_workbench, wants_json
from judging.cli.render import emit, say, show_table
from judging.cli.workload import command_line, open_queue
from judging.errors import counted

if TYPE_CHECKING:
    from judging.judgments.labelling import Queue

_TEXT_WIDTH = 50


@click.command("queue")
@click.argument("name")
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Only the first N pairs.")
@click.option("--labeller", metavar="WHO", help="Add the pairs that want this person's second opinion.")
@click.option("--with-text", is_flag=True, help="Include the query's and the document's text.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write an xlsx workbook to grade offline.",
)
@click.option("--open", "open_app", is_flag=True, help="Open the queue in the browser.")
@common_options
def command(
    name: str, limit: int | None, labeller: str | None, with_text: bool, output: Path | None, open_app: bool
) -> None:
    """List the pairs still to grade, in the order to grade them. It claims nothing."""
    workbench = open_workbench()
    if output or wants_json() or not open_app:
        queue = workbench.labelling.queue(name, limit, labeller)
        if output:
            queue.write(output)
        result = queue.to_json(with_text=with_text) if wants_json() else {}
        emit(
            result,
            queue.warnings,
            lambda: _show_written(queue, output) if output else _show(queue, with_text),
        )
    if open_app:
        open_queue(workbench, workbench.labelling.brief(name).name, labeller)


def _show_written(queue: "Queue", output: Path) -> None:
    say(f"Wrote {counted(len(queue.pairs), 'pair')} to {output}. Fill in its grade column, then:")
    say(command_line("grade", queue.name, "--labeller", "WHO", file=str(output)))


def _shortened(text: str) -> str:
    # Not by words: some scripts have no spaces.
    return text if len(text) <= _TEXT_WIDTH else text[: _TEXT_WIDTH - 3] + "..."


def _show(queue: "Queue", with_text: bool) -> None:
    if queue.of_answers and queue.pairs:
        listed = queue.to_json()["pairs"]
        show_table(
            list(listed[0]),
            ([key, _shortened(left), _shortened(right)] for key, left, right in map(dict.values, listed)),
        )
    elif with_text:
        rows = (
            [
                row.query_id,
                row.doc_id,
                row.query_text,
                _shortened(row.title or row.text),
            ]
            for row in queue.rows()
        )
        show_table(["query_id", "doc_id", "query", "document"], rows)
    elif queue.pairs:
        show_table(["query_id", "doc_id"], queue.pairs)
    shown = f"{len(queue.pairs):,} of " if len(queue.pairs) < queue.total else ""
    click.echo(f"{shown}{counted(queue.total, 'pair')} to grade.", err=True)
