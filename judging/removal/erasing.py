"""Erasing texts from a whole workspace. A mark with the text's hash takes each one's place, so the grades still fit."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from judging.errors import Action, JudgingError, Message, Option, counted, some
from judging.evaluation.pictures import STORED
from judging.removal.tracing import Traces, in_captures, trace
from judging.state.pool_index import Access, indexed_logs, query_hash
from judging.state.replacing import about_copies, copies_holding
from storage import erased, fingerprints
from storage.engine import Connection
from storage.errors import StorageError
from storage.formats.records import Query
from storage.workspace import backups
from storage.workspace.bulk import BulkStore, Row, Staging
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, inputs, model_replies, removal, tunings
from storage.workspace.repositories.comparisons import ComparisonRecord
from storage.workspace.repositories.provenance import stored_caveats

# What a damaged backup, or a lack of room for it, can raise.
_UNUSABLE = StorageError, OSError, ValueError
# The comparisons, and the files of all query sets.
_Stored = tuple[list[ComparisonRecord], set[str]]


@dataclass(frozen=True)
class Erasure:
    # The ids whose texts go: those that were asked for, their chunks, and others with the same words.
    docs: tuple[str, ...]
    queries: tuple[str, ...]
    texts: int
    # Notes and models' reasons on those pairs, which may quote them.
    notes: int
    comparisons: tuple[str, ...]
    # Older backups and bundles that still hold one of the texts.
    backups: tuple[str, ...] = ()
    # The copies that restores and upgrades have left in the workspace's backups/.
    rewritten: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    erased: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def what_goes(self) -> list[str]:
        if not (self.texts or self.notes or self.rewritten):
            return ["Nothing: the workspace no longer holds these texts."]
        of = [
            f"{counted(len(ids), *nouns)} ({some(ids, 10)})"
            for ids, nouns in ((self.docs, ("document",)), (self.queries, ("query", "queries")))
            if ids
        ]
        where = f", in {some(self.comparisons, 10)}" if self.comparisons else ""
        return [
            f"The texts of {' and '.join(of)}{where}.",
            *([f"{counted(self.notes, 'note')} that may quote them."] if self.notes else []),
            *(f"The same in {path}, which a restore kept." for path in self.rewritten),
            *(f"The whole of {path}, which an upgrade kept." for path in self.deleted),
            "The ids and the grades stay, and still count wherever they do now. Ungraded pairs leave the queue.",
        ]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def erase(workspace: Workspace, doc_ids: Set[str], query_ids: Set[str], dry_run: bool) -> Erasure:
    if not doc_ids and not query_ids:
        raise JudgingError(Message("Say what to erase, with ", Option("doc"), " or ", Option("query"), "."))
    ids = doc_ids, query_ids
    replaced = {path: _look_into(workspace, path, *ids) for path in backups.kept_by_restores(workspace)}
    traces = _traced(workspace, *ids)[1]
    captured = in_captures(workspace.captures, *ids)
    _require_found(traces.found.union(captured, *(one.found for one in replaced.values())), *ids)
    holding = copies_holding(workspace, traces.documents, traces.queries, *ids)
    plan = _plan(workspace, traces, *ids)
    to_rewrite = [
        path for path, one in replaced.items() if one.texts or one.notes or path.resolve() in holding
    ]
    # The copy that an upgrade keeps has no texts, but it has the notes. Without the texts' files it is of no use.
    to_delete = sorted(workspace.path.glob("backups/format-*.duckdb")) if plan.texts or plan.notes else []
    plan = replace(
        plan,
        texts=max([plan.texts, len(captured), *(one.texts for one in replaced.values())]),
        rewritten=tuple(map(str, to_rewrite)),
        deleted=tuple(map(str, to_delete)),
    )
    warnings = list(plan.warnings)
    if dry_run:
        holding = [path for path in holding if path not in map(Path.resolve, to_rewrite)]
    else:
        warnings += _erase_from(workspace, *ids)
        shutil.rmtree(workspace.captures, ignore_errors=True)
        for path in to_delete:
            path.unlink(missing_ok=True)
        for path in to_rewrite:
            try:
                with backups.opened(path, workspace) as copy:
                    _erase_from(copy, *ids)
                    backups.write(path, copy, backups.data_of(copy))
                holding = [other for other in holding if other != path.resolve()]
            except _UNUSABLE:
                holding = sorted({*holding, path.resolve()})
        plan = replace(
            plan, rewritten=tuple(str(path) for path in to_rewrite if path.resolve() not in holding)
        )
    return replace(
        plan,
        backups=tuple(map(str, holding)),
        erased=not dry_run,
        warnings=(*about_copies(holding, "what is erased"), *warnings),
    )


class _Held(NamedTuple):
    found: Set[tuple[str, str]] = frozenset()
    texts: int = 0
    notes: int = 0


def _look_into(workspace: Workspace, backup: Path, doc_ids: Set[str], query_ids: Set[str]) -> _Held:
    with suppress(*_UNUSABLE), backups.opened(backup, workspace) as copy:
        traces = _traced(copy, doc_ids, query_ids)[1]
        plan = _plan(copy, traces, doc_ids, query_ids)
        return _Held(traces.found, plan.texts, plan.notes)
    return _Held()


def _traced(workspace: Workspace, doc_ids: Set[str], query_ids: Set[str]) -> tuple[_Stored, Traces]:
    with workspace.database.transaction() as connection:
        stored = _stored(connection)
    return stored, trace(workspace.bulk, *stored, doc_ids, query_ids)


def _erase_from(workspace: Workspace, doc_ids: Set[str], query_ids: Set[str]) -> list[str]:
    # An event that is indexed after its text is gone would not find its likeness.
    indexed_logs(Access.to(workspace))
    while True:
        stored, traces = _traced(workspace, doc_ids, query_ids)
        records, query_files = stored
        with workspace.bulk.staging() as staging:
            rewrite = _rewriter(workspace.bulk, staging, traces)
            changed = [_without_texts(record, rewrite, traces) for record in records]
            changed = [
                after if after == before else _without_unused_pictures(after, staging)
                for before, after in zip(records, changed, strict=True)
            ]
            new_files = {file: rewrite("queries", file, "") for file in query_files}
            with workspace.database.transaction() as connection:
                if _stored(connection) != stored:
                    # Another process has stored something meanwhile, which may hold the texts too.
                    continue
                workspace.ask_for_cleanup()
                with staging.published():
                    for record in changed:
                        comparisons.update(connection, record)
                    for before, after in new_files.items():
                        removal.repoint_inputs(connection, "queries", before, after)
                    _forget_quotations(connection, traces, doc_ids, query_ids)
        return workspace.clean_up()


def _stored(connection: Connection) -> _Stored:
    records, named = comparisons.newest_first(connection), inputs.named(connection, "queries").values()
    return records, {*(record.queries_hash for record in records), *(one.hash for one in named)}


def _require_found(found: Set[tuple[str, str]], doc_ids: Set[str], query_ids: Set[str]) -> None:
    """A slip in an id must not pass for an erasure."""
    for kind, noun, ids in (("doc", "document", doc_ids), ("query", "query", query_ids)):
        if unknown := sorted(one for one in ids if (kind, one) not in found):
            raise JudgingError(
                Message(
                    f"The workspace holds no text for the {noun} id {some(map(repr, unknown))}. Nothing was erased. "
                    "Check the spelling. An id itself goes only with its comparison, by ",
                    Action("delete"),
                    ".",
                ),
                code="nothing_to_erase",
            )


def _plan(
    workspace: Workspace,
    traces: Traces,
    doc_ids: Set[str],
    query_ids: Set[str],
) -> Erasure:
    with workspace.database.transaction() as connection:
        notes = _notes_about(connection, traces, doc_ids, query_ids)
        records = comparisons.newest_first(connection)
    queries = set(query_ids).union(*traces.query_ids.values())
    warnings: list[str] = []
    if same := sorted(queries & {one.text for one in traces.queries.values()}):
        warnings.append(
            Message(
                f"The id of {counted(len(same), 'query', 'queries')} is also its text, and ids stay. "
                "They go only with their comparisons, by ",
                Action("delete"),
                ".",
            )
        )
    return Erasure(
        docs=tuple(sorted(set(doc_ids).union(*traces.doc_ids.values()))),
        queries=tuple(sorted(queries)),
        texts=sum(not one.is_erased for one in traces.documents.values())
        + sum(not erased.hash_in(one.text or one.description) for one in traces.queries.values()),
        notes=len(notes),
        comparisons=tuple(
            one.name for one in records if traces.doc_ids.get(one.uid) or traces.query_ids.get(one.uid)
        ),
        warnings=tuple(warnings),
    )


def _notes_about(
    connection: Connection, traces: Traces, doc_ids: Set[str], query_ids: Set[str]
) -> list[tuple[str, str]]:
    passages = traces.passages
    return [
        (uid, request_id)
        for uid, request_id, query_id, doc_id, text_hash, note in removal.notes(connection)
        if text_hash in traces.documents
        or doc_id in doc_ids
        or query_id in query_ids
        or query_id in traces.query_ids.get(uid, ())
        or any(passage in note for passage in passages)
    ]


def _forget_quotations(
    connection: Connection, traces: Traces, doc_ids: Set[str], query_ids: Set[str]
) -> None:
    removal.clear_notes(connection, _notes_about(connection, traces, doc_ids, query_ids))
    model_replies.forget(
        connection,
        query_ids=query_ids,
        doc_ids=doc_ids,
        query_hashes=[fingerprints.of_text(query.text) for query in traces.queries.values()],
        text_hashes=traces.documents,
    )
    removal.forget_likenesses(connection, traces.documents)
    removal.forget_summaries(connection)
    tunings.forget_remarks(connection)


# Takes a bulk file's kind and hash, and for a display file its pool file's. Gives the hash without the texts.
_Rewrite = Callable[[str, str, str], str]


def _rewriter(store: BulkStore, staging: Staging, traces: Traces) -> _Rewrite:
    @cache
    def rewrite(kind: str, file: str, pool_file: str) -> str:
        if not (traces.queries if kind == "queries" else traces.documents):
            return file
        if kind == "texts" and traces.documents.keys().isdisjoint(store.keys(kind, file)):
            return file
        text_hashes = inputs.load_pool(store, pool_file) if pool_file else {}
        return staging.add(kind, _rows_without(kind, store.rows(kind, file), traces, text_hashes))

    return rewrite


def _rows_without(
    kind: str, rows: Iterator[Row], traces: Traces, text_hashes: Mapping[tuple[str, str], str]
) -> Iterator[Row]:
    for row in rows:
        if kind == "queries" and (key := query_hash(Query(*row[1:4]))) in traces.queries:
            text, description = (erased.mark(key), "") if row[1].strip() else ("", erased.mark(key))
            yield row[0], text, row[2], description, *row[4:]
        elif kind == "texts" and row[0] in traces.documents:
            # Without a body it must stay without one, or it would pass for other ids with its title.
            title, text = ("", erased.mark(row[0])) if row[2].strip() else (erased.mark(row[0]), "")
            yield row[0], title, text, _in_place_of(row[3])
        elif kind == "display" and text_hashes.get(row[:2]) in traces.documents:
            yield *row[:2], _in_place_of(row[2] + row[3]), "", ""
        elif kind == "passages" and row[2] in traces.documents:
            yield *row[:3], _in_place_of(row[3] + row[4]), "", ""
        else:
            yield row


def _without_unused_pictures(record: ComparisonRecord, staging: Staging) -> ComparisonRecord:
    provenance, store = record.provenance, staging.as_published
    if not provenance.display_hash:
        return record
    shown = {row[3].removeprefix(STORED) for row in store.rows("display", provenance.display_hash)}
    files = {}
    for digit, file in provenance.picture_files.items():
        if (held := store.keys("pictures", file)) <= shown:
            files[digit] = file
        elif held & shown:
            files[digit] = staging.add(
                "pictures", (row for row in store.rows("pictures", file) if row[0] in shown)
            )
    return record._replace(provenance=provenance.changed(picture_files=files))


def _in_place_of(links: str) -> str:
    """Two products with one text are still told apart."""
    return links if not links or erased.hash_in(links) else erased.mark(fingerprints.of_text(links))


def _without_texts(record: ComparisonRecord, rewrite: _Rewrite, traces: Traces) -> ComparisonRecord:
    provenance, texts_hash = record.provenance, rewrite("texts", record.texts_hash, "")
    if texts_hash != record.texts_hash:
        display = provenance.display_hash
        provenance = provenance.changed(
            runs=tuple(
                structs.replace(
                    run, passages_hash=run.passages_hash and rewrite("passages", run.passages_hash, "")
                )
                for run in provenance.runs
            ),
            display_hash=display and rewrite("display", display, record.pool_hash),
            erased_texts=tuple(sorted({*provenance.erased_texts, *traces.held[record.uid]})),
        )
    quoted = [*traces.passages, *(repr(query.text) for query in traces.queries.values() if query.text)]
    caveats = [caveat for caveat in provenance.caveats if not any(words in caveat for words in quoted)]
    return record._replace(
        queries_hash=rewrite("queries", record.queries_hash, ""),
        texts_hash=texts_hash,
        provenance=provenance.changed(caveat_parts=stored_caveats(caveats)),
    )
