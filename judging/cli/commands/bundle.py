from pathlib import Path

import click

from judging.cli.options import common_options, open_workbench
from judging.cli.render import emit, say
from judging.cli.workload import command_line
from judging.errors import counted


@click.group("bundle")
@common_options
def command() -> None:
    """Exchange a comparison and its grades as one file."""


@command.command("export")
@click.argument("name")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Default: <version>.diffset, here.",
)
@common_options
def export(name: str, output: Path | None) -> None:
    """Write a comparison with its runs, texts, base qrels and grade log."""
    exported = open_workbench().bundles.export(name, output)
    summary = f"Wrote {exported.name}, with {counted(exported.events, 'logged event')}, to {exported.path}."
    emit(exported.to_json(), (), lambda: say(summary))


@command.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--name", help="The comparison to merge into, or to create. Default: the one that the bundle fits."
)
@click.option(
    "--take-settings", is_flag=True, help="Take the bundle's settings and texts in place of this workspace's."
)
@common_options
def import_(file: Path, name: str | None, take_settings: bool) -> None:
    """Add a bundle's comparison, or merge its grades into yours. Merging twice changes nothing."""
    imported = open_workbench().bundles.merge(file, name=name, take_settings=take_settings)

    def show() -> None:
        say(imported.summary)
        if imported.queued:
            say(f"Grade:   {command_line('queue', imported.name, '--open')}")
        if imported.grades:
            say(f"Review:  {command_line('review', imported.name)}")

    emit(imported.to_json(), imported.warnings, show)
