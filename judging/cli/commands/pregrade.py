import sys
from pathlib import Path
from typing import Any

import click

from judging.cli.options import FAILED, common_options, open_workbench
from judging.cli.render import emit, literal, progress, say
from judging.cli.workload import command_line
from judging.judgments.pregrading import DEFAULT_CONCURRENCY, DEFAULT_MAX_CHARS, Pregraded


@click.command("pregrade")
@click.argument("name")
@click.option("--url", metavar="U", help="An OpenAI-compatible server, as in http://localhost:11434/v1.")
@click.option("--model", metavar="M", help="The model's name on that server.")
@click.option(
    "--cross-encoder", metavar="M", help="Or a reranker to run here: its folder or Hugging Face name."
)
@click.option("--dry-run", is_flag=True, help="Send nothing: show the pairs, the tokens and one prompt.")
@click.option("--limit", type=int, metavar="N", help="At most this many of the pairs that it has not read.")
@click.option(
    "--concurrency", default=DEFAULT_CONCURRENCY, show_default=True, metavar="N", help="Requests at a time."
)
@click.option(
    "--prompt",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Your own prompt. It may place {{query}}, {{description}}, {{document}}, {{scale}} and {{guidelines}}.",
)
@click.option("--labeller", metavar="WHO", help="The name to keep its grades under. Default: the model's.")
@click.option(
    "--max-chars",
    default=DEFAULT_MAX_CHARS,
    show_default=True,
    metavar="N",
    help="A longer document is cut to its beginning.",
)
@click.option("--timeout", default=120.0, show_default=True, metavar="SECONDS", help="For each reply.")
@click.option("--refresh", is_flag=True, help="Ask again about the pairs that this model has already read.")
@common_options
def command(name: str, **options: Any) -> None:
    """Have a model grade the pairs, so that people need to grade fewer of them.

    Its grades guide the forecast and the queue, and never count as people's. The server's key is read from
    $DIFFSET_MODEL_KEY. Every reply is saved as it arrives, and is not asked for again without --refresh.
    """
    with progress() as report:
        done = open_workbench().pregrading.pregrade(
            name, announce=lambda text: click.echo(literal(text), err=True), progress=report, **options
        )
    emit(done.to_json(), done.warnings, lambda: _show(done))
    if done.failed and not done.graded and not done.cached:
        sys.exit(FAILED)


def _show(done: Pregraded) -> None:
    if done.example:
        say(f"The first prompt:\n\n{done.example}\n")
    say(done.summary, bold=True)
    if done.dry_run:
        say(f"{done.destination} Nothing was sent this time.")
    elif done.graded or done.cached:
        say(f"See its view:  {command_line('report', done.name)}")
        say(f"Then check it: {command_line('queue', done.name, '--open')}")
        say(f"Its quality:   {command_line('review', done.name)}")
