from pathlib import Path
from typing import TYPE_CHECKING

import click

from judging.cli.options import common_options, read_options
from judging.cli.render import emit, progress, say, show_table

if TYPE_CHECKING:
    from judging import ReadOptions
    from judging.inspecting import Inspection

_KINDS = {
    "run": "a run",
    "qrels": "grades (qrels)",
    "queries": "queries",
    "docs": "documents",
    "answers": "answers",
}
_TEXT_WIDTH = 70
_MOST_GRADES = 12


@click.command("inspect")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--as", "kind", type=click.Choice(list(_KINDS)), help="What to read it as. Default: the likeliest."
)
@click.option(
    "--rows",
    type=click.IntRange(min=0),
    default=5,
    show_default=True,
    metavar="N",
    help="How many rows to show.",
)
@read_options
@common_options
def command(file: Path, kind: str | None, rows: int, options: "ReadOptions") -> None:
    """Show how a file would be read: its layout, roles, counts, first rows and warnings. It stores nothing."""
    from judging.inspecting import inspect

    with progress() as report:
        found = inspect(file, kind, rows=rows, options=options, progress=report)
    emit(found.to_json(), found.warnings, lambda: _show(file, found))


def _show(file: Path, found: "Inspection") -> None:
    say(f"{file} is read as {_KINDS[found.kind]}.", bold=True)
    roles = (role if name == role else f"{role} from {name}" for role, name in found.reading.columns.items())
    facts = [("Layout", found.reading.layout), ("Roles", ", ".join(roles))]
    facts += [(name.replace("_", " ").capitalize(), f"{count:,}") for name, count in found.counts.items()]
    if found.systems:
        facts.append(("Systems", ", ".join(found.systems)))
    if grades := found.grades:
        each = ", ".join(f"{count:,} of grade {grade}" for grade, count in grades.items())
        lowest, *_, highest = *grades, *list(grades)[-1:]
        facts.append(("Grades", each if len(grades) <= _MOST_GRADES else f"from {lowest} to {highest}"))
    show_table(["", ""], facts)
    if found.first_rows:
        say()
        show_table(
            list(found.first_rows[0]),
            ([_shortened(cell) for cell in row.values()] for row in found.first_rows),
        )
    if found.also:
        say(f"\nIt can also be read with {' or '.join(f'--as {kind}' for kind in found.also)}.")


def _shortened(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return text if len(text) <= _TEXT_WIDTH else text[: _TEXT_WIDTH - 3] + "..."
