"""How much each query counts in a mean."""

from collections.abc import Collection, Sequence

import numpy as np

from judging.errors import JudgingError, Message, Option
from judging.evaluation.measures import Floats


def are_given(weights: Collection[float | None]) -> bool:
    """Whether every query has a weight, so that means follow them unless told not to."""
    return None not in weights and any(weights)


def required(weights: Sequence[float | None]) -> list[float]:
    """Every query's weight, for a mean that was asked to use them."""
    given = [weight for weight in weights if weight is not None]
    if len(given) < len(weights):
        lacking = f"{len(weights) - len(given):,} of the queries have" if given else "the queries have"
        raise JudgingError(
            Message(
                f"The scores cannot be weighted: {lacking} no weight. Give a file with a weight column as ",
                Option("queries"),
                ", or count all queries alike with ",
                Option("no_weighted"),
                ".",
            ),
            code="no_weights",
        )
    if not any(given):
        raise JudgingError("The scores cannot be weighted: every weight is 0. Give some query more than 0.")
    return given


def shares(weights: Sequence[float] | Floats | None, count: int) -> Floats:
    """They add up to 1. Queries that all weigh nothing, as one stratum's may, count alike."""
    given = np.ones(count) if weights is None else np.asarray(weights, dtype=np.float64)
    return given / given.sum() if given.any() else np.full(count, 1 / max(count, 1))


def mean(values: Floats, weights: Sequence[float] | Floats | None) -> float:
    return float(values.mean() if weights is None else values @ shares(weights, len(values)))


def effective_count(weights: Sequence[float] | Floats) -> float:
    """How many equally weighted queries would give a mean as steady as these do."""
    return float(1 / (shares(weights, len(weights)) ** 2).sum())
