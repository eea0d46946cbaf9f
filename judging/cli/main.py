"""The entry point: finds a verb's module, runs it, and turns failures into a message and exit status 2."""

import atexit
import gc
import importlib
import os
import sys
from contextlib import suppress
from itertools import takewhile
from typing import Any, NoReturn

import click

from judging import StorageError
from judging.cli.options import FAILED, common_options, wants_json
from judging.errors import JudgingError, unknown_name

# Imports and runs make many objects and few cycles. At the default of 700, collecting takes an eighth of a report.
gc.set_threshold(200_000)
# And Python's last collections, of what is about to go anyway, take a sixth of a small command.
atexit.register(gc.freeze)

# Summaries stand here so that `--help` imports no command, and with it no numpy or DuckDB.
COMMANDS: dict[str, dict[str, str]] = {
    "Compare and grade": {
        "demo": "Load the sample into a workspace of its own and open the app.",
        "ui": "Open the app.",
        "compare": "Create a comparison of 2 to 20 runs and print its workload.",
        "tune": "Search for the best settings, and test them on held-out queries.",
        "pregrade": "Have a model grade the pairs, so that people grade fewer.",
        "queue": "List the pairs still to grade, in the order to grade them.",
        "grade": "Record grades from a file, all or none.",
        "report": "Say whether the candidate is better, and what to do next.",
        "export": "Write a comparison's diff-only qrels.",
        "score": "Score one run against qrels.",
        "inspect": "Show how a file would be read.",
    },
    "Manage comparisons": {
        "list": "List the comparisons with their answers, and the qrels versions.",
        "configure": "Widen a comparison's scope, or change its settings.",
        "reuse": "Count other comparisons' grades for the same query and text.",
        "promote": "Merge diff-only grades into a new main qrels version.",
        "add": "Add runs, queries or corrected texts to a comparison.",
        "drop": "Take a run out of a comparison.",
        "archive": "Hide a comparison, or bring it back.",
        "rename": "Give a comparison another name.",
        "delete": "Delete a comparison with its grades.",
        "erase": "Remove texts from every file of the workspace.",
    },
    "Work as a team": {
        "link": "Print a labeller's link.",
        "review": "Show each labeller's work, their agreement and their disagreements.",
        "adjudicate": "Give a pair its final grade.",
        "withdraw": "Take one labeller's grades out of the scores, or bring them back.",
        "bundle": "Exchange a comparison and its grades as one file.",
        "mcp": "Serve a coding agent over the Model Context Protocol.",
    },
    "Gate and ship": {
        "init": "Set the gate up for a repository's pull requests.",
        "gate": "Check the ship gate.",
        "baseline": "Freeze a baseline, or replay it on today's corpus.",
        "capture": "Ask a search engine or a retriever each query, and write a run folder.",
        "queries": "Draw queries from a search log, or have a model write them.",
        "noise": "Derive the noise band from repeated runs of one configuration.",
        "ship": "Record the shipped values with the gate's verdict.",
        "monitor": "Check a later run against the rollback trigger.",
        "history": "Show which change moved which number.",
        "interleave": "Credit an interleaving click log and report the preference.",
        "vectors": "Search, audit, fix and calibrate embeddings.",
    },
    "Keep the workspace safe": {
        "backup": "Copy the workspace into one file.",
        "restore": "Put a backup in the workspace's place.",
        "check": "Verify the workspace's hashes and references.",
    },
}


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self.list_commands(ctx):
            raise unknown_name("command", cmd_name, self.list_commands(ctx))
        # Read when numpy loads. Only embeddings have products large enough to share out. The forecast's small ones
        # can take 30 times as long on two threads, when one of them has to wait for a busy core.
        if cmd_name != "vectors":
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        command: click.Command = importlib.import_module(f"judging.cli.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl(list(section.items()))

    def invoke(self, ctx: click.Context) -> Any:
        # An error in the other arguments can come before --json is parsed.
        if "--json" in takewhile("--".__ne__, ctx.args):
            ctx.meta["diffset.json"] = True
        try:
            return super().invoke(ctx)
        except click.exceptions.Exit:
            raise
        except (Exception, KeyboardInterrupt) as error:
            if isinstance(error, click.UsageError) and not wants_json():
                raise
            _fail(error)

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        try:
            return super().make_context(*args, **kwargs)
        except (click.exceptions.Exit, click.UsageError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            _fail(error)


def _fail(error: BaseException) -> NoReturn:
    """The status of Python and of click for a crash is 1, which CI would read as "blocked"."""
    # Saying why may fail too, as on a full disk.
    with suppress(Exception, KeyboardInterrupt):
        if os.environ.get("DIFFSET_DEBUG"):
            import traceback

            traceback.print_exception(error)
        if not isinstance(error, BrokenPipeError):
            from judging.cli.render import show_error

            show_error(_explain(error))
    try:
        sys.stdout.flush()
    except OSError:
        # Or Python would try again as it ends, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(FAILED)


def _explain(error: BaseException) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, JudgingError | StorageError):
        return str(error)
    if isinstance(error, KeyboardInterrupt | click.Abort) or isinstance(error.__cause__, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return f"Unexpected {type(error).__name__}: {error}. Set DIFFSET_DEBUG=1 to see where."


@click.group(cls=Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="diffset", prog_name="diffset")
@common_options
def main() -> None:
    """Did the search change help? Grade only where two runs differ, and get a verdict.

    Exit status: 0 done or passed, 1 blocked, 2 bad input or failure, 3 needs labels.
    """
