"""Thresholds fitted to one corpus, from audits whose retrieval quality is known."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judging.embeddings.checks.findings import RULES
from judging.embeddings.checks.rows import Rows, spans
from judging.errors import JudgingError
from judging.evaluation.measures import Floats

MIN_STATES = 3
MAX_STATES = 200
ADVISED_STATES = 10
TRACKS_FROM = 0.5
SIGNIFICANCE = 0.05
# Values that differ by less are one value with float32 rounding, and must not be ranked.
DECIMALS = 6
EXHAUSTIVE_UP_TO = 8
PERMUTATIONS = 20_000
RESAMPLES = 2_000
SEED = 0


def _standard_ranks(values: Floats) -> Floats:
    """Mean ranks along the last axis, centred and scaled to length 1. All zero where the values are equal."""
    ranks = np.sign(values[..., :, None] - values[..., None, :]).sum(axis=-1)
    lengths = np.linalg.norm(ranks, axis=-1, keepdims=True)
    scaled: Floats = ranks / np.where(lengths > 0, lengths, 1)
    return scaled


def spearman(one: Floats, other: Floats) -> float:
    # Rounded, so that a correlation of exactly 0.5 does not fall short of it.
    return round(float(_standard_ranks(one) @ _standard_ranks(other)), 12)


def bootstrap_interval(one: Floats, other: Floats) -> tuple[float, float]:
    """The 95% percentile interval. A resample in which either side is constant has no correlation."""
    draws = np.random.default_rng(SEED).integers(len(one), size=(RESAMPLES, len(one)))
    varied = draws[(np.ptp(one[draws], axis=1) > 0) & (np.ptp(other[draws], axis=1) > 0)]
    correlations = [
        np.vecdot(_standard_ranks(one[varied[span]]), _standard_ranks(other[varied[span]]))
        for span in spans(len(varied), 100)
    ]
    low, high = np.percentile(np.concatenate(correlations).round(12), [2.5, 97.5])
    return float(low), float(high)


@functools.lru_cache(maxsize=2)
def _orders(count: int) -> Rows:
    if count <= EXHAUSTIVE_UP_TO:
        return np.array(list(itertools.permutations(range(count))))
    orders = np.tile(np.arange(count), (PERMUTATIONS, 1))
    # The observed order stays among them, so that no p-value is 0.
    orders[1:] = np.random.default_rng(SEED).permuted(orders[1:], axis=1)
    return orders


def permutation_p(one: Floats, other: Floats) -> float:
    """The chance of a correlation at least this high when the two are unrelated."""
    shuffled = _standard_ranks(one)[_orders(len(one))] @ _standard_ranks(other)
    return float((shuffled >= spearman(one, other) - 1e-9).mean())


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)


@dataclass(frozen=True)
class AuditedVersion:
    """One audited version of the embeddings."""

    name: str
    quality: float
    values: Mapping[str, float]


@dataclass(frozen=True)
class Fit:
    """`status` is calibrated, exploratory, overlapping, wrong_sign or not_tracking."""

    name: str
    status: str
    spearman: float
    expected_sign: bool
    tracks: bool
    p_value: float
    p_adjusted: float
    worst_acceptable: float
    best_unacceptable: float
    warn: float | None = None
    fail: float | None = None
    interval: tuple[float, float] | None = None

    @property
    def interval_text(self) -> str:
        return " to ".join(f"{end:+.2f}" for end in self.interval or ())


@dataclass(frozen=True)
class Judged:
    """`outcome` is caught, missed, false_alarm or passed, or unjudged when there was no pair to judge by."""

    state: str
    quality: float
    outcome: str
    flagged_by: tuple[str, ...]


@dataclass(frozen=True)
class LimitRecord:
    caught: int
    missed: int
    false_alarms: int
    passed: int
    unjudged: int
    states: tuple[Judged, ...]

    @classmethod
    def of(cls, states: Sequence[Judged]) -> "LimitRecord":
        count = [state.outcome for state in states].count
        outcomes = count("caught"), count("missed"), count("false_alarm"), count("passed"), count("unjudged")
        return cls(*outcomes, tuple(states))

    def __str__(self) -> str:
        unjudged = f", {self.unjudged} with no pair to judge by" if self.unjudged else ""
        return (
            f"caught {self.caught} of {self.caught + self.missed} unacceptable, "
            f"false alarms on {self.false_alarms} of {self.false_alarms + self.passed} acceptable{unjudged}"
        )


@dataclass(frozen=True)
class Calibration:
    findings: tuple[Fit, ...]
    # Findings that never vary, or that some state lacks.
    untested: tuple[str, ...]
    thresholds: Mapping[str, tuple[float, float]]
    leave_one_out: LimitRecord
    holdout: LimitRecord | None


def calibrate(
    states: Sequence[AuditedVersion],
    min_quality: float,
    holdout: Sequence[AuditedVersion] = (),
    exploratory: bool = False,
) -> Calibration:
    """With `exploratory`, pairs that chance could explain count too, in the trials as in the thresholds."""
    _check(states, min_quality)
    fits = fit_findings(states, min_quality)
    thresholds = _pairs(fits, exploratory)
    left_out = []
    for index, state in enumerate(states):
        refit = fit_findings([*states[:index], *states[index + 1 :]], min_quality)
        left_out.append(_judge(state, _pairs(refit, exploratory), min_quality))
    quality = np.array([state.quality for state in states])
    return Calibration(
        findings=tuple(
            replace(fit, interval=bootstrap_interval(_values(states, fit.name), quality)) for fit in fits
        ),
        untested=tuple(name for name in RULES if name not in {fit.name for fit in fits}),
        thresholds=thresholds,
        leave_one_out=LimitRecord.of(left_out),
        holdout=LimitRecord.of([_judge(state, thresholds, min_quality) for state in holdout])
        if holdout
        else None,
    )


def _check(states: Sequence[AuditedVersion], min_quality: float) -> None:
    if not MIN_STATES <= len(states) <= MAX_STATES:
        raise JudgingError(f"Calibration takes {MIN_STATES} to {MAX_STATES} audits, not {len(states):,}.")
    lowest, highest = min(state.quality for state in states), max(state.quality for state in states)
    if not lowest < min_quality <= highest:
        raise JudgingError(
            f"The audits' quality runs from {lowest:.4f} to {highest:.4f}, all on one side of "
            f"{min_quality:g}. Add audits from the other side, or choose a minimum within that range."
        )


def _values(states: Sequence[AuditedVersion], name: str) -> Floats:
    return np.array([state.values[name] for state in states]).round(DECIMALS)


def fit_findings(states: Sequence[AuditedVersion], min_quality: float) -> list[Fit]:
    quality = np.array([state.quality for state in states])
    if not quality.min() < min_quality <= quality.max():
        return []
    shared = (name for name in RULES if all(name in state.values for state in states))
    tested = {name: values for name in shared if np.ptp(values := _values(states, name))}
    p_values = np.array([permutation_p(-_badness(name) * values, quality) for name, values in tested.items()])
    return [
        _fit_one(name, tested[name], quality, min_quality, float(p_value), float(p_adjusted))
        for name, p_value, p_adjusted in zip(tested, p_values, holm(p_values), strict=True)
    ]


def _badness(name: str) -> float:
    """The sign that makes a finding's worse values the higher ones."""
    return RULES[name].worsening(0, 1)


def _fit_one(
    name: str, values: Floats, quality: Floats, min_quality: float, p_value: float, p_adjusted: float
) -> Fit:
    sign, rho = _badness(name), spearman(values, quality)
    worst = sign * float((sign * values[quality >= min_quality]).max())
    best = sign * float((sign * values[quality < min_quality]).min())
    expected, tracks = rho * sign < 0, abs(rho) >= TRACKS_FROM
    fit = Fit(name, "not_tracking", rho, expected, tracks, p_value, p_adjusted, worst, best)
    if not tracks:
        return fit
    if not expected:
        return replace(fit, status="wrong_sign")
    if sign * (best - worst) <= 0:
        return replace(fit, status="overlapping")
    status = "calibrated" if p_adjusted < SIGNIFICANCE else "exploratory"
    return replace(fit, status=status, warn=worst + (best - worst) / 3, fail=worst + 2 * (best - worst) / 3)


def _pairs(fits: Sequence[Fit], exploratory: bool) -> dict[str, tuple[float, float]]:
    return {
        fit.name: (fit.warn, fit.fail)
        for fit in fits
        if fit.warn is not None and fit.fail is not None and (exploratory or fit.status == "calibrated")
    }


def _judge(state: AuditedVersion, pairs: Mapping[str, tuple[float, float]], min_quality: float) -> Judged:
    verdicts = {
        name: replace(RULES[name], warn=warn, fail=fail).verdict(state.values[name])
        for name, (warn, fail) in pairs.items()
        if name in state.values
    }
    flagged_by = tuple(name for name, verdict in verdicts.items() if verdict != "ok")
    if not verdicts:
        outcome = "unjudged"
    elif state.quality >= min_quality:
        outcome = "false_alarm" if flagged_by else "passed"
    else:
        outcome = "caught" if flagged_by else "missed"
    return Judged(state.name, state.quality, outcome, flagged_by)
