"""Measures that add up a weight for each document, and may divide by what the query could at best have scored.

Think of a grade as a stack of layers, one for each step of the scale. The divisor depends only on how many
documents reach each layer, and for given counts the sum is highest when the weightiest documents reach furthest.
So the search is over counts alone, and exact at any depth and on any scale.
"""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from judging.evaluation.bounds.formula import Formula, share
from judging.evaluation.measures import Floats, discounts
from judging.evaluation.slots import Flags, Ints, Levels

_PROGRESS = 1e-13


class Additive(Formula):
    @abstractmethod
    def _weights(self) -> Floats:
        """By run, query and slot."""

    def _divisor(self) -> Floats:
        """For each query, from the known grades alone."""
        return np.ones(len(self.slots))

    def _divisor_growth(self, floor: float, ceiling: float) -> Floats:
        """By query and count: what the divisor gains when that many slots fill the layer between two worths."""
        return np.zeros((len(self.slots), self.slots.filled.shape[1] + 1))

    @property
    def _most(self) -> int | None:
        """The slots that are worth putting in a layer: more can raise neither a run's sum nor the divisor."""
        return self.measure.k

    @cached_property
    def _layers(self) -> list[tuple[int, float, Floats]]:
        """Each level that is worth more than the one below: the level, its thickness and the divisor's growth."""
        worth = self.worth().tolist()
        return [
            (level, worth[level] - worth[level - 1], self._divisor_growth(worth[level - 1], worth[level]))
            for level in range(1, len(worth))
            if worth[level] > worth[level - 1]
        ]

    @cached_property
    def _lowest(self) -> tuple[Floats, Floats]:
        """The sums and the divisor when every slot gets the lowest grade."""
        worth, divisor = self.worth()[0], self._divisor()
        growth = self._divisor_growth(0, worth)[np.arange(len(self.slots)), self.slots.counts]
        return self.known * divisor + worth * self._weights().sum(axis=-1), divisor + growth

    def scores(self, levels: Levels) -> Floats:
        return share(*self._sums_and_divisor(levels))

    def _moves(self, levels: Levels, others: Levels) -> Floats:
        sums, divisor = self._sums_and_divisor(levels)
        added, grown = np.zeros((2, *levels.shape))
        queries, filled = np.arange(len(levels))[:, None, None], self.slots.filled[..., None]
        for level, thickness, growth in self._layers:
            reached = (levels >= level) & filled
            step = ((others >= level) & filled).astype(np.intp) - reached
            count = reached.sum(axis=1, keepdims=True)
            added += thickness * step
            grown += growth[queries, count + step] - growth[queries, count]
        after = share(sums[:, :, None] + self._weights()[..., None] * added, divisor[:, None] + grown)
        return after - share(sums, divisor)[:, :, None]

    def _sums_and_divisor(self, levels: Levels) -> tuple[Floats, Floats]:
        sums, divisor = (part[..., None] for part in self._lowest)
        # A last row of ones counts the slots in a layer in the same product.
        weights = np.stack([*self._weights(), self.slots.filled], axis=1).astype(np.float32)
        shape = (len(self.lists), len(self.slots), levels.shape[-1])
        sums = np.broadcast_to(sums, shape)
        for level, thickness, growth in self._layers:
            reached = (weights @ (levels >= level).astype(np.float32)).transpose(1, 0, 2)
            sums = sums + np.float64(thickness) * reached[:-1]
            if growth.any():
                starts = np.arange(0, growth.size, growth.shape[1])[:, None]
                divisor = divisor + growth.take(reached[-1].astype(np.intp) + starts)
        return sums, divisor

    def highest(self, weights: Floats) -> Floats:
        """Dinkelbach's method: a ratio above r exists just when sum - r * divisor can be made positive."""
        lowest_sum, lowest_divisor = weights @ self._lowest[0], self._lowest[1]
        net = np.where(self.slots.filled, np.tensordot(weights, self._weights(), 1), -np.inf)
        heaviest = np.where(self.slots.filled, -np.sort(-net), 0)
        gained = np.concatenate([np.zeros((len(net), 1)), heaviest[:, : self._most].cumsum(axis=1)], axis=1)
        queries = np.arange(len(net))
        best = share(lowest_sum, lowest_divisor)
        while True:
            total, divisor = lowest_sum, lowest_divisor
            for (_, thickness, growth), count in zip(self._layers, self._counts(gained, best), strict=True):
                total = total + thickness * gained[queries, count]
                divisor = divisor + growth[queries, count]
            found = share(total, divisor)
            if not (found > best + _PROGRESS).any():
                return best
            best = np.maximum(best, found)

    def _counts(self, gained: Floats, ratio: Floats) -> list[Ints]:
        """How many slots to put in each layer, lowest first. No layer holds more than the one below it."""
        above, tables = np.zeros_like(gained), []
        for _, thickness, growth in reversed(self._layers):
            tables.append(above + thickness * gained - ratio[:, None] * growth[:, : gained.shape[1]])
            above = np.maximum.accumulate(tables[-1], axis=1)
        counts = [self.slots.counts]
        for table in reversed(tables):
            allowed = np.arange(gained.shape[1]) <= counts[-1][:, None]
            counts.append(np.where(allowed, table, -np.inf).argmax(axis=1))
        return counts[1:]


class Ndcg(Additive):
    def _weights(self) -> Floats:
        return 1 / np.log2(self.ranks + 1)

    def worth(self) -> Floats:
        return self.scoring.gains(self.scale)

    @cached_property
    def _ideal(self) -> Floats:
        return self.lists[0].ideal_gains[:, : self.measure.k]

    def _divisor(self) -> Floats:
        return self._ideal @ discounts(self._ideal.shape[1])

    def _divisor_growth(self, floor: float, ceiling: float) -> Floats:
        width, known = self.slots.filled.shape[1], self._ideal.shape[1]
        discount = discounts(width + known)
        discount[self.measure.k :] = 0
        # Within the layer the new documents come first, and push the known ones down by their number.
        pushed = discount[np.arange(known)[:, None] + np.arange(width + 1)]
        old = (self._ideal.clip(floor, ceiling) - floor) @ pushed
        return np.asarray((ceiling - floor) * np.r_[0, discount[:width].cumsum()] + old - old[:, :1])


class Recall(Additive):
    _most = None

    def _weights(self) -> Floats:
        return np.isfinite(self.ranks).astype(np.float64)

    def _divisor(self) -> Floats:
        return self.lists[0].relevant_count

    def _divisor_growth(self, floor: float, ceiling: float) -> Floats:
        counts = np.arange(self.slots.filled.shape[1] + 1, dtype=np.float64)
        return np.tile((ceiling - floor) * counts, (len(self.slots), 1))


class EveryHit(Additive):
    def _weights(self) -> Floats:
        return self.measure.weights(self.ranks)


class Judged(Additive):
    """Any grade counts, so the end is certain. The bounds also take in today's value, as other measures' do."""

    def _weights(self) -> Floats:
        shown = np.minimum([lists.retrieved_count for lists in self.lists], self.measure.k)
        return share(np.isfinite(self.ranks).astype(np.float64), shown[..., None])

    def worth(self) -> Floats:
        return np.ones(len(self.scale))

    def highest(self, weights: Floats) -> Floats:
        return np.maximum(super().highest(weights), weights @ self.known)

    def exact(self) -> Flags:
        baseline, candidate = self._weights().sum(axis=-1)
        return np.asarray(np.isclose(baseline, candidate))
