"""The fitted model of one comparison, and the worlds drawn from it."""

from collections.abc import Iterator

import numpy as np

from judging.core.evidence import Evidence
from judging.core.forecast.design import design
from judging.core.forecast.fitting import Posterior, fit
from judging.core.measures import Floats
from judging.core.slots import Levels, Slots

SEED = 0
FEWEST_GRADES = 20
_FEWEST_QUERIES = 5


class Model:
    def __init__(self, evidence: Evidence) -> None:
        graded, base = evidence.graded, evidence.base
        self._examples = Slots.where(
            evidence,
            lambda query_id, doc_id: (
                doc_id in graded.get(query_id, ()) and doc_id not in base.get(query_id, ())
            ),
        )
        self._levels = self._examples.nearest_levels()
        levels, steps = self._levels[..., None], np.arange(len(evidence.scale) - 1)
        asked = self._examples.filled[..., None] & (levels >= steps)
        self._posterior = fit(design(self._examples), asked, levels > steps)

    @property
    def example_count(self) -> int:
        return int(self._examples.counts.sum())

    def can_forecast(self, unjudged: Slots) -> bool:
        """Grades that never include the lowest may be a file of positives, which says nothing of the rest."""
        queries = len(np.union1d(self._examples.rows, unjudged.rows))
        return (
            self.example_count >= FEWEST_GRADES
            and len(self._examples) >= min(_FEWEST_QUERIES, queries)
            and bool((self._levels[self._examples.filled] == 0).any())
        )

    def posterior(self, slots: Slots) -> Posterior:
        """With a row for each of the slots' queries, graded or not."""
        fitted, rows = self._posterior, self._examples.rows
        seen = np.isin(slots.rows, rows)
        places = np.searchsorted(rows, slots.rows[seen])

        def lay_out(known: Floats, otherwise: Floats | float) -> Floats:
            table = np.full((len(slots), *known.shape[1:]), otherwise)
            table[seen] = known[places]
            return table

        return Posterior(
            fitted.shared_mean,
            fitted.shared_covariance,
            lay_out(fitted.own_mean, 0.0),
            lay_out(fitted.own_pull, 0.0),
            lay_out(fitted.own_covariance, np.diag(fitted.own_variance)),
            fitted.own_variance,
        )

    def worlds(self, slots: Slots, count: int) -> Iterator[Levels]:
        """For each block of the slots. Every world draws effects of its own, so the fit's doubt is carried along."""
        random = np.random.default_rng(SEED)
        root = np.linalg.cholesky(self._posterior.shared_covariance)
        swing = (root @ _mirrored(random, (len(root),), count)).astype(np.float32)
        shared = self._posterior.shared_mean[:, None].astype(np.float32) + swing
        for block in slots.blocks:
            posterior, described = self.posterior(block), design(block)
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
                    luck *= odds_against
                    levels += luck < 1
            yield levels


def _mirrored(random: np.random.Generator, shape: tuple[int, ...], count: int) -> Floats:
    """Standard normal draws, each beside its negative: half the cost, and a steadier mean."""
    half = random.standard_normal((*shape, (count + 1) // 2), dtype=np.float32)
    return np.concatenate([half, -half], axis=-1)[..., :count]
