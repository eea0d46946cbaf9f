"""Where top-k lists differ, and which of those pairs each scope asks a person to grade."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from statistics import fmean
from typing import TypeAlias

from judging.errors import unknown_name
from judging.evaluation.measures import Lists

# A query id and a document id.
Pair: TypeAlias = tuple[str, str]


class Reason(StrEnum):
    BASELINE_ONLY = "baseline only"
    CANDIDATE_ONLY = "candidate only"
    MOVED = "moved"
    UNMOVED = "unmoved"


# Narrowest first.
SCOPES: dict[str, frozenset[Reason]] = {
    "diff": frozenset({Reason.BASELINE_ONLY, Reason.CANDIDATE_ONLY}),
    "moved": frozenset({Reason.BASELINE_ONLY, Reason.CANDIDATE_ONLY, Reason.MOVED}),
    "union": frozenset(Reason),
}
# The symmetric difference, and while the answer is open, any other pair that matters to it.
AUTO = "auto"
SCOPE_NAMES = (AUTO, *SCOPES)


def scope_reasons(scope: str) -> frozenset[Reason]:
    """What the scope asks for, whatever the answer."""
    if scope not in SCOPE_NAMES:
        raise unknown_name("scope", scope, SCOPE_NAMES)
    return SCOPES["diff" if scope == AUTO else scope]


def reasons(baseline: Sequence[str], candidate: Sequence[str]) -> dict[str, Reason]:
    """Why each document of two lists is in the pool."""
    found = dict.fromkeys(baseline, Reason.BASELINE_ONLY)
    for rank, doc_id in enumerate(candidate):
        if doc_id not in found:
            found[doc_id] = Reason.CANDIDATE_ONLY
        else:
            found[doc_id] = (
                Reason.UNMOVED if rank < len(baseline) and baseline[rank] == doc_id else Reason.MOVED
            )
    return found


@dataclass(frozen=True)
class DiffSet:
    query_count: int
    # Differing queries only: an identical query's delta is 0 whatever its grades.
    pool: dict[str, dict[str, Reason]]
    order_only: int
    # Shared documents over the longer list's length, averaged over all queries and candidates.
    mean_overlap: float

    @classmethod
    def between(cls, query_ids: Sequence[str], baseline: Lists, candidate: Lists, depth: int) -> "DiffSet":
        pool, order_only, overlap = {}, 0, 0.0
        for query_id in query_ids:
            before, after = tuple(baseline[query_id][:depth]), tuple(candidate[query_id][:depth])
            if before == after:
                overlap += 1
                continue
            pool[query_id] = reasons(before, after)
            shared = len(before) + len(after) - len(pool[query_id])
            overlap += shared / max(len(before), len(after))
            order_only += shared == len(pool[query_id])
        return cls(len(query_ids), pool, order_only, overlap / max(len(query_ids), 1))

    @classmethod
    def among(cls, query_ids: Sequence[str], runs: Sequence[Lists], depth: int) -> "DiffSet":
        """For any number of runs, the baseline first. A document has "only" to its reason if any run lacks it."""
        if len(runs) == 2:
            return cls.between(query_ids, runs[0], runs[1], depth)
        pool, order_only, overlap = {}, 0, 0.0
        for query_id in query_ids:
            tops = [tuple(run[query_id][:depth]) for run in runs]
            if len(set(tops)) == 1:
                overlap += 1
                continue
            first = set(tops[0])
            found = dict.fromkeys(chain(*tops), Reason.CANDIDATE_ONLY)
            found |= dict.fromkeys(first, Reason.BASELINE_ONLY)
            found |= dict.fromkeys(shared := first.intersection(*tops), Reason.MOVED)
            found |= {rank[0]: Reason.UNMOVED for rank in zip(*tops, strict=False) if len(set(rank)) == 1}
            pool[query_id] = found
            order_only += len(shared) == len(found)
            overlap += fmean(
                len(first.intersection(top)) / max(len(first), len(top)) if first or top else 1
                for top in tops[1:]
            )
        return cls(len(query_ids), pool, order_only, overlap / max(len(query_ids), 1))

    @property
    def differing(self) -> int:
        return len(self.pool)

    @property
    def identical(self) -> int:
        return self.query_count - len(self.pool)

    def pairs(self, scope: str) -> Iterator[Pair]:
        wanted = scope_reasons(scope)
        for query_id, documents in self.pool.items():
            yield from ((query_id, doc_id) for doc_id, reason in documents.items() if reason in wanted)
