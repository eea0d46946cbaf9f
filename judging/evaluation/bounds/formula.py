"""A measure, seen as a function of the grades that are still missing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import fields

import numpy as np

from judging.evaluation.measures import Floats, GradedLists, Measure
from judging.evaluation.slots import Flags, Levels, PairTable


class Formula(ABC):
    """Holds what the known grades contribute. Arrays lead with the run, then the query."""

    def __init__(self, measure: Measure, slots: PairTable, joined: Mapping[int, GradedLists]) -> None:
        """`joined` holds runs by their places, with a row for every query and no grade for any of the slots."""
        self.measure, self.slots, self.scoring = measure, slots, measure.scoring(slots.evidence.scoring)
        self.lists = [
            GradedLists(*(getattr(lists, part.name)[slots.rows] for part in fields(lists)))
            for lists in joined.values()
        ]
        self.known = np.stack([measure.of(lists) for lists in self.lists])
        self.ranks = slots.ranks(measure.k, list(joined))
        self.scale = np.array(slots.evidence.scale, dtype=np.float64)
        # The lowest level that counts as relevant: 0 if all do, and past the scale's end if none does.
        self.relevant_level = int((self.scale < self.scoring.relevant_from).sum())

    @abstractmethod
    def scores(self, levels: Levels) -> Floats:
        """By run, query and draw."""

    @abstractmethod
    def highest(self, weights: Floats) -> Floats:
        """For each query, a value that the two runs' weighted sum cannot exceed. The weights differ in sign."""

    def slopes(self, levels: Levels) -> Floats:
        """By run, query and slot: how far the score moves for each unit of the slot's worth, over the draws."""
        worth = self.worth()
        if worth[-1] == worth[0]:
            return np.zeros(self.ranks.shape)
        others = np.where(worth[levels] > worth[0], 0, np.argmax(worth > worth[0])).astype(np.int8)
        return np.asarray((self._moves(levels, others) / (worth[others] - worth[levels])).mean(axis=-1))

    def _moves(self, levels: Levels, others: Levels) -> Floats:
        """By run, query, slot and draw: what the score gains when that slot alone takes the other level."""
        queries, width, count = levels.shape
        changed = np.repeat(levels[:, :, None], width + 1, axis=2)
        changed[:, np.arange(width), np.arange(1, width + 1)] = others
        scores = self.scores(changed.reshape(queries, width, -1)).reshape(-1, queries, width + 1, count)
        return scores[:, :, 1:] - scores[:, :, :1]

    def worth(self) -> Floats:
        """What each level of the scale counts for."""
        return (np.arange(len(self.scale)) >= self.relevant_level).astype(np.float64)

    def exact(self) -> Flags:
        """The queries for which some grading reaches `highest`."""
        return np.ones(len(self.slots), dtype=np.bool_)

    def _hits(self, levels: Levels) -> Flags:
        return (levels >= self.relevant_level) & self.slots.filled[..., None]

    @property
    def _relevance_is_open(self) -> bool:
        return 0 < self.relevant_level < len(self.scale)


def share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.inf)
