"""Would other queries agree? Every run is tested against one, and the p-values allow for there being many."""

import math
from typing import NamedTuple

import numpy as np

from judging.core.measures import Floats
from judging.core.race.field import Field
from judging.core.race.outlook import RaceOutlook
from judging.core.significance import paired_tests

_MOST_WORLDS = 200


class PValues(NamedTuple):
    """By the place of each other run."""

    # With unjudged documents as 0, as a report on the two runs alone has it.
    alone: dict[int, float]
    corrected: dict[int, float]


def p_values(outlook: RaceOutlook, reference: int, dropped: int = 0) -> PValues:
    """The queue grades some runs more than others. So a difference counts only if the forecast bears it out."""
    known = outlook.plain.known
    others = [run for run in range(len(known)) if run != reference]
    tests = paired_tests((known[others] - known[reference]).T, outlook.evidence.query_weights)
    alone = np.array([test.p_value for test in tests])
    forecast = [_over_worlds(field, reference)[others] for field in outlook.fields if outlook.unjudged]
    corrected = holm(np.max([alone, *forecast], axis=0), dropped)
    return PValues(*(dict(zip(others, each.tolist(), strict=True)) for each in (alone, corrected)))


def holm(p_values: Floats, dropped: int = 0) -> Floats:
    """A run that was dropped had its chance too, and counts as a test that found nothing."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * (np.arange(len(order), 0, -1) + dropped))
    return np.minimum(corrected, 1)


def _over_worlds(field: Field, reference: int) -> Floats:
    """By run: the randomisation test's normal approximation in each world, averaged one tail at a time."""
    scores = field.by_query()[..., :_MOST_WORLDS]
    found = []
    for run in scores:
        parts = (run - scores[reference]) * field.shares[:, None]
        spread = np.sqrt((parts**2).sum(axis=0))
        errors = parts.sum(axis=0) / np.where(spread > 0, spread, np.inf)
        above = np.mean([math.erfc(one / math.sqrt(2)) / 2 for one in errors.tolist()])
        found.append(2 * min(above, 1 - above))
    return np.array(found)
