"""What `capture` and `baseline` share: their options, and the summary that they print."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from judging.capture.grids import parse_settings
from judging.cli.gating import PATH
from judging.cli.options import Command
from judging.cli.render import emit, progress, say, show_table
from judging.errors import counted

if TYPE_CHECKING:
    from judging.capture.summary import Summary


def _settings(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    return parse_settings(values)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


output_option = click.option(
    "-o", "--output", "out", type=PATH, required=True, metavar="DIR", help="The new folder."
)
settings_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_settings,
    help="A setting of the configuration. The value is read as JSON, else as text. Repeatable.",
)
corpus_options = _together(
    click.option(
        "--corpus", type=PATH, metavar="PATH", help="A file or folder, hashed as the corpus snapshot."
    ),
    click.option("--corpus-snapshot", metavar="NAME", help="The corpus snapshot's name, such as a date."),
)
source_options = _together(
    click.option(
        "--engine",
        type=PATH,
        metavar="FILE",
        help="An engine file with the URL and the request, or a folder that was captured with one.",
    ),
    click.option(
        "--retriever",
        metavar="MODULE:FUNCTION",
        help="Instead of an engine: a function, called with a query's text, k and the settings.",
    ),
)
pace_options = _together(
    click.option(
        "--concurrency", type=int, default=1, show_default=True, help="Requests to an engine at once."
    ),
    click.option("--rate", type=float, metavar="N", help="At most this many requests a second."),
)
retriever_options = _together(
    source_options,
    click.option(
        "--index-size-bytes",
        type=click.IntRange(min=0),
        metavar="N",
        help="Default: what the engine reports, or index_size_bytes() in the retriever's module.",
    ),
    click.option("--repeat", type=int, default=1, show_default=True, help="Timed calls for each query."),
    pace_options,
    click.option(
        "--texts/--no-texts", default=True, help="Keep the results' texts for grading. Default: keep."
    ),
    click.option("--restart", is_flag=True, help="Discard an unfinished capture instead of resuming it."),
)


def require_source(given: dict[str, Any]) -> None:
    if given["retriever"] is None and given["engine"] is None:
        raise click.UsageError("Missing option '--retriever' or '--engine'.")


@contextmanager
def running_users_code() -> Iterator[Callable[[str, float | None], None]]:
    """Shows progress, and keeps whatever the retriever prints out of standard output."""
    with progress() as report, redirect_stdout(sys.stderr):
        yield report


def emit_summary(done: str, summary: "Summary") -> None:
    emit(summary.to_json(), summary.warnings, lambda: show_summary(done, summary))


def show_summary(done: str, summary: "Summary") -> None:
    from judging.gate.wording import value

    columns = (
        {"Archived": summary.before, "Today": summary.values} if summary.before else {"Value": summary.values}
    )
    rows = ([name, *(value(name, one.get(name)) for one in columns.values())] for name in summary.values)
    say(f"{done} {counted(summary.queries, 'query', 'queries')} into {summary.folder}.", bold=True)
    if summary.values:
        show_table(["Metric", *columns], rows, numeric=[1, 2])
