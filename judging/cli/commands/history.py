from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from judging.cli.gating import announce, config_option, grading, open_option, search_options
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import emit, say, show, show_table

if TYPE_CHECKING:
    from judging import ReadOptions
    from judging.gate.timeline import History


@click.command("history")
@config_option
@click.option(
    "--revisions", metavar="A,B,...", help="Score these git revisions on today's labels, oldest first."
)
@search_options
@click.option("-m", "--metric", help="Only this metric, as the gate file names it.")
@open_option
@read_options
@common_options
def command(
    config: Path,
    revisions: str | None,
    metric: str | None,
    open_app: bool,
    options: "ReadOptions",
    **search: Any,
) -> None:
    """Show which change moved which number.

    With --revisions, it captures each on today's corpus and queries, and gives its delta against the first.
    Otherwise it lists what `ship`, `monitor` and `gate --record` have recorded.
    """
    workbench = open_workbench()
    if revisions is not None:
        trend = workbench.gates.releases(
            config,
            list(filter(None, map(str.strip, revisions.split(",")))),
            metric=metric,
            grade=grading(workbench, open_app),
            options=options,
            progress=announce,
            **search,
        )
        emit(trend.to_json(), trend.warnings, lambda: show(trend.blocks()))
    elif open_app or any(search.values()):
        raise click.UsageError("Name the releases to score with --revisions.")
    else:
        history = workbench.gates.history(config, metric)
        emit(history.to_json(), (), lambda: _show(history))


def _show(history: "History") -> None:
    from judging.gate import timeline

    if history.records:
        rows = (row for record in history.records for row in timeline.rows(record))
        show_table(timeline.HEADERS, rows, numeric=timeline.NUMERIC)
        if len(history.records) > 1:
            click.echo(timeline.NO_TREND, err=True)
    else:
        say(f"Nothing is recorded in {history.path} yet. `ship`, `monitor` and `gate --record` write to it.")
