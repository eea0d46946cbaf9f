"""A measure, seen as a function of the grades that are still missing."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from judging.core.measures import Floats, GradedLists, Measure
from judging.core.slots import Flags, Levels, Slots


class Formula(ABC):
    """Holds what the known grades contribute. Arrays lead with the run (baseline, candidate), then the query."""

    def __init__(self, measure: Measure, slots: Slots, joined: Sequence[GradedLists]) -> None:
        """`joined` has a row for every query of the evidence, and no grade for any of the slots.

        It holds the baseline and the candidate, or else all the entrants of a race.
        """
        self.measure, self.slots = measure, slots
        self.lists = [
            GradedLists(*(getattr(lists, part.name)[slots.rows] for part in fields(lists)))
            for lists in joined
        ]
        self.known = np.stack([measure.of(lists) for lists in self.lists])
        if len(joined) == 2:
            self.ranks = slots.ranks(measure.k)
        else:
            self.ranks = np.where(slots.every_rank <= measure.k, slots.every_rank, np.inf)
        self.scale = np.array(slots.evidence.scale, dtype=np.float64)
        # The lowest level that counts as relevant: 0 if all do, and past the scale's end if none does.
        self.relevant_level = int((self.scale < slots.evidence.scoring.relevant_from).sum())

    @abstractmethod
    def scores(self, levels: Levels) -> Floats:
        """By run, query and world."""

    @abstractmethod
    def highest(self, weights: Floats) -> Floats:
        """For each query, a value that the two runs' weighted sum cannot exceed. The weights differ in sign."""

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
