"""How far labellers agree: weighted kappa and Krippendorff's alpha."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from judging.evaluation.measures import Floats

# One pair's grades, by labeller.
Opinions = Mapping[str, float]


@dataclass(frozen=True)
class Agreement:
    # Pairs with two grades or more.
    pairs: int
    # Shares of every two grades for one pair: equal, and at most one level apart.
    exact: float
    within_one: float
    # None where every grade is the same, so that chance explains it all.
    kappa: float | None
    alpha: float | None


def weighted_kappa(table: Floats) -> float | None:
    """Cohen's kappa with quadratic weights. `table[i, j]` counts level i from one labeller and j from the other."""
    by_chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return _beyond_chance(table, by_chance, np.arange(len(table), dtype=np.float64))


def krippendorff_alpha(counts: Floats) -> float | None:
    """For ordinal grades. `counts[p, i]` is how many gave pair p the level i; each pair has two grades or more."""
    weighted = counts / (counts.sum(axis=1, keepdims=True) - 1)
    totals = counts.sum(axis=0)
    # Both tables' diagonals count a grade with itself, which does no harm: its distance is 0.
    by_chance = np.outer(totals, totals) / (totals.sum() - 1)
    return _beyond_chance(weighted.T @ counts, by_chance, totals.cumsum() - totals / 2)


def _beyond_chance(observed: Floats, by_chance: Floats, places: Floats) -> float | None:
    distances = np.subtract.outer(places, places) ** 2
    expected = (by_chance * distances).sum()
    return float(1 - (observed * distances).sum() / expected) if expected else None


def agreement(opinions: Iterable[Opinions], scale: Sequence[float]) -> Agreement | None:
    """None if no pair has two grades. Among more than two labellers, kappa is the mean over every two of them,
    weighted by the pairs that they share."""
    level_of = {grade: level for level, grade in enumerate(scale)}
    shared = [{who: level_of[grade] for who, grade in one.items()} for one in opinions if len(one) > 1]
    if not shared:
        return None
    counts = np.zeros((len(shared), len(scale)))
    tables: defaultdict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros((len(scale), len(scale))))
    for row, levels in enumerate(shared):
        for level, count in Counter(levels.values()).items():
            counts[row, level] = count
        for first, second in combinations(sorted(levels), 2):
            tables[first, second][levels[first], levels[second]] += 1
    kappas = [
        (kappa, table.sum()) for table in tables.values() if (kappa := weighted_kappa(table)) is not None
    ]
    whole = np.sum(list(tables.values()), axis=0)
    return Agreement(
        pairs=len(shared),
        exact=float(whole.trace() / whole.sum()),
        within_one=float(sum(whole.trace(offset) for offset in (-1, 0, 1)) / whole.sum()),
        kappa=float(sum(kappa * n for kappa, n in kappas) / sum(n for _, n in kappas)) if kappas else None,
        alpha=krippendorff_alpha(counts),
    )


def between_each_two(
    opinions: Iterable[Opinions], scale: Sequence[float]
) -> dict[tuple[str, str], Agreement]:
    """For every two labellers who graded a pair in common, in the order of their names."""
    shared: defaultdict[tuple[str, str], list[Opinions]] = defaultdict(list)
    for one in opinions:
        for first, second in combinations(sorted(one), 2):
            shared[first, second].append({first: one[first], second: one[second]})
    return {two: found for two in sorted(shared) if (found := agreement(shared[two], scale))}


def leanings(opinions: Iterable[Opinions]) -> dict[str, float]:
    """How far each labeller's grades lie above the others' mean for the same pairs. Below 0 is stricter."""
    gaps: defaultdict[str, list[float]] = defaultdict(list)
    for one in opinions:
        for who, grade in one.items() if len(one) > 1 else ():
            gaps[who].append(grade - (sum(one.values()) - grade) / (len(one) - 1))
    return {who: sum(found) / len(found) for who, found in gaps.items()}
