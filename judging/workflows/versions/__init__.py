"""Qrels versions: listing them, exporting them, and promoting diff-only grades into a main version."""

from judging.workflows.versions.api import Versions
from judging.workflows.versions.catalogue import Version
from judging.workflows.versions.exporting import Export

__all__ = ["Export", "Version", "Versions"]
