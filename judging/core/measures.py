"""Retrieval measures. A run is joined to its grades once, for every measure.

They agree with trec_eval's, except that RBP is binary with a persistence of 0.8, and a negative grade is judged.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from judging.errors import JudgingError, unknown_name

Lists: TypeAlias = Mapping[str, Sequence[str]]
Grades: TypeAlias = Mapping[str, Mapping[str, float]]
Floats: TypeAlias = NDArray[np.float64]

# For rounding errors: in floats, 0.588 - 0.6 is less than -0.012.
EPSILON = 1e-9
MAX_CUTOFF = 10_000
RBP_PERSISTENCE = 0.8

GAINS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda grades: grades,
    "exponential": lambda grades: np.exp2(grades) - 1,
    # Amazon's Shopping Queries data set (Reddy et al., 2022): irrelevant, complement, substitute and exact.
    "esci": lambda grades: np.interp(grades, (0, 1, 2, 3), (0, 0.01, 0.1, 1)),
}


@dataclass(frozen=True)
class Scoring:
    gain: str = "linear"
    relevant_from: float = 1

    def __post_init__(self) -> None:
        if self.gain not in GAINS:
            raise unknown_name("gain", self.gain, GAINS)
        if not 0 < self.relevant_from < np.inf:
            raise JudgingError(f"The lowest relevant grade must be above 0, not {self.relevant_from:g}.")

    def gains(self, grades: Floats) -> Floats:
        """Negative and missing (NaN) grades give no gain."""
        return GAINS[self.gain](np.fmax(grades, 0))

    def __str__(self) -> str:
        return f"{self.gain} gain, relevant from grade {self.relevant_from:g}"


DEFAULT_SCORING = Scoring()


@dataclass(frozen=True)
class GradedLists:
    """Ranked lists joined to their grades. The last axis is the rank; any axes may lead it."""

    gains: Floats
    relevant: NDArray[np.bool_]
    judged: NDArray[np.bool_]
    # The query's best gains, highest first, whether the run found them or not.
    ideal_gains: Floats
    relevant_count: Floats
    retrieved_count: Floats


def discounts(depth: int) -> Floats:
    return 1 / np.log2(np.arange(2, depth + 2, dtype=np.float64))


def dcg(gains: Floats, k: int) -> Floats:
    top = gains[..., :k]
    return top @ discounts(top.shape[-1])


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.inf)


def _hits(lists: GradedLists, k: int) -> Floats:
    return lists.relevant[..., :k].astype(np.float64)


def _ranks(hits: Floats) -> Floats:
    return np.arange(1, hits.shape[-1] + 1, dtype=np.float64)


def _ndcg(lists: GradedLists, k: int) -> Floats:
    return _share(dcg(lists.gains, k), dcg(lists.ideal_gains, k))


def _recall(lists: GradedLists, k: int) -> Floats:
    return _share(_hits(lists, k).sum(axis=-1), lists.relevant_count)


def _precision(lists: GradedLists, k: int) -> Floats:
    return np.asarray(_hits(lists, k).sum(axis=-1) / k)


def _mrr(lists: GradedLists, k: int) -> Floats:
    hits = _hits(lists, k)
    return np.asarray((hits / _ranks(hits)).max(axis=-1, initial=0))


def _map(lists: GradedLists, k: int) -> Floats:
    hits = _hits(lists, k)
    return _share((hits * hits.cumsum(axis=-1) / _ranks(hits)).sum(axis=-1), lists.relevant_count)


def _hit_rate(lists: GradedLists, k: int) -> Floats:
    return np.asarray(_hits(lists, k).max(axis=-1, initial=0))


def _judged(lists: GradedLists, k: int) -> Floats:
    return _share(lists.judged[..., :k].sum(axis=-1, dtype=np.float64), np.minimum(lists.retrieved_count, k))


def _rbp(lists: GradedLists, k: int) -> Floats:
    hits = _hits(lists, k)
    return hits @ ((1 - RBP_PERSISTENCE) * RBP_PERSISTENCE ** (_ranks(hits) - 1))


FAMILIES: dict[str, Callable[[GradedLists, int], Floats]] = {
    "ndcg": _ndcg,
    "recall": _recall,
    "precision": _precision,
    "mrr": _mrr,
    "map": _map,
    "hit_rate": _hit_rate,
    "judged": _judged,
    "rbp": _rbp,
}

# What trec_eval, ir_measures, MTEB and sentence-transformers call them.
_OTHER_NAMES = {
    "p": "precision",
    "prec": "precision",
    "r": "recall",
    "ndcg_cut": "ndcg",
    "rr": "mrr",
    "recip_rank": "mrr",
    "ap": "map",
    "map_cut": "map",
    "success": "hit_rate",
    "accuracy": "hit_rate",
    "hit": "hit_rate",
    "hitrate": "hit_rate",
}


def family_and_cutoff(name: str) -> tuple[str, str]:
    """Of `ndcg@10`, `P_5`, `ndcg_cut.10` or `recall_at_100`. Neither part is checked."""
    family, at, cutoff = (part.strip() for part in name.lower().partition("@"))
    if not at and (found := re.fullmatch(r"(.+?)(?:_at_|[_.])([0-9]+)", family)):
        family, cutoff = found.groups()
    family = re.sub(r"[- ]", "_", family)
    return _OTHER_NAMES.get(family, family), cutoff


@dataclass(frozen=True)
class Measure:
    family: str
    k: int

    @classmethod
    def parse(cls, name: str) -> "Measure":
        family, cutoff = family_and_cutoff(name)
        valid_cutoff = re.fullmatch(r"[0-9]{1,9}", cutoff) and 1 <= int(cutoff) <= MAX_CUTOFF
        if family not in FAMILIES:
            k = cutoff if valid_cutoff else 10
            raise unknown_name("measure", name.lower(), (f"{known}@{k}" for known in FAMILIES))
        if not valid_cutoff:
            raise JudgingError(
                f"Measure {name!r} needs a cutoff from 1 to {MAX_CUTOFF:,}, as in {family}@10."
            )
        return cls(family, int(cutoff))

    def __str__(self) -> str:
        return f"{self.family}@{self.k}"

    def of(self, lists: GradedLists) -> Floats:
        return FAMILIES[self.family](lists, self.k)


def parse_measures(names: Iterable[str], depth: int = 10) -> tuple[Measure, ...]:
    """The named measures, each once; with no names, every family at `depth`."""
    named = tuple(
        dict.fromkeys(Measure.parse(name) for name in ([names] if isinstance(names, str) else names))
    )
    return named or tuple(Measure(family, depth) for family in FAMILIES)


def join(
    query_ids: Sequence[str], lists: Lists, grades: Grades, depth: int, scoring: Scoring = DEFAULT_SCORING
) -> GradedLists:
    """One row for each query. A query that the run lacks has an empty list."""
    count, tops = len(query_ids), [lists.get(query_id, ())[:depth] for query_id in query_ids]
    known = [grades.get(query_id, {}) for query_id in query_ids]
    retrieved = np.fromiter(map(len, tops), np.intp, count)
    listed = chain.from_iterable(
        map(row.get, top, repeat(np.nan)) for row, top in zip(known, tops, strict=True)
    )
    ranked = _matrix(np.arange(count).repeat(retrieved), np.fromiter(listed, np.float64), count, depth)

    given = np.fromiter(chain.from_iterable(row.values() for row in known), np.float64)
    rows = np.arange(count).repeat(np.fromiter(map(len, known), np.intp, count))[given > 0]
    positive = given[given > 0]
    best = _matrix(rows, positive[np.lexsort((-positive, rows))], count, depth)
    return GradedLists(
        gains=scoring.gains(ranked),
        relevant=ranked >= scoring.relevant_from,
        judged=~np.isnan(ranked),
        ideal_gains=scoring.gains(best),
        relevant_count=np.bincount(rows[positive >= scoring.relevant_from], minlength=count).astype(
            np.float64
        ),
        retrieved_count=retrieved.astype(np.float64),
    )


def _matrix(rows: NDArray[np.intp], values: Floats, count: int, depth: int) -> Floats:
    """Each row's first values in order, as wide as the deepest number needs, with NaN where there is none."""
    sizes = np.bincount(rows, minlength=count)
    columns = np.arange(len(rows)) - (sizes.cumsum() - sizes)[rows]
    kept = (columns < depth) & ~np.isnan(values)
    matrix = np.full((count, columns[kept].max(initial=0) + 1), np.nan)
    matrix[rows[kept], columns[kept]] = values[kept]
    return matrix


def evaluate(
    query_ids: Sequence[str],
    lists: Lists,
    grades: Grades,
    measures: Sequence[Measure],
    scoring: Scoring = DEFAULT_SCORING,
) -> dict[Measure, Floats]:
    """Each measure's value for each query, in the order of `query_ids`. Unjudged documents count as 0."""
    graded = join(query_ids, lists, grades, max(measure.k for measure in measures), scoring)
    return {measure: measure.of(graded) for measure in measures}
