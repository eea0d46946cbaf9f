"""Searching for the best settings, with as few grades as the choice needs, and testing them on held-out queries."""

from judging.tuning.api import Tuning
from judging.tuning.results import Tuned

__all__ = ["Tuned", "Tuning"]
