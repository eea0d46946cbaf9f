"""Options and exit statuses that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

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
    return workspace(as_json(command))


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


def read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that steer the readers, and passes them on as one `options` argument."""

    @click.option(
        "--encoding",
        multiple=True,
        metavar="[FILE=]NAME",
        help="One file's text encoding, as in qrels.csv=cp1252, or every file's. Repeatable. Default: utf-8.",
    )
    @click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=COLUMN",
        callback=_column_roles,
        help="Name the column that plays a role, as in doc_id=sku. Repeatable.",
    )
    @click.option(
        "--order-by",
        type=click.Choice(["score", "rank"]),
        default="score",
        show_default=True,
        help="The column that orders a run that has both.",
    )
    @functools.wraps(command)
    def with_options(
        *args: Any, encoding: tuple[str, ...], columns: dict[str, str], order_by: Any, **kwargs: Any
    ) -> None:
        from storage.formats.records import ReadOptions

        by_file = {file: name for file, _, name in (value.rpartition("=") for value in encoding)}
        command(*args, options=ReadOptions(by_file.pop("", "utf-8"), columns, order_by, by_file), **kwargs)

    return with_options
