"""DuckDB connections, set up alike everywhere."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias
from weakref import WeakKeyDictionary

import duckdb

Connection: TypeAlias = duckdb.DuckDBPyConnection

# Closing a file writes its last row group anew, which at DuckDB's default size can take longer than all other work.
_ROWS_IN_A_GROUP = 8_192
_EXIT_WAIT_SECONDS, _EXIT_GRACE_SECONDS = 30.0, 0.1
# How many `in_use` blocks each daemon thread is inside.
_depths: WeakKeyDictionary[threading.Thread, int] = WeakKeyDictionary()
_depths_changed = threading.Condition()
_exiting = threading.Event()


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


def attach(connection: Connection, path: Path) -> None:
    """Opens a file on a connection to memory, in a tenth of the time that a new connection takes."""
    quoted = str(path.absolute()).replace("'", "''")
    connection.execute(
        f"ATTACH '{quoted}' AS workspace (TYPE duckdb, ROW_GROUP_SIZE {_ROWS_IN_A_GROUP}); USE workspace"
    )


def detach(connection: Connection) -> None:
    connection.execute("USE memory; DETACH workspace")


@contextmanager
def in_use() -> Iterator[None]:
    """Goes around all work in DuckDB. Once Python is exiting, a daemon thread ends here instead.

    Python kills such a thread wherever it is, and inside DuckDB that aborts the process. Streamlit's pages run in them.
    """
    thread = threading.current_thread()
    if not thread.daemon:
        yield
        return
    with _depths_changed:
        depth = _depths.get(thread, 0)
        if _exiting.is_set() and not depth:
            raise SystemExit
        _depths[thread] = depth + 1
    try:
        yield
    finally:
        with _depths_changed:
            _depths[thread] -= 1
            _depths_changed.notify_all()


def see_daemons_out() -> None:
    """For Python's exit: returns once no daemon thread is in DuckDB, and lets none in again."""
    with _depths_changed:
        _exiting.set()
        _depths_changed.wait_for(
            lambda: not any(depth and thread.is_alive() for thread, depth in _depths.items()),
            _EXIT_WAIT_SECONDS,
        )
        threads = list(_depths)
    # Freeing a connection enters DuckDB too, and comes just after the block.
    for thread in threads:
        thread.join(_EXIT_GRACE_SECONDS)
