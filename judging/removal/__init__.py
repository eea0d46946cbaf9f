"""Deleting comparisons and stored inputs, and erasing texts."""

from judging.removal.api import Removal
from judging.removal.deleting import Deletion
from judging.removal.erasing import Erasure

__all__ = ["Deletion", "Erasure", "Removal"]
