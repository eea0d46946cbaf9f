"""Measures that look only at a run's first relevant document."""

import numpy as np

from judging.evaluation.bounds.formula import Formula
from judging.evaluation.measures import Floats
from judging.evaluation.slots import Levels


class FirstHit(Formula):
    def _weights(self) -> Floats:
        """By run, query and slot: the score if this slot were the run's first relevant document."""
        return self.measure.weights(self.ranks)

    def scores(self, levels: Levels) -> Floats:
        hits = self._hits(levels)
        best = [(hits * run[..., None]).max(axis=1) for run in self._weights().astype(np.float32)]
        return np.maximum(best, self.known[..., None])

    def highest(self, weights: Floats) -> Floats:
        """One relevant slot is enough for the favoured run, and a second could only help the other."""
        alone = np.maximum(self._weights(), self.known[..., None])
        if not self._relevance_is_open:
            return weights @ (self.known if self.relevant_level else alone.max(axis=-1))
        return np.asarray(np.maximum(np.tensordot(weights, alone, 1).max(axis=-1), weights @ self.known))
