"""Options and exit statuses that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import click

from judging import StorageError

if TYPE_CHECKING:
    from judging.workbench import Workbench

BLOCKED = 1
FAILED = 2
NEEDS_LABELS = 3

Command = TypeVar("Command", bound=Callable[..., Any])


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    # Kept on the context, so that the option works before the verb as well as after it.
    if value:
        context.meta[f"diffset.{option.name}"] = value


def common_options(command: Command) -> Command:
    """Adds --workspace and --json. Read them with `workspace_path`, `open_workbench` and `wants_json`."""
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    workspace = click.option(
        "--workspace",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="The workspace. Default: $DIFFSET_WORKSPACE, else ./diffset-workspace.",
        **shared,
    )
    as_json = click.option("--json", is_flag=True, is_eager=True, help="Print one JSON object.", **shared)

    @functools.wraps(command)
    def steady(*args: Any, **kwargs: Any) -> Any:
        try:
            return command(*args, **kwargs)
        except StorageError as error:
            # A report or a queue reads its texts only as it is shown, after the workbench's call has ended.
            if error.code != "missing_file" or not open_workbench().workspace.has_let_go(error):
                raise
            return open_workbench().workspace.rereading(lambda: command(*args, **kwargs))

    return workspace(as_json(cast("Command", steady)))


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("diffset.json"))


def workspace_path() -> Path | None:
    """The folder given with --workspace, if any."""
    path: Path | None = click.get_current_context().meta.get("diffset.workspace")
    return path


def open_workbench() -> "Workbench":
    from judging.workbench import Workbench

    return click.get_current_context().with_resource(Workbench(workspace_path()))


def _column_roles(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"{value!r} is not ROLE=COLUMN, as in doc_id=sku.")
    return {role.strip(): column for role, _, column in (value.partition("=") for value in values)}


def _header_rows(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, int]:
    rows = {file: row for file, _, row in (value.rpartition("=") for value in values)}
    for row in rows.values():
        if not (row.isdecimal() and len(row) < 7):
            raise click.BadParameter(f"{row!r} is not a line's number. Give 1 or more, or 0 for no header.")
    return {file: int(row) for file, row in rows.items()}


def _grade_words(context: click.Context, option: click.Parameter, value: str | None) -> dict[str, float]:
    levels = [level.partition("=") for level in (value or "").split(";") if level.strip()]
    try:
        grades = {word.strip(): float(grade) for grade, _, word in levels}
    except ValueError:
        grades = {"": 0}
    if "" in grades or not all(abs(grade) <= 1_000 for grade in grades.values()):
        raise click.BadParameter(f"{value!r} is not GRADE=WORD; ..., as in '0=Bad; 1=Fair; 2=Good'.")
    return grades


def read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that steer the readers, and passes them on as one `options` argument."""

    @click.option(
        "--encoding",
        multiple=True,
        metavar="[FILE=]NAME",
        help="One file's text encoding, as in qrels.csv=cp1252, or that of every file that is not UTF-8. Repeatable.",
    )
    @click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=COLUMN",
        callback=_column_roles,
        help="Name the column that plays a role, as in doc_id=sku, or none to leave it empty. Repeatable.",
    )
    @click.option(
        "--header-row",
        multiple=True,
        metavar="[FILE=]N",
        callback=_header_rows,
        help="The line that names one file's columns, or every file's; 0 if none does. Default: it is found.",
    )
    @click.option("--system", metavar="NAME", help="The run to take from a file that holds several.")
    @click.option(
        "--grade-words",
        metavar="LEVELS",
        callback=_grade_words,
        help="What grades that are words stand for, as in '0=Bad; 1=Fair; 2=Good'.",
    )
    @click.option(
        "--order-by",
        type=click.Choice(["score", "rank", "file"]),
        help="What orders a run whose scores disagree with its ranks, or with the file's own order.",
    )
    @functools.wraps(command)
    def with_options(
        *args: Any,
        encoding: tuple[str, ...],
        columns: dict[str, str],
        order_by: Any,
        header_row: dict[str, int],
        system: str | None,
        grade_words: dict[str, float],
        **kwargs: Any,
    ) -> None:
        from judging import ReadOptions

        by_file = {file: name for file, _, name in (value.rpartition("=") for value in encoding)}
        options = ReadOptions(
            by_file.pop("", "utf-8"),
            columns,
            order_by,
            by_file,
            header_row=header_row.pop("", None),
            header_rows=header_row,
            system=system,
            grade_words=grade_words,
        )
        command(*args, options=options, **kwargs)

    return with_options
