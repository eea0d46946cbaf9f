"""Qrels versions: listing them, exporting them, and promoting diff-only grades into a main version."""

from judging.judgments.versions.api import Versions
from judging.judgments.versions.catalogue import Version
from judging.judgments.versions.exporting import Export

__all__ = ["Export", "Version", "Versions"]
