"""The ways of reading a comparison's grades, each with its own fit and simulated draws.

The model takes its examples for a fair sample. That holds for pairs which the queue chose and a labeller then
graded. Where someone chose which pairs to grade or to leave, there are several scenarios, and a forecast has to
span them all.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from judging.evaluation.bounds import formulas
from judging.evaluation.bounds.formula import Formula
from judging.evaluation.diffset import Pair
from judging.evaluation.evidence import Evidence, overlay
from judging.evaluation.forecast.model import Model
from judging.evaluation.measures import Floats, GradedLists, Lists, Measure, Scoring, discounts, join
from judging.evaluation.slots import Levels, PairTable

_SLOT_DRAWS = 2_000_000
_FEWEST_DRAWS, _MOST_DRAWS = 200, 1_600


class Scenario:
    """Evidence in which every grade outside the base is taken as a fair example. Runs are named by place."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._joined: dict[tuple[int, int, Scoring], GradedLists] = {}
        self._known: dict[tuple[Measure, int], Floats] = {}
        self._draws: dict[int, list[Levels]] = {}
        self._added: dict[tuple[Measure, int, int], NDArray[np.float32]] = {}
        self._latest: tuple[tuple[Measure, tuple[int, ...]], list[Formula]] | None = None

    @cached_property
    def unjudged(self) -> PairTable:
        return PairTable.unjudged(self.evidence)

    @cached_property
    def model(self) -> Model:
        return Model(self.evidence)

    def known(self, measure: Measure, runs: Sequence[int]) -> Floats:
        """By run and query, with unjudged documents as 0."""
        for run in runs:
            if (measure, run) not in self._known:
                self._known[measure, run] = measure.of(self._lists(run, measure))
        return np.stack([self._known[measure, run] for run in runs])

    def formulas(self, measure: Measure, runs: Sequence[int]) -> list[Formula]:
        """The latest are kept, since the draws and the queue ask for the same ones in turn."""
        key, latest = (measure, tuple(runs)), self._latest
        if latest is None or latest[0] != key:
            latest = self._latest = key, self._formulas(measure, runs, self.unjudged.blocks)
        return latest[1]

    def bounding(self, measure: Measure, runs: Sequence[int]) -> list[Formula]:
        return self._formulas(measure, runs, self.unjudged.large_blocks)

    def _formulas(self, measure: Measure, runs: Sequence[int], blocks: list[PairTable]) -> list[Formula]:
        return formulas(measure, blocks, {run: self._lists(run, measure) for run in runs})

    def added(self, measure: Measure, runs: Sequence[int], rough: bool = False) -> list[NDArray[np.float32]]:
        """What the unjudged pairs add to each run, by query with such pairs and draw."""
        if not len(self.unjudged):
            return [np.zeros((0, 1), dtype=np.float32) for _ in runs]
        draws = self.draws(rough)
        count = draws[0].shape[-1]
        if missing := [run for run in runs if (measure, run, count) not in self._added]:
            blocks = zip(self.formulas(measure, missing), draws, strict=True)
            added = [
                (each.scores(levels) - each.known[..., None]).astype(np.float32) for each, levels in blocks
            ]
            for run, own in zip(missing, np.concatenate(added, axis=1), strict=True):
                self._added[measure, run, count] = own
        return [self._added[measure, run, count] for run in runs]

    def means(self, measure: Measure, runs: Sequence[int], shares: Floats, rough: bool = False) -> Floats:
        """By run and draw. A rough answer has only the fewest draws."""
        open_shares = shares[self.unjudged.rows].astype(np.float32)
        added = [open_shares @ own for own in self.added(measure, runs, rough)]
        return np.asarray((self.known(measure, runs) @ shares)[:, None] + added)

    def scores(self, measure: Measure, runs: Sequence[int], draws: int) -> Floats:
        """By run and query, in a few of the draws."""
        added = [own[:, :: max(own.shape[1] // draws, 1)] for own in self.added(measure, runs, rough=True)]
        scores = np.repeat(self.known(measure, runs)[..., None], added[0].shape[1], axis=2)
        scores[:, self.unjudged.rows] += added
        return scores

    def draws(self, rough: bool = False) -> list[Levels]:
        """For each block of the unjudged pairs, of which there must be some."""
        affordable = 0 if rough else _SLOT_DRAWS // self.unjudged.filled.size
        count = min(max(affordable, _FEWEST_DRAWS), _MOST_DRAWS)
        if count not in self._draws:
            self._draws[count] = list(self.model.draws(self.unjudged, count))
        return self._draws[count]

    def _lists(self, run: int, measure: Measure) -> GradedLists:
        evidence = self.evidence
        key = run, measure.k, measure.scoring(evidence.scoring)
        if key not in self._joined:
            self._joined[key] = join(evidence.query_ids, evidence.runs[run], evidence.grades, *key[1:])
        return self._joined[key]


def at_face_value(evidence: Evidence) -> Evidence:
    """Picked grades count as base labels do: in the score, and not as examples."""
    return _set_aside(evidence, dict.fromkeys(evidence.picked, True))


def in_doubt(evidence: Evidence, plain: Scenario) -> Evidence | None:
    """Without the picked grades that later examples have not borne out yet, if there are any."""
    believed = _believed(evidence.picked, plain.model.example_count, int(plain.unjudged.counts.sum()))
    return None if all(believed.values()) else _set_aside(evidence, believed)


def _set_aside(evidence: Evidence, believed: Mapping[Pair, bool]) -> Evidence:
    """Takes these pairs out of the examples: into the base if believed, and otherwise back to unjudged."""
    if not believed:
        return evidence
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


def extremes(evidence: Evidence, baseline: Lists, candidate: Lists) -> list[dict[Pair, float]]:
    """Grades for the passed-over pairs: the worst for the candidate, and the best."""
    left: dict[str, list[str]] = {}
    for query_id, doc_id in evidence.passed_over - evidence.requeued:
        if query_id in baseline and doc_id not in evidence.grades.get(query_id, ()):
            left.setdefault(query_id, []).append(doc_id)
    ends = evidence.scale[0], evidence.scale[-1]
    worst: dict[Pair, float] = {}
    best: dict[Pair, float] = {}
    discount = discounts(evidence.depth).tolist()
    for query_id, doc_ids in left.items():
        before, after = (dict(zip(run[query_id], discount, strict=False)) for run in (baseline, candidate))
        favour = {doc_id: after.get(doc_id, 0) - before.get(doc_id, 0) for doc_id in {**before, **after}}
        grades = evidence.grades.get(query_id, {})
        lead = sum(more * grades.get(doc_id, sum(ends) / 2) for doc_id, more in favour.items())
        for doc_id in doc_ids:
            # An unmoved document only raises the ideal, and so shrinks the lead of whichever run has it.
            helps = (favour.get(doc_id) or -lead) > 0
            worst[query_id, doc_id], best[query_id, doc_id] = ends[not helps], ends[helps]
    return [worst, best] if left else []
