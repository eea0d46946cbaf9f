"""How long grading takes."""

import statistics
from collections.abc import Iterable
from itertools import islice

from judging.errors import counted

# About 200 pairs an hour, until a labeller's own pace is known.
USUAL_SECONDS = 17.7
_FEWEST_TIMED = 5
_MOST_TIMED = 50


def seconds_per_pair(newest_first: Iterable[float | None]) -> float:
    """The median of the latest times, so that a break does not count as work."""
    timed = [seconds for seconds in islice(newest_first, _MOST_TIMED) if seconds]
    return statistics.median(timed) if len(timed) >= _FEWEST_TIMED else USUAL_SECONDS


def duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    if seconds < 90 * 60:
        return f"about {counted(round(seconds / 60), 'minute')}"
    return f"about {round(seconds / 1800) / 2:,g} hours"
