"""The versions that a workspace holds, and promoting diff-only grades into a new one."""

from collections.abc import Mapping
from dataclasses import dataclass

from judging.core.evidence import overlay
from judging.core.names import DIFF_ONLY_SUFFIX, checked_version, next_version
from judging.errors import JudgingError
from judging.state.comparison import State, load_state
from storage import fingerprints
from storage.repositories import comparisons, inputs
from storage.repositories.inputs import InputRecord
from storage.workspace import Workspace


@dataclass(frozen=True)
class Version:
    name: str
    diff_only: bool
    grades: int
    created_at: float
    # The comparison that it belongs to, or was promoted from.
    comparison: str | None = None
    base: str | None = None


def newest_first(workspace: Workspace) -> tuple[Version, ...]:
    if not workspace.exists():
        return ()
    with workspace.database.transaction() as connection:
        main, records = inputs.named(connection, "qrels"), comparisons.newest_first(connection)
    # A base is stored along with its first comparison, a moment later, and belongs before it.
    first_used = {record.base_name: record.created_at for record in records}
    versions = [_main(record) for record in main.values()]
    for record in records:
        count = sum(map(len, load_state(workspace, record.name).graded.values()))
        versions.append(
            Version(record.version, True, count, record.created_at, record.name, record.base_name)
        )
    versions.sort(key=lambda one: min(one.created_at, first_used.get(one.name, one.created_at)))
    return tuple(reversed(versions))


def promote(workspace: Workspace, name: str, version: str | None) -> Version:
    state = load_state(workspace, name)
    if not state.graded:
        raise JudgingError(f"{state.record.name!r} has no grades to promote yet.")
    contents, grades = state.contents, overlay(state.contents.base, state.graded)
    text_hashes = dict(contents.stored_base[1]) | {
        (query_id, doc_id): contents.text_hashes.get((query_id, doc_id), "")
        for query_id, row in state.graded.items()
        for doc_id in row
    }
    rows = inputs.qrels_rows(grades, text_hashes)
    details = {
        "rows": len(rows),
        "grades_hash": fingerprints.of_grades(grades),
        "comparison": state.record.name,
        "base": state.record.base_name,
        "log_position": len(state.events),
    }
    with workspace.bulk.staging() as staging:
        content_hash = staging.add("qrels", rows)
        with workspace.database.transaction() as connection:
            known = inputs.named(connection, "qrels")
            diff_only = {record.version for record in comparisons.newest_first(connection)}
            version = _promoted_name(state, version, content_hash, known, diff_only)
            with staging.published():
                if version not in known:
                    inputs.insert(connection, "qrels", version, content_hash, details)
            return _main(inputs.named(connection, "qrels")[version])


def _main(record: InputRecord) -> Version:
    details = record.details
    diff_only = bool(details.get("manifest"))
    return Version(
        record.name,
        diff_only,
        details["rows"],
        record.created_at,
        details.get("comparison"),
        details.get("base"),
    )


def _promoted_name(
    state: State, wanted: str | None, content_hash: str, known: Mapping[str, InputRecord], diff_only: set[str]
) -> str:
    if wanted is not None:
        wanted = checked_version(wanted)
        if wanted in diff_only or (wanted in known and known[wanted].hash != content_hash):
            raise JudgingError(f"This workspace has a version named {wanted}. Choose another with --version.")
        return wanted
    for record in known.values():
        if record.hash == content_hash:
            return record.name
    name = state.record.version.removesuffix(DIFF_ONLY_SUFFIX)
    if name in known or name in diff_only:
        name = next_version(state.record.base_name, {*known, *diff_only}).removesuffix(DIFF_ONLY_SUFFIX)
    return name
