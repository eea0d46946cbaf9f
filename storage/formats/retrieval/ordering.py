"""The one place where a run's results are ordered, de-duplicated and cut, whichever reader found them."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from storage.formats.tables.columns import listed
from storage.rankings import SEPARATOR, Rankings

Floats: TypeAlias = NDArray[np.float64]

# What vector indexes return when they find fewer than k neighbours: -1, signed or unsigned.
PADDING_IDS = frozenset({"-1", str(2**64 - 1)})


class _Results(NamedTuple):
    packed: str
    # The score, or minus the rank. Highest first.
    keys: Floats
    # The rank column, where it is there to be checked against the scores.
    ranks: Floats | None


class BestResults:
    """Each query's best results so far. The outcome is the same in whatever order or batches they come.

    A result whose key is below `floor` changes nothing, warnings included, so a reader may leave it out.
    """

    def __init__(self, depth: int | None, cutoff: int, ordered_by: str) -> None:
        self._depth = depth
        self._cutoff = cutoff if depth is None else min(cutoff, depth)
        self._ordered_by = ordered_by
        # One more than is kept, to see a tie across the cut.
        self.capacity = None if depth is None else depth + 1
        self._lists: dict[str, _Results | None] = {}
        # The best key at which a query had a result dropped.
        self._duplicates: dict[str, float] = {}
        self._padding: dict[str, float] = {}

    def note(self, query_id: str) -> None:
        """Gives a query its place in the run, with or without results."""
        self._lists.setdefault(query_id)

    @property
    def query_count(self) -> int:
        return len(self._lists)

    def floor(self, query_id: str) -> float:
        kept = self._lists.get(query_id)
        return float(kept.keys[-1]) if kept and len(kept.keys) == self.capacity else -math.inf

    def add(self, query_id: str, doc_ids: list[str], keys: Floats, ranks: Floats | None) -> None:
        if kept := self._lists.get(query_id):
            doc_ids = kept.packed.split(SEPARATOR) + doc_ids
            keys = np.concatenate([kept.keys, keys])
            ranks = None if ranks is None or kept.ranks is None else np.concatenate([kept.ranks, ranks])
        order = _order(doc_ids, keys, ranks)
        distinct = set(doc_ids)
        if len(distinct) < len(doc_ids) or not PADDING_IDS.isdisjoint(distinct):
            order = list(self._real_results(query_id, doc_ids, keys, order or range(len(keys))))
        if order is None:
            chosen: slice | NDArray[np.intp] = slice(self.capacity)
            doc_ids = doc_ids[: self.capacity]
        else:
            chosen = np.array(order[: self.capacity], np.intp)
            doc_ids = [doc_ids[index] for index in order[: self.capacity]]
        results = _Results(
            SEPARATOR.join(doc_ids), keys[chosen].copy(), None if ranks is None else ranks[chosen].copy()
        )
        self._lists[query_id] = results if doc_ids else None

    def _real_results(
        self, query_id: str, doc_ids: list[str], keys: Floats, order: list[int] | range
    ) -> Iterator[int]:
        seen: set[str] = set()
        for index in order:
            doc_id = doc_ids[index]
            if doc_id in seen or doc_id in PADDING_IDS:
                dropped = self._duplicates if doc_id in seen else self._padding
                dropped[query_id] = max(dropped.get(query_id, -math.inf), keys[index])
                continue
            seen.add(doc_id)
            yield index
            if len(seen) == self.capacity:
                return

    def rankings(self) -> Rankings:
        return Rankings({query_id: self._cut(kept) for query_id, kept in self._lists.items()})

    def _cut(self, kept: _Results | None) -> str:
        if kept is None:
            return ""
        return kept.packed.rpartition(SEPARATOR)[0] if len(kept.keys) == self.capacity else kept.packed

    def warnings(self) -> list[str]:
        lists = {query_id: kept for query_id, kept in self._lists.items() if kept}
        tied = [query_id for query_id, kept in lists.items() if _has_tie(kept.keys[: self._cutoff + 1])]
        own = [query_id for query_id, kept in lists.items() if _holds(self._cut(kept), query_id)]
        findings: list[tuple[list[str], str, str]] = [
            (
                tied,
                f"tied {self._ordered_by}s affect the top {self._cutoff} of",
                "As in trec_eval, a tie is broken by document id, descending.",
            ),
            (
                self._among_kept(self._duplicates),
                "duplicate documents are listed for",
                "Each keeps its best place.",
            ),
            (
                self._among_kept(self._padding),
                "a vector index's padding id (-1) is listed for",
                "It is not a result, and was left out.",
            ),
            (
                own,
                "a document with the query's own id is retrieved by",
                "It was kept; BEIR drops such hits, so its scores may differ.",
            ),
        ]
        return [
            f"{finding} {_queries(query_ids)}. " + effect
            for query_ids, finding, effect in findings
            if query_ids
        ]

    def against_ranks(self) -> str | None:
        """How the scores contradict the rank column, if they do."""
        lists = {query_id: kept for query_id, kept in self._lists.items() if kept}
        overruled = [query_id for query_id, kept in lists.items() if _ranks_disagree(kept)]
        rising = [query_id for query_id in overruled if _ranks_disagree(lists[query_id], always=True)]
        if 2 * len(rising) > sum(len(kept.keys) > 1 for kept in lists.values()):
            return f"the scores rise as the rank gets worse in {_queries(rising)}, so they may be distances"
        return f"the rank column disagrees with the scores in {_queries(overruled)}" if overruled else None

    def first_ranks(self) -> dict[str, float | None]:
        """Each list's best rank, or None where there are no ranks."""
        by_rank = self._ordered_by == "rank"
        return {
            query_id: -float(kept.keys[0])
            if by_rank
            else None
            if kept.ranks is None
            else float(kept.ranks.min())
            for query_id, kept in self._lists.items()
            if kept
        }

    def _among_kept(self, dropped: dict[str, float]) -> list[str]:
        return [
            query_id
            for query_id, kept in self._lists.items()
            if query_id in dropped
            and (not kept or len(kept.keys) != self.capacity or dropped[query_id] > kept.keys[-1])
        ]


def _order(doc_ids: list[str], keys: Floats, ranks: Floats | None) -> list[int] | None:
    """Highest key first, then highest id, as trec_eval has it. None if they are in order already."""
    if (keys[1:] < keys[:-1]).all():
        return None
    by_key = np.argsort(-keys, kind="stable")
    order: list[int] = by_key.tolist()
    ordered = keys[by_key]
    same = np.concatenate([[False], ordered[1:] == ordered[:-1], [False]])
    edges = np.flatnonzero(same[1:] != same[:-1]).tolist()
    for start, last in zip(edges[::2], edges[1::2], strict=True):
        tied = order[start : last + 1]
        if ranks is not None:
            tied.sort(key=ranks.__getitem__)
        order[start : last + 1] = sorted(tied, key=doc_ids.__getitem__, reverse=True)
    return order


def _has_tie(keys: Floats) -> bool:
    return len(set(keys.tolist())) < len(keys)


def _ranks_disagree(kept: _Results, *, always: bool = False) -> bool:
    """Whether a lower score has a better rank: anywhere, or at every step down in score."""
    ranks, keys = kept.ranks, kept.keys
    if ranks is None or not (ranks[1:] < ranks[:-1]).any():
        return False
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    best, worst = np.minimum.reduceat(ranks, starts), np.maximum.reduceat(ranks, starts)
    against = best[1:] < worst[:-1]
    return bool(against.all() if always else against.any())


def _holds(packed: str, doc_id: str) -> bool:
    return f"{SEPARATOR}{doc_id}{SEPARATOR}" in f"{SEPARATOR}{packed}{SEPARATOR}"


def _queries(query_ids: list[str]) -> str:
    return (
        f"query {query_ids[0]}"
        if len(query_ids) == 1
        else f"{len(query_ids):,} queries ({listed(query_ids)})"
    )
