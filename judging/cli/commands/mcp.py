from importlib.util import find_spec
from typing import Any

import click

from judging.cli.gating import search_options
from judging.cli.options import common_options, open_workbench
from judging.errors import JudgingError


@click.command("mcp")
@search_options
@common_options
def command(**search: Any) -> None:
    """Serve a coding agent over MCP, on standard input and output.

    The agent can capture, compare, report, check the gate and hand you a link to grade. Its own grades are a
    model's. It deletes nothing, uses files only under this folder, and runs only the retriever or engine named here.
    """
    if find_spec("mcp") is None:
        raise JudgingError(
            "This needs the MCP SDK. In Diffset's folder, run: pip install '.[mcp]'", code="missing_extra"
        )
    from judging.mcp.server import build

    build(open_workbench(), **search).run()
