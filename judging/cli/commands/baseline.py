from typing import Any

import click

from judging.cli import capturing
from judging.cli.gating import PATH, prepare_option
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import progress
from judging.evaluation.measures import GAINS, Scoring


@click.group("baseline")
def command() -> None:
    """Freeze a baseline, or replay it on today's corpus."""


@command.command("freeze")
@click.argument("run", type=PATH)
@capturing.output_option
@click.option("--queries", type=PATH, metavar="FILE", help="Default: the run folder's.")
@click.option("--qrels", type=PATH, metavar="FILE", help="The main qrels. Diff-only labels are refused.")
@click.option("-k", "--cutoff", type=int, default=10, show_default=True, help="The depth that gets judged.")
@capturing.settings_option
@capturing.corpus_options
@click.option("--parent-separator", metavar="S", help="Roll chunks up to documents: '#' reads faq#3 as faq.")
@click.option(
    "--gain", type=click.Choice(list(GAINS)), default="linear", show_default=True, help="nDCG's gain."
)
@click.option(
    "--relevant-from", type=float, default=1, metavar="GRADE", help="The lowest relevant grade. Default: 1."
)
@read_options
@common_options
def freeze(gain: str, relevant_from: float, **given: Any) -> None:
    """Write a baseline folder from a run file or a run folder.

    It holds the run, queries, qrels, costs and per-query scores, and a manifest with their hashes.
    """
    with progress() as report:
        summary = open_workbench().baselines.freeze(
            scoring=Scoring(gain, relevant_from), progress=report, **given
        )
    capturing.emit_summary("Froze", summary)


@command.command("replay")
@click.argument("baseline", type=PATH)
@capturing.retriever_options
@prepare_option
@capturing.output_option
@click.option("--queries", type=PATH, metavar="FILE", help="Default: the baseline's.")
@click.option("--qrels", type=PATH, metavar="FILE", help="Default: the baseline's.")
@capturing.corpus_options
@read_options
@common_options
def replay(**given: Any) -> None:
    """Run a baseline's archived code and settings on today's corpus, and freeze the result as a new baseline."""
    capturing.require_source(given)
    with capturing.running_users_code() as report:
        summary = open_workbench().baselines.replay(progress=report, **given)
    capturing.emit_summary("Replayed", summary)
