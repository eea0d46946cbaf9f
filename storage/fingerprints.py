"""Content hashes. They are stored in workspaces, baselines and exports, so their recipes never change."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

HASH_LENGTH = 32


def of_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:HASH_LENGTH]


def of_value(value: object) -> str:
    """The hash of anything that JSON can hold, whatever the order of its keys."""
    return of_text(json.dumps(value, sort_keys=True, separators=(",", ":")))


def of_grades(grades: Mapping[str, Mapping[str, float]]) -> str:
    return of_value(
        {query: {doc: float(g) for doc, g in row.items()} for query, row in grades.items() if row}
    )


def of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:HASH_LENGTH]
