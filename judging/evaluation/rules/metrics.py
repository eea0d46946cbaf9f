"""What a rule can be about: a quality measure or a cost, over all queries or one stratum."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from judging.errors import JudgingError, unknown_name
from judging.evaluation.measures import FAMILIES, Measure, family_and_cutoff

TOKENS = "prompt_tokens_per_answer"
INDEX_SIZE = "index_size_bytes"
MEAN_LATENCY = "mean_latency_ms"
# The share of the queries for which a run returns nothing. It needs no labels.
NO_RESULTS = "no_results_share"
# From people's votes on generated answers.
PREFERENCE, UNSUPPORTED = VOTED = ("preference", "unsupported_share")
# Measured once for a whole run, and so for no stratum.
RUN_FIGURES = (INDEX_SIZE, "duplicate_result_share")
COSTS = ("p50_latency_ms", "p95_latency_ms", "p99_latency_ms", MEAN_LATENCY, TOKENS, *RUN_FIGURES)

_PERCENTILE = re.compile(r"p(100|[1-9][0-9]?(?:\.[0-9]{1,3})?)_latency_ms")


@dataclass(frozen=True)
class Metric:
    name: str
    stratum: str | None = None
    # None for a cost.
    measure: Measure | None = None

    @classmethod
    def parse(cls, text: str) -> "Metric":
        """`ndcg@10`, `p95_latency_ms` or `ndcg@10:stratum=billing`."""
        name, colon, qualifier = (part.strip() for part in text.partition(":"))
        name = name.lower()
        key, _, stratum = (part.strip() for part in qualifier.partition("="))
        if colon and (key.lower() != "stratum" or not stratum):
            meant = f"{name}:stratum={stratum or (key if key.lower() != 'stratum' else '') or 'NAME'}"
            raise JudgingError(f"Cannot read the metric {text!r}. Did you mean {meant!r}?")
        if "@" in name or family_and_cutoff(name)[0] in FAMILIES:
            measure = Measure.parse(name)
            return cls(str(measure), stratum or None, measure)
        if name not in (*COSTS, NO_RESULTS, *VOTED) and not _PERCENTILE.fullmatch(name):
            # By spelling alone, latency_p95 is as near to any other percentile.
            if "lat" in name and (rank := re.search(r"[1-9][0-9]?(\.[0-9]{1,3})?", name)):
                raise JudgingError(f"Unknown metric {name!r}. Did you mean 'p{rank[0]}_latency_ms'?")
            raise unknown_name(
                "metric", name, [*COSTS, NO_RESULTS, *VOTED, *(f"{family}@10" for family in FAMILIES)]
            )
        if stratum and name in RUN_FIGURES:
            raise JudgingError(
                f"{name} is measured for a whole run, and has no stratum. Remove {qualifier!r}."
            )
        return cls(name, stratum or None)

    def __str__(self) -> str:
        return f"{self.name}:stratum={self.stratum}" if self.stratum else self.name

    def is_graded_within(self, depth: int) -> bool:
        """Whether it is a quality measure that grading both lists to this depth would settle."""
        return self.measure is not None and self.measure.family != "judged" and self.measure.k <= depth

    @property
    def is_voted(self) -> bool:
        return self.name in VOTED

    @property
    def column(self) -> str | None:
        """The per-request cost that it sums up, if any."""
        if self.name.endswith("_latency_ms"):
            return "latency_ms"
        return "prompt_tokens" if self.name == TOKENS else None

    @property
    def is_score(self) -> bool:
        """Whether it runs from 0 to 1."""
        return self.column is None and self.name != INDEX_SIZE


@dataclass(frozen=True)
class RunCosts:
    # By column, then by query: what each of its requests cost.
    requests: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    figures: Mapping[str, float] = field(default_factory=dict)

    def measured(self, metric: Metric) -> Collection[str]:
        """The queries that have this per-request cost."""
        return self.requests.get(metric.column or "", {}).keys()

    def value(self, metric: Metric, query_ids: Sequence[str] | None = None) -> float | None:
        """Over every request, or over those of some queries. None if it was not measured."""
        if metric.column is None:
            return self.figures.get(metric.name)
        by_query = self.requests.get(metric.column, {})
        chosen = by_query if query_ids is None else query_ids
        amounts = [amount for query_id in chosen for amount in by_query.get(query_id, ())]
        if not amounts:
            return None
        percentile = _PERCENTILE.fullmatch(metric.name)
        return float(np.percentile(amounts, float(percentile[1])) if percentile else np.mean(amounts))


def monthly_cost(tokens_per_answer: float, answers: float, price_per_million: float) -> float:
    return tokens_per_answer * answers * price_per_million / 1e6
