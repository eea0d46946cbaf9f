"""Everything that is known about one comparison at one moment."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from judging.evaluation.diffset import Pair
from judging.evaluation.measures import DEFAULT_SCORING, Floats, Grades, Lists, Scoring

_Tops: TypeAlias = tuple[tuple[str, ...], ...]
# Relevant documents are rare once they are fewer than this share of the grades, and of ten imagined ones.
_RARE, _IMAGINED = 0.25, 10


@dataclass(frozen=True, eq=False)
class Evidence:
    query_ids: Sequence[str]
    # The baseline first. Each has a list for every query, as deep as `depth` and as any measure asked for.
    runs: Sequence[Lists]
    # Labels that came before the comparison. They may hold positives only.
    base: Grades = field(default_factory=dict)
    # Grades given for this comparison. Apart from the `picked` ones, its queue asked for them.
    graded: Grades = field(default_factory=dict)
    depth: int = 10
    # The grades that an unjudged document could get, lowest first.
    scale: Sequence[float] = (0, 1, 2, 3)
    scoring: Scoring = DEFAULT_SCORING
    # What each query counts for in a mean. One that is not listed counts 1.
    weights: Mapping[str, float] | None = None
    # The chance that each query had of being drawn from a search log. One that is not listed had next to none.
    chances: Mapping[str, float] = field(default_factory=dict)
    # Candidates that were tried and taken out again. They had their chance to win by luck.
    dropped: int = 0
    # One model's opinion of each pair, on any scale where more is better. It only steers forecast and queue.
    guide: Grades = field(default_factory=dict)
    # Ungraded pairs that a labeller came to and left, perhaps because of what they are.
    passed_over: Set[Pair] = frozenset()
    # Those of them that need no caution, because the grades around them all count as picked.
    requeued: Set[Pair] = frozenset()
    # Graded pairs that the queue did not choose, each with the number of the queue's grades that came before.
    picked: Mapping[Pair, int] = field(default_factory=dict)
    # Listed pairs whose grade, in `base` or in `graded`, is a model's that no person has checked.
    by_model: Set[Pair] = frozenset()
    # Those of them that a person passed over, each with whether it was requeued.
    left_to_model: Mapping[Pair, bool] = field(default_factory=dict)
    # Each stratum's places in `query_ids`.
    strata: Mapping[str, Sequence[int]] = field(default_factory=dict)

    @property
    def by_people(self) -> "Evidence":
        """Without the grades that rest on a model."""
        return self._without_model_grades if self.by_model else self

    @cached_property
    def _without_model_grades(self) -> "Evidence":
        base, graded = (without(grades, self.by_model) for grades in (self.base, self.graded))
        picked = {pair: before for pair, before in self.picked.items() if pair not in self.by_model}
        return replace(
            self,
            base=base,
            graded=graded,
            picked=picked,
            passed_over={*self.passed_over, *self.left_to_model},
            requeued={*self.requeued, *filter(self.left_to_model.get, self.left_to_model)},
            by_model=frozenset(),
            left_to_model={},
        )

    @property
    def guiding(self) -> Grades:
        """The guide, unless a model's grades are among the examples, where it would seem never to err."""
        is_example = (doc_id in self.graded.get(query_id, ()) for query_id, doc_id in self.by_model)
        return {} if any(is_example) else self.guide

    @cached_property
    def originals(self) -> list[int]:
        """For each run, the place of the first run that has the same top lists."""
        first: dict[_Tops, int] = {}
        return [first.setdefault(tops, place) for place, tops in enumerate(self.tops)]

    @cached_property
    def distinct(self) -> list[int]:
        """The runs that the model sees, by their content, so that neither a copy nor their order moves a figure."""
        places = sorted(set(self.originals), key=self.tops.__getitem__)
        return places * 2 if len(places) == 1 else places

    @cached_property
    def tops(self) -> list[_Tops]:
        """By run and query, the lists down to `depth`."""
        return [tuple(tuple(run[one][: self.depth]) for one in self.query_ids) for run in self.runs]

    @property
    def candidate_count(self) -> int:
        """How many different runs were set against the baseline."""
        return len(self.distinct) - 1 + self.dropped

    @cached_property
    def grades(self) -> Grades:
        """The comparison's grades laid over the base."""
        return overlay(self.base, self.graded)

    @cached_property
    def rarity(self) -> float:
        """From 0, where relevant documents are common among the comparison's own grades, to 1."""
        given = [grade for row in self.graded.values() for grade in row.values()]
        above_lowest = sum(grade > self.scale[0] for grade in given)
        return max(1 - (above_lowest + _IMAGINED / 2) / (len(given) + _IMAGINED) / _RARE, 0)

    @cached_property
    def members(self) -> NDArray[np.bool_]:
        """By stratum, largest first, and query. A stratum of one query, or of all, has no row."""
        count = len(self.query_ids)
        strata = sorted(self.strata.items(), key=lambda stratum: (-len(stratum[1]), stratum[0]))
        rows = [np.isin(np.arange(count), places) for _, places in strata if 1 < len(places) < count]
        return np.array(rows, dtype=np.bool_).reshape(len(rows), count)

    @cached_property
    def query_weights(self) -> Floats:
        """In the order of `query_ids`."""
        weights = self.weights or {}
        return np.array([weights.get(query_id, 1) for query_id in self.query_ids], dtype=np.float64)

    @cached_property
    def query_chances(self) -> Floats:
        """They say how the queries stand for a log's traffic, so they count only where the weights do."""
        chances = self.chances if self.weights else {}
        return np.array([chances.get(query_id, 0) for query_id in self.query_ids], dtype=np.float64)


def overlay(base: Grades, over: Grades) -> dict[str, dict[str, float]]:
    return {query_id: {**base.get(query_id, {}), **over.get(query_id, {})} for query_id in {**base, **over}}


def nested(values: Mapping[Pair, float]) -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = {}
    for (query_id, doc_id), value in values.items():
        found.setdefault(query_id, {})[doc_id] = value
    return found


def without(grades: Grades, pairs: Set[Pair]) -> dict[str, dict[str, float]]:
    kept = {
        query_id: {doc_id: grade for doc_id, grade in row.items() if (query_id, doc_id) not in pairs}
        for query_id, row in grades.items()
    }
    return {query_id: row for query_id, row in kept.items() if row}
