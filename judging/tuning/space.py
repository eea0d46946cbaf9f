"""The settings to search among, and what Optuna makes of the trials so far. Nothing else imports Optuna."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self
from warnings import catch_warnings, simplefilter

from msgspec import Struct, structs

from judging.errors import JudgingError, Message, Option

if TYPE_CHECKING:
    import optuna

# Settings with their gain over today's. It is None for a trial that failed or broke a limit.
Tried = Sequence[tuple[Mapping[str, Any], float | None]]

_FORM = "LOW:HIGH, as in chunk_size=200:2000, b=0.0:1.0 or boost=0.1:10:log"
# A setting that is to be pasted needs no more digits than this, of its range.
_DIGITS = 3
_ATTEMPTS = 20
_FEWEST_TO_WEIGH = 10


class Span(Struct, frozen=True):
    low: float
    high: float
    whole: bool
    log: bool

    @classmethod
    def read(cls, name: str, given: str | Sequence[Any]) -> Self:
        """From "LOW:HIGH[:log]", or the same as a tuple. Two whole ends make a range of whole numbers."""
        try:
            low, high, *rest = list(given.split(":") if isinstance(given, str) else given)
            ends = [_number(low), _number(high)]
            if rest not in ([], ["log"]) or not math.isfinite(float(ends[1]) - float(ends[0])):
                raise ValueError
        except (TypeError, ValueError, OverflowError):
            raise JudgingError(f"Cannot read the range of {name}, {given!r}. Write {_FORM}.") from None
        if ends[0] >= ends[1]:
            raise JudgingError(
                f"The range of {name} is empty. Give its low end first, and a higher one after."
            )
        if rest and ends[0] <= 0:
            raise JudgingError(f"The range of {name} is logarithmic, so it has to start above 0.")
        return cls(float(ends[0]), float(ends[1]), all(isinstance(end, int) for end in ends), bool(rest))

    def holds(self, value: Any) -> bool:
        return type(value) in ((int,) if self.whole else (int, float)) and self.low <= value <= self.high

    def rounded(self, value: float) -> float:
        if self.whole:
            return int(value)
        size = value if self.log else self.high - self.low
        return min(max(round(value, _DIGITS - 1 - math.floor(math.log10(size))), self.low), self.high)


def _number(end: Any) -> float:
    if isinstance(end, str):
        return int(end) if end.strip().lstrip("+-").isdecimal() else float(end)
    if isinstance(end, bool) or not isinstance(end, Real):
        raise TypeError
    return int(end) if isinstance(end, Integral) else float(end)


def parse_ranges(assignments: Iterable[str]) -> dict[str, str]:
    """From NAME=LOW:HIGH."""
    ranges: dict[str, str] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not name or not equals:
            raise JudgingError(f"{assignment!r} is not NAME={_FORM}.")
        if name in ranges:
            raise JudgingError(f"{name} has two ranges. Keep one.")
        ranges[name] = text
    return ranges


class Space(Struct, frozen=True):
    ranges: dict[str, Span]
    # As JSON, since a choice may be a list, and since Python takes true for 1.
    choices: dict[str, list[str]]

    @classmethod
    def read(cls, ranges: Mapping[str, str | Sequence[Any]], grid: Mapping[str, Sequence[Any]]) -> Self:
        if not ranges and not grid:
            raise JudgingError(
                Message("There is nothing to tune. Give ", Option("range"), " or ", Option("grid"), ".")
            )
        choices = {}
        for name, values in grid.items():
            if name in ranges:
                raise JudgingError(f"{name} has both a range and choices. Keep one.")
            try:
                texts = [json.dumps(one, allow_nan=False) for one in values if not isinstance(values, str)]
            except (TypeError, ValueError) as error:
                raise JudgingError(
                    f"The choices for {name} have to be a list of JSON values: {error}."
                ) from None
            if not texts or len(set(texts)) < len(texts):
                raise JudgingError(f"Give a list of different values for {name}, as in {name}=1,2,4.")
            choices[name] = texts
        return cls({name: Span.read(name, given) for name, given in ranges.items()}, choices)

    def around(self, today: Mapping[str, Any]) -> Self:
        """Where today's value is a decimal, a range such as 0:1 is meant in decimals too."""
        ranges = {
            name: structs.replace(span, whole=False) if isinstance(today.get(name), float) else span
            for name, span in self.ranges.items()
        }
        for name, span in ranges.items():
            if span.whole and span.high - span.low == 1:
                low, high = int(span.low), int(span.high)
                raise JudgingError(
                    f"The range of {name} has whole ends, and so holds only {low} and {high}. Write {low}.0:{high}.0 "
                    "for the decimals between them, or give the two as choices."
                )
        return structs.replace(self, ranges=ranges)

    @property
    def names(self) -> list[str]:
        return [*self.ranges, *self.choices]

    @property
    def corner(self) -> dict[str, Any]:
        """Some settings that lie within it."""
        lows = {name: span.low for name, span in self.ranges.items()}
        return self._settings(lows | {name: texts[0] for name, texts in self.choices.items()})

    def propose(self, tried: Tried, count: int, seed: int) -> list[dict[str, Any]]:
        """New settings: at random until a trial has a score, then near the best. Fewer if no more are left."""
        seen = {self._key(settings) for settings, _ in tried}
        found: list[dict[str, Any]] = []
        with _optuna() as optuna:
            samplers = [optuna.samplers.RandomSampler(seed)]
            if sum(gain is not None for _, gain in tried) > 1:
                samplers.insert(
                    0,
                    optuna.samplers.TPESampler(
                        seed=seed, n_startup_trials=1, multivariate=True, constant_liar=True
                    ),
                )
            # Where the best are all tried, as among a few choices, chance finds what is left.
            for sampler in samplers:
                study = self._study(tried, sampler)
                for _ in range(count * (_ATTEMPTS if sampler is samplers[-1] else 2)):
                    if len(found) == count:
                        break
                    trial = study.ask(self._distributions())
                    settings = self._settings(trial.params)
                    if self._key(settings) in seen:
                        study.tell(trial, state=optuna.trial.TrialState.FAIL)
                    else:
                        seen.add(self._key(settings))
                        found.append(settings)
        return found

    def importance(self, tried: Tried) -> dict[str, float]:
        """Each setting's share in telling the best trials from the rest. Empty while the trials cannot say."""
        gains = [gain for settings, gain in tried if gain is not None and self._params(settings)]
        if len(self.names) < 2 or len(gains) < _FEWEST_TO_WEIGH or max(gains) == min(gains):
            return {}
        with _optuna() as optuna:
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
            shares = optuna.importance.get_param_importances(self._study(tried, None), evaluator=evaluator)
        return {name: float(share) for name, share in shares.items()}

    def _study(self, tried: Tried, sampler: "optuna.samplers.BaseSampler | None") -> "optuna.Study":
        """Built anew each time, because later grades change the gains of earlier trials."""
        import optuna

        study, states = optuna.create_study(direction="maximize", sampler=sampler), optuna.trial.TrialState
        for settings, gain in tried:
            if params := self._params(settings):
                # A pruned trial has no score, and is still steered away from.
                state = states.PRUNED if gain is None else states.COMPLETE
                study.add_trial(
                    optuna.trial.create_trial(
                        state=state, value=gain, params=params, distributions=self._distributions()
                    )
                )
        return study

    def _distributions(self) -> dict[str, "optuna.distributions.BaseDistribution"]:
        from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

        return {
            name: IntDistribution(int(span.low), int(span.high), span.log)
            if span.whole
            else FloatDistribution(span.low, span.high, span.log)
            for name, span in self.ranges.items()
        } | {name: CategoricalDistribution(texts) for name, texts in self.choices.items()}

    def _settings(self, params: Mapping[str, Any]) -> dict[str, Any]:
        numbers = {name: span.rounded(params[name]) for name, span in self.ranges.items()}
        return numbers | {name: json.loads(params[name]) for name in self.choices}

    def _params(self, settings: Mapping[str, Any]) -> dict[str, Any] | None:
        """None for settings that lie outside it, as today's may."""
        params = {name: settings.get(name) for name in self.ranges}
        params |= {name: json.dumps(settings[name]) if name in settings else None for name in self.choices}
        within = all(span.holds(params[name]) for name, span in self.ranges.items())
        return params if within and all(params[name] in self.choices[name] for name in self.choices) else None

    def _key(self, settings: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple((self._params(settings) or {}).values())


def require_optuna() -> None:
    if find_spec("optuna") is None:
        raise JudgingError("Tuning needs Optuna. In Diffset's folder, run: pip install '.[tune]'")


@contextmanager
def _optuna() -> Iterator[Any]:
    """Kept quiet, and left as it was found for a program that uses it too."""
    require_optuna()
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with catch_warnings():
            simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)
