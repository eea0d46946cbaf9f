"""Asking a chat server several things at a time."""

import math
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import TypeVar

from storage.clients.pacing import TICK_SECONDS, Pacer, StoppedError

DEFAULT_CONCURRENCY, MAX_CONCURRENCY = 4, 256
# After a fault, replies that are on their way have been paid for, and get this long to arrive.
_GRACE_SECONDS = 2

T = TypeVar("T")


def in_threads(work: Callable[[], Iterable[T]], workers: int, pacer: Pacer) -> Generator[list[T], None, None]:
    """What the workers yield, as it arrives. An empty list says that they are still at work.

    A fault in one stops the pacer, and with it the others, and is raised in the caller's thread.
    """
    # None is a worker's last word.
    arrivals: queue.SimpleQueue[T | Exception | None] = queue.SimpleQueue()

    def run() -> None:
        try:
            for result in work():
                arrivals.put(result)
        except StoppedError:
            pass
        except Exception as error:
            pacer.stop()
            arrivals.put(error)
        arrivals.put(None)

    for _ in range(workers):
        # Daemons, so that Ctrl-C does not wait for a slow server.
        threading.Thread(target=run, daemon=True).start()
    fault, give_up_at = None, math.inf
    while workers and time.monotonic() < give_up_at:
        arrived = _take_all(arrivals)
        workers -= sum(one is None for one in arrived)
        if not fault and (fault := next((one for one in arrived if isinstance(one, Exception)), None)):
            give_up_at = time.monotonic() + _GRACE_SECONDS
        yield [one for one in arrived if one is not None and not isinstance(one, Exception)]
    if fault:
        raise fault


def _take_all(arrivals: "queue.SimpleQueue[T]") -> list[T]:
    taken = []
    with suppress(queue.Empty):
        taken.append(arrivals.get(timeout=TICK_SECONDS))
        while True:
            taken.append(arrivals.get_nowait())
    return taken
