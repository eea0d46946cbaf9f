"""Creating comparisons, and changing them later."""

from judging.comparisons.api import Comparisons
from judging.comparisons.history import ListedComparison, Summary
from judging.inputs.sources import Sources, Stored
from judging.state.offers import Offer
from judging.state.summaries import Results
from judging.state.workload import Workload

__all__ = [
    "Comparisons",
    "ListedComparison",
    "Offer",
    "Results",
    "Sources",
    "Stored",
    "Summary",
    "Workload",
]
