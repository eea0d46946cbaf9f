"""Writing a version to a file, with its manifest."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judging.display import Displayed
from judging.errors import Action, JudgingError, Message, Option, counted, unknown_name
from judging.evaluation.diffset import Pair
from judging.evaluation.evidence import overlay
from judging.evaluation.grades import MODEL, PERSON
from judging.evaluation.measures import Grades
from judging.inputs.sources import CHUNK
from judging.state.comparison import State, load_state
from storage import fingerprints, outputs
from storage.errors import InputError, StorageError
from storage.formats.exports import writing as exports
from storage.formats.exports.cautions import about_export
from storage.formats.exports.manifests import read_manifest
from storage.formats.exports.writing import EXPORT_FORMATS
from storage.formats.records import ExportRow, Manifest
from storage.formats.tables.table import bare_name
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, inputs
from storage.workspace.repositories.inputs import InputRecord

_NOT_IN_FILE_NAMES = re.compile(r"[^\w.=,+-]")
_FORMATS_WITH_TEXT = ("jsonl", "parquet", "xlsx")


@dataclass(frozen=True)
class Export(Displayed):
    version: str
    path: Path
    manifest: Path
    format: str
    grades: int
    # The runs with the ids that were judged, where those are not the ids in the runs' own files.
    runs: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()

    def figures(self) -> dict[str, object]:
        return {"Version": self.version, "Grades": self.grades, "File": self.path, "Manifest": self.manifest}

    def to_json(self) -> dict[str, Any]:
        paths = {"path": str(self.path), "manifest": str(self.manifest), "runs": list(map(str, self.runs))}
        return {**vars(self), **paths}


def export(
    workspace: Workspace,
    name: str,
    path: str | os.PathLike[str] | None,
    format: str | None,
    with_base: bool,
    main_version: bool = False,
) -> Export:
    format = (format or (exports.format_for(path) if path else None) or "trec").lower()
    if format not in EXPORT_FORMATS:
        raise unknown_name("format", format, EXPORT_FORMATS)
    if main := _main_version(workspace, name, main_version):
        target = _target(path, name, format)
        _protect(name, target)
        return _export_main(workspace, main, target, format)
    state = load_state(workspace, name)
    state.contents.require_rankings()
    target = _target(path, state.record.version, format)
    _protect(state.record.base_name, target)
    if path is None or target != Path(path):
        _protect_other_export(state, target)
    grades = overlay(state.contents.base, state.graded) if with_base else state.graded
    rows = _rows(state, grades, with_text=format in _FORMATS_WITH_TEXT)
    manifest = exports.write_qrels(target, rows, format, _manifest(state, len(rows), with_base))
    runs = _write_runs(state, target)
    warnings = (*_about_gaps(state), *about_export(rows, format))
    return Export(state.record.version, target, manifest, format, len(rows), runs, warnings)


def _main_version(workspace: Workspace, name: str, whatever_else: bool) -> InputRecord | None:
    workspace.require()
    with workspace.database.transaction() as connection:
        records = comparisons.newest_first(connection)
        taken = any(name in (record.name, record.version) for record in records)
        return None if taken and not whatever_else else inputs.named(connection, "qrels").get(name)


def _export_main(workspace: Workspace, version: InputRecord, target: Path, format: str) -> Export:
    if EXPORT_FORMATS[format].keyed_by_text:
        raise JudgingError(
            Message(
                f"The {format} format needs query texts, which a main version lacks. Export its comparison with ",
                Option("with_base"),
                ".",
            )
        )
    grades, text_hashes = inputs.load_qrels(workspace.bulk, version.hash)
    sources = dict.fromkeys(inputs.load_graded_by_model(workspace.bulk, version.hash), MODEL)
    # Only a promoted version is known to hold people's grades besides.
    other = PERSON if version.details.get("comparisons") else ""
    rows = [
        ExportRow(
            query_id,
            doc_id,
            grade,
            text_hash=text_hashes.get((query_id, doc_id), ""),
            source=sources.get((query_id, doc_id), other),
        )
        for query_id, row in grades.items()
        for doc_id, grade in row.items()
    ]
    origin = version.details.get("manifest") or {"version": version.name, "diff_only": False}
    manifest = replace(Manifest(**origin), counts={"grades": len(rows)})
    if _is_by_chunk(workspace, version):
        manifest = replace(manifest, unit=CHUNK)
    written = exports.write_qrels(target, rows, format, manifest)
    marked = f"It includes {counted(len(sources), 'model-labelled pair')}, which its manifest marks."
    warnings = (*[marked] * bool(sources), *about_export(rows, format))
    return Export(version.name, target, written, format, len(rows), (), warnings)


def _is_by_chunk(workspace: Workspace, version: InputRecord) -> bool:
    """One that was imported, or promoted by an earlier release, does not say, but its comparisons do."""
    with workspace.database.transaction() as connection:
        records = comparisons.newest_first(connection)
    return version.details.get("unit") == CHUNK or any(
        record.provenance.unit == CHUNK
        for record in records
        if record.name in version.details.get("comparisons", ()) or record.base_name == version.name
    )


def _target(path: str | os.PathLike[str] | None, version: str, format: str) -> Path:
    file_name = version + EXPORT_FORMATS[format].suffix
    is_folder = not path or Path(path).is_dir() or str(path).endswith(("/", os.sep))
    return Path(path or "", file_name if is_folder else "")


def _protect(version: str | None, target: Path) -> None:
    """An export replaces only an earlier export, which its manifest tells."""
    if target.exists() and bare_name(target) == version and read_manifest(target) is None:
        raise JudgingError(
            f"{target} is named as the base qrels, which never change. Write the export to another file."
        )
    with suppress(InputError):
        if target.is_file() and outputs.holds_something(target) and read_manifest(target) is None:
            raise outputs.refusal(target, "an export with its manifest beside it")


def _protect_other_export(state: State, target: Path) -> None:
    """Each workspace numbers its own versions, so a name that the user did not choose may be taken."""
    with suppress(InputError):
        if target.exists() and (found := read_manifest(target)):
            same_runs = list(found[0].source_hashes) == state.record.provenance.source_hashes
            if not same_runs or found[0].log_position > len(state.logged):
                raise JudgingError(
                    Message(
                        f"{target} holds grades that this workspace may lack, from a comparison named "
                        f"{found[0].comparison!r}. Name a file with ",
                        Action("export", (shlex.quote(state.record.name), Option("o", "FILE"))),
                        ", be it this one.",
                    )
                )


def _rows(state: State, grades: Grades, *, with_text: bool) -> list[ExportRow]:
    pairs = [(query_id, doc_id) for query_id, row in grades.items() for doc_id in row]
    rows, by_model = [], state.contents.base_by_model | state.models.unchecked
    for pair, row in zip(pairs, state.contents.rows(pairs, with_text=with_text), strict=True):
        deciders = state.standing(pair).deciders
        rows.append(
            replace(
                row,
                grade=grades[pair[0]][pair[1]],
                labellers=", ".join(event.labeller for event in deciders),
                note=" | ".join(event.note for event in deciders if event.note),
                origin=(deciders[0].origin or state.record.version)
                if deciders
                else state.record.base_name or "",
                source=deciders[0].source if deciders else MODEL if pair in by_model else "",
            )
        )
    return rows


def _manifest(state: State, rows: int, with_base: bool) -> Manifest:
    record, settings, provenance = state.record, state.settings, state.record.provenance
    standings = state.standings.values()
    evidence, selection = state.evidence(), state.selection
    people = evidence.by_people
    return Manifest(
        version=record.version,
        diff_only=True,
        comparison=record.name,
        baseline=record.baseline_name,
        baseline_hash=provenance.judged_hashes[0],
        candidate=record.candidate_name,
        candidate_hash=provenance.judged_hashes[1],
        base_version=record.base_name,
        base_hash=fingerprints.of_grades(state.contents.stored_base[0]) if record.base_hash else None,
        with_base=with_base,
        depth=settings.depth,
        scale=settings.scale.grades,
        scope=settings.scope,
        unit=provenance.unit,
        parent_separator=provenance.parent_separator,
        gain=settings.gain,
        relevant_from=settings.relevant_from,
        query_ids=tuple(state.contents.query_ids) if provenance.own_queries else None,
        source_hashes=tuple(provenance.source_hashes),
        runs={run.name: run.judged_hash for run in record.runs} if len(record.runs) > 2 else {},
        log_position=len(state.logged),
        picked=_by_query(evidence.picked),
        blanks=_listed(people.passed_over & selection.blanks),
        unresolved=_listed(people.passed_over - selection.blanks),
        requeued=_listed(people.requeued),
        guide=evidence.guide,
        counts={
            "queries": len(state.contents.query_ids),
            "grades": rows,
            "diff_only_grades": sum(map(len, state.graded.values())),
            "model_grades": sum(bool(one.deciders) and one.deciders[0].source == MODEL for one in standings),
            "queued": len(state.queued()),
            "skipped": sum(standing.skipped for standing in standings),
            "disputed": sum(standing.disputed for standing in standings),
        },
    )


def _by_query(values: Mapping[Pair, int]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for (query_id, doc_id), value in sorted(values.items()):
        found.setdefault(query_id, {})[doc_id] = value
    return found


def _listed(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    return {query_id: list(row) for query_id, row in _by_query(dict.fromkeys(pairs, 0)).items()}


def _write_runs(state: State, target: Path) -> tuple[Path, ...]:
    provenance, contents = state.record.provenance, state.contents
    if provenance.unit != CHUNK and not provenance.rolled_up:
        return ()
    written = []
    for place, tag in enumerate(contents.run_names):
        # A run's name may hold what a file's cannot, so its number keeps the files apart.
        role = f"{place + 1}-{_NOT_IN_FILE_NAMES.sub('_', tag)[:60]}"
        role = role if len(contents.runs) > 2 else ("baseline", "candidate")[place]
        path, run = target.with_name(f"{bare_name(target)}.{role}.trec"), contents.rankings(place)
        try:
            exports.write_run(path, run, tag)
        except StorageError:
            # JSON holds the ids that TREC cannot.
            exports.write_run(path := path.with_suffix(".json"), run, tag)
        written.append(path)
    return tuple(written)


def _about_gaps(state: State) -> tuple[str, ...]:
    queued, ungraded = len(state.queued()), len(state.ungraded())
    warnings = []
    if unchecked := len(state.models.unchecked):
        warnings.append(
            f"These runs' scores rest on {counted(unchecked, 'model-labelled pair')}. "
            "The manifest marks those in the file, so keep the two together."
        )
    if queued:
        warnings.append(f"{counted(queued, 'pair')} still to grade. Scorers will count them as 0.")
    if ungraded > queued:
        warnings.append(f"{counted(ungraded - queued, 'pair')} left out: skipped or disputed.")
    return tuple(warnings)
