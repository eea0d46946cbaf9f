"""Fits a logistic model with shared and per-query effects, by expectation propagation.

Each yes-or-no answer is replaced by a Gaussian stand-in, and the stand-ins are refined until they agree with
one another. Unlike a fit at the mode, this stays accurate with two or three grades a query.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judging.evaluation.forecast.design import Design, Prior
from judging.evaluation.measures import Floats
from judging.evaluation.slots import Levels

# The first guess at a spread counts for as much as this many queries whose effect is known.
_GUESS_WEIGHT = 3
_DAMPING = 0.8
# In log-odds, as the root mean square of one pass's changes.
_CONVERGED = 0.02
_MOST_PASSES = 40
_LEAST_FROM_OTHERS = 0.1


@dataclass(frozen=True)
class Blend:
    """The shared effects: a Gaussian for each set of prior spreads, and how likely the grades make that set."""

    weights: Floats
    means: Floats
    covariances: Floats

    @cached_property
    def mean(self) -> Floats:
        return self.weights @ self.means

    @cached_property
    def covariance(self) -> Floats:
        apart = self.means - self.mean
        return np.asarray(np.tensordot(self.weights, self.covariances, 1) + (apart.T * self.weights) @ apart)


@dataclass(frozen=True)
class Posterior:
    shared: Blend
    # By query. Given shared effects s, its own have the mean `own_mean - own_pull @ (s - shared.mean)`.
    own_mean: Floats
    own_pull: Floats
    own_covariance: Floats

    def log_odds(self, shared: Floats, own: Floats) -> tuple[Floats, Floats]:
        """Their mean and variance, for design columns by query, answer and effect."""
        mean = shared @ self.shared.mean + (own @ self.own_mean[..., None])[..., 0]
        net = shared - own @ self.own_pull
        variance = np.einsum("qae,qae->qa", net @ self.shared.covariance, net)
        return mean, variance + np.einsum("qae,qae->qa", own @ self.own_covariance, own)


class Answers:
    """A block of graded slots, as answers to "did the grade climb this step?", each with its stand-in."""

    def __init__(self, design: Design, levels: Levels) -> None:
        """`levels` is by query and slot, and negative in padding."""
        steps = np.arange(design.own.shape[2])
        asked = (levels[..., None] >= steps).reshape(len(levels), -1)
        # Many cells are steps that a grade never got to.
        order = np.argsort(~asked, axis=1, kind="stable")[:, : asked.sum(axis=1).max()]
        rows, (slot, step) = np.arange(len(levels))[:, None], np.divmod(order, len(steps))
        self._shared, self._own = design.shared[rows, slot, step], design.own[rows, slot, step]
        self._asked, self._climbed = asked[rows, order], levels[rows, slot] > step
        self._precision, self._shift = self._asked * 0.15, self._asked * (self._climbed - 0.5)
        self._mean = np.zeros(order.shape)
        self.count = int(asked.sum())

    def eliminate(self, own_variance: Floats) -> tuple[Floats, Floats]:
        """What these answers say of the shared effects alone: a precision, and that times a mean."""
        weighted = (self._own * self._precision[..., None]).transpose(0, 2, 1)
        self._covariance = inverse(weighted @ self._own + np.diag(1 / own_variance))
        cross = weighted @ self._shared
        self._pull = self._covariance @ cross
        self._alone = ((self._shift[:, None] @ self._own) @ self._covariance)[:, 0]
        rows, cross, pull = (part.reshape(-1, part.shape[-1]) for part in (self._shared, cross, self._pull))
        precision = (rows.T * self._precision.ravel()) @ rows - cross.T @ pull
        return precision, self._shift.ravel() @ rows - self._alone.ravel() @ cross

    def posterior(self, shared: Blend) -> Posterior:
        """Given the shared effects' posterior, after `eliminate`."""
        return Posterior(shared, self._alone - self._pull @ shared.mean, self._pull, self._covariance)

    def refine(self, posterior: Posterior) -> float:
        """Makes each stand-in move what all the others say as its answer would. Returns the squared change."""
        mean, variance = posterior.log_odds(self._shared, self._own)
        others_variance = variance / np.maximum(1 - variance * self._precision, _LEAST_FROM_OTHERS)
        others_mean = mean + others_variance * (mean * self._precision - self._shift)
        soft = softening(others_variance)
        chance = logistic(soft * others_mean)
        slope, curvature = soft * (self._climbed - chance), soft**2 * chance * (1 - chance)
        scale = self._asked / (1 - others_variance * curvature)
        self._precision += _DAMPING * (curvature * scale - self._precision)
        self._shift += _DAMPING * ((slope + others_mean * curvature) * scale - self._shift)
        change, self._mean = (mean - self._mean)[self._asked], mean
        return float(change @ change)


def fit(prior: Prior, blocks: Sequence[Answers]) -> Posterior:
    """Has a row for each of the blocks' queries, and a last one for any query that has no grades."""
    variances, effects = prior.own_spread**2, prior.shared_spreads.shape[1]
    spreads = prior.shared_spreads
    for _ in range(_MOST_PASSES):
        own_variance = variances[prior.own_kinds]
        precision, shift = np.zeros((effects, effects)), np.zeros(effects)
        for block in blocks:
            more_precision, more_shift = block.eliminate(own_variance)
            precision, shift = precision + more_precision, shift + more_shift
        shared = _shared_effects(spreads, prior, precision, shift)
        spreads = prior.spreads_given(shared.mean)
        parts = [block.posterior(shared) for block in blocks]
        posterior = Posterior(
            shared,
            np.concatenate([*(part.own_mean for part in parts), np.zeros((1, len(own_variance)))]),
            np.concatenate([*(part.own_pull for part in parts), np.zeros((1, len(own_variance), effects))]),
            np.concatenate([*(part.own_covariance for part in parts), np.diag(own_variance)[None]]),
        )
        change = sum(block.refine(part) for block, part in zip(blocks, parts, strict=True))
        if change <= _CONVERGED**2 * sum(block.count for block in blocks):
            break
        variances = _own_variances(posterior, prior, own_variance)
    return posterior


def _shared_effects(spreads: Floats, prior: Prior, precision: Floats, shift: Floats) -> Blend:
    centres = np.zeros_like(spreads) if prior.shared_means is None else prior.shared_means
    covariances = inverse(precision + np.eye(len(shift)) / spreads[:, None] ** 2)
    shifts = shift + centres / spreads**2
    means = (covariances @ shifts[..., None])[..., 0]
    narrowing = np.linalg.slogdet(covariances)[1] / 2 - np.log(spreads).sum(axis=1)
    support = (means * shifts - (centres / spreads) ** 2).sum(axis=1) / 2 + narrowing
    weights = prior.shared_odds * np.exp(support - support.max())
    return Blend(weights / weights.sum(), means, covariances)


def _own_variances(posterior: Posterior, prior: Prior, own_variance: Floats) -> Floats:
    """MacKay's update: the effects' squares, over how many of them the grades really determine."""
    pull = posterior.own_pull
    unknown = posterior.own_covariance.diagonal(axis1=1, axis2=2)
    unknown = unknown + np.einsum("qoe,qoe->qo", pull @ posterior.shared.covariance, pull)
    determined = np.bincount(prior.own_kinds, (1 - unknown / own_variance).sum(axis=0))
    squares = np.bincount(prior.own_kinds, (posterior.own_mean**2).sum(axis=0))
    return np.asarray((squares + _GUESS_WEIGHT * prior.own_spread**2) / (determined + _GUESS_WEIGHT))


def inverse(matrices: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrices), dtype=np.float64)


def logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def softening(variance: Floats) -> Floats:
    """Doubt about log-odds draws the chance towards even, much as this factor on their mean does."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)
