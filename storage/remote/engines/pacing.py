"""Being gentle with an engine: a rate, and the pauses that it asks for."""

import threading
import time

from storage.remote.engines.errors import EngineError


class Pacer:
    """One for a whole capture, so that the rate and any pause hold for all its threads."""

    def __init__(self, rate: float | None = None) -> None:
        self._interval = 1 / rate if rate else 0
        self._next = 0.0
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    def wait(self) -> None:
        """Returns when the next request may start."""
        while not self._stopped.is_set():
            with self._lock:
                now = time.monotonic()
                if now >= self._next:
                    self._next = now + self._interval
                    return
                pause = self._next - now
            self._stopped.wait(pause)
        raise EngineError("The capture was stopped.")

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)

    def stop(self) -> None:
        self._stopped.set()
