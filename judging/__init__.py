"""Diffset's Python API: `from judging import Workbench`."""

from typing import TYPE_CHECKING, Any

from judging.errors import JudgingError
from storage.errors import StorageError

if TYPE_CHECKING:
    from judging.workbench import Workbench

# Everything that bad input can raise: `except judging.ERRORS`.
ERRORS = (JudgingError, StorageError)

__all__ = ["ERRORS", "JudgingError", "StorageError", "Workbench"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `diffset --help` loads neither numpy nor DuckDB.
    if name == "Workbench":
        from judging.workbench import Workbench

        return Workbench
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
