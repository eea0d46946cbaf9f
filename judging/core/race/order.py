"""Which pairs to grade first in a race: those that narrow the gaps which could still go either way."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from judging.core.backlog import blind_order
from judging.core.diffset import Pair
from judging.core.measures import Floats
from judging.core.priority import in_groups
from judging.core.race.information import GapInformation
from judging.core.race.outlook import RaceOutlook
from judging.core.slots import Flags

# So many pairs are chosen one after another. The rest only keep their order until the next plan.
_PLANNED = 600
_LEAST_VARIANCE, _NEGLIGIBLE = 1e-12, 1e-3


def in_turn(
    outlook: RaceOutlook, open_pairs: Iterable[Pair], *, seed: str, against_baseline: Sequence[int] = ()
) -> Iterator[Pair]:
    """All the open pairs, grouped by query and shuffled within each group. It is planned only as far as it is read.

    They serve the search for the best run, or else the deltas of the runs named in `against_baseline`.
    """
    left, slots = set(open_pairs), outlook.plain.scenario.unjudged
    waiting = slots.spread([pair in left for pair in slots.pairs]) > 0
    if waiting.any():
        means = outlook.plain.means(rough=True)
        stakes = (
            _to_the_baseline(means, against_baseline)
            if against_baseline
            else _for_the_lead(means, outlook.margin)
        )
        aim = GapInformation(outlook.plain, _as_gaps(stakes))
        for row, group in chain(_head(aim, waiting), _tail(aim, waiting)):
            pairs = [(slots.query_ids[row], slots.doc_ids[row][slot]) for slot in group]
            left.difference_update(pairs)
            yield from blind_order(seed, pairs)
    yield from blind_order(seed, left)


def _head(aim: GapInformation, waiting: Flags) -> Iterator[tuple[int, list[int]]]:
    """Takes what it serves out of `waiting`."""
    served = 0
    for row, group in in_groups([aim], waiting.copy()):
        waiting[row, group] = False
        yield row, group
        served += len(group)
        if served >= _PLANNED:
            return


def _tail(aim: GapInformation, waiting: Flags) -> Iterator[tuple[int, list[int]]]:
    """By gain alone, in rounds that double."""
    rows, slots = np.nonzero(waiting)
    ranked = np.argsort(-aim.gains(slice(None))[rows, slots], kind="stable")
    start, size = 0, _PLANNED
    while len(taken := ranked[start : start + size]):
        groups: dict[int, list[int]] = {}
        for row, slot in zip(rows[taken].tolist(), slots[taken].tolist(), strict=True):
            groups.setdefault(row, []).append(slot)
        yield from groups.items()
        start, size = start + size, 2 * size


def _variances(means: Floats) -> Floats:
    """Of the gap between every two runs."""
    covariance = np.cov(means)
    own = covariance.diagonal()
    return np.maximum(own[:, None] + own - 2 * covariance, _LEAST_VARIANCE)


def _for_the_lead(means: Floats, margin: float) -> Floats:
    """For every two runs: the first's chance of being best, times how nearly the second could still upset it."""
    variances, scores = _variances(means), means.mean(axis=1)
    safety = np.maximum(scores[:, None] - scores + margin, 0) ** 2 / variances / 2
    chances = np.bincount(means.argmax(axis=0), minlength=len(means))
    # Once every upset is remote, the least remote still leads the queue.
    safety[chances == 0] = safety[np.diag_indices(len(means))] = np.inf
    return np.asarray(chances[:, None] * np.exp(safety.min() - safety) / variances)


def _to_the_baseline(means: Floats, runs: Sequence[int]) -> Floats:
    stakes = np.zeros((len(means), len(means)))
    stakes[0, runs] = 1 / _variances(means)[0, runs]
    return stakes


def _as_gaps(stakes: Floats) -> Floats:
    """A few weighted sums of the runs' scores, whose variances add up as the gaps' do under these stakes."""
    stakes = (stakes + stakes.T) / stakes.max()
    sizes, sums = np.linalg.eigh(np.diag(stakes.sum(axis=1)) - stakes)
    kept = sizes > _NEGLIGIBLE * sizes[-1]
    return np.asarray((sums[:, kept] * np.sqrt(sizes[kept])).T)
