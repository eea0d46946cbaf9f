"""Being gentle with a server: a rate, the pauses that it asks for, and trying again."""

import random
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from storage.errors import StorageError

FIRST_BACK_OFF_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 300
TICK_SECONDS = 0.5
_LONGEST_BACK_OFF_SECONDS = 30
# A server that says when to come back is busy, not broken, and gets this many times the retries.
_PATIENCE = 3

T = TypeVar("T")


class PassingError(StorageError):
    """A fault that another attempt may not meet."""

    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        # The seconds that the server asked for.
        self.pause = pause


class StoppedError(StorageError):
    """The job is over, and sends nothing more."""


class Pacer:
    """One for a whole job, so that the rate and any pause hold for all its threads."""

    def __init__(self, rate: float | None = None, tell: Callable[[str], None] = lambda status: None) -> None:
        """`tell` hears of a pause while the thread that made the pacer waits. Pages let no other thread draw."""
        self._interval = 1 / rate if rate else 0
        self._tell, self._owner = tell, threading.current_thread()
        self._next = self._resume_at = 0.0
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    @property
    def status(self) -> str:
        """Empty unless a pause holds everyone back."""
        left = self._resume_at - time.monotonic()
        return f"The server asked for a pause: {left:.0f} s left" if left >= 1 else ""

    def persist(self, attempt: Callable[[], T], retries: int) -> tuple[T, int]:
        """The result, and how many attempts failed before it."""
        failures = 0
        while True:
            self.wait()
            try:
                return attempt(), failures
            except PassingError as error:
                failures += 1
                if error.pause is not None:
                    self.hold(error.pause)
                if failures > retries * (1 if error.pause is None else _PATIENCE):
                    raise PassingError(f"After {failures} tries: " * (failures > 1) + str(error)) from None
                if not error.pause:
                    back_off = min(FIRST_BACK_OFF_SECONDS * 2 ** (failures - 1), _LONGEST_BACK_OFF_SECONDS)
                    self._stopped.wait(back_off * random.uniform(0.75, 1))

    def wait(self) -> None:
        """Returns when the next request may start."""
        while not self._stopped.is_set():
            with self._lock:
                now = time.monotonic()
                if (left := max(self._next, self._resume_at) - now) <= 0:
                    self._next = now + self._interval
                    return
            if threading.current_thread() is self._owner and (status := self.status):
                self._tell(status)
            self._stopped.wait(min(left, TICK_SECONDS))
        raise StoppedError("It was stopped.")

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def stop(self) -> None:
        self._stopped.set()
