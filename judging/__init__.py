"""The workbench, its options and its errors. `import diffset` is the shorter way in."""

from typing import TYPE_CHECKING, Any

from judging.errors import JudgingError
from storage.errors import InputError, StorageError, UnknownColumnsError, WorkspaceError

if TYPE_CHECKING:
    from judging.workbench import Workbench
    from storage.formats.records import Progress, ReadOptions, Source

# Everything that bad input can raise: `except judging.ERRORS`.
ERRORS = (JudgingError, StorageError)

__all__ = [
    "ERRORS",
    "InputError",
    "JudgingError",
    "Progress",
    "ReadOptions",
    "Source",
    "StorageError",
    "UnknownColumnsError",
    "Workbench",
    "WorkspaceError",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `diffset --help` loads neither numpy nor DuckDB.
    if name == "Workbench":
        from judging.workbench import Workbench

        return Workbench
    if name in ("Progress", "ReadOptions", "Source"):
        from storage.formats import records

        return getattr(records, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
