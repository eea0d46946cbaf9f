"""Inputs that are already in the workspace, picked by name."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judging.errors import Action, JudgingError, Message, Option, unknown_name
from judging.inputs.sources import CHUNK, Sources, Stored, StoredRun, StoredTexts, path_of
from judging.state.contents import Contents
from judging.state.log import find_record
from storage.formats.records import Manifest, Qrels, QuerySet, Reading
from storage.formats.run_folders.layout import locate
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, inputs, pictures
from storage.workspace.repositories.inputs import InputRecord

if TYPE_CHECKING:
    from judging.comparisons.drafts import Draft

_KINDS = {"baseline": "run", "candidate": "run", "qrels": "qrels", "queries": "queries"}
LAYOUT = "stored in the workspace"


def names(workspace: Workspace) -> dict[str, tuple[str, ...]]:
    if not workspace.exists():
        return dict.fromkeys([*_KINDS.values(), "docs"], ())
    with workspace.database.transaction() as connection:
        found = {kind: tuple(inputs.named(connection, kind)) for kind in dict.fromkeys(_KINDS.values())}
        records = comparisons.newest_first(connection)
    return found | {"docs": tuple(record.name for record in records if record.provenance.has_texts)}


def resolve(workspace: Workspace, sources: Sources) -> Sources:
    """Loads each input that is `Stored`, or that is no file but a stored input's name."""
    loaded: dict[str, Any] = {}
    for role in sources.roles:
        source, kind = sources.of(role), "run" if role in sources.run_roles else _KINDS.get(role, "docs")
        if isinstance(source, Stored):
            loaded[role] = _load(workspace, kind, source.name)
        elif (path := path_of(source)) and not path.exists() and workspace.exists():
            if str(source) in names(workspace)[kind]:
                loaded[role] = _load(workspace, kind, str(source))
            elif kind == "qrels":
                _refuse_diff_only(workspace, str(source))
    return sources.with_inputs(loaded)


def _refuse_diff_only(workspace: Workspace, name: str) -> None:
    with workspace.database.transaction() as connection:
        owners = [record.name for record in comparisons.newest_first(connection) if record.version == name]
    if owners:
        raise JudgingError(
            Message(
                f"{name} is diff-only: it belongs to the comparison {owners[0]!r}. Take over the grades that "
                "apply with ",
                Option("reuse"),
                ", or make a main version of it with ",
                Action("promote"),
                ".",
            )
        )


def _load(workspace: Workspace, kind: str, name: str) -> StoredRun | Qrels | QuerySet | StoredTexts:
    workspace.require()
    if kind == "docs":
        return _texts_of(workspace, name)
    with workspace.database.transaction() as connection:
        known = inputs.named(connection, kind)
    if name not in known:
        raise unknown_name(f"stored {kind}", name, known)
    record = known[name]
    reading = Reading(name, name, LAYOUT, record.details["rows"])
    if kind == "run":
        return _run(workspace, record, reading)
    if kind == "queries":
        return QuerySet(inputs.load_queries(workspace.bulk, record.hash), reading)
    grades, text_hashes = inputs.load_qrels(workspace.bulk, record.hash)
    manifest = record.details.get("manifest")
    by_model = inputs.load_graded_by_model(workspace.bulk, record.hash)
    return Qrels(grades, reading, Manifest(**manifest) if manifest else None, text_hashes, by_model)


def _run(workspace: Workspace, stored: InputRecord, reading: Reading) -> StoredRun:
    """As the newest comparison that has texts for it holds it."""
    with workspace.database.transaction() as connection:
        records = comparisons.newest_first(connection)
    for record in sorted(records, key=lambda record: not record.provenance.has_texts):
        for place, run in enumerate(record.runs):
            if (run.stored_name, run.hash) == (stored.name, stored.hash):
                if (
                    record.provenance.unit == CHUNK
                    and run.judged_hash != run.source_hash
                    and not run.given_hash
                ):
                    raise JudgingError(
                        f"The run {stored.name} is stored with the ids that {record.name!r} judged its chunks "
                        "under, which stand for other texts elsewhere. Give its file."
                    )
                return replace(run_of(Contents(workspace.bulk, record), place), reading=reading)
    rankings = inputs.load_run(workspace.bulk, stored.hash)
    return StoredRun(
        rankings, reading, rolled_up=stored.details["rolled_up"], cut_at=stored.details["cut_at"]
    )


def run_of(contents: Contents, place: int) -> StoredRun:
    """One of a comparison's runs, under its own ids and with its own texts and passages."""
    record, provenance = contents.runs[place], contents.record.provenance
    documents, parents = contents.own_documents(place)
    rankings = contents.rankings(place) if provenance.rolled_up else contents.given(place)
    return StoredRun(
        rankings,
        Reading(record.name, record.name, LAYOUT, len(rankings)),
        parents,
        documents,
        rolled_up=provenance.rolled_up,
        cut_at=provenance.cut_at,
        record=record,
        chunks=contents.given(place) if provenance.rolled_up and record.given_hash else None,
    )


def folder_docs(run: object) -> Path | None:
    """The documents in a run's folder."""
    path = path_of(run)
    return locate(path).docs if path else None


def with_pictures(workspace: Workspace, draft: "Draft") -> "Draft":
    """With the thumbnails of texts that came from the workspace."""
    wanted = draft.picture_hashes - draft.runs.thumbnails.keys()
    if not wanted or not workspace.exists():
        return draft
    with workspace.database.transaction() as connection:
        records = comparisons.newest_first(connection)
    found = dict(draft.runs.thumbnails)
    for record in records:
        found |= pictures.load(workspace.bulk, record.provenance.picture_files, wanted - found.keys())
    return replace(draft, runs=replace(draft.runs, thumbnails=found))


def _texts_of(workspace: Workspace, comparison: str) -> StoredTexts:
    with workspace.database.transaction() as connection:
        contents = Contents(workspace.bulk, find_record(connection, comparison))
    own = [contents.own_documents(place)[0] for place in range(len(contents.runs))]
    shared = {doc_id: document for documents in own[::-1] for doc_id, document in documents.items()}
    reading = Reading(comparison, comparison, LAYOUT, len(shared))
    if all(
        shared[doc_id].text_hash == one.text_hash for documents in own for doc_id, one in documents.items()
    ):
        return StoredTexts(shared, reading)
    query_ids = tuple(contents.query_ids) if contents.record.provenance.own_queries else None
    return StoredTexts({}, reading, contents.depth, query_ids, tuple(zip(contents.runs, own, strict=True)))
