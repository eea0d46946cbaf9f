"""Running the user's retriever over the queries, into a run folder."""

import asyncio
import inspect
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judging.core.measures import MAX_CUTOFF
from judging.errors import JudgingError, counted, some
from judging.inputs.run_folders import Location, MeasuredRun, queries_hash
from judging.workflows.baselines.retrievers import Hit, Retriever, amount, guarded, read_answer
from judging.workflows.baselines.summary import Summary, corpus_snapshot_of, summarise_costs
from storage.formats.gate import stamps
from storage.formats.records import (
    DEFAULT_OPTIONS,
    Document,
    Progress,
    Query,
    ReadOptions,
    Source,
    no_progress,
)
from storage.formats.retrieval.queries import read_queries
from storage.formats.run_folders import writing as run_folders
from storage.formats.run_folders.costs import Request, write_costs
from storage.formats.run_folders.journal import Journal, open_journal
from storage.formats.run_folders.layout import locate
from storage.formats.run_folders.manifests import RunManifest, write_run_manifest

DEFAULT_RESULTS = 100
MAX_REPEATS = 1_000
_HASH_IN_ID = 8


@dataclass(frozen=True)
class _Plan:
    retriever: Retriever
    arguments: Mapping[str, Any]
    k: int
    repeat: int
    texts: bool


def capture(
    retriever: str | Callable[..., Any],
    queries: Source,
    out: Location,
    *,
    settings: Mapping[str, Any] | None = None,
    k: int = DEFAULT_RESULTS,
    corpus: Location | None = None,
    corpus_snapshot: str | None = None,
    index_size_bytes: int | None = None,
    repeat: int = 1,
    texts: bool = True,
    restart: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> Summary:
    """Calls `retriever(text, k=k, **settings)` for each query, and times `repeat` calls of each.

    `queries` may be a baseline folder. After a failure, the same call goes on where it stopped.
    """
    if not (1 <= k <= MAX_CUTOFF and 1 <= repeat <= MAX_REPEATS):
        raise JudgingError(f"Give k from 1 to {MAX_CUTOFF:,}, and repeat from 1 to {MAX_REPEATS:,}.")
    settings = _storable(settings or {})
    query_set = read_queries(_queries_of(queries), options)
    found = Retriever.find(retriever)
    plan = _Plan(found, found.arguments(settings, k), k, repeat, texts)
    snapshot = corpus_snapshot_of(corpus, corpus_snapshot) or found.companion("corpus_snapshot", settings)
    snapshot = None if snapshot is None else str(snapshot)
    own = {"retriever": found.name, "k": k, "queries_hash": queries_hash(query_set.queries)}
    folder = Path(out)
    with open_journal(folder) as journal:
        if restart:
            journal.discard()
        described = {**own, "settings": settings, "corpus": snapshot, "repeat": repeat, "texts": texts}
        answers = {entry["query_id"]: entry for entry in journal.resume(described)}
        resumed = len(answers)
        _ask_the_rest(plan, query_set.queries, answers, journal, progress)
        size = found.companion("index_size_bytes", settings) if index_size_bytes is None else index_size_bytes
        figures = {} if size is None else {"index_size_bytes": amount("index_size_bytes", size)}
        warnings = [*query_set.reading.warnings, *_write(folder, answers)]
        own["captured_at"] = stamps.now().isoformat()
        write_run_manifest(folder, RunManifest(settings, snapshot, figures, own))
        journal.discard()
    if resumed:
        warnings.append(f"Resumed: {counted(resumed, 'answer')} came from the earlier attempt.")
    values = summarise_costs(MeasuredRun.open(folder, DEFAULT_OPTIONS), query_set.queries)
    return Summary(folder, len(answers), values, settings, snapshot, tuple(warnings))


def _storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As a replay will read them back."""
    if "k" in settings:
        raise JudgingError("k is the number of results, and no setting. Give it with -k.")
    try:
        stored: dict[str, Any] = json.loads(json.dumps(dict(settings), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise JudgingError(f"Settings are stored as JSON, and these cannot be: {error}.") from None
    return stored


def _queries_of(source: Source) -> Source:
    if not (isinstance(source, str | Path) and Path(source).is_dir()):
        return source
    if (file := locate(source).queries) is None:
        raise JudgingError(f"{source} holds no queries.* file. Name a queries file, or a baseline folder.")
    return file


def _ask_the_rest(
    plan: _Plan,
    queries: Mapping[str, Query],
    answers: dict[str, dict[str, Any]],
    journal: Journal,
    progress: Progress,
) -> None:
    waiting = [query_id for query_id in queries if query_id not in answers]
    loop, loop_thread = asyncio.Runner(), ThreadPoolExecutor(1)

    def on_loop(step: Callable[..., Any], *arguments: Any) -> Any:
        # A notebook's thread already runs a loop. Anywhere else, staying on this thread lets Ctrl-C cancel.
        return loop_thread.submit(step, *arguments).result() if _loop_is_running() else step(*arguments)

    def call(text: str) -> Any:
        answer = plan.retriever.function(text, **plan.arguments)
        if inspect.iscoroutine(answer):
            answer = on_loop(loop.run, answer)
        # A generator does its work as it is read, which has to be on the clock.
        return list(answer) if isinstance(answer, Iterator) else answer

    try:
        for query_id in waiting:
            progress(f"Query {len(answers) + 1:,} of {len(queries):,}", len(answers) / len(queries))
            # The first call often loads an index or opens a connection, so it is not timed.
            entry = _ask(plan, call, queries[query_id].text, warm_up=query_id == waiting[0])
            answers[query_id] = {"query_id": query_id, **entry}
            journal.add(answers[query_id])
    except JudgingError as error:
        raise JudgingError(
            f"At query {query_id!r}: {error} {len(answers):,} of {len(queries):,} answers are saved: "
            "run the same command again to go on."
        ) from error
    finally:
        on_loop(loop.close)
        loop_thread.shutdown()


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _ask(plan: _Plan, call: Callable[[str], Any], text: str, *, warm_up: bool) -> dict[str, Any]:
    costs = []
    for _ in range(plan.repeat + warm_up):
        start = time.perf_counter()
        answer = guarded(plan.retriever.name, lambda: call(text))
        latency_ms = round((time.perf_counter() - start) * 1000, 4)
        hits, tokens = read_answer(answer)
        costs.append((latency_ms, tokens))
    kept = [hit if plan.texts else Hit(hit.doc_id, hit.score, parent_id=hit.parent_id) for hit in hits]
    return {"hits": kept[: plan.k], "costs": costs[warm_up:]}


def _write(folder: Path, answers: Mapping[str, Mapping[str, Any]]) -> list[str]:
    found = {query_id: [Hit(*hit) for hit in entry["hits"]] for query_id, entry in answers.items()}
    hits = {query_id: _once_each(row) for query_id, row in _as_passages(found).items()}
    every = [hit for row in hits.values() for hit in row]
    run_folders.write_results(
        folder,
        {query_id: [hit.doc_id for hit in row] for query_id, row in hits.items()},
        {hit.doc_id: hit.parent_id for hit in every if hit.parent_id},
        {query_id: [hit.score for hit in row if hit.score is not None] for query_id, row in hits.items()},
    )
    run_folders.write_documents(
        folder, {hit.doc_id: _document(hit) for hit in every if hit.text or hit.title}
    )
    write_costs(folder, [Request(key, *cost) for key, entry in answers.items() for cost in entry["costs"]])
    empty = [query_id for query_id, row in hits.items() if not row]
    repeating = [query_id for query_id, row in hits.items() if len(row) < len(found[query_id])]
    faults = {"nothing": empty, "a result twice, which keeps its best place,": repeating}
    return [
        f"The retriever returned {fault} for {counted(len(query_ids), 'query', 'queries')} ({some(query_ids)})."
        for fault, query_ids in faults.items()
        if query_ids
    ]


def _document(hit: Hit) -> Document:
    return Document(hit.text, hit.title, hit.url, hit.parent_id)


def _once_each(hits: Sequence[Hit]) -> list[Hit]:
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.doc_id, hit)
    return list(first.values())


def _as_passages(found: dict[str, list[Hit]]) -> dict[str, list[Hit]]:
    """Where one id comes back with several texts, each is a passage of it, and gets an id of its own."""
    texts: dict[str, tuple[str, str]] = {}
    every = (hit for row in found.values() for hit in row)
    if all(texts.setdefault(hit.doc_id, (hit.title, hit.text)) == (hit.title, hit.text) for hit in every):
        return found
    return {query_id: [_passage(hit) for hit in row] for query_id, row in found.items()}


def _passage(hit: Hit) -> Hit:
    doc_id = f"{hit.doc_id}~{_document(hit).text_hash[:_HASH_IN_ID]}"
    return hit._replace(doc_id=doc_id, parent_id=hit.parent_id or hit.doc_id)
