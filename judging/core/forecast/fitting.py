"""Fits a logistic model with shared and per-query effects, by expectation propagation.

Each yes-or-no answer is replaced by a Gaussian stand-in, and the stand-ins are refined until they agree with one
another. Unlike a fit at the mode, this stays accurate with two or three grades a query and with rare positives.
"""

from dataclasses import dataclass

import numpy as np

from judging.core.forecast.design import Design
from judging.core.measures import Floats
from judging.core.slots import Flags

# The first guess at a spread counts for as much as this many queries whose effect is known.
_GUESS_WEIGHT = 3
_DAMPING = 0.7
_CONVERGED = 0.01
_MOST_PASSES = 40


@dataclass(frozen=True)
class Posterior:
    shared_mean: Floats
    shared_covariance: Floats
    # By query. Given the shared effects s, a query's own have the mean `own_mean - own_pull @ (s - shared_mean)`.
    own_mean: Floats
    own_pull: Floats
    own_covariance: Floats
    # Of each own effect across queries: all that is known of a query with no grades.
    own_variance: Floats

    def log_odds(self, shared: Floats, own: Floats) -> tuple[Floats, Floats]:
        """Their mean and variance, for design columns by query, answer and effect."""
        mean = shared @ self.shared_mean + (own @ self.own_mean[..., None])[..., 0]
        net = shared - own @ self.own_pull
        variance = np.einsum("qae,qae->qa", net @ self.shared_covariance, net)
        return mean, variance + np.einsum("qae,qae->qa", own @ self.own_covariance, own)


def fit(design: Design, asked: Flags, passed: Flags) -> Posterior:
    """`asked` and `passed` are by query, slot and step: whether a grade got to that step, and beyond it."""
    queries, slots, steps = asked.shape
    flat = (queries, slots * steps)
    # Most cells are padding, or steps that a grade never got to.
    order = np.argsort(~asked.reshape(flat), axis=1, kind="stable")[
        :, : asked.sum(axis=(1, 2)).max(initial=0)
    ]
    kept = (np.arange(queries)[:, None], order)
    shared = design.shared.reshape(*flat, len(design.shared_spread))[kept]
    own = design.own.reshape(*flat, len(design.own_kinds))[kept]
    counted, answers = asked.reshape(flat)[kept], passed.reshape(flat)[kept]

    precision, shift = counted * 0.15, counted * (answers - 0.5)
    variances, before = design.own_spread**2, np.inf
    for _ in range(_MOST_PASSES):
        posterior = _solve(
            shared, own, precision, shift, design.shared_spread**2, variances[design.own_kinds]
        )
        mean, variance = posterior.log_odds(shared, own)
        if np.abs((mean - before)[counted]).max(initial=0) < _CONVERGED:
            break
        before = mean
        new_precision, new_shift = _stand_ins(answers, mean, variance, precision, shift)
        precision += _DAMPING * counted * (new_precision - precision)
        shift += _DAMPING * counted * (new_shift - shift)
        variances = _own_variances(posterior, design)
    return posterior


def _solve(
    shared: Floats,
    own: Floats,
    precision: Floats,
    shift: Floats,
    shared_variance: Floats,
    own_variance: Floats,
) -> Posterior:
    """Queries touch only through the shared effects, so each query's own are eliminated first."""
    effects = len(shared_variance)
    weighted = (own * precision[..., None]).transpose(0, 2, 1)
    own_covariance = np.linalg.inv(weighted @ own + np.diag(1 / own_variance))
    cross = weighted @ shared
    pull = own_covariance @ cross
    alone = (own_covariance @ (shift[:, None] @ own).transpose(0, 2, 1))[..., 0]
    rows, cross = shared.reshape(-1, effects), cross.reshape(-1, effects)
    covariance = np.linalg.inv(
        (rows.T * precision.ravel()) @ rows
        - cross.T @ pull.reshape(-1, effects)
        + np.diag(1 / shared_variance)
    )
    mean = covariance @ (shift.ravel() @ rows - alone.ravel() @ cross)
    return Posterior(mean, covariance, alone - pull @ mean, pull, own_covariance, own_variance)


def _stand_ins(
    answers: Flags, mean: Floats, variance: Floats, precision: Floats, shift: Floats
) -> tuple[Floats, Floats]:
    """The Gaussian that moves what all the other answers say just as this answer would."""
    others_variance = variance / (1 - variance * precision)
    others_mean = mean + others_variance * (mean * precision - shift)
    soft = softening(others_variance)
    chance = logistic(soft * others_mean)
    slope, curvature = soft * (answers - chance), soft**2 * chance * (1 - chance)
    scale = 1 / (1 - others_variance * curvature)
    return curvature * scale, (slope + others_mean * curvature) * scale


def _own_variances(posterior: Posterior, design: Design) -> Floats:
    """MacKay's update: the effects' squares, over how many of them the grades really determine."""
    pull = posterior.own_pull
    unknown = posterior.own_covariance.diagonal(axis1=1, axis2=2)
    unknown = unknown + ((pull @ posterior.shared_covariance) * pull).sum(axis=-1)
    determined = np.bincount(design.own_kinds, (1 - unknown / posterior.own_variance).sum(axis=0))
    squares = np.bincount(design.own_kinds, (posterior.own_mean**2).sum(axis=0))
    return np.asarray((squares + _GUESS_WEIGHT * design.own_spread**2) / (determined + _GUESS_WEIGHT))


def logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def softening(variance: Floats) -> Floats:
    """Doubt about log-odds draws the chance towards even, much as this factor on their mean does."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)
