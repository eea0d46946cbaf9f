"""How likely a rule is to hold, and how much more grading would settle it.

`room` is what the rule has to spare in each simulated draw: negative where it fails.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from judging.evaluation.forecast.model import FEWEST_GRADES, SEED
from judging.evaluation.measures import Floats
from judging.evaluation.slots import Flags, Ints

# Draws are scored in single precision.
_DRAW_TOLERANCE = 1e-6
_ENOUGH_DRAWS = 10
_BETWEEN_LOOKS = 10
# Of the unjudged pairs, the shares that might be graded next.
_SHARES = np.geomspace(1e-4, 1, 200)


def chance_of_room(room: Floats) -> float:
    """The share of draws with room. Where a tail holds too few to count on, a normal curve may be less sure."""
    room = room + _DRAW_TOLERANCE
    counted = float((room >= 0).mean())
    if min(counted, 1 - counted) * len(room) >= _ENOUGH_DRAWS:
        return counted
    smooth = NormalDist().cdf(room.mean() / max(room.std(), math.ulp(1)))
    return min(counted, smooth, key=lambda chance: abs(chance - 0.5))


def widening(graded: int) -> float:
    """How much wider an interval is drawn than the draws' own, for what the model gets wrong about a collection.

    At first the prior is wide enough. The most is just what leaves out a threshold that is settled at 0.99.
    """
    return float(np.interp(graded, (FEWEST_GRADES, 3 * FEWEST_GRADES), (1, 1.18)))


def doubt_allowed(confidence: float, graded: int, unjudged: int) -> float:
    """It falls to a tenth between a quarter and a half of the pairs.

    A rule that is still open by then is a close call, and each further look is another chance to be misled.
    """
    lateness = min(max(4 * graded / (graded + unjudged) - 1, 0), 1)
    return float((1 - confidence) * 0.1**lateness)


def variance_left(more: Ints, graded: int, unjudged: int) -> Floats:
    """The share of a forecast's variance that is left after more grades.

    It goes as one over the number of grades, as in a survey, and again with the cube of the share left, since
    the weightiest pairs go first.
    """
    known = graded + FEWEST_GRADES
    return np.asarray(known / (known + more) * (1 - more / unjudged) ** 3)


class Wandering(NamedTuple):
    """Where a forecast may stand at later looks. It wanders towards each draw's value as its variance falls."""

    # The grades that are given by each look.
    more: Ints
    # By look and draw, and by look.
    forecasts: Floats
    spreads: Floats
    unjudged: int

    @classmethod
    def towards(cls, outcomes: Floats, graded: int, unjudged: int) -> "Wandering":
        looks = np.unique(np.ceil(_SHARES * unjudged / _BETWEEN_LOOKS).astype(np.intp)) * _BETWEEN_LOOKS
        more, middle, spread = looks[looks < unjudged], outcomes.mean(), outcomes.std()
        left = variance_left(more, graded, unjudged)[:, None]
        steps = np.sqrt(-np.diff(np.r_[1, left[:, 0], 0]))[:, None]
        luck = np.random.default_rng(SEED).standard_normal((len(steps), len(outcomes)))
        walks = spread * (steps * luck).cumsum(axis=0)
        forecasts = middle + (1 - left) * (outcomes - middle - walks[-1]) + walks[:-1]
        return cls(more, forecasts, spread * np.sqrt(left), unjudged)

    def grades_until(self, settled: Flags) -> int:
        """Until half of the draws have had a look that settles it. `settled` is by look and draw."""
        enough = self.more[np.logical_or.accumulate(settled).mean(axis=1) >= 0.5]
        return int(enough[0]) if len(enough) else self.unjudged


def grades_to_forecast(
    room: Floats, confidence: float, graded: int, unjudged: int, tolerance: float = 0
) -> int:
    """The grades by which the forecast would have settled the rule in half of the draws."""
    path = Wandering.towards(room, graded, unjudged)
    doubts = [doubt_allowed(confidence, graded + more, unjudged - more) for more in path.more.tolist()]
    bars = np.array([-NormalDist().inv_cdf(doubt) for doubt in doubts])[:, None]
    return path.grades_until(np.abs(path.forecasts) + tolerance >= bars * path.spreads)


def share_to_prove(room: Floats, worst: float, best: float) -> float:
    """The same for the bounds, which close in on each draw's value as the square of the share left."""
    left = (1 - _SHARES[:, None]) ** 2
    settled = (room + (worst - room) * left >= 0) | (room + (best - room) * left < 0)
    return float(_SHARES[np.argmax(settled.mean(axis=1) >= 0.5)])
