"""A workspace folder: workbench.duckdb for what changes, and data/ for what never does."""

import os
from pathlib import Path

from storage.bulk import BulkStore
from storage.database import Database
from storage.errors import WorkspaceError

DEFAULT_FOLDER = "diffset-workspace"
DATABASE_NAME = "workbench.duckdb"


class Workspace:
    """Touches no disk until it is first used, and is created then."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = (
            Path(path or os.environ.get("DIFFSET_WORKSPACE") or DEFAULT_FOLDER).expanduser().absolute()
        )
        self.database = Database(self.path / DATABASE_NAME)
        self.bulk = BulkStore(self.path / "data")

    def exists(self) -> bool:
        return self.database.path.exists()

    def require(self) -> None:
        """For work that only makes sense on an existing workspace, so that a mistyped path creates nothing."""
        if not self.exists():
            raise WorkspaceError(
                f"There is no workspace at {self.path}. Start one with `diffset compare`, "
                "or name another with --workspace or DIFFSET_WORKSPACE."
            )

    def close(self) -> None:
        self.database.close()
