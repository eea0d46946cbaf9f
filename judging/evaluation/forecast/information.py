"""How much each missing grade would narrow the forecast.

A sketch of the model in which scores are linear in the grades and all doubt is Gaussian. What a grade would
teach then does not depend on the grade, so a whole queue can be planned ahead. Only the order rests on it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from judging.evaluation.bounds.formula import Formula
from judging.evaluation.forecast.design import FOUND
from judging.evaluation.forecast.fitting import logistic, softening
from judging.evaluation.forecast.model import Model, rivalry_of
from judging.evaluation.forecast.scenarios import Scenario
from judging.evaluation.measures import Floats, Measure
from judging.evaluation.slots import Ints, Rows, shares_of

_SLOT_DRAWS = 1_500_000
_FEWEST_DRAWS, _MOST_DRAWS = 4, 48
_TINY = 1e-9


class Target(NamedTuple):
    """What the grades are to narrow: gaps between runs in a measure's mean, over a stratum or over all queries."""

    measure: Measure
    # Each row weighs the scores of all the runs.
    gaps: Floats
    rows: Rows = None


class InformationGain:
    """A slot's worth is its loading on the shared effects and on its query's own, plus luck.

    A query's pool may hold hundreds of documents, so what they have in common is kept as the query's few effects,
    and never as a table of every two.
    """

    def __init__(self, scenario: Scenario, targets: Sequence[Target]) -> None:
        """The targets have one measure, and each counts alike."""
        slots, model = scenario.unjudged, scenario.model
        posterior, (queries, width) = model.posterior(slots), slots.filled.shape
        gaps = np.concatenate([one.gaps for one in targets])
        runs = np.flatnonzero(gaps.any(axis=0))
        target_of = np.repeat(np.arange(len(targets)), [len(one.gaps) for one in targets])
        shares = np.stack([shares_of(slots.evidence, one.rows) for one in targets], axis=1)[:, target_of]
        self._shared = posterior.shared.covariance
        # One more effect of each query's own has a negative variance: where there is one answer, slots are rivals.
        self._own = np.pad(posterior.own_covariance, ((0, 0), (0, 1), (0, 1)))
        self._loading = np.zeros((queries, width, len(self._shared)))
        self._own_loading = np.zeros((queries, width, self._own.shape[-1]))
        self._noise = np.ones((queries, width))
        # Each gap's covariance with what is not shared in a slot, and its own loading on the shared effects.
        self._link = np.zeros((queries, width, len(gaps)))
        self._exposure = np.zeros((len(self._shared), len(gaps)))
        variances, start = np.zeros(len(gaps)), 0
        count = min(max(_SLOT_DRAWS // (queries * width**2), _FEWEST_DRAWS), _MOST_DRAWS)
        formulas = scenario.formulas(targets[0].measure, runs.tolist())
        for formula, levels in zip(formulas, model.draws(slots, count), strict=True):
            rows = slice(start, start + len(levels))
            cells, start = (rows, slice(levels.shape[1])), rows.stop
            expected, loading, own, luck = _line_of(model, formula)
            # As far as a valid covariance allows.
            most = 1 / ((expected**2 / luck).sum(axis=1) + _TINY)
            rivalry = np.minimum(rivalry_of(posterior.shared.mean[[FOUND]]), most)
            self._own[rows, -1, -1] = -rivalry
            own, luck = np.dstack([own, expected]), luck + rivalry[:, None] * expected**2
            slopes = (
                np.tensordot(formula.slopes(levels), gaps[:, runs], (0, 1)) * shares[formula.slots.rows, None]
            )
            spread = own @ self._own[rows]
            self._loading[cells], self._own_loading[cells] = loading, own
            self._noise[cells] = np.einsum("qso,qso->qs", spread, own) + luck
            self._link[cells] = spread @ (own.transpose(0, 2, 1) @ slopes) + luck[..., None] * slopes
            self._exposure += np.tensordot(loading, slopes, ((0, 1), (0, 1)))
            variances += (slopes * self._link[cells]).sum(axis=(0, 1))
        variances += (self._exposure * (self._shared @ self._exposure)).sum(axis=0)
        self._scales = 1 / (np.bincount(target_of, variances)[target_of] + _TINY**2)

    def gains(self, rows: Ints | slice) -> Floats:
        """By query and slot: the share of each target's variance that one grade would remove, summed."""
        loading = self._loading[rows]
        spread = loading @ self._shared
        covariance = self._link[rows] + spread @ self._exposure
        variance = self._noise[rows] + np.einsum("qse,qse->qs", spread, loading)
        return np.asarray(covariance**2 @ self._scales / np.maximum(variance, _TINY))

    def learn(self, rows: Ints, slots: Ints) -> None:
        """Supposes that one slot of each of these queries has been graded."""
        loading, link = self._loading[rows, slots], self._link[rows, slots]
        variance = np.maximum(self._noise[rows, slots][:, None], _TINY)
        spread = (self._own[rows] @ self._own_loading[rows, slots][..., None])[..., 0]
        noise = (self._own_loading[rows] @ spread[..., None])[..., 0]
        pull = noise / variance
        self._exposure -= loading.T @ (link / variance)
        self._shared = np.linalg.inv(np.linalg.inv(self._shared) + loading.T @ (loading / variance))
        self._own[rows] -= spread[..., None] * (spread / variance)[:, None]
        self._link[rows] -= pull[..., None] * link[:, None]
        self._loading[rows] -= pull[..., None] * loading[:, None]
        self._noise[rows] -= pull * noise


class _Line(NamedTuple):
    """Each slot's worth, as a straight line in the model's effects."""

    mean: Floats
    # On the shared effects, and on its query's own.
    loading: Floats
    own: Floats
    # The variance that no effect explains.
    luck: Floats


def _line_of(model: Model, formula: Formula) -> _Line:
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
    return _Line(expected, loading, own, np.maximum(total - explained, total / 10) + _TINY)
