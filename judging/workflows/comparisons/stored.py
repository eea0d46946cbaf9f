"""Inputs that are already in the workspace, picked by name."""

from dataclasses import replace
from typing import Any

from judging.errors import JudgingError, unknown_name
from judging.inputs.sources import CHUNK, ROLES, Sources, Stored, StoredRun, path_of
from judging.state.contents import Contents
from judging.state.log import find_record
from storage.formats.records import Corpus, Manifest, Qrels, QuerySet, Reading
from storage.repositories import comparisons, inputs
from storage.workspace import Workspace

_KINDS = {"baseline": "run", "candidate": "run", "qrels": "qrels", "queries": "queries"}
_LAYOUT = "stored in the workspace"


def names(workspace: Workspace) -> dict[str, tuple[str, ...]]:
    if not workspace.exists():
        return dict.fromkeys([*_KINDS.values(), "docs"], ())
    with workspace.database.transaction() as connection:
        found = {kind: tuple(inputs.named(connection, kind)) for kind in dict.fromkeys(_KINDS.values())}
        records = comparisons.newest_first(connection)
    return found | {"docs": tuple(record.name for record in records if record.provenance["has_texts"])}


def resolve(workspace: Workspace, sources: Sources) -> Sources:
    """Loads each input that is `Stored`, or that is no file but a stored input's name."""
    loaded: dict[str, Any] = {}
    for role in ROLES:
        source, kind = sources.of(role), _KINDS.get(role, "docs")
        if isinstance(source, Stored):
            loaded[role] = _load(workspace, kind, source.name)
        elif (path := path_of(source)) and not path.exists() and workspace.exists():
            if str(source) in names(workspace)[kind]:
                loaded[role] = _load(workspace, kind, str(source))
            elif kind == "qrels":
                _refuse_diff_only(workspace, str(source))
    return replace(sources, **loaded)


def _refuse_diff_only(workspace: Workspace, name: str) -> None:
    with workspace.database.transaction() as connection:
        owners = [record.name for record in comparisons.newest_first(connection) if record.version == name]
    if owners:
        raise JudgingError(
            f"{name} is diff-only: it belongs to the comparison {owners[0]!r}. Take over the grades that "
            "apply with --reuse, or make a main version of it with `diffset promote`."
        )


def _refuse_renamed(workspace: Workspace, name: str) -> None:
    with workspace.database.transaction() as connection:
        records = comparisons.newest_first(connection)
    for record in records:
        origin = record.provenance
        renamed = origin["unit"] == CHUNK and origin["judged_hashes"][1] != origin["source_hashes"][1]
        if renamed and record.candidate_name == name != record.baseline_name:
            raise JudgingError(
                f"The run {name} is stored with the ids that {record.name!r} judged its chunks under, "
                "which stand for other texts elsewhere. Give its file."
            )


def _load(workspace: Workspace, kind: str, name: str) -> StoredRun | Qrels | QuerySet | Corpus:
    workspace.require()
    if kind == "docs":
        return _texts_of(workspace, name)
    with workspace.database.transaction() as connection:
        known = inputs.named(connection, kind)
    if name not in known:
        raise unknown_name(f"stored {kind}", name, known)
    record = known[name]
    reading = Reading(name, name, _LAYOUT, record.details["rows"])
    if kind == "run":
        _refuse_renamed(workspace, name)
        rankings = inputs.load_run(workspace.bulk, record.hash)
        return StoredRun(
            rankings, reading, rolled_up=record.details["rolled_up"], cut_at=record.details["cut_at"]
        )
    if kind == "queries":
        return QuerySet(inputs.load_queries(workspace.bulk, record.hash), reading)
    grades, text_hashes = inputs.load_qrels(workspace.bulk, record.hash)
    manifest = record.details.get("manifest")
    return Qrels(grades, reading, Manifest(**manifest) if manifest else None, text_hashes)


def _texts_of(workspace: Workspace, comparison: str) -> Corpus:
    with workspace.database.transaction() as connection:
        contents = Contents(workspace.bulk, find_record(connection, comparison))
    texts = contents.texts(contents.text_hashes)
    documents = {doc_id: document for (_, doc_id), document in texts.items()}
    # Passages that were gathered for one query are no text for another.
    for (_, doc_id), document in texts.items():
        if documents.get(doc_id) != document:
            documents.pop(doc_id, None)
    return Corpus(documents, Reading(comparison, comparison, _LAYOUT, len(documents)))
