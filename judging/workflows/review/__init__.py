"""Looking over a team's grades: agreement, adjudication, and withdrawing one labeller's work."""

from judging.workflows.review.api import ADJUDICATOR, Review
from judging.workflows.review.models import Miss, Quality
from judging.workflows.review.results import Case, Cases, Overview, Ruling, Withdrawal, Work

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
