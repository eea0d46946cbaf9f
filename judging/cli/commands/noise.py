from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from judging.cli.gating import PATH
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import emit, say, show_table

if TYPE_CHECKING:
    from judging.gate.bands import Noise


@click.command("noise")
@click.argument("runs", nargs=-1, required=True, type=PATH, metavar="RUN...")
@click.option("--config", type=PATH, metavar="FILE", help="A gate file, for its metrics, queries and qrels.")
@click.option(
    "-m",
    "--metric",
    "metrics",
    multiple=True,
    help="Repeatable. Default: the gate file's, else ndcg@10 and every cost that was measured.",
)
@click.option(
    "--qrels", type=PATH, metavar="FILE", help="Default: the baseline's, else the first run folder's."
)
@click.option("--queries", type=PATH, metavar="FILE", help="Default: as for the qrels.")
@click.option("--parent-separator", metavar="S", help="Roll chunks up to documents: '#' reads faq#3 as faq.")
@click.option(
    "-o",
    "--output",
    "out",
    type=PATH,
    metavar="FILE",
    help="Default: the file that the gate file's noise_band names, else noise-band.json.",
)
@read_options
@common_options
def command(runs: tuple[Path, ...], **given: Any) -> None:
    """Derive the noise band from repeated runs of one configuration.

    A metric's band is the largest difference between any two of the runs.
    """
    noise = open_workbench().gates.noise(runs, **given)
    emit(noise.to_json(), noise.warnings, lambda: _show(noise))


def _show(noise: "Noise") -> None:
    from judging.gate.wording import value

    rows = (
        [
            metric,
            *(
                value(metric, one)
                for one in (min(spread.values), max(spread.values), spread.deviation, spread.band)
            ),
        ]
        for metric, spread in noise.spreads.items()
    )
    show_table(["Metric", "Lowest", "Highest", "Deviation", "Band"], rows, numeric=range(1, 5))
    say(f"\nWrote {noise.path}. Name it as noise_band in the gate file, and commit it.")
