"""What a review holds. No pair here tells of runs or ranks, so that adjudication is blind too."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from judging.errors import counted
from judging.evaluation.pictures import Picture
from judging.evaluation.settings import Settings
from judging.judgments.review.agreement import Agreement
from judging.judgments.review.models import Quality, Rival


@dataclass(frozen=True)
class Work:
    """One person's or one model's current answers."""

    labeller: str
    graded: int
    skipped: int
    adjudicated: int
    # The median. None when no grade was timed, as with grades from a file.
    seconds_per_pair: float | None
    # The number of pairs for each grade of the scale.
    distribution: Mapping[int, int]
    # How far above other people's grades for the same pairs. Below 0 is stricter.
    lean: float | None
    withdrawn: bool
    # For a model: with the grades that people settled on.
    agreement: Agreement | None = None


@dataclass(frozen=True)
class Between:
    first: str
    second: str
    agreement: Agreement


@dataclass(frozen=True)
class Opinion:
    labeller: str
    # None for "can't judge".
    grade: float | None
    note: str


@dataclass(frozen=True)
class PairToReview:
    """A pair that may want a ruling."""

    query_id: str
    doc_id: str
    query: str
    description: str
    title: str
    text: str
    text_hash: str
    opinions: tuple[Opinion, ...]
    ruling: Opinion | None
    # What counts now.
    grade: float | None
    # About how far the verdict's mean delta could move between the lowest and the highest grade given.
    stake: float
    fields: tuple[tuple[str, str], ...] = ()
    picture: Picture | None = None


@dataclass(frozen=True)
class Cases:
    total: int
    # The weightiest first, up to the limit that was asked for.
    listed: tuple[PairToReview, ...]


@dataclass(frozen=True)
class Overview:
    name: str
    settings: Settings
    people: tuple[Work, ...]
    models: tuple[Work, ...]
    # Among people whose grades count. None until two of them have graded one pair.
    agreement: Agreement | None
    between: tuple[Between, ...]
    disagreements: Cases
    skipped: Cases
    # The latest first.
    adjudicated: Cases
    warnings: tuple[str, ...]
    model_quality: tuple[Quality, ...] = ()
    models_side_by_side: tuple[Rival, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "settings": self.settings.to_json()}


@dataclass(frozen=True)
class Ruling:
    query_id: str
    doc_id: str
    # What counts now, and what did before.
    grade: float | None
    before: float | None


@dataclass(frozen=True)
class Withdrawal:
    labeller: str
    withdrawn: bool
    # False if it was so already.
    changed: bool
    # Their grades and rulings.
    grades: int
    queued: int

    @property
    def summary(self) -> str:
        verb = "Withdrew" if self.withdrawn else "Brought back"
        done = f"{verb} {counted(self.grades, 'grade')} by {self.labeller}."
        already = f"The grades of {self.labeller} are {'already' if self.withdrawn else 'not'} withdrawn."
        return f"{done if self.changed else already} {counted(self.queued, 'pair')} to grade."
