"""What pages and commands need to know of files: the columns that each input has, limits, and writing a report."""

from pathlib import Path

from storage import atomic, outputs
from storage.formats.exports.manifests import MANIFEST_SUFFIX, manifest_path
from storage.formats.exports.writing import EXPORT_FORMATS
from storage.formats.limits import MAX_UPLOAD_MB
from storage.formats.retrieval.documents import DOCUMENTS
from storage.formats.retrieval.qrels import QRELS
from storage.formats.retrieval.queries import QUERIES
from storage.formats.retrieval.runs import RUN
from storage.formats.tables.columns import Schema
from storage.workspace.bundles import SUFFIX as BUNDLE_SUFFIX

__all__ = [
    "BUNDLE_SUFFIX",
    "DOCUMENTS",
    "EXPORT_FORMATS",
    "MANIFEST_SUFFIX",
    "MAX_UPLOAD_MB",
    "QRELS",
    "QUERIES",
    "RUN",
    "Schema",
    "manifest_path",
    "write_report",
]

# What the first lines of each kind hold.
_REPORTS = {
    "html": ("an HTML report", "· Diffset</title>".encode()),
    "markdown": ("a Markdown report", b"### "),
    "junit": ("a JUnit report", b"<testsuite"),
}


def write_report(path: Path, kind: str, text: str) -> None:
    """Replaces an earlier file of that kind, and refuses any other, such as a run or qrels."""
    noun, sign = _REPORTS[kind]
    outputs.require_own_kind(path, noun, outputs.starts_with(sign))
    atomic.write_text(path, text)
