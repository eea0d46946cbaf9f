"""Storing a draft: as a new comparison, or over the one that it repeats."""

import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from msgspec import structs

from judging.comparisons import stored
from judging.comparisons.catalogue import Catalogue
from judging.comparisons.drafts import Draft
from judging.comparisons.files import Files, store_rows
from judging.errors import JudgingError, Message, Option
from judging.evaluation.grades import Ledger
from judging.evaluation.names import checked_name, checked_version, first_free
from judging.evaluation.scale import Scale
from judging.evaluation.settings import Changes, Settings
from judging.inputs.naming import printable
from judging.inputs.sources import CHUNK
from judging.state.comparison import State, load_state, snapshot
from judging.state.contents import Contents
from judging.state.log import open_log
from judging.state.offers import with_pool
from judging.state.pool_index import query_hash
from judging.state.replacing import Replacement
from judging.state.settings_check import have_weights, require_fit, require_for_answers
from storage.formats.records import Query
from storage.rankings import SEPARATOR
from storage.workspace.bulk import hash_rows
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.inputs import InputRecord
from storage.workspace.repositories.provenance import Provenance, RunRecord, stored_caveats


def check_names(name: str | None, version: str | None) -> tuple[str | None, str | None]:
    return (
        None if name is None else checked_name("comparison", name),
        None if version is None else checked_version(version),
    )


def changed_settings(state: State, changes: Changes, queries: Mapping[str, Query] | None = None) -> Settings:
    """`queries` are those that are about to replace the comparison's."""
    settings = state.settings
    if state.record.of_answers:
        require_for_answers(changes)
    if queries and have_weights(queries) and not have_weights(state.contents.queries):
        settings = settings.changed({"weighted": True})
    settings = settings.changed(changes)
    require_fit(
        settings, changes, state.contents.queries if queries is None else queries, state.record.of_answers
    )
    if settings.scale.grades != state.settings.scale.grades and _has_own_grades(state):
        raise JudgingError(
            f"{state.record.name!r} has grades on its present scale, so only the levels' wording can change. "
            "For another scale, create a comparison under another name."
        )
    return settings


def _has_own_grades(state: State) -> bool:
    ledger = Ledger(state.contents.text_hashes)
    ledger.add(state.logged)
    return any(
        standing.votes or standing.deciders or standing.model_answers or standing.withdrawn_answers
        for standing in ledger.standings.values()
    )


def foresee(
    workspace: Workspace,
    draft: Draft,
    name: str | None,
    version: str | None,
    changes: Changes,
) -> State:
    """The comparison as `save` would leave it."""
    name, version = check_names(name, version)
    catalogue = Catalogue.of(workspace)
    draft, earlier = _with_earlier_texts(workspace, draft, catalogue.repeated_by(draft, name, version))
    files = store_rows(draft, lambda kind, rows: hash_rows(rows))
    record = record_of(catalogue, draft, files, name, version, changes, earlier)
    return _state(workspace, draft, record, earlier)


def save(
    workspace: Workspace,
    draft: Draft,
    name: str | None,
    version: str | None,
    changes: Changes,
    warn: Callable[[Iterable[str]], None] = lambda warnings: None,
) -> State:
    """`warn` is told what still holds the texts that a repeat has replaced."""
    replacement = Replacement(workspace)
    name, version = check_names(name, version)
    catalogue = Catalogue.of(workspace)
    draft, earlier = _with_earlier_texts(workspace, draft, catalogue.repeated_by(draft, name, version))
    if earlier is None:
        Settings.at_depth(draft.runs.depth).changed(changes)
    draft = stored.with_pictures(workspace, draft)
    with workspace.bulk.staging() as staging:
        files = store_rows(draft, staging.add)
        with workspace.database.transaction() as connection:
            # Read again, since another process may have taken a name, or graded, while the files were written.
            catalogue = Catalogue.read(connection)
            earlier = None
            if repeated := catalogue.repeated_by(draft, name, version):
                with open_log(workspace, repeated.name) as log:
                    earlier = snapshot(log)
            record = record_of(catalogue, draft, files, name, version, changes, earlier)
            with staging.published():
                catalogue.store_new_names(connection)
                (comparisons.update if earlier else comparisons.insert)(connection, record)
                if earlier:
                    replacement.record(connection, earlier.record, record)
    warn(replacement.finish())
    return _state(workspace, draft, record, earlier)


def _with_earlier_texts(
    workspace: Workspace, draft: Draft, repeated: ComparisonRecord | None
) -> tuple[Draft, State | None]:
    """A repeat that leaves out the documents or the queries file keeps those of the first time."""
    if repeated is None:
        return draft, None
    earlier = load_state(workspace, repeated.name)
    contents, runs = earlier.contents, draft.runs
    queries = dict(runs.queries) if "queries" in draft.readings else dict(contents.queries)
    for query_id, query in queries.items():
        before = contents.queries[query_id].text
        if (
            before
            and before != query.text
            and earlier.logged
            and query_hash(contents.queries[query_id]) != query_hash(query)
        ):
            raise JudgingError(
                Message(
                    f"Query {query_id!r} was {before!r} when {repeated.name!r} was graded, and is now "
                    f"{query.text!r}. Create a comparison under another name, with ",
                    Option("name"),
                    " and ",
                    Option("reuse"),
                    ".",
                )
            )
    kept = contents.texts(pair for pair in contents.text_hashes if pair not in runs.texts)
    with_passages = [
        replace(run, documents={**contents.own_documents(place)[0], **run.documents}) if kept else run
        for place, run in enumerate(runs.runs)
    ]
    runs = replace(runs, runs=tuple(with_passages), queries=queries, texts=kept | runs.texts)
    with_documents = any(role.endswith("docs") for role in draft.readings)
    source = draft.documents_source if with_documents else repeated.provenance.documents
    return replace(draft, runs=runs, documents_source=source), earlier


def _named_runs(catalogue: Catalogue, draft: Draft, files: Files) -> list[RunRecord]:
    """Each gets a name in the workspace too. Two runs go by those names, as they always have."""
    named = []
    for run, record in zip(draft.runs.runs, files.runs, strict=True):
        rows = sum(joined.count(SEPARATOR) + 1 for joined in run.lists.packed.values() if joined)
        details = {"rows": rows, "rolled_up": draft.runs.rolled_up, "cut_at": draft.runs.cut_at}
        name = catalogue.name_input("candidate", record.name, record.hash, details).name
        if name != record.name:
            keeps_its_own = len(files.runs) > 2 or draft.sources.names
            record = structs.replace(record, **{"stored_as" if keeps_its_own else "name": name})
        named.append(record)
    return named


def _named_base(catalogue: Catalogue, draft: Draft, files: Files) -> InputRecord | None:
    manifest = draft.runs.base_manifest
    details = {
        "rows": sum(map(len, draft.runs.base.values())),
        "grades_hash": draft.grades_hash,
        "manifest": asdict(manifest) if manifest and manifest.diff_only else None,
    }
    return (
        catalogue.name_input("qrels", draft.name_of("qrels"), files.qrels, details) if files.qrels else None
    )


def record_of(
    catalogue: Catalogue,
    draft: Draft,
    files: Files,
    name: str | None,
    version: str | None,
    changes: Changes,
    earlier: State | None,
) -> ComparisonRecord:
    runs = draft.runs
    named, base = _named_runs(catalogue, draft, files), _named_base(catalogue, draft, files)
    if "queries" in draft.readings:
        catalogue.name_input("queries", draft.name_of("queries"), files.queries, {"rows": len(runs.queries)})
    if earlier:
        settings = changed_settings(earlier, changes, runs.queries)
        uid, name, version, created_at = earlier.record[:4]
    else:
        scale = Scale.of_base(runs.qrels.top_grade if runs.qrels else 0)
        usual = {"weighted": have_weights(runs.queries), "scale": scale}
        settings = Settings.at_depth(runs.depth).changed(usual).changed(changes)
        require_fit(settings, changes, runs.queries)
        uid, created_at = uuid.uuid4().hex, time.time()
        others = draft.name_of("candidate") if len(named) == 2 else f"{len(named) - 1}-candidates"
        default = f"{printable(draft.name_of('baseline'))}-vs-{printable(others)}"
        name = name or first_free(default, {record.name for record in catalogue.records})
        version = catalogue.name_version(version, base.name if base else None)
    return ComparisonRecord(
        uid=uid,
        name=name,
        version=version,
        created_at=created_at,
        archived=False,
        baseline_name=named[0].name,
        candidate_name=named[1].name,
        base_name=base.name if base else None,
        baseline_hash=named[0].hash,
        candidate_hash=named[1].hash,
        queries_hash=files.queries,
        base_hash=base.hash if base else None,
        pool_hash=files.pool,
        texts_hash=files.texts,
        settings=settings.to_json(),
        provenance=Provenance(
            identity=draft.identity,
            unit="chunk" if runs.unit == CHUNK else "document",
            rolled_up=runs.rolled_up,
            parent_separator=draft.sources.parent_separator,
            cut_at=runs.cut_at,
            has_texts=bool(runs.texts),
            own_queries=runs.own_query_ids is not None,
            runs=tuple(named),
            caveat_parts=stored_caveats(draft.caveats),
            display_hash=files.display,
            picture_files=files.pictures,
            picture_hosts=draft.picture_hosts,
            documents=draft.documents_source,
            base_by_text=earlier.record.provenance.base_by_text if earlier else runs.unit == CHUNK,
            **_history(earlier.record.provenance) if earlier else {},
            erased_texts=tuple(sorted(key for key, one in draft.documents.items() if one.is_erased)),
        ),
    )


def _history(earlier: Provenance) -> dict[str, Any]:
    return {name: getattr(earlier, name) for name in ("earlier_identities", "dropped", "corrected_texts")}


def _state(workspace: Workspace, draft: Draft, record: ComparisonRecord, earlier: State | None) -> State:
    """Built from what is in memory, which saves reading the files back."""
    runs, contents = draft.runs, Contents(workspace.bulk, record)
    contents.queries, contents.diff, contents.text_hashes = runs.queries, runs.diff, draft.text_hashes
    contents.top_lists = tuple(run.lists.top(runs.depth, runs.queries) for run in runs.runs)
    contents.unsaved_texts = runs.texts
    if not record.base_hash or not workspace.bulk.path("qrels", record.base_hash).exists():
        contents.stored_base = runs.base, draft.base_text_hashes
    events = earlier.logged if earlier else ()
    state = State(record, Settings.from_json(record.settings), contents, events, {}, frozenset())
    return with_pool(workspace, state.at(len(events)))
