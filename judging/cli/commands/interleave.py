from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import emit, say, show_table
from judging.errors import counted

if TYPE_CHECKING:
    from judging import ReadOptions
    from judging.interleaving.api import Credit


@click.command("interleave")
@click.argument("log", type=click.Path(path_type=Path))
@read_options
@common_options
def command(log: Path, options: "ReadOptions") -> None:
    """Credit an interleaving click log and report the preference.

    LOG has a row for each result shown: impression_id, team (baseline, candidate or blank), clicked and,
    if it is known, user_id.
    """
    credit = open_workbench().interleaving.credit(log, options=options)
    emit(credit.to_json(), credit.warnings, lambda: _show(credit))


def _show(credit: "Credit") -> None:
    votes = credit.preference
    say(
        f"Users prefer the {votes.preferred}." if votes.preferred else "No preference is shown yet.",
        bold=True,
    )
    if votes.share is not None:
        low, high = votes.interval
        say(
            f"The candidate wins {votes.share:.1%} of the {counted(votes.decided, credit.unit)} that favour a side "
            f"(95% interval {low:.1%} to {high:.1%}, p = {votes.p_value:.2g}). No preference would be 50%."
        )
    say()
    counts = {"Candidate wins": votes.wins, "Baseline wins": votes.losses, "Tie or no click": votes.ties}
    show_table(
        ["Outcome", f"{credit.unit.title()}s"], ([name, f"{n:,}"] for name, n in counts.items()), numeric=[1]
    )
    say(f"\n{counted(credit.clicks, 'click')} on {counted(credit.impressions, 'impression')}.")
