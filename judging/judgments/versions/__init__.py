"""Qrels versions: listing them, exporting them, and promoting diff-only grades into a main version."""

from judging.judgments.versions.api import Versions
from judging.judgments.versions.catalogue import Version

__all__ = ["Version", "Versions"]
