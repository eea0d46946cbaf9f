"""Errors that a user can act on. Each message names the file, the line where there is one, and the fix."""

from collections.abc import Sequence
from pathlib import Path

from storage.messages import ActionableError


class StorageError(ActionableError):
    """A file or workspace that cannot be read or written."""


class InputError(StorageError):
    """A user's file that cannot be read as it stands."""

    # Which of several inputs it is, when the caller says.
    role: str | None = None

    def __init__(
        self, source: str, problem: str, line: int | None = None, *, code: str | None = None
    ) -> None:
        super().__init__((f"{source}, line {line}: " if line else f"{source}: ") + problem, code=code)
        self.source = source
        self.problem = problem
        self.line = line


class UnknownColumnsError(InputError):
    """A table whose columns the user has to map to their roles."""

    # The line that their names were taken from, in a format that has lines.
    header_row: int | None = None

    def __init__(self, source: str, problem: str, found: Sequence[str], missing: Sequence[str]) -> None:
        super().__init__(source, problem)
        self.found = tuple(found)
        self.missing = tuple(missing)


class WorkspaceError(StorageError):
    """A workspace that cannot be used right now. Nothing was changed, so the call can be repeated."""


class DamagedError(WorkspaceError):
    """A database that no retry will open."""


class LossError(DamagedError):
    """A database that lacks work which it had acknowledged."""


class MissingFileError(WorkspaceError):
    """A file of data/ that is not there. `Workspace.has_let_go` tells a loss from one that has just been replaced."""

    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message, code="missing_file")
        self.path = path
