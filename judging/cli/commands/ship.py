import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from judging.cli.gating import PATH, config_option, exit_status, qrels_option, show_gate
from judging.cli.options import common_options, open_workbench, read_options
from judging.cli.render import emit, say

if TYPE_CHECKING:
    from judging.gate.shipping import Shipment


@click.command("ship")
@config_option
@click.option("--run", type=PATH, metavar="DIR", help="The run folder of what ships.")
@qrels_option
@click.option("--name", help="The change's name in the history. Default: the run folder's.")
@click.option("--override", metavar="REASON", help="Ship although the gate does not pass.")
@click.option("--revert", metavar="REASON", help="Go back to what was live before. It needs no --run.")
@read_options
@common_options
def command(config: Path, **given: Any) -> None:
    """Record the shipped values with the gate's verdict.

    A change that the gate stops is recorded as not shipped, and exits as `gate` does.
    """
    shipment = open_workbench().gates.ship(config, **given)
    emit(shipment.to_json(), shipment.warnings, lambda: _show(shipment))
    if shipment.gate and not shipment.shipped:
        sys.exit(exit_status(shipment.gate))


def _show(shipment: "Shipment") -> None:
    if shipment.gate:
        show_gate(shipment.gate)
        say()
    say(str(shipment), bold=True)
