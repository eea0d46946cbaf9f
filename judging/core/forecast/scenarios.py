"""The ways of reading a comparison's grades, each with its own fit and simulated worlds.

The model takes its examples for a fair sample. That holds for pairs which the queue chose and a labeller then
graded. Where someone chose which pairs to grade or to leave, there are several scenarios, and a forecast has to
span them all.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from judging.core.bounds import formulas, join_runs
from judging.core.bounds.formula import Formula
from judging.core.diffset import Pair
from judging.core.evidence import Evidence, overlay
from judging.core.forecast.model import Model
from judging.core.measures import Floats, GradedLists, Grades, Lists, Measure, discounts
from judging.core.slots import Levels, Slots

_SLOT_DRAWS = 2_000_000
_FEWEST_WORLDS, _MOST_WORLDS = 200, 1_600


class Scenario:
    """Evidence in which every grade outside the base is taken as a fair example."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._joined: dict[int, tuple[GradedLists, GradedLists]] = {}
        self._known: dict[Measure, Floats] = {}
        self._formulas: dict[Measure, list[Formula]] = {}
        self._worlds: dict[int, list[Levels]] = {}
        self._changes: dict[tuple[Measure, int], NDArray[np.float32]] = {}

    @cached_property
    def unjudged(self) -> Slots:
        return Slots.unjudged(self.evidence)

    @cached_property
    def model(self) -> Model:
        return Model(self.evidence)

    def known(self, measure: Measure) -> Floats:
        """By run and query, with unjudged documents as 0."""
        if measure not in self._known:
            self._known[measure] = np.stack([measure.of(lists) for lists in self._lists(measure.k)])
        return self._known[measure]

    def formulas(self, measure: Measure) -> list[Formula]:
        if measure not in self._formulas:
            self._formulas[measure] = formulas(measure, self.unjudged, self._lists(measure.k))
        return self._formulas[measure]

    def means(self, measure: Measure, shares: Floats, *, rough: bool = False) -> Floats:
        """By run and world. A rough answer has only the fewest worlds."""
        change = shares[self.unjudged.rows].astype(np.float32) @ self._simulated(measure, rough)
        return np.asarray((self.known(measure) @ shares)[:, None] + change)

    def by_query(self, measure: Measure, quantiles: Sequence[float]) -> Floats:
        """The mean of each query's delta over the worlds, and then its quantiles."""
        baseline, candidate = self.known(measure)
        found = np.tile(candidate - baseline, (1 + len(quantiles), 1))
        if len(self.unjudged):
            change = np.diff(self._simulated(measure), axis=0)[0]
            found[:, self.unjudged.rows] += [change.mean(axis=1), *np.quantile(change, quantiles, axis=1)]
        return found

    def worlds(self, rough: bool = False) -> list[Levels]:
        """For each block of the unjudged pairs, of which there must be some."""
        affordable = 0 if rough else _SLOT_DRAWS // self.unjudged.filled.size
        count = min(max(affordable, _FEWEST_WORLDS), _MOST_WORLDS)
        if count not in self._worlds:
            self._worlds[count] = list(self.model.worlds(self.unjudged, count))
        return self._worlds[count]

    def between(self, baseline: Lists, candidate: Lists) -> "Scenario":
        """Two of a race's runs. They have the race's pool, and so its fit and its worlds."""
        pair = Scenario(replace(self.evidence, baseline=baseline, candidate=candidate))
        pair.unjudged = Slots(pair.evidence, self.unjudged.rows, self.unjudged.doc_ids)
        pair.model, pair._worlds = self.model, self._worlds
        return pair

    def _lists(self, k: int) -> tuple[GradedLists, GradedLists]:
        if k not in self._joined:
            self._joined[k] = join_runs(self.evidence, k)
        return self._joined[k]

    def _simulated(self, measure: Measure, rough: bool = False) -> NDArray[np.float32]:
        """What the unjudged pairs add: by run, query with such pairs, and world."""
        if not len(self.unjudged):
            return np.zeros((2, 0, _FEWEST_WORLDS), dtype=np.float32)
        worlds = self.worlds(rough)
        count = worlds[0].shape[-1]
        if (measure, count) not in self._changes:
            blocks = zip(self.formulas(measure), worlds, strict=True)
            changes = [
                (each.scores(levels) - each.known[..., None]).astype(np.float32) for each, levels in blocks
            ]
            self._changes[measure, count] = np.concatenate(changes, axis=1)
        return self._changes[measure, count]


_KEPT: WeakKeyDictionary[Evidence, Scenario] = WeakKeyDictionary()


def at_face_value(evidence: Evidence) -> Scenario:
    """Picked grades count as base labels do: in the score, and not as examples. Shared by queue and forecast."""
    if evidence not in _KEPT:
        # Always a copy: a scenario that referred to its key would never be freed.
        _KEPT[evidence] = Scenario(_set_aside(evidence, dict.fromkeys(evidence.picked, True)))
    return _KEPT[evidence]


def between(evidence: Evidence, baseline: int, candidate: int) -> Evidence:
    """The evidence on two of a race's runs, by their places. Nothing is fitted or drawn again for it."""
    lists = evidence.runs[baseline], evidence.runs[candidate]
    pair = replace(evidence, baseline=lists[0], candidate=lists[1])
    # The effects of a comparison of two say which is the baseline, so swapping them takes a fit of its own.
    if evidence.entrants:
        _KEPT[pair] = at_face_value(evidence).between(*lists)
    return pair


def model_of(evidence: Evidence) -> Model:
    return at_face_value(evidence).model


def scenarios(plain: Scenario, evidence: Evidence) -> list[Scenario]:
    """Those that a forecast must span. There are none while the fair examples are too few."""
    if not plain.model.can_forecast(plain.unjudged):
        return []
    believed = _believed(evidence.picked, plain.model.example_count, int(plain.unjudged.counts.sum()))
    readings = (
        [plain.evidence] if all(believed.values()) else [plain.evidence, _set_aside(evidence, believed)]
    )
    extremes = _extremes(evidence)
    if not extremes:
        return [plain, *map(Scenario, readings[1:])]
    return [
        Scenario(replace(reading, graded=overlay(reading.graded, supposed)))
        for reading in readings
        for supposed in extremes
    ]


def _set_aside(evidence: Evidence, believed: Mapping[Pair, bool]) -> Evidence:
    """Takes these pairs out of the examples: into the base if believed, and otherwise back to unjudged."""
    if not believed:
        return replace(evidence)
    examples: dict[str, dict[str, float]] = {}
    known: dict[str, dict[str, float]] = {}
    for query_id, row in evidence.graded.items():
        for doc_id, grade in row.items():
            if (query_id, doc_id) not in believed:
                examples.setdefault(query_id, {})[doc_id] = grade
            elif believed[query_id, doc_id]:
                known.setdefault(query_id, {})[doc_id] = grade
    return replace(evidence, base=overlay(evidence.base, known), graded=examples, picked={})


def _believed(picked: Mapping[Pair, int], examples: int, unjudged: int) -> dict[Pair, bool]:
    """Picking good news out leaves the bad behind, and only examples graded afterwards can show that.

    So one scenario forgets picked grades: all at first, and fewer as later examples come and the rest dwindles.
    """
    believed = {}
    for pair, before in picked.items():
        after = max(examples - before, 0)
        forgotten = (1 - after / examples) * unjudged / max(unjudged + after, 1)
        believed[pair] = zlib.crc32("\0".join(pair).encode()) >= forgotten * 2**32
    return believed


def _extremes(evidence: Evidence) -> list[Grades]:
    """Grades for the passed-over pairs: the worst for the candidate, and the best."""
    left: dict[str, list[str]] = {}
    for query_id, doc_id in evidence.passed_over - evidence.requeued:
        if query_id in evidence.baseline and doc_id not in evidence.grades.get(query_id, ()):
            left.setdefault(query_id, []).append(doc_id)
    ends = evidence.scale[0], evidence.scale[-1]
    worst: dict[str, dict[str, float]] = {}
    best: dict[str, dict[str, float]] = {}
    discount = discounts(evidence.depth).tolist()
    for query_id, doc_ids in left.items():
        before, after = (
            dict(zip(run[query_id], discount, strict=False))
            for run in (evidence.baseline, evidence.candidate)
        )
        favour = {doc_id: after.get(doc_id, 0) - before.get(doc_id, 0) for doc_id in {**before, **after}}
        grades = evidence.grades.get(query_id, {})
        lead = sum(more * grades.get(doc_id, sum(ends) / 2) for doc_id, more in favour.items())
        for doc_id in doc_ids:
            # An unmoved document only raises the ideal, and so shrinks the lead of whichever run has it.
            helps = (favour.get(doc_id) or -lead) > 0
            worst.setdefault(query_id, {})[doc_id] = ends[not helps]
            best.setdefault(query_id, {})[doc_id] = ends[helps]
    return [worst, best] if left else []
