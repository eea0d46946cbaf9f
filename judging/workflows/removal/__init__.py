"""Deleting comparisons and stored inputs, and erasing texts."""

from judging.workflows.removal.api import Removal
from judging.workflows.removal.deleting import Deletion
from judging.workflows.removal.erasing import Erasure

__all__ = ["Deletion", "Erasure", "Removal"]
