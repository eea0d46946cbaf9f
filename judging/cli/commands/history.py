from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.gating import config_option
from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say, show_table

if TYPE_CHECKING:
    from judging.workflows.gates.timeline import History


@click.command("history")
@config_option
@click.option("-m", "--metric", help="Only this metric, as the gate file names it.")
@common_options
def command(config: Path, metric: str | None) -> None:
    """Show which change moved which number."""
    history = open_workbench().gates.history(config, metric)
    emit(history.to_json(), (), lambda: _show(history))


def _show(history: "History") -> None:
    from judging.workflows.gates import timeline

    if history.records:
        rows = (row for record in history.records for row in timeline.rows(record))
        show_table(timeline.HEADERS, rows, numeric=timeline.NUMERIC)
    else:
        say(f"Nothing is recorded in {history.path} yet. `ship`, `monitor` and `gate --record` write to it.")
