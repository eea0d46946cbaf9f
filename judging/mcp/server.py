"""Offering the tools over MCP, with results and errors in an agent's terms."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from judging import ERRORS
from judging.errors import Action, JudgingError, Option, worded
from judging.mcp.tools import Result, Tools
from judging.workbench import Workbench

_INSTRUCTIONS = """\
Diffset says whether a change to search or retrieval helped, from grades of the results where two runs differ.
To try a change: `capture` before and after it, `compare` the two runs, and read `report`. On a branch, `gate` does
all of that against main. If grades are missing, hand the user what `link` returns. You may `grade` pairs from `queue`
for a first look, but your grades are a model's, and only a person's settle the answer.
Paths are relative to {root}, and must stay under it."""
_MOST_WARNINGS = 8
_DECIMALS = 4


def build(
    workbench: Workbench, retriever: str | None = None, engine: Path | None = None, prepare: str | None = None
) -> MCPServer:
    root = Path.cwd().resolve()
    # Some clients start their servers there, unless they are told a folder.
    if root == Path(root.anchor):
        raise JudgingError(
            f"Started in {root}, an agent could read every file. Start it in the project's folder."
        )
    if retriever and engine:
        raise JudgingError("Give a retriever or an engine, and not both.")
    tools = Tools(workbench, root, retriever, engine, prepare)
    server = MCPServer("diffset", instructions=_INSTRUCTIONS.format(root=root), log_level="WARNING")
    reading: list[Callable[..., Result]] = [tools.comparisons, tools.queue, tools.report, tools.link]
    adding: list[Callable[..., Result]] = [tools.capture, tools.compare, tools.grade, tools.gate]
    for tool in (*adding, *reading):
        hints = ToolAnnotations(read_only_hint=tool in reading, destructive_hint=False)
        server.add_tool(
            _for_agents(tool), description=inspect.getdoc(tool), annotations=hints, structured_output=False
        )
    return server


def _for_agents(tool: Callable[..., Result]) -> Callable[..., CallToolResult]:
    parameters = inspect.signature(tool).parameters

    def spell(remedy: Option | Action) -> str:
        """What the tool lacks is spelled as a command, which the user can run."""
        return f"`{remedy.name}`" if isinstance(remedy, Option) and remedy.name in parameters else str(remedy)

    @wraps(tool)
    def call(**arguments: Any) -> CallToolResult:
        try:
            result = tool(**arguments)
        except ERRORS as error:
            raise ToolError(worded(error.message, spell)) from None
        except OSError as error:
            raise ToolError(str(error)) from None
        warnings = [worded(one, spell) for one in result.get("warnings", ())]
        if (more := len(warnings) - _MOST_WARNINGS) > 1:
            warnings[_MOST_WARNINGS:] = [f"And {more} more, which the diffset command lists."]
        plain = json.loads(json.dumps(result | {"warnings": warnings}), parse_float=_rounded)
        text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
        return CallToolResult(content=[TextContent(text=text)], structured_content=plain)

    return call


def _rounded(number: str) -> float:
    """To significant digits, so that a small loss keeps its sign."""
    value = float(number)
    return float(f"{value:.{_DECIMALS}g}") if abs(value) < 1 else round(value, _DECIMALS)
