"""The fitted model of one comparison, and the draws drawn from it."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from judging.evaluation.evidence import Evidence
from judging.evaluation.forecast.design import FOUND, Design, design
from judging.evaluation.forecast.fitting import Answers, Blend, Posterior, fit, inverse
from judging.evaluation.forecast.guide import Guide
from judging.evaluation.slots import Levels, PairTable

SEED = 0
FEWEST_GRADES = 20
_FEWEST_QUERIES = 5
_DESIGNS_KEPT = 3


class Model:
    def __init__(self, evidence: Evidence) -> None:
        graded, base = evidence.graded, evidence.base
        self._guide = Guide.of(evidence.guiding)
        self._designs: WeakKeyDictionary[PairTable, Design] = WeakKeyDictionary()
        examples = PairTable.where(
            evidence,
            lambda query_id, doc_ids: (
                (doc_ids & graded.get(query_id, {}).keys()) - base.get(query_id, {}).keys()
            ),
        )
        levels = [np.where(block.filled, block.nearest_levels(), -1) for block in examples.blocks]
        answers = [
            Answers(self.design(block), given) for block, given in zip(examples.blocks, levels, strict=True)
        ]
        self._fitted = fit(self.design(PairTable(evidence, examples.rows[:0], [])).prior, answers)
        # Each query's row in the fit. The last stands for all that have no grades.
        self._places = np.full(len(evidence.query_ids), -1)
        self._places[examples.rows] = np.arange(len(examples))
        self._graded_rows = examples.rows
        self._saw_lowest = any((given == 0).any() for given in levels)
        self.example_count = int(examples.counts.sum())

    def design(self, slots: PairTable) -> Design:
        """A few are kept, since the forecast and the queue ask for the same ones."""
        if slots in self._designs:
            return self._designs[slots]
        described = design(slots)
        if self._guide:
            described = self._guide.added_to(described, slots)
        if len(self._designs) < _DESIGNS_KEPT:
            self._designs[slots] = described
        return described

    def can_forecast(self, unjudged: PairTable) -> bool:
        """Grades that never include the lowest may be a file of positives, which says nothing of the rest."""
        queries = min(_FEWEST_QUERIES, len(np.union1d(self._graded_rows, unjudged.rows)))
        return self.example_count >= FEWEST_GRADES and len(self._graded_rows) >= queries and self._saw_lowest

    def posterior(self, slots: PairTable) -> Posterior:
        """With a row for each of the slots' queries, graded or not."""
        fitted, places = self._fitted, self._places[slots.rows]
        own = (part[places] for part in (fitted.own_mean, fitted.own_pull, fitted.own_covariance))
        return Posterior(fitted.shared, *own)

    def draws(self, slots: PairTable, count: int) -> Iterator[Levels]:
        """For each block of the slots. Every draw draws effects of its own, so the fit's doubt is carried along."""
        random = np.random.default_rng(SEED)
        shared = _shared_draws(self._fitted.shared, random, count)
        swing = shared - self._fitted.shared.mean[:, None].astype(np.float32)
        rivalry = rivalry_of(shared[FOUND])
        for block in slots.blocks:
            posterior, described = self.posterior(block), self.design(block)
            own = np.linalg.cholesky(posterior.own_covariance).astype(np.float32)
            own = own @ _mirrored(random, posterior.own_mean.shape, count)
            own += posterior.own_mean[..., None].astype(np.float32)
            own -= posterior.own_pull.astype(np.float32) @ swing
            effects = np.concatenate([np.broadcast_to(shared, (len(block), *shared.shape)), own], axis=1)
            columns = np.concatenate([described.shared, described.own], axis=-1, dtype=np.float32)
            # A slot climbs while its luck, divided by the chance of each step so far, stays below 1.
            luck = random.random((*block.filled.shape, count), dtype=np.float32)
            levels = np.zeros(luck.shape, dtype=np.int8)
            with np.errstate(over="ignore", invalid="ignore"):
                for step in range(columns.shape[2]):
                    odds_against = -columns[:, :, step] @ effects
                    np.exp(odds_against, out=odds_against)
                    odds_against += 1
                    if step == 0 and rivalry.any():
                        _take_turns(luck, block.filled[..., None] / odds_against, rivalry, random)
                    luck *= odds_against
                    levels += luck < 1
            yield levels


def rivalry_of(found_effect: NDArray[np.floating]) -> NDArray[np.floating]:
    """By what share one relevant document lowers the chance of another."""
    return np.asarray(1 - np.exp(np.minimum(found_effect, 0)))


def _take_turns(
    luck: NDArray[np.float32],
    chances: NDArray[np.floating],
    rivalry: NDArray[np.floating],
    random: np.random.Generator,
) -> None:
    """For that share of queries, makes the slots share one draw, so that they are seldom relevant together.

    Each slot's own chance stays as it is. Without this, a query with one answer would be drawn with none or
    several, and the larger ideal would understate how far the one can move its score.
    """
    rivals = random.random((len(luck), 1, len(rivalry)), dtype=np.float32) < rivalry
    turns = luck[:, :1] + np.tri(luck.shape[1], dtype=np.float32) @ chances
    turns -= np.floor(turns)
    turns -= luck
    turns *= rivals
    luck += turns


def _mirrored(random: np.random.Generator, shape: tuple[int, ...], count: int) -> NDArray[np.float32]:
    """Standard normal draws, each beside its negative: half the cost, and a steadier mean."""
    half = random.standard_normal((*shape, (count + 1) // 2), dtype=np.float32)
    return np.concatenate([half, -half], axis=-1)[..., :count]


def _shared_draws(blend: Blend, random: np.random.Generator, count: int) -> NDArray[np.float32]:
    """By effect and draw. Luck in these would not average out over the queries, so it is kept small."""
    pairs, effects = (count + 1) // 2, len(blend.mean)
    draws = random.standard_normal((pairs, effects))
    if pairs > 2 * effects:
        draws = draws @ inverse(np.linalg.cholesky(draws.T @ draws / pairs).astype(np.float64)).T
    part = np.searchsorted(blend.weights.cumsum(), (np.arange(pairs) + 0.5) / pairs)
    means, swings = blend.means[part], np.empty_like(draws)
    for one in np.unique(part):
        swings[part == one] = draws[part == one] @ np.linalg.cholesky(blend.covariances[one]).T
    return np.concatenate([means + swings, means - swings], dtype=np.float32)[:count].T
