"""Everything that is known about one comparison at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from judging.core.measures import DEFAULT_SCORING, Grades, Lists, Scoring


@dataclass(frozen=True, eq=False)
class Evidence:
    query_ids: Sequence[str]
    # A list for every query, at least as deep as `depth` and as any measure asked for.
    baseline: Lists
    candidate: Lists
    # Labels that came before the comparison. They may hold positives only.
    base: Grades = field(default_factory=dict)
    # Grades given for this comparison, in the order of its queue.
    graded: Grades = field(default_factory=dict)
    depth: int = 10
    # The grades that an unjudged document could get, lowest first.
    scale: Sequence[float] = (0, 1, 2, 3)
    scoring: Scoring = DEFAULT_SCORING
    # With three runs or more: all of them, in the comparison's order. The two above are then any two of these.
    entrants: Sequence[Lists] = ()

    @property
    def runs(self) -> Sequence[Lists]:
        """Every run whose documents are pooled."""
        return self.entrants or (self.baseline, self.candidate)

    @cached_property
    def grades(self) -> Grades:
        """The comparison's grades laid over the base."""
        return overlay(self.base, self.graded)


def overlay(base: Grades, over: Grades) -> dict[str, dict[str, float]]:
    return {query_id: {**base.get(query_id, {}), **over.get(query_id, {})} for query_id in {**base, **over}}
