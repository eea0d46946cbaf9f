"""A workspace folder: workbench.duckdb for what changes, and data/ for what never does."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from storage.errors import DamagedError, MissingFileError, WorkspaceError
from storage.messages import Action, Message, Option
from storage.workspace import cleanup, integrity
from storage.workspace.bulk import BulkStore
from storage.workspace.database import Database

DEFAULT_FOLDER = "diffset-workspace"
DATABASE_NAME = "workbench.duckdb"

_Result = TypeVar("_Result")


class Workspace:
    """Touches no disk until it is first used, and is created then."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = (
            Path(path or os.environ.get("DIFFSET_WORKSPACE") or DEFAULT_FOLDER).expanduser().absolute()
        )
        self.bulk = BulkStore(self.path / "data")
        # Run folders that the gate captured from git revisions. Any of them may be deleted at any time.
        self.captures = self.path / "captures"
        file = self.path / DATABASE_NAME
        self.database = Database(file, partial(cleanup.finish, file, self.bulk))

    def exists(self) -> bool:
        return self.database.path.exists()

    def require(self) -> None:
        """For work that only makes sense on an existing workspace, so that a mistyped path creates nothing."""
        if not self.exists() and any(self.bulk.folder.glob("*.parquet")):
            raise DamagedError(
                Message(
                    f"{self.database.path} is missing, though the rest of the workspace is there. Put "
                    "it back, or bring a backup back with ",
                    Action("restore"),
                    ".",
                )
            )
        if not self.exists():
            raise WorkspaceError(
                Message(
                    f"There is no workspace at {self.path}. Start one with ",
                    Action("compare"),
                    ", or name another with ",
                    Option("workspace"),
                    " or DIFFSET_WORKSPACE.",
                )
            )

    def needed_files(self) -> set[Path]:
        with self.database.transaction() as connection:
            return {self.bulk.path(*file) for file in integrity.needed_files(connection)}

    def has_let_go(self, error: Exception) -> bool:
        """Whether it is about a file that an erasure, a deletion or a correction took from under its reader.

        Files are read outside transactions, since an erased text must not wait for its last reader.
        """
        return (
            isinstance(error, MissingFileError)
            and error.path.parent == self.bulk.folder
            and self.exists()
            and (error.path not in self.needed_files() or error.path.exists())
        )

    def rereading(self, work: Callable[[], _Result]) -> _Result:
        """Starts the work again if the workspace lets go of a file that it was reading."""
        missed: set[Path] = set()
        while True:
            try:
                return work()
            except MissingFileError as error:
                if error.path in missed or not self.has_let_go(error):
                    raise
                missed.add(error.path)

    def ask_for_cleanup(self) -> None:
        """Call it in the transaction that lets go of a text, and `clean_up` after it."""
        cleanup.ask_for(self.database.path)

    def clean_up(self) -> list[str]:
        """Wipes from the files what no row needs. Returns a warning if that has to wait."""
        if cleanup.is_due(self.database.path):
            with self.database.closed():
                if cleanup.is_due(self.database.path):
                    return [
                        f"What was removed is still in the files of {self.path}, which could not be rewritten. "
                        "Make the folder writable or free some disk space. The next use of the workspace finishes it."
                    ]
        return []

    def close(self) -> None:
        self.database.close()
