"""What each finding means, when it is a warning or a failure, and how it compares with an earlier value."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from judging.errors import JudgingError, unknown_name

VERDICTS = ("ok", "warn", "fail")


@dataclass(frozen=True)
class CheckLimits:
    meaning: str
    warn: float
    fail: float
    # How far the value may worsen against a baseline audit.
    tolerance: float
    low_is_bad: bool = False

    def worsening(self, before: float, after: float) -> float:
        return before - after if self.low_is_bad else after - before

    def verdict(self, value: float) -> str:
        def triggers(threshold: float) -> bool:
            return value < threshold if self.low_is_bad else value >= threshold

        return "fail" if triggers(self.fail) else "warn" if triggers(self.warn) else "ok"


RULES = {
    "hubness": CheckLimits("Skewness of how many neighbour lists hold each row", 2, 4, 0.5),
    "antihubs": CheckLimits("Share of rows in no neighbour list, beyond chance", 0.05, 0.2, 0.02),
    "anisotropy": CheckLimits("Mean cosine over all pairs of rows", 0.85, 0.95, 0.1),
    "effective_rank": CheckLimits("Share of the dimensions that carry the variance", 0.1, 0.05, 0.05, True),
    "collapse": CheckLimits("Share of rows with a copy or a near copy", 0.02, 0.1, 0.01),
    "rogue_dimensions": CheckLimits("Largest column variance over the mean one", 10, 50, 5),
    "norms": CheckLimits("Spread of the rows' lengths over their mean", 0.1, 0.3, 0.05),
    "metric_mismatch": CheckLimits(
        "Share of neighbours that cosine and dot product agree on", 0.9, 0.7, 0.05, True
    ),
    "distance_concentration": CheckLimits(
        "Contrast of near and far, over that of noise", 1.4, 1.1, 0.25, True
    ),
    "outliers": CheckLimits("Share of rows unusually far from their nearest neighbour", 0.01, 0.05, 0.01),
    "connectivity": CheckLimits("Share of rows on small islands of the neighbour graph", 0.01, 0.1, 0.01),
    "query_gap": CheckLimits("Queries' distance to the corpus over the rows' own", 2.6, 3, 0.3),
    "query_shift": CheckLimits("Share of queries far beyond the baseline's distances", 0.2, 0.3, 0.1),
    "query_hubness": CheckLimits("Skewness of how many queries retrieve each row", 4, 10, 2),
}


def rules_with(
    thresholds: Mapping[str, tuple[float, float]], tolerances: Mapping[str, float]
) -> dict[str, CheckLimits]:
    for name in (*thresholds, *tolerances):
        if name not in RULES:
            raise unknown_name("finding", name, RULES)
    rules = dict(RULES)
    for name, (warn, fail) in thresholds.items():
        if rules[name].worsening(warn, fail) < 0:
            raise JudgingError(
                f"The thresholds for {name} are warn {warn:g} and fail {fail:g}, but a "
                f"{'lower' if rules[name].low_is_bad else 'higher'} value is worse there. Swap them."
            )
        rules[name] = replace(rules[name], warn=warn, fail=fail)
    for name, tolerance in tolerances.items():
        if tolerance < 0:
            raise JudgingError(f"The tolerance for {name} is {tolerance:g}. Give 0 or more.")
        rules[name] = replace(rules[name], tolerance=tolerance)
    return rules


@dataclass(frozen=True)
class Measurement:
    value: float
    details: Mapping[str, Any] = field(default_factory=dict)
    # Where chance alone gives a value above 1, that value: thresholds and tolerances are multiples of it.
    scale: float = 1.0


@dataclass(frozen=True)
class Finding:
    name: str
    value: float
    verdict: str
    # The thresholds that the value was held against, with `scale` multiplied in.
    warn: float
    fail: float
    low_is_bad: bool
    scale: float
    meaning: str
    details: Mapping[str, Any]

    @classmethod
    def of(cls, name: str, measured: Measurement, rule: CheckLimits) -> "Finding":
        scale = measured.scale
        return cls(
            name=name,
            value=measured.value,
            verdict=rule.verdict(measured.value / scale),
            warn=rule.warn * scale,
            fail=rule.fail * scale,
            low_is_bad=rule.low_is_bad,
            scale=scale,
            meaning=rule.meaning,
            details=measured.details,
        )

    @property
    def limits(self) -> str:
        return f"{'<' if self.low_is_bad else '>='} {self.warn:.3g} / {self.fail:.3g}"


@dataclass(frozen=True)
class FindingChange:
    name: str
    baseline: float
    value: float
    delta: float
    baseline_verdict: str
    verdict: str
    tolerance: float
    regressed: bool

    @property
    def note(self) -> str:
        if self.verdict != self.baseline_verdict:
            return f"{'worse' if self.regressed else 'better'}: {self.baseline_verdict} to {self.verdict}"
        return f"worse by more than {self.tolerance:.3g}" if self.regressed else ""

    @classmethod
    def of(cls, finding: Finding, earlier: Measurement, rule: CheckLimits) -> "FindingChange":
        """Both values meet today's thresholds, so that a new threshold is not taken for a change."""
        before = earlier.value / earlier.scale
        baseline_verdict = rule.verdict(before)
        # Rounded, so that a change of exactly the tolerance is not past it.
        worsening = round(rule.worsening(before, finding.value / finding.scale), 12)
        return cls(
            name=finding.name,
            baseline=earlier.value,
            value=finding.value,
            delta=finding.value - earlier.value,
            baseline_verdict=baseline_verdict,
            verdict=finding.verdict,
            tolerance=rule.tolerance * finding.scale,
            regressed=VERDICTS.index(finding.verdict) > VERDICTS.index(baseline_verdict)
            or worsening > rule.tolerance,
        )
