"""Storing a draft: as a new comparison, or over the one that it repeats."""

import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from judging.core.names import checked_name, checked_version, first_free
from judging.core.settings import Changes, Settings
from judging.errors import JudgingError
from judging.state.comparison import State, load_state, snapshot
from judging.state.contents import Contents
from judging.state.log import open_log
from judging.workflows.comparisons.catalogue import KIND_OF, Catalogue
from judging.workflows.comparisons.drafts import Draft
from storage.bulk import Row, hash_rows
from storage.rankings import SEPARATOR
from storage.repositories import comparisons, inputs
from storage.repositories.comparisons import ComparisonRecord
from storage.workspace import Workspace


def check_names(name: str | None, version: str | None) -> tuple[str | None, str | None]:
    return (
        None if name is None else checked_name("comparison", name),
        None if version is None else checked_version(version),
    )


def changed_settings(state: State, changes: Changes) -> Settings:
    settings = state.settings.changed(changes)
    if settings.scale.grades != state.settings.scale.grades and any(
        standing.votes or standing.deciders or standing.model_answers or standing.withdrawn_answers
        for standing in state.standings.values()
    ):
        raise JudgingError(
            f"{state.record.name!r} has grades on its present scale, so only the levels' wording can change. "
            "For another scale, create a comparison under another name."
        )
    return settings


def foresee(
    workspace: Workspace, draft: Draft, name: str | None, version: str | None, changes: Changes
) -> State:
    """The comparison as `save` would leave it."""
    name, version = check_names(name, version)
    catalogue = Catalogue.of(workspace)
    draft, earlier = _with_earlier_texts(workspace, draft, catalogue.repeated_by(draft, name, version))
    hashes = _store_rows(draft, lambda kind, rows: hash_rows(rows))
    record = _record(catalogue, draft, hashes, name, version, changes, earlier)
    return _state(workspace, draft, record, earlier)


def save(
    workspace: Workspace, draft: Draft, name: str | None, version: str | None, changes: Changes
) -> State:
    name, version = check_names(name, version)
    catalogue = Catalogue.of(workspace)
    draft, earlier = _with_earlier_texts(workspace, draft, catalogue.repeated_by(draft, name, version))
    if earlier is None:
        Settings.at_depth(draft.runs.depth).changed(changes)
    with workspace.bulk.staging() as staging:
        hashes = _store_rows(draft, staging.add)
        with workspace.database.transaction() as connection:
            # Read again, since another process may have taken a name, or graded, while the files were written.
            catalogue = Catalogue.read(connection)
            earlier = None
            if repeated := catalogue.repeated_by(draft, name, version):
                with open_log(workspace, repeated.name) as log:
                    earlier = snapshot(log)
            record = _record(catalogue, draft, hashes, name, version, changes, earlier)
            with staging.published():
                for named in catalogue.named.values():
                    for new in (one for one in named.values() if not one.created_at):
                        inputs.insert(connection, new.kind, new.name, new.hash, new.details)
                (comparisons.update if earlier else comparisons.insert)(connection, record)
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
        if before and before != query.text and earlier.events:
            raise JudgingError(
                f"Query {query_id!r} was {before!r} when {repeated.name!r} was graded, and is now "
                f"{query.text!r}. Create a comparison under another name, with --name and --reuse."
            )
    kept = contents.texts(pair for pair in contents.text_hashes if pair not in runs.texts)
    return replace(draft, runs=replace(runs, queries=queries, texts=kept | runs.texts)), earlier


def _store_rows(draft: Draft, store: Callable[[str, Iterable[Row]], str]) -> dict[str, str]:
    runs = draft.runs
    hashes = {
        "baseline": store("run", inputs.run_rows(runs.baseline)),
        "candidate": store("run", inputs.run_rows(runs.candidate)),
        "queries": store("queries", inputs.query_rows(runs.queries)),
        "pool": store("pool", inputs.pool_rows(draft.text_hashes)),
        "texts": store("texts", inputs.text_rows(draft.documents)),
    }
    if runs.qrels:
        hashes["qrels"] = store("qrels", inputs.qrels_rows(runs.base, draft.base_text_hashes))
    return hashes


def _details(draft: Draft, role: str) -> dict[str, Any]:
    runs = draft.runs
    if role == "queries":
        return {"rows": len(runs.queries)}
    if role == "qrels":
        manifest = runs.base_manifest
        return {
            "rows": sum(map(len, runs.base.values())),
            "grades_hash": draft.grades_hash,
            "manifest": asdict(manifest) if manifest and manifest.diff_only else None,
        }
    packed = getattr(runs, role).packed
    rows = sum(joined.count(SEPARATOR) + 1 for joined in packed.values() if joined)
    return {"rows": rows, "rolled_up": runs.rolled_up, "cut_at": runs.cut_at}


def _record(
    catalogue: Catalogue,
    draft: Draft,
    hashes: Mapping[str, str],
    name: str | None,
    version: str | None,
    changes: Changes,
    earlier: State | None,
) -> ComparisonRecord:
    runs = draft.runs
    named = {
        role: catalogue.name_input(role, draft.name_of(role), hashes[role], _details(draft, role))
        for role in KIND_OF
        if role in draft.readings
    }
    base = named.get("qrels")
    if earlier:
        settings = changed_settings(earlier, changes)
        uid, name, version, created_at = earlier.record[:4]
    else:
        settings = Settings.at_depth(runs.depth).changed(changes)
        uid, created_at = uuid.uuid4().hex, time.time()
        default = f"{draft.name_of('baseline')}-vs-{draft.name_of('candidate')}"
        name = name or first_free(default, {record.name for record in catalogue.records})
        version = catalogue.name_version(version, base.name if base else None)
    return ComparisonRecord(
        uid=uid,
        name=name,
        version=version,
        created_at=created_at,
        archived=False,
        baseline_name=named["baseline"].name,
        candidate_name=named["candidate"].name,
        base_name=base.name if base else None,
        baseline_hash=hashes["baseline"],
        candidate_hash=hashes["candidate"],
        queries_hash=hashes["queries"],
        base_hash=base.hash if base else None,
        pool_hash=hashes["pool"],
        texts_hash=hashes["texts"],
        settings=settings.to_json(),
        provenance={
            "identity": draft.identity,
            "unit": runs.unit,
            "rolled_up": runs.rolled_up,
            "parent_separator": draft.sources.parent_separator,
            "cut_at": runs.cut_at,
            "has_texts": bool(runs.texts),
            "own_queries": runs.own_query_ids is not None,
            "judged_hashes": draft.judged_hashes,
            "source_hashes": list(runs.source_hashes),
            "sources": {role: draft.folder_of(role) for role in ("baseline", "candidate")},
            "caveats": list(draft.caveats),
        },
    )


def _state(workspace: Workspace, draft: Draft, record: ComparisonRecord, earlier: State | None) -> State:
    """Built from what is in memory, which saves reading the files back."""
    runs, contents = draft.runs, Contents(workspace.bulk, record)
    contents.queries, contents.diff, contents.text_hashes = runs.queries, runs.diff, draft.text_hashes
    if not record.base_hash or not workspace.bulk.path("qrels", record.base_hash).exists():
        contents.stored_base = runs.base, draft.base_text_hashes
    events = earlier.events if earlier else ()
    return State(record, Settings.from_json(record.settings), contents, events, {}, frozenset()).at(
        len(events)
    )
