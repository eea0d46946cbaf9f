"""Creating comparisons, and changing them later."""

from judging.inputs.sources import Sources, Stored
from judging.state.offers import Offer
from judging.state.summaries import Results
from judging.state.workload import Workload
from judging.workflows.comparisons.api import Comparisons
from judging.workflows.comparisons.drafts import Draft
from judging.workflows.comparisons.history import Entry, Summary

__all__ = ["Comparisons", "Draft", "Entry", "Offer", "Results", "Sources", "Stored", "Summary", "Workload"]
