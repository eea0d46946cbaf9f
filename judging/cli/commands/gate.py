import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from judging import ERRORS
from judging.cli.gating import (
    PATH,
    announce,
    config_option,
    exit_status,
    grading,
    open_option,
    qrels_option,
    search_options,
    show_gate,
)
from judging.cli.options import common_options, open_workbench, read_options, wants_json
from judging.cli.render import emit
from judging.files import write_report

_STANDARD_OUTPUT = Path("-")


@click.command("gate")
@config_option
@click.option(
    "--against", metavar="REVISION", help="Check the working tree against its merge base with this."
)
@search_options
@click.option("--run", type=PATH, metavar="DIR", help="The candidate's run folder. It needs no workspace.")
@click.option("--comparison", metavar="NAME", help="A comparison in the workspace, with its grades so far.")
@click.option(
    "--candidate", metavar="RUN", help="Which of that comparison's candidates to check. Default: the best."
)
@qrels_option
@click.option("--markdown", type=PATH, metavar="FILE", help="Write a pull request comment. '-' prints it.")
@click.option("--junit", type=PATH, metavar="FILE", help="Write JUnit XML. '-' prints it.")
@click.option("--record", is_flag=True, help="Append the verdict to the history beside the gate file.")
@open_option
@read_options
@common_options
def command(config: Path, markdown: Path | None, junit: Path | None, open_app: bool, **given: Any) -> None:
    """Check the ship gate.

    Exit status: 0 passed, 1 blocked, 2 bad input or failure, 3 needs labels.
    """
    with _replacing_on_failure(markdown, junit):
        if [markdown, junit].count(_STANDARD_OUTPUT) + wants_json() > 1:
            raise click.UsageError("Only one of --json, --markdown and --junit can go to standard output.")
        workbench = open_workbench()
        gates = workbench.gates
        result = gates.check(config, grade=grading(workbench, open_app), progress=announce, **given)
        printed = None
        for path, kind, render in ((markdown, "markdown", gates.markdown), (junit, "junit", gates.junit)):
            if path == _STANDARD_OUTPUT:
                printed = render(result)
            elif path:
                write_report(path, kind, render(result))
    emit(
        result.to_json(),
        result.warnings,
        lambda: click.echo(printed, nl=False) if printed else show_gate(result),
    )
    sys.exit(exit_status(result))


@contextmanager
def _replacing_on_failure(markdown: Path | None, junit: Path | None) -> Iterator[None]:
    """So that CI has the failure to publish, and never an earlier check's files."""
    try:
        yield
    except Exception as error:
        from judging.gate.documents import failure_junit, failure_markdown

        for path, kind, render in ((markdown, "markdown", failure_markdown), (junit, "junit", failure_junit)):
            if path == _STANDARD_OUTPUT and not wants_json() and markdown != junit:
                click.echo(render(str(error)), nl=False)
            elif path and path != _STANDARD_OUTPUT:
                with suppress(*ERRORS, OSError):
                    write_report(path, kind, render(str(error)))
        raise
