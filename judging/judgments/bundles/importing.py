"""A bundle's comparison that is new to the workspace, and the names that it gets here."""

import uuid
from collections.abc import Container, Sequence
from typing import Any

from msgspec.structs import replace

from judging.errors import JudgingError, some
from judging.evaluation.names import (
    MAX_NAME_LENGTH,
    checked_version,
    first_free,
    next_version,
    version_number,
)
from judging.state.contents import Contents
from storage import fingerprints
from storage.engine import Connection
from storage.workspace.repositories import comparisons, inputs
from storage.workspace.repositories.comparisons import ComparisonRecord

# Leaves room for the number that `first_free` adds.
_STEM_LENGTH = MAX_NAME_LENGTH - 6


def input_details(
    record: ComparisonRecord, contents: Contents, base_is_main: bool
) -> dict[str, dict[str, Any]]:
    """For each input that gets a name of its own here. A diff-only base gets none, lest it pass for a main one."""
    provenance = record.provenance
    details: dict[str, dict[str, Any]] = {
        role: {
            "rows": sum(map(len, contents.rankings(place).values())),
            "rolled_up": provenance.rolled_up,
            "cut_at": provenance.cut_at,
        }
        for place, role in enumerate(_roles(record))
    }
    if record.base_name and base_is_main and _can_name_a_file(record.base_name):
        grades = contents.stored_base[0]
        details["base"] = {
            "rows": sum(map(len, grades.values())),
            "grades_hash": fingerprints.of_grades(grades),
            "manifest": None,
        }
    return details


def _roles(record: ComparisonRecord) -> list[str]:
    return ["baseline", "candidate", *(f"candidate_{n}" for n in range(2, len(record.runs)))]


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
    runs = []
    for role, run in zip(_roles(record), record.runs, strict=True):
        here = _name_input(connection, "run", run.name, run.hash, details[role], set())
        # Two runs go by their names in the workspace, and more keep their own.
        name_here = run.name if len(record.runs) > 2 else here
        runs.append(replace(run, name=name_here, stored_as=None if here == name_here else here))
    base_name = record.base_name
    if "base" in details and base_name and record.base_hash:
        base_name = _name_input(connection, "qrels", base_name, record.base_hash, details["base"], diff_only)
    versions = {*diff_only, *inputs.named(connection, "qrels")}
    version = record.version
    if version in versions:
        numbered = version_number(version) is not None
        version = next_version(record.base_name, versions) if numbered else _free(version, versions)
    stored = record.with_runs(runs)._replace(
        uid=uuid.uuid4().hex if any(other.uid == record.uid for other in others) else record.uid,
        name=name or _free(record.name, {*diff_only, *(other.name for other in others)}),
        version=version,
        base_name=base_name,
    )
    comparisons.insert(connection, stored)
    fields = ["version", "baseline_name", "candidate_name", "base_name", *([] if name else ["name"])]
    renamed = {getattr(record, field): getattr(stored, field) for field in fields}
    warnings = [
        f"The name {before} is taken here, so the bundle's is called {after}."
        for before, after in renamed.items()
        if before != after
    ]
    if hosts := record.settings.get("image_hosts"):
        warnings.append(
            f"Grading it makes your browser load pictures from {some(hosts)}, as its sender allowed."
        )
    return stored, warnings


def _free(name: str, taken: Container[str]) -> str:
    return first_free(name[:_STEM_LENGTH].strip(), taken) if name in taken else name


def _name_input(
    connection: Connection,
    kind: str,
    wanted: str,
    content_hash: str,
    details: dict[str, Any],
    avoid: set[str],
) -> str:
    known = inputs.named(connection, kind)
    taken = {
        name
        for name, stored in known.items()
        if stored.hash != content_hash and stored.details.get("grades_hash", "") != details.get("grades_hash")
    }
    name = _free(wanted, taken | avoid)
    if name not in known:
        inputs.insert(connection, kind, name, content_hash, details)
    return name
