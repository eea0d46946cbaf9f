"""A comparison's settings. Each is declared once, and that gives its flag, its field, its help and its checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Annotated, Any, get_args, get_type_hints

import msgspec
from msgspec import Struct, structs

from judging.errors import JudgingError, unknown_name
from judging.evaluation.diffset import AUTO
from judging.evaluation.grades import DISAGREEMENT_RULES
from judging.evaluation.guides import CLOSEST
from judging.evaluation.measures import GAINS, Measure, Scoring
from judging.evaluation.pictures import checked_hosts
from judging.evaluation.rules.metrics import Metric
from judging.evaluation.rules.rule import Rule
from judging.evaluation.scale import DEFAULT_SCALE, NAMED_SCALES, USUAL_GAINS, Scale

MAX_DEPTH = 100
MAX_GUIDELINES_LENGTH = 20_000

NO_WORSE, KNOWN = "no-worse", "known"
UNKNOWN, IRRELEVANT = "unknown", "irrelevant"
OFF, TEXTS, IDS = "off", "texts", "ids"
BEST, EACH = "best", "each"
NEW_QUERIES, THESE_QUERIES = POPULATIONS = ("new-queries", "these-queries")

# The sections of `--help` and of the page's form.
QUEUE = "What is queued"
LABELLER = "Grade scale and guidelines"
SCORING = "Margin and scoring"
TEAM = "Several labellers"

# Settings by name. None leaves one as it is.
Changes = dict[str, Any]
Texts = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class About:
    """How a setting is offered and checked."""

    section: str
    # Of its field on the pages. Without one, it has none.
    label: str | None
    help: str
    # The values that it can take, each with its words on a page.
    choices: Mapping[str, str] = field(default_factory=dict)
    between: tuple[float, float] | None = None
    # Of a number field's buttons.
    step: float = 1
    # Reads what was given, and spells it in the one way in which it is stored.
    parse: Callable[[Any, "Settings"], Any] | None = None
    # Where the flag is not simply its name.
    flags: Texts = ()
    metavar: str | None = None
    # In words, where the value would not say it.
    default: str | None = None


class Settings(Struct, frozen=True):
    # It is given with the runs, and never changes.
    depth: int = 10
    scope: Annotated[
        str,
        About(
            QUEUE,
            "Scope: what is queued",
            "auto queues what the answer needs, and never runs out before there is one. diff queues the "
            "documents in one list only, moved also those that changed rank, and union both lists in full.",
            {
                AUTO: "What the answer needs",
                "diff": "Documents in one list only",
                "moved": "Also those that changed rank",
                "union": "Both lists in full",
            },
        ),
    ] = AUTO
    scale: Annotated[
        Scale,
        About(
            LABELLER,
            "Grade scale",
            "graded (0-3), binary, esci, wands, a range such as 0-4, or levels: '0=No; 1=Partly; 2=Yes'.",
            parse=lambda scale, now: Scale.parse(scale) if isinstance(scale, str) else scale,
            default="that of the base qrels, or graded",
        ),
    ] = DEFAULT_SCALE
    guidelines: Annotated[
        str,
        About(
            LABELLER, "Guidelines", "Who is searching, and what counts as an answer. The labeller sees this."
        ),
    ] = ""
    measure: Annotated[
        str,
        About(
            SCORING,
            "Measure",
            "What the answer rests on, such as ndcg@10, recall@5 or P(rel=2)@10.",
            parse=lambda name, now: str(Measure.parse(name, now.depth)),
            metavar="MEASURE",
            default="nDCG at the depth",
        ),
    ] = "ndcg@10"
    margin: Annotated[
        float,
        About(
            SCORING,
            "Margin",
            "How far the measure may fall before the candidate counts as worse.",
            between=(0, 1),
            step=0.005,
        ),
    ] = 0.01
    confidence: Annotated[
        float,
        About(
            SCORING,
            "Confidence",
            "How sure the forecast must be before grading may stop. 1 accepts only proof.",
            between=(0.6, 1),
            step=0.01,
        ),
    ] = 0.99
    gain: Annotated[
        str,
        About(
            SCORING,
            "nDCG's gain",
            "What a grade is worth to nDCG: the grade, 2^grade - 1, or ESCI's 0, 0.01, 0.1 and 1.",
            {name: name for name in GAINS},
        ),
    ] = "linear"
    relevant_from: Annotated[
        float,
        About(
            SCORING,
            "Relevant from grade",
            "The lowest grade that is relevant, for measures such as recall.",
            metavar="GRADE",
        ),
    ] = 1
    tolerance: Annotated[
        float,
        About(
            SCORING,
            "Tolerance",
            "Ends a close call sooner. The answer may then be wrong if the change is this near the margin.",
            between=(0, 1),
            step=0.005,
        ),
    ] = 0
    answer_for: Annotated[
        str,
        About(
            SCORING,
            "Answer for",
            "Whether the answer is about new queries like these, or about these queries alone.",
            {NEW_QUERIES: "New queries like these", THESE_QUERIES: "These queries alone"},
        ),
    ] = NEW_QUERIES
    grade_until: Annotated[
        str,
        About(
            SCORING,
            "Grade until",
            "Stop once the candidate is shown to be worse or no worse, or go on until it is known whether "
            "it is better.",
            {NO_WORSE: "It is worse, or no worse", KNOWN: "It is known whether it is better"},
        ),
    ] = NO_WORSE
    blanks: Annotated[
        str,
        About(
            SCORING,
            "Blank rows",
            "What a row left blank in a file of grades means.",
            {UNKNOWN: "Are not graded", IRRELEVANT: "Count as irrelevant"},
        ),
    ] = UNKNOWN
    # A comparison turns this on when its queries come with weights, unless it is told not to.
    weighted: Annotated[
        bool,
        About(
            SCORING,
            "Weight queries by traffic",
            "Whether each query counts by the weight column of the queries file.",
            default="yes, if there is one",
        ),
    ] = False
    overlap: Annotated[
        float,
        About(
            TEAM,
            "Overlap",
            "The share of pairs that a second person grades too, from 0 to 1. It shows how well people agree.",
            between=(0, 1),
            step=0.05,
            metavar="SHARE",
        ),
    ] = 0
    disagreements: Annotated[
        str,
        About(
            TEAM,
            "Where people disagree",
            "; ".join(f"{name}: {rule.description}" for name, rule in DISAGREEMENT_RULES.items()) + ".",
            {name: rule.description.capitalize() for name, rule in DISAGREEMENT_RULES.items()},
        ),
    ] = "median"
    count_model_grades: Annotated[
        bool, About(TEAM, "Count model grades", "Whether a model's grades count where no person has graded.")
    ] = False
    guide: Annotated[
        str,
        About(
            TEAM,
            None,
            "The model whose grades guide the forecast and the queue: its name, none, or auto for the one "
            "closest to people.",
            metavar="WHO",
        ),
    ] = CLOSEST
    pool: Annotated[
        str,
        About(
            QUEUE,
            "Other comparisons' grades that count here",
            "Which grades of other comparisons count here: none, those for the same query and document texts, "
            "or also those for the same ids where a text is missing.",
            {
                OFF: "None",
                TEXTS: "Those for the same query and text",
                IDS: "Also by id, where a text is missing",
            },
        ),
    ] = TEXTS
    settle: Annotated[
        str,
        About(
            QUEUE,
            None,
            "With three runs or more: grade until the best is known, or until each candidate is settled "
            "against the baseline.",
            {BEST: "The best run", EACH: "Each candidate"},
        ),
    ] = BEST
    gate_rules: Annotated[
        Texts,
        About(
            QUEUE,
            None,
            "A gate's rule that the queue must settle too, such as 'ndcg@10:stratum=billing delta >= -0.04'.",
            parse=lambda texts, now: tuple(Rule.parse_in_full(text).in_full for text in texts),
            flags=("--gate-rule",),
            metavar="RULE",
        ),
    ] = ()
    gate_run: Annotated[
        str,
        About(
            QUEUE,
            None,
            "With three runs or more: the candidate that a gate's rules are about.",
            metavar="RUN",
            default="whichever leads",
        ),
    ] = ""
    whole_queries: Annotated[
        Texts,
        About(
            QUEUE,
            None,
            "Queue both lists of this query in full, and first.",
            flags=("--grade-query",),
            metavar="ID",
        ),
    ] = ()
    find_failures: Annotated[
        bool,
        About(
            QUEUE,
            "Find the queries that fail",
            "Queue first the top results of the queries for which nothing relevant is known yet.",
        ),
    ] = False
    image_hosts: Annotated[
        Texts,
        About(
            LABELLER,
            "Picture hosts",
            "A host that the labeller's browser may load pictures from, such as img.example.com.",
            parse=lambda hosts, now: checked_hosts(hosts),
            flags=("--image-host", "--image-hosts"),
            metavar="HOST",
        ),
    ] = ()

    def __post_init__(self) -> None:
        _require_between("depth", self.depth, 1, MAX_DEPTH)
        for name, (_, about) in DECLARED.items():
            value = getattr(self, name)
            if about.choices and value not in about.choices:
                raise unknown_name(name.replace("_", "-"), value, about.choices)
            if about.between:
                _require_between(name, value, *about.between)
        checked_hosts(self.image_hosts)
        lowest_relevant = max(
            self.scoring.relevant_from, self.main_measure.scoring(self.scoring).relevant_from
        )
        if lowest_relevant > self.scale.grades[-1]:
            raise JudgingError(
                f"Nothing could be relevant from grade {lowest_relevant:g}: "
                f"the scale ends at {self.scale.grades[-1]}."
            )
        for metric in (Metric(self.measure, measure=self.main_measure), *(r.metric for r in self.rules)):
            if not (metric.is_graded_within(self.depth) or metric.is_voted):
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
        return USUAL_GAINS.get(scale, DEFAULTS.gain if left_behind else self.gain)

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        given = {name: _read(name, value, self) for name, value in changes.items() if value is not None}
        if "scale" in given:
            given.setdefault("gain", self.gain_for(given["scale"]))
        return Settings(**structs.asdict(self) | given)

    def to_json(self) -> dict[str, Any]:
        values: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return values | {"scale": values["scale"]["levels"]}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Settings":
        """A setting that is newer than what was stored takes its default. Raises a ValueError."""
        # The first format had no pool.
        values = {"pool": OFF, **stored}
        if "scale" in values:
            values["scale"] = {"levels": values["scale"]}
        return msgspec.convert(values, cls)


# Each setting that can change, with its type.
DECLARED: dict[str, tuple[Any, About]] = {
    name: (found[0], found[1])
    for name, hint in get_type_hints(Settings, include_extras=True).items()
    if (found := get_args(hint))
}


def _require_between(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise JudgingError(f"The {name} must be from {low} to {high}, not {value}.")


def _read(name: str, value: Any, now: Settings) -> Any:
    if name not in DECLARED:
        raise unknown_name("setting", name, DECLARED)
    kind, about = DECLARED[name]
    if kind == Texts:
        value = tuple(
            dict.fromkeys(filter(None, map(str, value if isinstance(value, list | tuple) else [value])))
        )
    elif kind in (float, int) and isinstance(value, Real if kind is float else Integral):
        # numpy's numbers cannot be stored as JSON.
        value = kind(value)
    elif kind is str and isinstance(value, str):
        value = str(value)
    elif not isinstance(value, kind) and not (about.parse and isinstance(value, str)):
        example = "graded" if kind is Scale else getattr(DEFAULTS, name)
        raise JudgingError(f"The {name} cannot be {value!r}. Give one like {example!r}.")
    return about.parse(value, now) if about.parse else value


DEFAULTS = Settings()
