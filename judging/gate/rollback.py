"""The rollback trigger: how far a shipped value may move, and for how long it is watched."""

import re
from dataclasses import dataclass
from datetime import timedelta

from judging.errors import JudgingError
from judging.evaluation.rules.metrics import Metric
from judging.evaluation.rules.rule import AMOUNT, Amount, at_least, plain

_LIMIT = rf"(?P<amount>{AMOUNT}) ?(?P<percent>%?)"
_SHORT = re.compile(rf"(?P<verb>drop|fall|rise) ?(?P<sign>>=?) ?{_LIMIT}")
_SENTENCE = re.compile(
    rf"(?P<verb>drop|fall|rise)s (?:by )?(?P<sign>more than|at least) {_LIMIT}"
    r"(?: (?P<side>below|above) (?:the|its) (?:value (?:recorded )?at ship time|shipped value))?\.?"
)
_VERB = re.compile(r" (?=(?:drop|fall|rise)s )", re.IGNORECASE)
_HOURS = {"h": 1, "d": 24, "w": 168}


def parse_duration(text: str) -> timedelta:
    found = re.fullmatch(r"([0-9]{1,4}(?:\.[0-9]{1,3})?) ?(h|hours?|d|days?|w|weeks?)", plain(text))
    if not found or not float(found[1]):
        raise JudgingError(f"Cannot read {text[:80]!r} as a length of time. Write 48h, 7d or 2w.")
    return timedelta(hours=float(found[1]) * _HOURS[found[2][0]])


@dataclass(frozen=True)
class Trigger:
    metric: Metric
    falls: bool
    amount: Amount
    # Whether the amount is a percentage of the shipped value.
    relative: bool = False
    inclusive: bool = False
    # None watches until the next change ships.
    window: timedelta | None = None

    @classmethod
    def parse(cls, text: str, metric: Metric | None = None, window: timedelta | None = None) -> "Trigger":
        """A sentence that starts with its metric or, given the metric, `drop > 0.03`."""
        *named, rest = _VERB.split(" ".join(text.split()), maxsplit=1)
        found = _SENTENCE.fullmatch(plain(rest)) or _SHORT.fullmatch(plain(rest))
        falls = bool(found and found["verb"] != "rise")
        if not found or found.groupdict().get("side") == ("above" if falls else "below"):
            raise JudgingError(
                f"Cannot read the rollback rule {text[:120]!r}. Write 'ndcg@10 falls more than 0.03 below "
                "the value recorded at ship time', or 'drop > 0.03' beside a metric key."
            )
        watched = Metric.parse(named[0]) if named else metric
        if watched is None:
            raise JudgingError("The rollback rule names no metric. Add a key such as 'metric: ndcg@10'.")
        if metric not in (None, watched):
            raise JudgingError(f"The rollback rule is about {watched}, and its metric is {metric}. Keep one.")
        inclusive = found["sign"] in (">=", "at least")
        return cls(watched, falls, Amount.parse(found["amount"]), bool(found["percent"]), inclusive, window)

    def limit(self, shipped: float, band: float | None) -> float:
        """The value past which it fires."""
        allowed = self.amount.value(self.metric, band) * (shipped / 100 if self.relative else 1)
        return shipped - allowed if self.falls else shipped + allowed

    def fires(self, shipped: float, later: float, band: float | None = None) -> bool:
        sign = 1 if self.falls else -1
        later, limit = sign * later, sign * self.limit(shipped, band)
        return at_least(limit, later) if self.inclusive else not at_least(later, limit)

    def __str__(self) -> str:
        amount = f"{self.amount.number:g}"
        if self.amount.in_bands:
            amount = "noise_band" if amount == "1" else f"{amount} * noise_band"
        sign = ">=" if self.inclusive else ">"
        return f"{'drop' if self.falls else 'rise'} {sign} {amount}{'%' * self.relative}"
