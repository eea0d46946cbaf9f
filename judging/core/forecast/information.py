"""How much each missing grade would narrow the forecast.

A sketch of the model in which the delta is linear in the grades and all doubt is Gaussian. What a grade would
teach then does not depend on the grade, so a whole queue can be planned ahead. Only the order rests on it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from judging.core.bounds.formula import Formula
from judging.core.forecast.design import FOUND
from judging.core.forecast.fitting import logistic, softening
from judging.core.forecast.model import Model, rivalry_of
from judging.core.measures import Floats
from judging.core.slots import Ints, Levels, Slots, shares_of

_SLOT_DRAWS = 1_500_000
_FEWEST_WORLDS, _MOST_WORLDS = 4, 48
_TINY = 1e-9


class InformationGain:
    """A slot's worth is its loading on the shared effects, plus noise that it shares with its own query alone."""

    def __init__(
        self, model: Model, slots: Slots, formulas: Sequence[Formula], shares: Floats | None = None
    ) -> None:
        """`shares` has a row for each mean that is to be narrowed, and a column for every query."""
        queries, width = slots.filled.shape
        count = min(max(_SLOT_DRAWS // (queries * width**2), _FEWEST_WORLDS), _MOST_WORLDS)
        self._shared = model.posterior(slots).shared.covariance
        self._loading = np.zeros((queries, width, len(self._shared)))
        self._noise = np.zeros((queries, width, width))
        slopes, start = np.zeros((queries, width)), 0
        for formula, levels in zip(formulas, model.worlds(slots, count), strict=True):
            rows, used = slice(start, start + len(levels)), levels.shape[1]
            self._loading[rows, :used], self._noise[rows, :used, :used] = _linearise(model, formula)
            slopes[rows, :used] = np.diff(slopes_of(formula, levels), axis=0)[0]
            start = rows.stop
        self._shares = (shares_of(slots.evidence)[None] if shares is None else shares)[:, slots.rows].T
        # A query's delta: its covariance with each slot's noise. A mean: its loading on the shared effects.
        self._link = (self._noise @ slopes[..., None])[..., 0]
        self._exposure = np.einsum("qs,qse->eq", slopes, self._loading) @ self._shares
        variances = (slopes * self._link).sum(axis=1) @ self._shares**2
        variances += (self._exposure * (self._shared @ self._exposure)).sum(axis=0)
        self._scales = 1 / (variances + _TINY**2)

    def gains(self, rows: Ints | slice) -> Floats:
        """By query and slot: the share of each mean's variance that one grade would remove, summed."""
        loading = self._loading[rows]
        spread = loading @ self._shared
        own = np.einsum("qss->qs", self._noise)[rows]
        covariance = self._link[rows][..., None] * self._shares[rows][:, None] + spread @ self._exposure
        variance = own + np.einsum("qse,qse->qs", spread, loading) + _TINY
        return np.asarray(covariance**2 @ self._scales / variance)

    def learn(self, rows: Ints, slots: Ints) -> None:
        """Supposes that one slot of each of these queries has been graded."""
        loading, noise = self._loading[rows, slots], self._noise[rows, slots]
        variance = self._noise[rows, slots, slots][:, None] + _TINY
        link, pull = self._link[rows, slots][:, None], noise / variance
        self._exposure -= (link / variance * loading).T @ self._shares[rows]
        self._shared = np.linalg.inv(np.linalg.inv(self._shared) + loading.T @ (loading / variance))
        self._link[rows] -= pull * link
        self._loading[rows] -= pull[..., None] * loading[:, None]
        self._noise[rows] -= pull[..., None] * noise[:, None]


class Line(NamedTuple):
    """Each slot's worth, as a straight line in the model's effects."""

    mean: Floats
    # On the shared effects, and on its query's own.
    loading: Floats
    own: Floats
    # The variance that no effect explains.
    luck: Floats


def line_of(model: Model, formula: Formula) -> Line:
    slots, rises = formula.slots, np.diff(formula.worth())
    posterior, described = model.posterior(slots), model.design(slots)
    shared, own = (part.reshape(len(slots), -1, part.shape[-1]) for part in (described.shared, described.own))
    mean, variance = (part.reshape(described.own.shape[:3]) for part in posterior.log_odds(shared, own))
    chance = logistic(softening(variance) * mean)
    reached = chance.cumprod(axis=-1) * rises * slots.filled[..., None]
    onward = reached[..., ::-1].cumsum(axis=-1)[..., ::-1]
    slope = (onward * (1 - chance) * softening(variance))[:, :, None]
    own = (slope @ described.own)[:, :, 0]
    loading = (slope @ described.shared)[:, :, 0] - own @ posterior.own_pull
    expected = onward[..., 0]
    total = reached @ (2 * rises.cumsum() - rises) - expected**2
    explained = ((loading @ posterior.shared.covariance) * loading).sum(axis=-1)
    explained += ((own @ posterior.own_covariance) * own).sum(axis=-1)
    # Some luck always remains, even where the straight line overstates what the effects explain.
    return Line(expected, loading, own, np.maximum(total - explained, total / 10) + _TINY)


def _linearise(model: Model, formula: Formula) -> tuple[Floats, Floats]:
    """Each slot's loading on the shared effects, and the covariance of what is left within each query."""
    expected, loading, own, luck = line_of(model, formula)
    posterior = model.posterior(formula.slots)
    noise = own @ posterior.own_covariance @ own.transpose(0, 2, 1)
    # Rivals' luck runs opposite ways, as far as a valid covariance allows.
    most = 1 / ((expected**2 / luck).sum(axis=1) + _TINY)
    rivalry = np.minimum(rivalry_of(posterior.shared.mean[[FOUND]]), most)
    rivals = rivalry[:, None, None] * expected[..., None] * expected[:, None]
    return loading, noise + np.where(np.eye(luck.shape[1], dtype=np.bool_), luck[..., None], -rivals)


def slopes_of(formula: Formula, levels: Levels) -> Floats:
    """By run, query and slot: how far the score moves for each unit of the slot's worth, averaged over the worlds."""
    worth = formula.worth()
    queries, width, count = levels.shape
    if worth[-1] == worth[0]:
        return np.zeros((len(formula.lists), queries, width))
    other = np.where(worth[levels] > worth[0], 0, np.argmax(worth > worth[0]))
    # Each world as it is, and then once with each slot changed.
    changed = np.repeat(levels[:, :, None], width + 1, axis=2)
    changed[:, np.arange(width), np.arange(1, width + 1)] = other
    scores = formula.scores(changed.reshape(queries, width, -1)).reshape(-1, queries, width + 1, count)
    return np.asarray(((scores[:, :, 1:] - scores[:, :, :1]) / (worth[other] - worth[levels])).mean(axis=-1))
