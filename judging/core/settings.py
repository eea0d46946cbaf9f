"""A comparison's settings."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, TypedDict

from judging.core.diffset import scope_reasons
from judging.core.grades import DISAGREEMENT_RULES
from judging.core.measures import Measure, Scoring
from judging.core.scale import DEFAULT_SCALE, Level, Scale
from judging.errors import JudgingError, unknown_name

MAX_DEPTH = 100
MAX_GUIDELINES_LENGTH = 20_000
_NUMBERS = ("relevant_from", "margin", "confidence", "overlap")


class Changes(TypedDict, total=False):
    """The settings as keyword arguments. None leaves one as it is."""

    scope: str | None
    scale: Scale | str | None
    guidelines: str | None
    gain: str | None
    relevant_from: float | None
    measure: str | None
    margin: float | None
    confidence: float | None
    overlap: float | None
    disagreements: str | None
    count_model_grades: bool | None


@dataclass(frozen=True)
class Settings:
    depth: int = 10
    scope: str = "diff"
    scale: Scale = DEFAULT_SCALE
    guidelines: str = ""
    gain: str = "linear"
    relevant_from: float = 1
    # The verdict: `measure` must not fall by more than `margin`, at `confidence`.
    measure: str = "ndcg@10"
    margin: float = 0.01
    confidence: float = 0.99
    # The share of pairs that a second person grades too.
    overlap: float = 0
    disagreements: str = "median"
    count_model_grades: bool = False

    def __post_init__(self) -> None:
        scope_reasons(self.scope)
        if self.disagreements not in DISAGREEMENT_RULES:
            raise unknown_name("rule for disagreements", self.disagreements, DISAGREEMENT_RULES)
        for name, low, high in (
            ("depth", 1, MAX_DEPTH),
            ("margin", 0, 1),
            ("confidence", 0.6, 1),
            ("overlap", 0, 1),
        ):
            if not low <= getattr(self, name) <= high:
                raise JudgingError(f"The {name} must be from {low} to {high}, not {getattr(self, name)}.")
        if self.scoring.relevant_from > self.scale.grades[-1]:
            raise JudgingError(
                f"Nothing could be relevant from grade {self.relevant_from:g}: "
                f"the scale ends at {self.scale.grades[-1]}."
            )
        if self.main_measure.k > self.depth or self.main_measure.family == "judged":
            raise JudgingError(
                f"The verdict cannot rest on {self.measure}. "
                f"Choose a quality measure no deeper than the comparison, such as ndcg@{self.depth}."
            )
        if len(self.guidelines) > MAX_GUIDELINES_LENGTH:
            raise JudgingError(
                f"The guidelines are longer than {MAX_GUIDELINES_LENGTH:,} characters. Shorten them."
            )

    @classmethod
    def at_depth(cls, depth: int) -> "Settings":
        return cls(depth=depth, measure=f"ndcg@{depth}")

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.gain, self.relevant_from)

    @property
    def main_measure(self) -> Measure:
        return Measure.parse(self.measure)

    def changed(self, changes: Changes) -> "Settings":
        given: dict[str, Any] = {name: value for name, value in changes.items() if value is not None}
        for name in given.keys() - Changes.__annotations__.keys():
            raise unknown_name("setting", name, Changes.__annotations__)
        for name, value in given.items():
            if name in _NUMBERS and isinstance(value, Real):
                # numpy's numbers cannot be stored as JSON.
                given[name] = int(value) if isinstance(value, Integral) else float(value)
            elif not isinstance(value, Changes.__annotations__[name]):
                raise JudgingError(f"The {name} cannot be {value!r}. Give one like {_example(name)!r}.")
        if isinstance(given.get("scale"), str):
            given["scale"] = Scale.parse(given["scale"])
        if "measure" in given:
            given["measure"] = str(Measure.parse(given["measure"]))
        return replace(self, **given)

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "scale": [asdict(level) for level in self.scale.levels]}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Settings":
        values = {field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        return cls(**{**values, "scale": Scale(tuple(Level(**level) for level in stored["scale"]))})


def _example(name: str) -> object:
    return "0=No; 1=Yes" if name == "scale" else getattr(Settings, name)
