"""Looking over a team's grades: agreement, adjudication, and withdrawing one labeller's work."""

from judging.judgments.review.api import ADJUDICATOR, Review
from judging.judgments.review.models import Miss, Quality
from judging.judgments.review.results import Case, Cases, Overview, Ruling, Withdrawal, Work

__all__ = [
    "ADJUDICATOR",
    "Case",
    "Cases",
    "Miss",
    "Overview",
    "Quality",
    "Review",
    "Ruling",
    "Withdrawal",
    "Work",
]
