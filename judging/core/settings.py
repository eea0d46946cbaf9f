"""A comparison's settings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, TypedDict

from judging.core.diffset import AUTO, scope_reasons
from judging.core.gate.metrics import Metric
from judging.core.gate.rules import Rule
from judging.core.grades import DISAGREEMENT_RULES
from judging.core.guides import CLOSEST
from judging.core.measures import Measure, Scoring
from judging.core.pictures import checked_hosts
from judging.core.scale import DEFAULT_SCALE, NAMED_SCALES, USUAL_GAINS, Level, Scale
from judging.errors import JudgingError, unknown_name

MAX_DEPTH = 100
MAX_GUIDELINES_LENGTH = 20_000
_NUMBERS = ("relevant_from", "margin", "confidence", "overlap", "tolerance")
_LISTS = ("gate_rules", "whole_queries", "image_hosts")
# Grading may stop once a loss is shown or ruled out, or only once a gain is too.
NO_WORSE, KNOWN = GRADE_UNTIL = ("no-worse", "known")
# What a row that was left blank in a file of grades means.
UNKNOWN, IRRELEVANT = BLANKS = ("unknown", "irrelevant")
# Other comparisons' grades count nowhere, where the texts match, or also where ids match and a text is missing.
OFF, TEXTS, IDS = POOL_MODES = ("off", "texts", "ids")
# With three runs or more, grading finds the best of them, or settles each candidate against the baseline.
BEST, EACH = GOALS = ("best", "each")

# The answer is about queries like these that are yet to come, or about this very set.
NEW_QUERIES, THESE_QUERIES = POPULATIONS = ("new-queries", "these-queries")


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
    guide: str | None
    tolerance: float | None
    weighted: bool | None
    grade_until: str | None
    answer_for: str | None
    blanks: str | None
    gate_rules: Sequence[str] | None
    image_hosts: Sequence[str] | None
    whole_queries: Sequence[str] | None
    pool: str | None
    settle: str | None
    gate_run: str | None


@dataclass(frozen=True)
class Settings:
    depth: int = 10
    scope: str = AUTO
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
    # The labeller whose model grades guide the forecast and the queue, or the closest to people, or none.
    guide: str = CLOSEST
    # A verdict may be wrong where the true change lies this close to the margin. Close calls then end sooner.
    tolerance: float = 0
    # Whether each query counts by its weight. Unless told, a comparison does so whenever its queries have weights.
    weighted: bool = False
    grade_until: str = NO_WORSE
    answer_for: str = NEW_QUERIES
    blanks: str = UNKNOWN
    pool: str = TEXTS
    settle: str = BEST
    # A gate's rules that the queue serves too, each as `Rule.in_full` writes it.
    gate_rules: tuple[str, ...] = ()
    # Among three runs or more, the candidate that those rules are about. Empty means whichever leads.
    gate_run: str = ""
    # Queries whose two lists are graded in full, and first, whatever the scope.
    whole_queries: tuple[str, ...] = ()
    # Where a labeller's browser may load pictures from.
    image_hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        scope_reasons(self.scope)
        checked_hosts(self.image_hosts)
        for kind, value, known in (
            ("rule for disagreements", self.disagreements, tuple(DISAGREEMENT_RULES)),
            ("point to grade until", self.grade_until, GRADE_UNTIL),
            ("set of queries to answer for", self.answer_for, POPULATIONS),
            ("meaning of blanks", self.blanks, BLANKS),
            ("use of the pool", self.pool, POOL_MODES),
            ("thing to settle", self.settle, GOALS),
        ):
            if value not in known:
                raise unknown_name(kind, value, known)
        for name, low, high in (
            ("depth", 1, MAX_DEPTH),
            ("margin", 0, 1),
            ("confidence", 0.6, 1),
            ("overlap", 0, 1),
            ("tolerance", 0, 1),
        ):
            if not low <= getattr(self, name) <= high:
                raise JudgingError(f"The {name} must be from {low} to {high}, not {getattr(self, name)}.")
        if self.scoring.relevant_from > self.scale.grades[-1]:
            raise JudgingError(
                f"Nothing could be relevant from grade {self.relevant_from:g}: "
                f"the scale ends at {self.scale.grades[-1]}."
            )
        for metric in (Metric(self.measure, measure=self.main_measure), *(r.metric for r in self.rules)):
            if not metric.is_graded_within(self.depth):
                raise JudgingError(
                    f"The verdict cannot rest on {metric.name}. "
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

    @property
    def rules(self) -> list[Rule]:
        return [Rule.parse_in_full(text) for text in self.gate_rules]

    def gain_for(self, scale: Scale) -> str:
        """A preset scale brings its usual gain, and takes it along when it goes."""
        if scale == self.scale:
            return self.gain
        reworded = scale.grades == self.scale.grades and scale not in NAMED_SCALES.values()
        left_behind = USUAL_GAINS.get(self.scale) == self.gain and not reworded
        return USUAL_GAINS.get(scale, Settings.gain if left_behind else self.gain)

    def changed(self, changes: Changes) -> "Settings":
        given: dict[str, Any] = {name: value for name, value in changes.items() if value is not None}
        for name in given.keys() - Changes.__annotations__.keys():
            raise unknown_name("setting", name, Changes.__annotations__)
        for name, value in given.items():
            if name in _NUMBERS and isinstance(value, Real):
                # numpy's numbers cannot be stored as JSON.
                given[name] = int(value) if isinstance(value, Integral) else float(value)
            elif name in _LISTS:
                texts = map(str, value if isinstance(value, list | tuple) else [value])
                given[name] = tuple(dict.fromkeys(filter(None, texts)))
            elif not isinstance(value, Changes.__annotations__[name]):
                raise JudgingError(f"The {name} cannot be {value!r}. Give one like {_example(name)!r}.")
        if isinstance(given.get("scale"), str):
            given["scale"] = Scale.parse(given["scale"])
        if "scale" in given:
            given.setdefault("gain", self.gain_for(given["scale"]))
        if "image_hosts" in given:
            given["image_hosts"] = checked_hosts(given["image_hosts"])
        if "measure" in given:
            given["measure"] = str(Measure.parse(given["measure"]))
        if "gate_rules" in given:
            given["gate_rules"] = tuple(Rule.parse_in_full(text).in_full for text in given["gate_rules"])
        return replace(self, **given)

    def to_json(self) -> dict[str, Any]:
        levels = [asdict(level) for level in self.scale.levels]
        return {**asdict(self), "scale": levels, **{name: list(getattr(self, name)) for name in _LISTS}}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Settings":
        # The first format had no pool.
        values: dict[str, Any] = {"pool": OFF}
        values |= {field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        values |= {name: tuple(stored.get(name, ())) for name in _LISTS}
        return cls(**{**values, "scale": Scale(tuple(Level(**level) for level in stored["scale"]))})


def _example(name: str) -> object:
    return "0=No; 1=Yes" if name == "scale" else getattr(Settings, name)
