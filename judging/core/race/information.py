"""How much each missing grade would narrow the gaps between runs that are still open.

It is the sketch of `forecast.information`, for several gaps at once. A query's pool may hold hundreds of documents, so
what they have in common is kept as the query's few effects, and never as a table of every two.
"""

import numpy as np

from judging.core.forecast.information import line_of, slopes_of
from judging.core.measures import Floats
from judging.core.race.field import Field
from judging.core.slots import Ints

_SLOT_DRAWS = 1_500_000
_FEWEST_WORLDS, _MOST_WORLDS = 2, 24
_TINY = 1e-9


class GapInformation:
    """A slot's worth is its loading on the shared effects and on its query's own, plus luck."""

    def __init__(self, field: Field, gaps: Floats) -> None:
        """Each row of `gaps` weighs the runs' scores. A grade is worth the variance that it takes from them all."""
        slots, model = field.scenario.unjudged, field.scenario.model
        posterior = model.posterior(slots)
        queries, width = slots.filled.shape
        count = min(max(_SLOT_DRAWS // (queries * width**2), _FEWEST_WORLDS), _MOST_WORLDS)
        self._shared, self._own = posterior.shared.covariance, posterior.own_covariance.copy()
        self._loading = np.zeros((queries, width, len(self._shared)))
        self._own_loading = np.zeros((queries, width, self._own.shape[-1]))
        self._noise = np.ones((queries, width))
        # Each gap's covariance with what is not shared in a slot, and its own loading on the shared effects.
        self._link = np.zeros((queries, width, len(gaps)))
        self._exposure = np.zeros((len(self._shared), len(gaps)))
        start = 0
        for formula, levels in zip(field.formulas, field.scenario.worlds(rough=True), strict=True):
            block = formula.slots
            rows = slice(start, start + len(block))
            cells = rows, slice(levels.shape[1])
            _, loading, own, luck = line_of(model, formula)
            slopes = np.tensordot(slopes_of(formula, levels[..., :count]), gaps, (0, 1))
            slopes *= field.shares[block.rows, None, None]
            spread = own @ self._own[rows]
            self._loading[cells], self._own_loading[cells] = loading, own
            self._noise[cells] = np.einsum("qso,qso->qs", spread, own) + luck
            self._link[cells] = spread @ (own.transpose(0, 2, 1) @ slopes) + luck[..., None] * slopes
            self._exposure += np.tensordot(loading, slopes, ((0, 1), (0, 1)))
            start = rows.stop

    def gains(self, rows: Ints | slice) -> Floats:
        """By query and slot."""
        loading = self._loading[rows]
        spread = loading @ self._shared
        covariance = self._link[rows] + spread @ self._exposure
        variance = self._noise[rows] + np.einsum("qse,qse->qs", spread, loading)
        return np.asarray(np.einsum("qsg,qsg->qs", covariance, covariance) / np.maximum(variance, _TINY))

    def learn(self, rows: Ints, slots: Ints) -> None:
        """Supposes that one slot of each of these queries has been graded."""
        loading, link = self._loading[rows, slots], self._link[rows, slots]
        variance = self._noise[rows, slots][:, None]
        spread = (self._own[rows] @ self._own_loading[rows, slots][..., None])[..., 0]
        noise = (self._own_loading[rows] @ spread[..., None])[..., 0]
        pull = noise / variance
        self._exposure -= loading.T @ (link / variance)
        self._shared = np.linalg.inv(np.linalg.inv(self._shared) + loading.T @ (loading / variance))
        self._own[rows] -= spread[..., None] * (spread / variance)[:, None]
        self._link[rows] -= pull[..., None] * link[:, None]
        self._loading[rows] -= pull[..., None] * loading[:, None]
        self._noise[rows] -= pull * noise
