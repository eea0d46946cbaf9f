"""How likely a rule is to hold, and how much more grading would settle it.

`room` is what the rule has to spare in each simulated world: negative where it fails.
"""

import math
from statistics import NormalDist

import numpy as np

from judging.core.forecast.model import FEWEST_GRADES
from judging.core.measures import Floats
from judging.core.slots import Flags

# Worlds are scored in single precision.
_WORLD_TOLERANCE = 1e-6
# Of the unjudged pairs, the shares that might be graded next.
_SHARES = np.geomspace(1e-4, 1, 200)


def chance_of_room(room: Floats) -> float:
    """The share of worlds with room, or a normal curve's if that is less sure: few worlds reach a tail."""
    room = room + _WORLD_TOLERANCE
    counted = (float((room >= 0).sum()) + 0.5) / (len(room) + 1)
    smooth = NormalDist().cdf(room.mean() / max(room.std(), math.ulp(1)))
    return min(counted, smooth, key=lambda chance: abs(chance - 0.5))


def share_to_forecast(room: Floats, confidence: float, graded: int, unjudged: int) -> float:
    """The share of the unjudged pairs after which the forecast would settle the rule in half of the worlds.

    A rule of thumb: the variance falls as one over the number of grades, as a survey's does, and again with
    the square of the share left, since the weightiest pairs go first.
    """
    known = graded + FEWEST_GRADES
    left = (known / (known + _SHARES * unjudged) * (1 - _SHARES) ** 2)[:, None]
    forecasts = room.mean() + (room - room.mean()) * np.sqrt(1 - left)
    return _first_half(np.abs(forecasts) >= NormalDist().inv_cdf(confidence) * room.std() * np.sqrt(left))


def share_to_prove(room: Floats, worst: float, best: float) -> float:
    """The same for the bounds, which close in on each world's value as the square of the share left."""
    left = (1 - _SHARES[:, None]) ** 2
    return _first_half((room + (worst - room) * left >= 0) | (room + (best - room) * left < 0))


def _first_half(settled: Flags) -> float:
    return float(_SHARES[np.argmax(settled.mean(axis=1) >= 0.5)])
