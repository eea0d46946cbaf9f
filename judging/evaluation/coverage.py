"""What the grades do not cover. An ungraded document is never taken for an irrelevant one here."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from judging.evaluation.analysis import Analysis
from judging.evaluation.diffset import Pair
from judging.evaluation.evidence import Evidence
from judging.evaluation.measures import Floats, Measure

# A run's own score is shown only while no more than this share of its results is ungraded.
MOST_UNGRADED = 0.05
_NEAR = 0.005


def are_scores(ungraded: float, so_far: float, expected: float) -> bool:
    """Whether two runs' figures can be shown as scores: their difference has to agree with the estimate too."""
    return ungraded <= MOST_UNGRADED and abs(so_far - expected) <= _NEAR


def ungraded_shares(analysis: Analysis, depth: int) -> Floats:
    """By run and query: the share of the top results that has no grade. An empty list lacks none."""
    evidence = analysis.evidence
    has_results = np.array([[bool(run[one]) for one in evidence.query_ids] for run in evidence.runs])
    return np.where(has_results, 1 - analysis.known(Measure("judged", depth)), 0.0)


@dataclass(frozen=True)
class Failures:
    """The queries for which no run's top results are known to hold anything relevant."""

    # Graded in full, so every run does fail.
    failed: tuple[str, ...]
    ungraded: tuple[str, ...]


def failures_in(evidence: Evidence) -> Failures:
    # A fraction earns a gain, so it counts as a find unless the user has raised the bar.
    least = evidence.scoring.relevant_from
    least = np.nextafter(0, 1) if least == 1 else least
    failed, ungraded = list[str](), list[str]()
    for query_id in evidence.query_ids:
        grades = evidence.grades.get(query_id, {})
        listed = set[str]().union(*(run[query_id][: evidence.depth] for run in evidence.runs))
        if not any(grades[doc_id] >= least for doc_id in listed & grades.keys()):
            (ungraded if listed - grades.keys() else failed).append(query_id)
    return Failures(tuple(failed), tuple(ungraded))


def top_ranks_first(evidence: Evidence, query_ids: Iterable[str]) -> list[Pair]:
    """These queries' ungraded pairs. One relevant result clears a query, and is likeliest near the top."""
    ranks = dict[Pair, int]()
    for query_id in query_ids:
        grades = evidence.grades.get(query_id, {})
        listed = (one for run in evidence.runs for one in enumerate(run[query_id][: evidence.depth]))
        ranks |= {(query_id, doc): rank for rank, doc in sorted(listed, reverse=True) if doc not in grades}
    return sorted(ranks, key=ranks.__getitem__)
