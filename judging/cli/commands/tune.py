import sys
from typing import TYPE_CHECKING, Any

import click

from judging.capture.grids import parse_grid, parse_settings
from judging.cli import capturing
from judging.cli.documents import document_options, file_option
from judging.cli.gating import PATH
from judging.cli.options import NEEDS_LABELS, common_options, open_workbench, read_options
from judging.cli.render import emit, literal, say, show
from judging.cli.sections import Sectioned
from judging.cli.settings import SETTINGS_SECTIONS, settings_options
from judging.cli.workload import command_line, open_queue
from judging.evaluation.settings import Changes
from judging.tuning.api import BUDGET, HOLDOUT, TRIALS
from judging.tuning.space import parse_ranges

if TYPE_CHECKING:
    from judging.tuning import Tuned

_SECTIONS = {
    "Start with these": ("retriever", "engine", "queries", "name", "ranges", "grid", "today", "open_app"),
    "The search": ("limits", "trials", "budget", "holdout", "seed", "dry_run"),
    "Asking": ("k", "concurrency", "rate"),
    "Judging": ("qrels", "docs", "parent_separator", "depth", "text", "show", "image", "pictures"),
    **SETTINGS_SECTIONS,
    "Reading the files": ("columns", "encoding", "header_row", "order_by", "grade_words", "system"),
}


@click.command("tune", cls=Sectioned, sections=_SECTIONS)
@capturing.source_options
@click.option("--queries", type=PATH, required=True, metavar="FILE", help="The queries to tune and test on.")
@click.option(
    "--name", required=True, help="Of the tuning, and of the comparison in which its trials are graded."
)
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="NAME=LOW:HIGH",
    help="Numbers to try: whole (200:2000), decimal (0.0:1.0) or logarithmic (0.1:10:log). Repeatable.",
)
@click.option("--grid", multiple=True, metavar="NAME=V1,V2", help="Choices to try. Repeatable.")
@click.option(
    "--set",
    "today",
    multiple=True,
    metavar="NAME=VALUE",
    help="One of today's settings, which the winner has to beat. Repeatable.",
)
@click.option(
    "--limit",
    "limits",
    multiple=True,
    metavar="COST=MOST",
    help="The most that a winner may cost, as in p95_latency_ms=200 or prompt_tokens_per_answer=1500. Repeatable.",
)
@click.option("--trials", type=int, metavar="N", help=f"The most settings to try. Default: {TRIALS}.")
@click.option(
    "--budget",
    type=int,
    metavar="N",
    help=f"About the most grades to ask for before the held-out test. Default: {BUDGET}.",
)
@click.option(
    "--holdout",
    type=float,
    default=HOLDOUT,
    show_default=True,
    metavar="SHARE",
    help="The share of the queries that is set aside to test the winner.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Decides that share, and the proposals.")
@click.option("--dry-run", is_flag=True, help="Say how many requests may be sent, and send none.")
@click.option("-k", type=int, help="How many results to ask for. Default: as for capture.")
@capturing.pace_options
@file_option("--qrels", "Base qrels. What they judge is not queued.")
@file_option("--docs", "Document texts, where the results bring none.")
@click.option("--parent-separator", metavar="S", help="Roll chunks up to documents: '#' reads faq#3 as faq.")
@click.option("--depth", type=int, default=10, show_default=True, help="How many results to compare.")
@click.option(
    "--open", "open_app", is_flag=True, help="Open the queue when it needs grades, and go on after Ctrl-C."
)
@settings_options
@read_options
@document_options
@common_options
def command(
    ranges: tuple[str, ...],
    grid: tuple[str, ...],
    today: tuple[str, ...],
    limits: tuple[str, ...],
    settings: Changes,
    open_app: bool,
    **given: Any,
) -> None:
    """Search for the best settings, and test them on held-out queries.

    It exits with 3 when it needs grades. Grade the comparison that it names, and the same command goes on
    where it stopped.
    """
    capturing.require_source(given)
    workbench = open_workbench()

    def go_on() -> "Tuned":
        with capturing.running_users_code() as report:
            return workbench.tuning.tune(
                ranges=parse_ranges(ranges),
                grid=parse_grid(grid),
                settings=parse_settings(today),
                limits=parse_settings(limits),
                progress=report,
                announce=_tell,
                **given,
                **settings,
            )

    tuned = go_on()
    while open_app and tuned.comparison:
        _tell(f"{tuned.headline} Then press Ctrl-C, and the tuning goes on.")
        open_queue(workbench, tuned.comparison)
        before, tuned = tuned, go_on()
        # Ctrl-C without a grade is the way out.
        open_app = (tuned.grades, tuned.headline) != (before.grades, before.headline)
    emit(tuned.to_json(), tuned.warnings, lambda: _show(tuned))
    if tuned.comparison:
        sys.exit(NEEDS_LABELS)


def _tell(words: str) -> None:
    click.echo(literal(words), err=True)


def _show(tuned: "Tuned") -> None:
    show(tuned.blocks())
    if tuned.comparison:
        say(f"\nGrade: {command_line('queue', tuned.comparison, '--open')}")
        say("Then repeat this command.")
    elif tuned.report:
        say(f"\nWhat the winner won and lost: {command_line('report', tuned.report.name)}")
