"""Everything that is known about one comparison at one moment."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from judging.core.diffset import Pair
from judging.core.measures import DEFAULT_SCORING, Floats, Grades, Lists, Scoring


@dataclass(frozen=True, eq=False)
class Evidence:
    query_ids: Sequence[str]
    # A list for every query, at least as deep as `depth` and as any measure asked for.
    baseline: Lists
    candidate: Lists
    # Labels that came before the comparison. They may hold positives only.
    base: Grades = field(default_factory=dict)
    # Grades given for this comparison. Apart from the `picked` ones, its queue asked for them.
    graded: Grades = field(default_factory=dict)
    depth: int = 10
    # The grades that an unjudged document could get, lowest first.
    scale: Sequence[float] = (0, 1, 2, 3)
    scoring: Scoring = DEFAULT_SCORING
    # With three runs or more: all of them, in the comparison's order. The two above are then any two of these.
    entrants: Sequence[Lists] = ()
    # What each query counts for in a mean. One that is not listed counts 1.
    weights: Mapping[str, float] | None = None
    # One model's opinion of each pair, on any scale where more is better. It only steers forecast and queue.
    guide: Grades = field(default_factory=dict)
    # Ungraded pairs that a labeller came to and left, perhaps because of what they are.
    passed_over: Set[Pair] = frozenset()
    # Those of them that need no caution, because the grades around them all count as picked.
    requeued: Set[Pair] = frozenset()
    # Graded pairs that the queue did not choose, each with the number of the queue's grades that came before.
    picked: Mapping[Pair, int] = field(default_factory=dict)

    @property
    def runs(self) -> Sequence[Lists]:
        """Every run whose documents are pooled."""
        return self.entrants or (self.baseline, self.candidate)

    @cached_property
    def grades(self) -> Grades:
        """The comparison's grades laid over the base."""
        return overlay(self.base, self.graded)

    @cached_property
    def query_weights(self) -> Floats:
        """In the order of `query_ids`."""
        weights = self.weights or {}
        return np.array([weights.get(query_id, 1) for query_id in self.query_ids], dtype=np.float64)


def overlay(base: Grades, over: Grades) -> dict[str, dict[str, float]]:
    return {query_id: {**base.get(query_id, {}), **over.get(query_id, {})} for query_id in {**base, **over}}
