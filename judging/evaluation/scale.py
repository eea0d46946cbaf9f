"""The grades that a labeller chooses from, and what each means."""

import math
import re
from dataclasses import dataclass

from judging.errors import JudgingError


@dataclass(frozen=True)
class Level:
    grade: int
    label: str
    meaning: str = ""


@dataclass(frozen=True)
class Scale:
    levels: tuple[Level, ...]

    def __post_init__(self) -> None:
        grades = self.grades
        if len(grades) < 2 or list(grades) != sorted(set(grades)) or not set(grades) <= set(range(10)):
            raise JudgingError("A scale needs two or more different grades from 0 to 9, lowest first.")

    @property
    def grades(self) -> tuple[int, ...]:
        return tuple(level.grade for level in self.levels)

    @property
    def words(self) -> dict[str, float]:
        """The grade for each label, and on ESCI's scale for its initial, which is how that data set has them."""
        words: dict[str, float] = {level.label: level.grade for level in self.levels}
        return words | {label[0]: grade for label, grade in words.items() if self == NAMED_SCALES["esci"]}

    @classmethod
    def parse(cls, text: str) -> "Scale":
        """A name (such as `binary`), a range (`0-4`), or levels (`0=No; 1=Partly: meaning; 2=Yes`)."""
        text = text.strip()
        if text.lower() in NAMED_SCALES:
            return NAMED_SCALES[text.lower()]
        if span := re.fullmatch(r"([0-9])\s*-\s*([0-9])", text):
            grades = tuple(range(int(span[1]), int(span[2]) + 1))
            named = [
                scale
                for scale in NAMED_SCALES.values()
                if scale.grades == grades and scale not in USUAL_GAINS
            ]
            return named[0] if named else cls(tuple(Level(grade, f"Grade {grade}") for grade in grades))
        parts = [part.strip() for part in re.split(r"\n|;(?=\s*(?:[0-9]\s*=|$))", text) if part.strip()]
        return cls(tuple(sorted(map(_parse_level, parts), key=lambda level: level.grade)))

    @classmethod
    def of_base(cls, top_grade: float) -> "Scale":
        """The scale where none is stated. On another than the base's, new grades would favour one of the runs."""
        return cls.parse(f"0-{min(math.ceil(top_grade), 9)}") if top_grade > 0 else DEFAULT_SCALE

    def __str__(self) -> str:
        """One level a line, in the form that `parse` reads."""
        return "\n".join(
            f"{level.grade}={level.label}" + (f": {level.meaning}" if level.meaning else "")
            for level in self.levels
        )


def _parse_level(text: str) -> Level:
    found = re.fullmatch(r"([0-9])\s*=\s*([^:]+)(?::(.*))?", text)
    if not found:
        raise JudgingError(
            f"Cannot read {text!r} as a grade scale. Give {', '.join(NAMED_SCALES)}, a range such as 0-4, "
            "or levels such as '0=No; 1=Partly: answers some of it; 2=Yes'."
        )
    return Level(int(found[1]), found[2].strip(), (found[3] or "").strip())


NAMED_SCALES = {
    # The four levels of the TREC Deep Learning track.
    "graded": Scale(
        (
            Level(0, "Unrelated", "Has nothing to do with the query"),
            Level(1, "On topic", "Same subject, but no answer"),
            Level(2, "Partial", "Answers in part, or the answer is buried"),
            Level(3, "Direct", "Answers the query directly"),
        )
    ),
    "binary": Scale(
        (
            Level(0, "Not relevant", "Does not help with the query"),
            Level(1, "Relevant", "Helps with the query"),
        )
    ),
    # Amazon's Shopping Queries data set.
    "esci": Scale(
        (
            Level(0, "Irrelevant", "Not what was asked for, and of no use with it"),
            Level(1, "Complement", "Not what was asked for, but is used together with it"),
            Level(2, "Substitute", "Misses part of the query, but would do instead"),
            Level(3, "Exact", "Is what was asked for, in every detail of the query"),
        )
    ),
    # Wayfair's product search data set.
    "wands": Scale(
        (
            Level(0, "Irrelevant", "Is not the kind of product asked for"),
            Level(1, "Partial", "Is the kind of product asked for, but misses a detail of the query"),
            Level(2, "Exact", "Matches the whole query"),
        )
    ),
}
# The gain that comes with a scale, unless another is given.
USUAL_GAINS = {NAMED_SCALES["esci"]: "esci", NAMED_SCALES["wands"]: "linear"}
DEFAULT_SCALE = NAMED_SCALES["graded"]
