"""What can be said before any grade: which queries return little or nothing, and which changed most."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from judging.errors import counted, some
from judging.evaluation import weights
from judging.state.contents import Contents

_MOST_CHANGED = 10


@dataclass(frozen=True)
class QueryChange:
    query_id: str
    text: str
    # Its share of the traffic, or of the queries where there are no weights.
    share: float
    # How many results each run returns, up to the depth.
    baseline: int
    candidate: int
    # From 0 for the same list to 1 for lists with nothing in common. High ranks count for more.
    change: float


@dataclass(frozen=True)
class Shortfall:
    """The queries for which each run falls short in one way."""

    baseline: int
    candidate: int
    baseline_share: float
    candidate_share: float
    # Those that the candidate has brought to this, most traffic first.
    new: tuple[QueryChange, ...]


@dataclass(frozen=True)
class FirstLook:
    depth: int
    by_traffic: bool
    no_results: Shortfall
    # Some results, but fewer than the depth.
    few_results: Shortfall
    most_changed: tuple[QueryChange, ...]

    @property
    def whole(self) -> str:
        return "the traffic" if self.by_traffic else "the queries"

    @property
    def shortfalls(self) -> dict[str, Shortfall]:
        """Those that either run has, by name."""
        named = {
            "No results": self.no_results,
            f"Some results, but fewer than {self.depth}": self.few_results,
        }
        return {name: one for name, one in named.items() if one.baseline or one.candidate}

    def sentence(self, one: Shortfall) -> str:
        return (
            f"{counted(one.candidate, 'query', 'queries')} ({one.candidate_share:.1%} of {self.whole}), "
            f"against the baseline's {one.baseline:,} ({one.baseline_share:.1%})."
        )

    @property
    def alert(self) -> str | None:
        if not (lost := self.no_results.new):
            return None
        share = f" ({sum(one.share for one in lost):.1%} of the traffic)" if self.by_traffic else ""
        names = some((one.text or one.query_id)[:60] for one in lost)
        return (
            f"The candidate now returns nothing for {counted(len(lost), 'query', 'queries')}{share}: {names}."
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def first_look(contents: Contents) -> FirstLook:
    """It goes by traffic wherever the queries have weights, whether or not the scores do."""
    queries, depth = contents.queries, contents.depth
    given = [query.weight for query in queries.values() if query.weight is not None]
    by_traffic = len(given) == len(queries) and any(given)
    shares = dict(
        zip(queries, weights.shares(given if by_traffic else None, len(queries)).tolist(), strict=True)
    )
    before, after = contents.lists(0)
    discounts = [1 / math.log2(rank + 2) for rank in range(depth)]
    changes = {
        key: _change(before[key], after[key], discounts) for key in queries if before[key] != after[key]
    }

    def row(key: str) -> QueryChange:
        return QueryChange(
            key, queries[key].text, shares[key], len(before[key]), len(after[key]), changes[key]
        )

    def shortfall(lengths: range) -> Shortfall:
        was, now = ([key for key in queries if len(run[key]) in lengths] for run in (before, after))
        new = sorted((key for key in now if len(before[key]) > len(after[key])), key=lambda key: -shares[key])
        traffic = (math.fsum(map(shares.__getitem__, keys)) for keys in (was, now))
        return Shortfall(len(was), len(now), next(traffic), next(traffic), tuple(map(row, new)))

    most = heapq.nlargest(_MOST_CHANGED, changes, key=lambda key: shares[key] * changes[key])
    return FirstLook(
        depth, by_traffic, shortfall(range(1)), shortfall(range(1, depth)), tuple(map(row, most))
    )


def _change(before: Sequence[str], after: Sequence[str], discounts: Sequence[float]) -> float:
    """The share of a reader's attention that goes to other documents, with attention as in DCG."""
    had = dict(zip(before, discounts, strict=False))
    kept = sum(min(had.get(doc_id, 0), discount) for doc_id, discount in zip(after, discounts, strict=False))
    return 1 - kept / sum(discounts[: max(len(before), len(after))])
