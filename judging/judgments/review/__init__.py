"""Looking over a team's grades: agreement, adjudication, and withdrawing one labeller's work."""

from judging.judgments.review.api import ADJUDICATOR, Review
from judging.judgments.review.models import Miss, Quality
from judging.judgments.review.results import Cases, Overview, PairToReview, Ruling, Withdrawal, Work

__all__ = [
    "ADJUDICATOR",
    "Cases",
    "Miss",
    "Overview",
    "PairToReview",
    "Quality",
    "Review",
    "Ruling",
    "Withdrawal",
    "Work",
]
