"""Average precision: each two relevant documents add one over the later rank, and so does each one with itself."""

from functools import cache, cached_property

import numpy as np

from judging.evaluation.bounds.formula import Formula, share
from judging.evaluation.measures import Floats
from judging.evaluation.slots import Flags, Levels

_MOST_TO_ENUMERATE = 10


class AveragePrecision(Formula):
    @cached_property
    def _relevant_count(self) -> Floats:
        return self.lists[0].relevant_count

    @cached_property
    def _alone(self) -> Floats:
        """By run, query and slot: what a relevant slot adds by itself and with the known relevant documents."""
        added = []
        for lists, ranks in zip(self.lists, self.ranks, strict=True):
            hits = lists.relevant[:, : self.measure.k]
            passed = np.minimum(ranks, hits.shape[1]).astype(np.intp) - 1
            inverse = (hits / np.arange(1, hits.shape[1] + 1)).cumsum(axis=1)
            earlier = np.take_along_axis(hits.cumsum(axis=1), passed, axis=1)
            later = inverse[:, -1:] - np.take_along_axis(inverse, passed, axis=1)
            added.append((1 + earlier) / ranks + later)
        return np.stack(added)

    def _terms(self) -> Floats:
        """By run and query, the matrix whose quadratic form in the slots' relevance is what they add."""
        terms = 0.5 / np.maximum(self.ranks[..., None], self.ranks[..., None, :])
        slots = np.arange(terms.shape[-1])
        terms[..., slots, slots] = self._alone
        return terms

    def scores(self, levels: Levels) -> Floats:
        hits = self._hits(levels).astype(np.float32)
        added = [np.einsum("qsw,qsw->qw", run @ hits, hits) for run in self._terms().astype(np.float32)]
        known = (self.known * self._relevant_count)[..., None]
        return share(known + np.stack(added), self._relevant_count[:, None] + hits.sum(axis=1))

    def exact(self) -> Flags:
        return (self.slots.counts <= _MOST_TO_ENUMERATE) | (not self._relevance_is_open)

    def highest(self, weights: Floats) -> Floats:
        terms = np.tensordot(weights, self._terms(), 1)
        known, count = weights @ self.known * self._relevant_count, self._relevant_count
        if self.relevant_level == 0:
            return share(known + terms.sum(axis=(1, 2)), count + self.slots.counts)
        best = weights @ self.known
        if not self._relevance_is_open:
            return best
        for size in np.unique(self.slots.counts).tolist():
            rows = self.slots.counts == size
            search = _every_choice if size <= _MOST_TO_ENUMERATE else _ceilings
            added, chosen = search(terms[rows, :size, :size])
            reached = (known[rows, None] + added) / (count[rows, None] + chosen)
            best[rows] = np.maximum(best[rows], reached.max(axis=1))
        return best.clip(max=weights.max())


def _every_choice(terms: Floats) -> tuple[Floats, Floats]:
    """What each choice of one or more relevant slots adds, and how many it chooses."""
    size = terms.shape[-1]
    first, second = np.triu_indices(size)
    uses, chosen = _choices(size)
    return terms[:, first, second] @ uses, chosen


@cache
def _choices(size: int) -> tuple[Floats, Floats]:
    """How often each choice uses each term of the symmetric matrix's upper half, and how many slots it chooses."""
    choices = (np.arange(1, 2**size) >> np.arange(size)[:, None] & 1).astype(np.float64)
    first, second = np.triu_indices(size)
    return choices[first] * choices[second] * (2 - (first == second))[:, None], choices.sum(axis=0)


def _ceilings(terms: Floats) -> tuple[Floats, Floats]:
    """For each number of relevant slots, what they would add if every one could pick its own companions."""
    size = terms.shape[-1]
    companions = -np.sort(np.where(np.eye(size, dtype=np.bool_), np.inf, -terms))[..., :-1]
    each = np.concatenate([terms.diagonal(axis1=1, axis2=2)[..., None], companions], axis=-1).cumsum(axis=-1)
    best = -np.sort(-each, axis=1).cumsum(axis=1)
    return best.diagonal(axis1=1, axis2=2), np.arange(1, size + 1, dtype=np.float64)
