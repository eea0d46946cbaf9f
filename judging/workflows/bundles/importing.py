"""A bundle's comparison that is new to the workspace, and the names that it gets here."""

import uuid
from collections.abc import Container, Sequence
from typing import Any

from judging.core.names import (
    MAX_NAME_LENGTH,
    checked_version,
    first_free,
    next_version,
    version_number,
)
from judging.errors import JudgingError
from judging.state.contents import Contents
from storage import fingerprints
from storage.engine import Connection
from storage.repositories import comparisons, inputs
from storage.repositories.comparisons import ComparisonRecord

# Leaves room for the number that `first_free` adds.
_STEM_LENGTH = MAX_NAME_LENGTH - 6


def input_details(
    record: ComparisonRecord, contents: Contents, base_is_main: bool
) -> dict[str, dict[str, Any]]:
    """For each input that gets a name of its own here. A diff-only base gets none, lest it pass for a main one."""
    runs = {key: record.provenance[key] for key in ("rolled_up", "cut_at")}
    details = {
        "baseline": {"rows": sum(map(len, contents.baseline.values())), **runs},
        "candidate": {"rows": sum(map(len, contents.candidate.values())), **runs},
    }
    if record.base_name and base_is_main and _can_name_a_file(record.base_name):
        grades = contents.stored_base[0]
        details["base"] = {
            "rows": sum(map(len, grades.values())),
            "grades_hash": fingerprints.of_grades(grades),
            "manifest": None,
        }
    return details


def _can_name_a_file(version: str) -> bool:
    """An export is named after its version."""
    try:
        return bool(checked_version(version))
    except JudgingError:
        return False


def add(
    connection: Connection,
    record: ComparisonRecord,
    details: dict[str, dict[str, Any]],
    name: str | None,
    others: Sequence[ComparisonRecord],
) -> tuple[ComparisonRecord, list[str]]:
    """Stores it under names that are free. Returns it, and a warning for each name that had to change."""
    diff_only = {other.version for other in others}
    names = {role: _name_input(connection, record, role, details[role], diff_only) for role in details}
    versions = {*diff_only, *inputs.named(connection, "qrels")}
    version = record.version
    if version in versions:
        numbered = version_number(version) is not None
        version = next_version(record.base_name, versions) if numbered else _free(version, versions)
    stored = record._replace(
        uid=uuid.uuid4().hex if any(other.uid == record.uid for other in others) else record.uid,
        name=name or _free(record.name, {*diff_only, *(other.name for other in others)}),
        version=version,
        baseline_name=names["baseline"],
        candidate_name=names["candidate"],
        base_name=names.get("base", record.base_name),
    )
    comparisons.insert(connection, stored)
    fields = ["version", "baseline_name", "candidate_name", "base_name", *([] if name else ["name"])]
    renamed = {getattr(record, field): getattr(stored, field) for field in fields}
    return stored, [
        f"The name {before} is taken here, so the bundle's is called {after}."
        for before, after in renamed.items()
        if before != after
    ]


def _free(name: str, taken: Container[str]) -> str:
    return first_free(name[:_STEM_LENGTH].strip(), taken) if name in taken else name


def _name_input(
    connection: Connection, record: ComparisonRecord, role: str, details: dict[str, Any], diff_only: set[str]
) -> str:
    kind, content_hash = "qrels" if role == "base" else "run", getattr(record, f"{role}_hash")
    known = inputs.named(connection, kind)
    taken = {
        name
        for name, stored in known.items()
        if stored.hash != content_hash and stored.details.get("grades_hash", "") != details.get("grades_hash")
    }
    name = _free(getattr(record, f"{role}_name"), taken | diff_only if kind == "qrels" else taken)
    if name not in known:
        inputs.insert(connection, kind, name, content_hash, details)
    return name
