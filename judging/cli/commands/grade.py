from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import emit, say

if TYPE_CHECKING:
    from judging import ReadOptions


@click.command("grade")
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--labeller", required=True, metavar="WHO", help="Who gave these grades.")
@click.option(
    "--model",
    is_flag=True,
    help="A model gave them. They guide the forecast and the queue, and count only if you say so. "
    "The file may hold reasons, probabilities or raw scores too.",
)
@click.option("--ignore-extra", is_flag=True, help="Leave out rows for pairs that are not this comparison's.")
@click.option(
    "--overwrite", is_flag=True, help="Replace even those of the labeller's answers that may be newer."
)
@read_options
@common_options
def command(
    name: str,
    file: Path,
    labeller: str,
    model: bool,
    ignore_extra: bool,
    overwrite: bool,
    options: "ReadOptions",
) -> None:
    """Record grades from a file in any qrels format, all or none.

    A labeller's later grade for a pair corrects their earlier one. Blank grades are left ungraded.
    """
    recorded = open_workbench().labelling.record(
        name,
        file,
        labeller=labeller,
        model=model,
        ignore_extra=ignore_extra,
        overwrite=overwrite,
        options=options,
    )
    emit(recorded.to_json(), recorded.warnings, lambda: say(recorded.summary))
