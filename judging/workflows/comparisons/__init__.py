"""Creating comparisons, and changing them later."""

from judging.inputs.sources import Sources, Stored
from judging.state.workload import Workload
from judging.workflows.comparisons.api import Comparisons, Summary
from judging.workflows.comparisons.drafts import Draft

__all__ = ["Comparisons", "Draft", "Sources", "Stored", "Summary", "Workload"]
