"""The ship gate, and what follows it. Only a check of a comparison opens the workspace."""

from judging.gate.api import Gates
from judging.gate.results import GateResult

__all__ = ["GateResult", "Gates"]
