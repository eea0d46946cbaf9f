"""The grades that a labeller chooses from, and what each means."""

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

    @classmethod
    def parse(cls, text: str) -> "Scale":
        """A name (`graded`, `binary`), a range (`0-4`), or levels (`0=No; 1=Partly: meaning; 2=Yes`)."""
        text = text.strip()
        if text.lower() in NAMED_SCALES:
            return NAMED_SCALES[text.lower()]
        if span := re.fullmatch(r"([0-9])\s*-\s*([0-9])", text):
            grades = tuple(range(int(span[1]), int(span[2]) + 1))
            named = [scale for scale in NAMED_SCALES.values() if scale.grades == grades]
            return named[0] if named else cls(tuple(Level(grade, f"Grade {grade}") for grade in grades))
        parts = [part.strip() for part in re.split(r"\n|;(?=\s*(?:[0-9]\s*=|$))", text) if part.strip()]
        return cls(tuple(sorted(map(_parse_level, parts), key=lambda level: level.grade)))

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
            f"Cannot read {text!r} as a grade scale. Give {' or '.join(NAMED_SCALES)}, a range such as 0-4, "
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
}
DEFAULT_SCALE = NAMED_SCALES["graded"]
