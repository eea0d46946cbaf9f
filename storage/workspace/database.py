"""One DuckDB file, shared by threads and by processes.

DuckDB lets one process at a time open a file, and opening and closing it cost several writes. So a process keeps
the file while it is busy, and gives it up when it falls idle or another process asks for its turn. The one that
asked is a guest, and hands it back after each transaction.
"""

import atexit
import errno
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from storage import engine
from storage.engine import Connection
from storage.errors import DamagedError, WorkspaceError
from storage.messages import Action, Message
from storage.workspace import read_only, schema, tally

IDLE_SECONDS = 2.0
WAIT_SECONDS = 30.0
_POLL_SECONDS, _BUSY_SECONDS = 0.01, 0.1
_FAILURES = (
    OSError,
    duckdb.OperationalError,
    duckdb.FatalException,
    duckdb.InternalException,
    duckdb.PermissionException,
)
_SIGNS_OF_DAMAGE = ("not a valid duckdb", "corrupt", "could not read enough", "serializ", "replaying wal")

_open_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()


class Database:
    def __init__(self, path: Path, before_opening: Callable[[], None] = lambda: None) -> None:
        """`before_opening` runs whenever this process has gained the closed file to itself."""
        self.path = path
        self._before_opening = before_opening
        self._mutex = threading.RLock()
        # Held while the file is open.
        self._hold = FileLock(path.with_suffix(".lock"), thread_local=False)
        # Held while waiting for `_hold`, which tells the holder to let go.
        self._want = FileLock(path.with_suffix(".want"), thread_local=False)
        self._connection: Connection | None = None
        # Between turns: a connection without the file.
        self._spare: Connection | None = None
        self._gave_way = False
        self._guest_until = 0.0
        self._copy: read_only.PrivateCopy | None = None
        self._closed = threading.Event()
        self._transacting: int | None = None
        self._last_used = 0.0
        # Counts transactions, openings, and both ends of a joining block. If it has risen by one since a
        # block began, that block was a whole transaction, and nothing came after it.
        self.turn = 0
        # The tally at the last commit since the file was opened, and what `only_added` was last told.
        self._tally: tally.Tally | None = None
        self._added = (0, 0)
        _open_databases.add(self)

    @property
    def is_guest(self) -> bool:
        """Whether this process has lately had to ask another for the file."""
        return time.monotonic() < self._guest_until

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is in one, which a new block would join."""
        return self._transacting == threading.get_ident()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commits when the block ends, and rolls back if it raises. Blocks inside it join it.

        Every other thread and process waits meanwhile, so slow work belongs outside.
        """
        with engine.in_use(), self._mutex:
            if self.in_transaction and self._connection is not None:
                self.turn += 1
                try:
                    yield self._connection
                finally:
                    self.turn += 1
                return
            with self._explaining_failures():
                if self._copy and not read_only.applies_to(self.path):
                    self.close()
                connection = self._connection or self._open()
                self._transacting = threading.get_ident()
                self.turn += 1
                turn, known, self._tally = self.turn, self._tally, None
                try:
                    connection.begin()
                    before = self._copy and read_only.content(connection)
                    yield connection
                    if self._copy and read_only.content(connection) != before:
                        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
                    if known and self._added[0] == turn == self.turn:
                        after = known._replace(events=known.events + self._added[1])
                    else:
                        after = tally.count(connection)
                    with tally.following(self._copy.path if self._copy else self.path, after):
                        connection.commit()
                    self._tally = after
                except BaseException:
                    with suppress(duckdb.Error):
                        connection.rollback()
                    raise
                finally:
                    self._transacting = None
                    self._last_used = time.monotonic()
            if self.is_guest:
                self._let_go()

    def only_added(self, events: int) -> None:
        """Says that this block changed the tally by so many events. Counting takes a third of a grade's saving."""
        self._added = self.turn, events

    @contextmanager
    def closed(self) -> Iterator[None]:
        """Keeps the file closed in every Diffset process, for copying or replacing it (with its .wal, if any).

        It refuses a file that another program holds or a newer release made, but not a damaged one.
        """
        with engine.in_use(), self._mutex:
            self.close()
            if read_only.applies_to(self.path):
                yield
                return
            try:
                with self._explaining_failures():
                    self._take_turn()
                    self._before_opening()
                    self._fold_in_wal()
                yield
            finally:
                self._hold.release(force=True)

    def _fold_in_wal(self) -> None:
        try:
            if self.path.exists():
                schema.open_current(self.path).close()
        except (DamagedError, duckdb.Error) as error:
            if not isinstance(error, DamagedError) and not isinstance(
                _explain(self.path, error), DamagedError
            ):
                raise

    def close(self) -> None:
        with engine.in_use(), self._mutex:
            self._closed.set()
            self._tally = None
            connection, self._connection, self._spare = self._connection or self._spare, None, None
            if connection is not None:
                # A checkpoint that fails leaves the committed work in the .wal, for the next opening.
                with suppress(duckdb.Error):
                    connection.close()
            copy, self._copy = self._copy, None
            if copy is not None:
                copy.remove()
            self._hold.release(force=True)

    def _let_go(self) -> None:
        """Closes the file, and keeps the connection for the next turn."""
        spare = None
        with engine.in_use():
            if self._connection is not None:
                with suppress(duckdb.Error):
                    engine.detach(self._connection)
                    spare, self._connection = self._connection, None
            self.close()
            self._spare = spare

    def _take_turn(self) -> None:
        if "?" in str(self.path.resolve()) and not self.path.exists():
            raise _no_question_mark(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._want.acquire(timeout=WAIT_SECONDS, poll_interval=_POLL_SECONDS):
            try:
                self._hold.acquire(blocking=False)
            except Timeout:
                self._hold.acquire(timeout=WAIT_SECONDS, poll_interval=_POLL_SECONDS / 4)
                if not self._gave_way:
                    self._guest_until = time.monotonic() + IDLE_SECONDS
        self._gave_way = False

    def _open(self) -> Connection:
        self.turn += 1
        try:
            # Made first, so that nobody waits for it.
            self._spare = self._spare or engine.connect()
            if read_only.applies_to(self.path):
                self._copy = read_only.PrivateCopy(self.path)
            else:
                self._take_turn()
                self._before_opening()
            self._connection = schema.open_current(self._copy.path if self._copy else self.path, self._spare)
            self._spare = None
        except BaseException:
            self.close()
            raise
        self._closed, self._last_used = threading.Event(), time.monotonic()
        threading.Thread(target=self._let_go_when_due, args=(self._closed,), daemon=True).start()
        return self._connection

    def _let_go_when_due(self, closed: threading.Event) -> None:
        # It keeps no reference to the connection: freeing one in a daemon thread, as Python exits, aborts it.
        probe = FileLock(self._want.lock_file)
        # It looks less often while this process computes, which each look slows down.
        while not closed.wait(
            _POLL_SECONDS * (2 if time.monotonic() - self._last_used < _BUSY_SECONDS else 8)
        ):
            with self._mutex:
                if not closed.is_set() and self._is_due(probe):
                    self._let_go()

    def _is_due(self, probe: FileLock) -> bool:
        if time.monotonic() - self._last_used > IDLE_SECONDS or not self.path.exists():
            return True
        try:
            if self._copy:
                return self._copy.is_stale()
            with probe.acquire(blocking=False):
                return False
        except OSError as error:
            self._gave_way = isinstance(error, Timeout)
            return True

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise WorkspaceError(
                f"Another Diffset process has kept {self.path} busy for {WAIT_SECONDS:g} s. "
                "Nothing was changed. Let it finish, then try again."
            ) from error
        except (OSError, duckdb.Error) as error:
            # A block that fails its checksum is reported with the base class. The other kinds are faults in SQL.
            if not isinstance(error, _FAILURES) and type(error) is not duckdb.Error:
                raise
            # DuckDB refuses all work after a failed write, until the file is opened anew.
            self.close()
            raise _explain(self.path, error) from error


def _no_question_mark(path: Path) -> WorkspaceError:
    return WorkspaceError(
        f"DuckDB cannot write under a path with a question mark, as {path.resolve().parent} has. "
        "Rename that folder, or choose another workspace."
    )


def _explain(path: Path, error: Exception) -> WorkspaceError:
    cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).splitlines()[0]
    # A folder's name is no symptom.
    symptom = cause.replace(str(path.parent), "").lower()
    if ".wal?" in cause:
        return _no_question_mark(path)
    # On Windows, DuckDB says who has the file on a later line.
    if "could not set lock" in symptom or "already open" in str(error).replace(str(path.parent), "").lower():
        return WorkspaceError(f"Another program has {path} open ({cause}). Close it there, then try again.")
    if "with version number" in symptom:
        return WorkspaceError(
            f"{path} was written by a newer DuckDB ({cause}). It was left untouched. Upgrade Diffset to open it."
        )
    if any(sign in symptom for sign in _SIGNS_OF_DAMAGE):
        return DamagedError(
            Message(f"{path} is damaged ({cause}). Bring a backup back with ", Action("restore"), ".")
        )
    return WorkspaceError(
        f"Cannot write to the workspace {path.parent} ({cause}). Nothing saved earlier is lost. "
        "Make the folder writable or free some disk space, then try again."
    )


@atexit.register
def _close_all() -> None:
    engine.see_daemons_out()
    for database in list(_open_databases):
        database.close()
