"""What a result is shown as. Any string here may hold users' text, and every renderer keeps it text."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

Tone = Literal["good", "bad", "caution", "neutral", "quiet"]


def signed(value: float, decimals: int = 4) -> str:
    return f"{value:+z.{decimals}f}"


def span(ends: tuple[float, float], decimals: int = 4) -> str:
    return f"{signed(ends[0], decimals)} to {signed(ends[1], decimals)}"


class Heading(Struct, frozen=True):
    text: str


class Headline(Struct, frozen=True):
    """The answer in a sentence. What stands before its first colon is stressed."""

    text: str
    tone: Tone = "neutral"
    # Further sentences, in ordinary type.
    more: str = ""


class Paragraph(Struct, frozen=True):
    text: str
    # Stressed, before the text, as in "Next:".
    lead: str = ""
    quiet: bool = False


class Caution(Struct, frozen=True):
    """Something that asks for the reader's attention."""

    text: str
    kind: str = ""


class Notes(Struct, frozen=True):
    """Small print, a line for each."""

    lines: Sequence[str]


class Command(Struct, frozen=True):
    """A line to paste into a shell, which is never wrapped."""

    line: str


class Questions(Struct, frozen=True):
    """Each question with its answer."""

    answers: Sequence[tuple[str, str]]


class Figures(Struct, frozen=True):
    """Each figure after its name."""

    values: Sequence[tuple[str, str]]


class Badge(NamedTuple):
    """A cell that holds an outcome."""

    text: str
    tone: Tone

    def __str__(self) -> str:
        return self.text


class Table(Struct, frozen=True):
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Badge]]
    # The places of the columns that hold figures, and of those that hold nothing but users' text.
    numeric: Collection[int] = ()
    quoted: Collection[int] = ()
    # On a terminal, the quoted columns are cut short so that a row fits on a line.
    fitted: bool = False
    # For a page: what to style it by, and what a click on each row chooses.
    name: str = ""
    choices: Sequence[str] = ()


class Range(NamedTuple):
    label: str
    # None where only the ends are known.
    estimate: float | None
    ends: tuple[float, float]
    tone: Tone = "neutral"


class Ranges(Struct, frozen=True):
    """Deltas on one axis, against zero and the margin on either side of it."""

    rows: Sequence[Range]
    margin: float = 0
    caption: str = ""

    def place(self, value: float) -> float:
        """From 0 at the left edge to 1 at the right."""
        ends = [-self.margin, self.margin, *(end for row in self.rows for end in row.ends)]
        low, high = min(ends), max(ends)
        room = max(high - low, 0.02) * 0.12
        return (value - low + room) / (high - low + 2 * room)


class Drawing(Struct, frozen=True):
    """Markup from a template, which escaped its values. Text and Markdown leave it out."""

    markup: str


Block = (
    Heading
    | Headline
    | Paragraph
    | Caution
    | Notes
    | Command
    | Questions
    | Figures
    | Table
    | Ranges
    | Drawing
)
