"""DuckDB connections, set up alike everywhere."""

from pathlib import Path
from typing import TypeAlias

import duckdb

Connection: TypeAlias = duckdb.DuckDBPyConnection


def connect(path: Path | None = None) -> Connection:
    """A connection to `path`, or to memory."""
    return duckdb.connect(
        ":memory:" if path is None else str(path.absolute()),
        config={
            # Both would use the network.
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # So that people can open their grades with DuckDB 1.4 and later.
            "storage_compatibility_version": "v1.4.0",
            # The queries are small, and a second thread costs more than it saves.
            "threads": 1,
            # Spilling would write into the working directory.
            "temp_directory": "",
        },
    )
