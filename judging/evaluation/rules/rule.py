"""A rule's text, parsed. It is never evaluated as code."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

from judging.errors import Action, JudgingError, Message, Option, unknown_name
from judging.evaluation.measures import EPSILON
from judging.evaluation.rules.metrics import Metric

NUMBER = r"(?:[0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18})(?:e[-+]?[0-9]{1,2})?"
AMOUNT = rf"(?:(?:{NUMBER} ?\* ?)?noise_band|{NUMBER})"

_RULE = re.compile(rf"([a-z]+) ?([<>=]{{1,2}}) ?([-+]? ?{AMOUNT})")
_IN_FULL = re.compile(rf"(.+) ((?:delta|ratio) ?[<>=]+ ?[^ ]+)(?: within ({NUMBER}))?", re.DOTALL)
_SIGNS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "–": "-"})


def plain(text: str) -> str:
    return " ".join(text.translate(_SIGNS).lower().split())


def at_least(value: float, floor: float) -> bool:
    return value >= floor - EPSILON * max(1, abs(floor))


def ratio(before: float, after: float) -> float:
    """From 0 to 0 is no change."""
    return after / before if before else (math.inf if after else 1.0)


@dataclass(frozen=True)
class Amount:
    """A number, or a multiple of the noise band."""

    number: float
    in_bands: bool = False

    @classmethod
    def parse(cls, text: str) -> "Amount":
        factor, in_bands, _ = re.sub(r"[ *]", "", text).partition("noise_band")
        return cls(float(factor + "1" if factor in ("", "+", "-") else factor), bool(in_bands))

    def value(self, metric: Metric, band: float | None) -> float:
        if not self.in_bands:
            return self.number
        if band is None:
            raise JudgingError(
                Message(
                    f"The rule uses noise_band, and there is none for {metric}. Set noise_band to a "
                    "number (for scores from 0 to 1), or measure it with ",
                    Action(
                        "noise",
                        (
                            "RUN...",
                            Option("config", "FILE"),
                        ),
                    ),
                    ".",
                )
            )
        return self.number * band + 0.0


@dataclass(frozen=True)
class Rule:
    metric: Metric
    kind: Literal["delta", "ratio"]
    at_least: bool
    threshold: float
    blocks: bool = True
    # How far the metric moves between two runs of one configuration, if that is known.
    band: float | None = None
    # A forecast may settle it wrongly where the true delta lies this close to the threshold.
    tolerance: float = 0

    @classmethod
    def parse(cls, metric: Metric, text: str, *, blocks: bool = True, band: float | None = None) -> "Rule":
        found = _RULE.fullmatch(plain(text))
        if not found:
            raise JudgingError(
                f"Cannot read the rule {text[:80]!r}. Write delta or ratio, then >= or <=, then a number, "
                "as in 'delta >= -0.01', 'delta >= -noise_band' or 'ratio <= 1.2'."
            )
        kind, sign, amount = found[1], found[2], Amount.parse(found[3])
        if kind not in ("delta", "ratio"):
            raise unknown_name("kind of rule", kind, ("delta", "ratio"))
        if sign not in (">=", "<="):
            meant = "<=" if "<" in sign else ">="
            raise JudgingError(f"A rule compares with >= or <=. Did you mean '{kind} {meant} {found[3]}'?")
        if kind == "ratio" and metric.is_voted:
            raise JudgingError(f"A rule on {metric.name} is about its delta, as in 'delta {sign} 0'.")
        if kind == "ratio" and (amount.in_bands or amount.number < 0):
            raise JudgingError(
                f"A ratio is the candidate's value over the baseline's, so {found[3]} does not fit. "
                f"Give a factor such as 0.98, or write 'delta {sign} {found[3]}'."
            )
        threshold = amount.value(metric, band)
        return cls(metric, "delta" if kind == "delta" else "ratio", sign == ">=", threshold, blocks, band)

    @classmethod
    def parse_in_full(cls, text: str) -> "Rule":
        found = _IN_FULL.fullmatch(text.strip())
        if not found:
            raise JudgingError(
                f"Cannot read the rule {text[:80]!r}. Write a measure, its rule and any tolerance, "
                "as in 'ndcg@10:stratum=billing delta >= -0.04 within 0.01'."
            )
        return replace(cls.parse(Metric.parse(found[1]), found[2]), tolerance=float(found[3] or 0))

    @property
    def in_full(self) -> str:
        """With its metric and tolerance, on one line."""
        within = f" within {self.tolerance:.12g}" if self.tolerance else ""
        return f"{self.metric} {self.kind} {'>=' if self.at_least else '<='} {self.threshold:.12g}{within}"

    def __str__(self) -> str:
        threshold = f"{self.threshold:.6g}" if abs(self.threshold) < 1e6 else f"{self.threshold:.0f}"
        return f"{self.kind} {'>=' if self.at_least else '<='} {threshold}"

    def change(self, before: float, after: float) -> float:
        return after - before if self.kind == "delta" else ratio(before, after)

    def holds(self, before: float, after: float) -> bool:
        change = self.change(before, after)
        return at_least(change, self.threshold) if self.at_least else at_least(-change, -self.threshold)

    def distance(self, before: float, after: float) -> float:
        """How far the candidate is from the value at which the outcome would flip."""
        edge = before + self.threshold if self.kind == "delta" else before * self.threshold
        return abs(after - edge)
