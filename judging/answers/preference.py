"""What votes show about a mean, however often anyone looks and whichever votes are skipped.

The questions come in an order that was drawn at random before anyone voted. A gambler goes through them and bets that
the mean lies above some value. If it does not, the game is at best fair, and the chance that the gambler's wealth ever
grows 40 times is at most 1 in 40 (Ville's inequality). The values that are refuted so give one end of the range, as in
Waudby-Smith and Ramdas's betting confidence sequences.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

# The shares of the wealth that are staked on each vote. No one share suits both a landslide and a narrow lead.
_STAKES = np.array([0.05, 0.1, 0.2, 0.3, 0.45, 0.6])[:, np.newaxis]
# On each side of a 95% range.
RISK = 0.025
_HALVINGS = 16
_EPSILON = 1e-9


@dataclass(frozen=True, eq=False)
class Votes:
    """A value from -1 to 1 for each question, in the order of the draw. NaN stands for a vote that is missing."""

    values: NDArray[np.float64]
    weights: NDArray[np.float64]
    # Questions with the same answer twice. They are 0 without a vote.
    identical: NDArray[np.bool_]
    # Questions that a sample was bound to take. They stand for themselves alone, and come first.
    certain: NDArray[np.bool_]
    # Whether the mean is that of these very questions, or of further ones like them.
    these_only: bool = False

    @classmethod
    def plain(cls, values: NDArray[np.float64], these_only: bool = False) -> "Votes":
        none = np.zeros(len(values), bool)
        return cls(values, np.ones(len(values)), none, none, these_only)

    def among(self, chosen: NDArray[np.bool_]) -> "Votes":
        values, weights = self.values[chosen], self.weights[chosen]
        return Votes(values, weights, self.identical[chosen], self.certain[chosen], self.these_only)

    @cached_property
    def opposite(self) -> "Votes":
        return replace(self, values=-self.values)

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)

    @cached_property
    def passed_over(self) -> NDArray[np.bool_]:
        """The missing votes that stand before the last one that was given."""
        given = ~self.missing & ~self.identical
        return self.missing & (given[::-1].cumsum()[::-1] > 0)

    @cached_property
    def _shares(self) -> NDArray[np.float64]:
        return self.weights / (self.weights.sum() or 1)

    @property
    def estimate(self) -> float | None:
        """Each missing vote is taken for the mean of those that were given. None while there are none."""
        shares, given = self._shares, ~self.missing & ~self.identical
        known = float(self.weights[given] @ self.values[given] / (self.weights.sum() or 1))
        if not (lacking := shares[self.missing].sum()):
            return known
        drawn = given & ~self.certain
        like = drawn if shares[drawn].any() else given
        if not shares[like].any():
            return None
        return round(known + float(lacking * np.average(self.values[like], weights=shares[like])), 12)

    @property
    def bounds(self) -> tuple[float, float]:
        """What these questions' mean can still come to."""
        known, lacking = np.nansum(self._shares * self.values), self._shares[self.missing].sum()
        return float(known - lacking), float(known + lacking)

    def exceed(self, mean: float, risk: float = RISK) -> bool:
        """Whether they show that the true mean is above this one. `risk` is the chance of ever saying so wrongly."""
        # People may skip just the votes that one side would lose, so each missing one counts against the claim.
        values, shares = np.where(self.missing, -1, self.values), self._shares
        drawn = ~self.certain & ~(self.identical & self.these_only) & (shares > 0)
        # What the drawn questions would have to add up to.
        total = mean - shares[~drawn] @ values[~drawn]
        if (self.bounds[0] - mean if self.these_only else -shares[drawn].sum() - total) > _EPSILON:
            return True
        if not len(voted := np.flatnonzero(~self.missing[drawn])):
            return False
        values, shares = values[drawn], shares[drawn]
        if self.these_only:
            so_far = np.cumsum(shares * values) - shares * values
            fair = (total - so_far) / np.cumsum(shares[::-1])[::-1]
        else:
            fair = np.full(len(values), total / shares.sum())
        fair = fair.clip(_EPSILON - 1, 1)
        returns = (shares / shares.max() * (values - fair) / (1 + fair))[: voted[-1] + 1]
        wealth = np.logaddexp.reduce(np.log1p(_STAKES * returns).cumsum(axis=1)) - math.log(len(_STAKES))
        # Every vote up to the first gap counts. The later ones count only as far as they outweigh the gaps.
        unbroken = int((voted == np.arange(len(voted))).sum())
        return bool(wealth[max(unbroken - 1, 0) :].max() >= -math.log(risk))

    def interval(self, risk: float = RISK) -> tuple[float, float]:
        low, high = self._lowest(risk), -self.opposite._lowest(risk)
        if (estimate := self.estimate) is None:
            return low, high + 0.0
        return min(low, estimate), max(high, estimate) + 0.0

    def _lowest(self, risk: float) -> float:
        refuted, standing = -1.0, 1.0
        for _ in range(_HALVINGS):
            middle = (refuted + standing) / 2
            refuted, standing = (middle, standing) if self.exceed(middle, risk) else (refuted, middle)
        return max(refuted, self.bounds[0]) if self.these_only or self.certain.all() else refuted

    def needed(self, distance: float, risk: float = RISK) -> float:
        """Roughly how many questions in all show a mean that lies this far from the value to refute."""
        given = ~self.missing & ~self.identical
        if not distance or not self._shares[given].any():
            return math.inf
        differing = self._shares[~self.identical].sum()
        spread = differing * np.average(self.values[given] ** 2, weights=self._shares[given])
        typical = self.weights.mean() / self.weights.max()
        stakes = _STAKES * typical
        growth = (stakes * abs(distance) - stakes**2 * spread / 2).max()
        return float(math.log(len(_STAKES) / 2 / risk) / growth) if growth > 0 else math.inf
