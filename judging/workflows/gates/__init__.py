"""The ship gate, and what follows it. Only a check of a comparison opens the workspace."""

from judging.workflows.gates.api import Gates
from judging.workflows.gates.results import GateResult

__all__ = ["GateResult", "Gates"]
