"""Chosen documents of the differing queries, laid out as arrays: a row for each query, a slot for each document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import Floats, Lists

Ints: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
# Places on the grade scale, by query, slot and draw. A draw is one way of grading every slot.
Levels: TypeAlias = NDArray[np.int8]
# Places in `evidence.query_ids`; None is every query.
Rows: TypeAlias = Sequence[int] | Ints | None

_SLOTS_IN_A_BLOCK = 1024
# Average precision has a term for every two of a query's slots, and up to 1,023 choices where they are few.
_TERMS_IN_A_BLOCK, _FEWEST_TERMS = 2**19, 1024


def shares_of(evidence: Evidence, rows: Rows = None) -> Floats:
    """Each query's part in the mean over `rows`."""
    weights = evidence.query_weights
    if rows is not None:
        weights = weights * np.bincount(np.asarray(rows, dtype=np.intp), minlength=len(weights))
    return np.asarray(weights / (weights.sum() or 1))


@dataclass(frozen=True, eq=False)
class PairTable:
    evidence: Evidence
    # Each row's place in `evidence.query_ids`.
    rows: Ints
    doc_ids: Sequence[Sequence[str]]
    _ranks: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def where(cls, evidence: Evidence, choose: Callable[[str, set[str]], set[str]]) -> "PairTable":
        """`choose` picks among a differing query's top lists. A query with none chosen gets no row."""
        chosen = {}
        for row, (query_id, *lists) in enumerate(zip(evidence.query_ids, *evidence.tops, strict=True)):
            if lists.count(lists[0]) < len(lists) and (found := choose(query_id, set().union(*lists))):
                chosen[row] = sorted(found)
        # Longest first, so that a block's rows need little padding.
        rows = sorted(chosen, key=lambda row: -len(chosen[row]))
        return cls(evidence, np.array(rows, dtype=np.intp), [chosen[row] for row in rows])

    @classmethod
    def unjudged(cls, evidence: Evidence) -> "PairTable":
        return cls.where(
            evidence, lambda query_id, doc_ids: doc_ids.difference(evidence.grades.get(query_id, ()))
        )

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def query_ids(self) -> list[str]:
        return [self.evidence.query_ids[row] for row in self.rows.tolist()]

    @cached_property
    def counts(self) -> Ints:
        return np.array([len(doc_ids) for doc_ids in self.doc_ids], dtype=np.intp)

    @cached_property
    def filled(self) -> Flags:
        """Rows are padded at the end to the longest one's length."""
        return np.arange(self.counts.max(initial=0)) < self.counts[:, None]

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """In the order in which `filled` picks cells."""
        rows = zip(self.query_ids, self.doc_ids, strict=True)
        return [(query_id, doc_id) for query_id, doc_ids in rows for doc_id in doc_ids]

    def spread(self, values: Sequence[float] | Floats, padding: float = 0) -> Floats:
        """One value for each of `pairs`, as a table."""
        table = np.full(self.filled.shape, padding, dtype=np.float64)
        table[self.filled] = values
        return table

    def ranks(self, k: int, places: Sequence[int]) -> Floats:
        """By run at these places, query and slot. From 1, and infinite outside the run's top k."""
        if k not in self._ranks:
            self._ranks[k] = self._ranks_in(self.evidence.runs, k)
        return self._ranks[k][list(places)]

    def _ranks_in(self, runs: Sequence[Lists], k: int) -> Floats:
        width = self.filled.shape[1]
        found: list[int] = []
        lengths = []
        for query_id, doc_ids in zip(self.query_ids, self.doc_ids, strict=True):
            slots = {doc_id: slot for slot, doc_id in enumerate(doc_ids)}
            for run in runs:
                listed = run[query_id][:k]
                found += map(slots.get, listed, repeat(width))
                lengths.append(len(listed))
        counts = np.array(lengths, dtype=np.intp)
        row, place = np.divmod(np.repeat(np.arange(len(counts)), counts), len(runs))
        # A spare column takes the documents that have no slot.
        ranks = np.full((len(runs), len(self), width + 1), np.inf)
        ranks[place, row, found] = np.arange(1, len(found) + 1) - np.repeat(counts.cumsum() - counts, counts)
        return ranks[..., :width]

    def nearest_levels(self) -> Levels:
        """Each slot's grade as a place on the scale. Unjudged is the lowest."""
        grades, scale = self.evidence.grades, np.array(self.evidence.scale, dtype=np.float64)
        given = self.spread([grades.get(query_id, {}).get(doc_id, 0) for query_id, doc_id in self.pairs])
        return np.searchsorted((scale[1:] + scale[:-1]) / 2, given).astype(np.int8)

    @cached_property
    def blocks(self) -> list["PairTable"]:
        """A few rows at a time, which keeps memory flat however many draws are scored."""
        return self._split(lambda width: _SLOTS_IN_A_BLOCK // width)

    @cached_property
    def large_blocks(self) -> list["PairTable"]:
        """For work without draws, where small blocks would spend most of the time on calling numpy."""
        return self._split(lambda width: _TERMS_IN_A_BLOCK // max(width**2, _FEWEST_TERMS))

    def _split(self, rows_at: Callable[[int], int]) -> list["PairTable"]:
        blocks, start = [], 0
        while start < len(self):
            stop = start + max(rows_at(len(self.doc_ids[start])), 1)
            blocks.append(PairTable(self.evidence, self.rows[start:stop], self.doc_ids[start:stop]))
            start = stop
        return blocks
