"""Exchanging a comparison and its grades as one file."""

from judging.judgments.bundles.api import Bundles, Exported, Imported

__all__ = ["Bundles", "Exported", "Imported"]
