"""The versions that a workspace holds, and promoting diff-only grades into a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from judging.errors import JudgingError, Message, Option
from judging.evaluation.names import DIFF_ONLY_SUFFIX, checked_version, next_version
from judging.inputs.sources import CHUNK, DOCUMENT
from judging.judgments.versions import promoting
from judging.state import summaries
from judging.state.comparison import State, load_state
from storage import fingerprints
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, events, inputs
from storage.workspace.repositories.inputs import InputRecord


@dataclass(frozen=True)
class Version:
    name: str
    diff_only: bool
    grades: int
    created_at: float
    # The comparison that it belongs to, or those that it was promoted from.
    comparison: str | None = None
    base: str | None = None
    # What was left out or decided in promoting it.
    warnings: tuple[str, ...] = field(default=(), compare=False)


def newest_first(workspace: Workspace, known: Mapping[str, summaries.Results]) -> tuple[Version, ...]:
    if not workspace.exists():
        return ()
    with workspace.database.transaction() as connection:
        main, records = inputs.named(connection, "qrels"), comparisons.newest_first(connection)
    records = [record for record in records if not record.of_answers]
    # A base is stored along with its first comparison, a moment later, and belongs before it.
    first_used = {record.base_name: record.created_at for record in records}
    # An export that came back as base qrels is listed once, as its comparison's version.
    diff_only = {record.version for record in records}
    versions = [_main(record) for record in main.values() if record.name not in diff_only]
    results = summaries.results(workspace, [record for record in records if record.name not in known])
    for record in records:
        found = known.get(record.name) or results[record.uid]
        count = 0 if isinstance(found, Exception) else found.grades
        versions.append(
            Version(record.version, True, count, record.created_at, record.name, record.base_name)
        )
    versions.sort(key=lambda one: min(one.created_at, first_used.get(one.name, one.created_at)))
    return tuple(reversed(versions))


def promote(workspace: Workspace, name: str | Sequence[str] | None, version: str | None) -> Version:
    states = _chosen(workspace, name)
    merged, state = promoting.merged(states), states[0]
    grades: dict[str, dict[str, float]] = {}
    for (query_id, doc_id), graded in merged.grades.items():
        grades.setdefault(query_id, {})[doc_id] = graded.grade
    rows = inputs.qrels_rows(
        grades,
        {pair: graded.text_hash for pair, graded in merged.grades.items()},
        {pair for pair, graded in merged.grades.items() if graded.by_model},
    )
    names = [one.record.name for one in reversed(states)]
    details = {
        "rows": len(rows),
        "grades_hash": fingerprints.of_grades(grades),
        "comparison": ", ".join(names),
        "comparisons": names,
        "base": next((one.record.base_name for one in states if one.record.base_name), None),
        "log_position": len(state.logged),
        "unit": CHUNK if any(one.record.provenance.unit == CHUNK for one in states) else DOCUMENT,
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
            return replace(_main(inputs.named(connection, "qrels")[version]), warnings=merged.warnings)


def _chosen(workspace: Workspace, names: str | Sequence[str] | None) -> list[State]:
    """Newest first. Of the whole pool, only those with grades of their own."""
    workspace.require()
    if names is None:
        with workspace.database.transaction() as connection:
            logs = events.counts(connection)
            records = comparisons.newest_first(connection)
            listed = [record.name for record in records if record.uid in logs and not record.of_answers]
    else:
        listed = [names] if isinstance(names, str) else list(names)
    states = {state.record.uid: state for state in (load_state(workspace, name) for name in listed)}
    for state in states.values():
        state.contents.require_rankings()
    graded = [state for state in states.values() if state.graded]
    if not graded:
        which = f"{listed[0]!r} has" if names and len(listed) == 1 else "These comparisons have"
        raise JudgingError(f"{which if listed else 'The pool has'} no grades to promote yet.")
    return sorted(graded if names is None else states.values(), key=lambda state: -state.record.created_at)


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
            raise JudgingError(
                Message(
                    f"This workspace has a version named {wanted}. Choose another with ",
                    Option("version"),
                    ".",
                )
            )
        return wanted
    for record in known.values():
        if record.hash == content_hash:
            return record.name
    name = state.record.version.removesuffix(DIFF_ONLY_SUFFIX)
    if name in known or name in diff_only:
        name = next_version(state.record.base_name, {*known, *diff_only}).removesuffix(DIFF_ONLY_SUFFIX)
    return name
