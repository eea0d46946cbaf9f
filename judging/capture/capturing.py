"""Asking an engine or a retriever every query, in one configuration or several, into run folders."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from judging.capture.configurations import Retrieved, configurations
from judging.capture.recordings import Recording
from judging.capture.retrievers import amount
from judging.capture.summary import Captured, Summary, corpus_snapshot_of, summarise_costs
from judging.capture.watching import IndexWatch
from judging.errors import JudgingError, Message, Option, counted, with_query_texts
from judging.evaluation.measures import MAX_CUTOFF
from judging.inputs.indexes import capture_caveats, index_change
from judging.inputs.run_folders import Location, MeasuredRun, queries_hash
from storage.clients.engines.errors import EngineError
from storage.clients.engines.searching import Session
from storage.clients.engines.templates import DEFAULT_RESULTS
from storage.clients.pacing import TICK_SECONDS, Pacer
from storage.errors import InputError
from storage.formats.gate import stamps
from storage.formats.records import (
    DEFAULT_OPTIONS,
    Progress,
    Query,
    QuerySet,
    ReadOptions,
    Source,
    no_progress,
)
from storage.formats.retrieval.queries import read_queries
from storage.formats.run_folders.journal import JOURNAL_NAME, open_journal
from storage.formats.run_folders.layout import locate
from storage.formats.run_folders.manifests import MANIFEST_NAME, IndexState, RunManifest, read_run_manifest
from storage.formats.run_folders.recipes import EngineSource

MAX_REPEATS = 1_000
MAX_CONCURRENCY = 64


def capture(
    retriever: str | Callable[..., Any],
    queries: Source,
    out: Location,
    *,
    settings: Mapping[str, Any] | None = None,
    k: int | None = None,
    corpus: Location | None = None,
    corpus_snapshot: str | None = None,
    index_size_bytes: int | None = None,
    repeat: int = 1,
    texts: bool = True,
    restart: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> Summary:
    """`capture_runs`, for one configuration of a retriever."""
    captured = capture_runs(**locals())
    return dataclasses.replace(captured.runs[0], warnings=captured.warnings)


def capture_runs(
    queries: "Source | QuerySet",
    out: Location,
    *,
    engine: EngineSource | None = None,
    retriever: str | Callable[..., Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    k: int | None = None,
    corpus: Location | None = None,
    corpus_snapshot: str | None = None,
    index_size_bytes: int | None = None,
    repeat: int = 1,
    concurrency: int = 1,
    rate: float | None = None,
    texts: bool = True,
    restart: bool = False,
    replace: bool = False,
    own_k: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> Captured:
    """Asks the engine, or calls `retriever(text, k=k, **settings)`, `repeat` times for each query.

    `out` becomes a run folder or, with a grid or variants, holds one for each configuration. `queries` may be
    a folder that holds them. After a failure, the same call goes on where it stopped. Without `k`, an
    engine gives as many results as its request asks for, and a retriever is asked for 100, unless
    `own_k` lets a default of its own stand.
    """
    wanted = k
    k = DEFAULT_RESULTS if k is None and retriever is not None else k
    check_amounts(k, repeat, concurrency, rate, retriever)
    query_set = queries if isinstance(queries, QuerySet) else read_queries(queries_of(queries), options)
    asked, root = query_set.queries, Path(out)
    recordings: list[Recording] = []

    def tell(step: str) -> None:
        progress(step, sum(len(one.hits) for one in recordings) / max(1, len(recordings) * len(asked)))

    with Session(Pacer(rate, tell)) as session:
        named = configurations(
            retriever, engine, settings or {}, grid or {}, wanted if own_k else k, session, options
        )
        if "" not in named and (any(root.glob("run.*")) or (root / JOURNAL_NAME).exists() or root.is_file()):
            raise JudgingError(
                f"Cannot put a grid's folders in {root}, which is a run or a file. Name a new one."
            )
        corpus_name = corpus_snapshot_of(corpus, corpus_snapshot)
        earlier = _earlier_indexes(root, engine)
        snapshots = []
        for name, one in named.items():
            recording = Recording(
                one, session.enter_context(open_journal(root / name, replace=replace)), k, texts
            )
            snapshot = corpus_name or one.companion("corpus_snapshot")
            recordings.append(recording)
            snapshots.append(None if snapshot is None else str(snapshot))
        for recording, snapshot in zip(recordings, snapshots, strict=True):
            if restart:
                recording.journal.discard()
            one = recording.configuration
            plan = {"retriever": one.name, "settings": one.settings, "engine": one.identity}
            recording.resume({**plan, "k": k, "corpus": snapshot, "repeat": repeat, "texts": texts}, asked)
        resumed = sum(len(recording.hits) for recording in recordings)
        watch = IndexWatch(recordings)
        try:
            _ask_the_rest(recordings, asked, repeat, concurrency, session.pacer, watch, tell)
            indexes = watch.finish()
            notes = [one.configuration.finish(query.text for query in asked.values()) for one in recordings]
        except EngineError as error:
            # Answers without their texts would only stand in the way of the corrected capture.
            for recording in recordings if error.code == "no_texts" and not resumed else ():
                recording.journal.discard()
            raise
        own = {"k": k, "queries_hash": queries_hash(asked), "captured_at": stamps.now().isoformat()}
        for place, (recording, index) in enumerate(zip(recordings, indexes, strict=True)):
            progress(f"Writing {recording.folder}", None)
            doubts = {
                "drift": watch.drift.get(recording),
                "keyword_only": len(recording.keyword_only) or None,
            }
            manifest = _manifest(
                recording,
                own | doubts | ({} if "" in named else {"place": place}),
                snapshots[place],
                index,
                index_size_bytes,
            )
            notes[place] += [*recording.write(asked, manifest), *capture_caveats(manifest)]
            notes[place] += _changes_since(earlier, index)
        for recording in recordings:
            recording.journal.discard()
    runs = tuple(
        Summary(
            recording.folder,
            len(asked),
            summarise_costs(MeasuredRun.open(recording.folder, DEFAULT_OPTIONS), asked),
            recording.configuration.settings,
            snapshot,
            tuple(warnings),
        )
        for recording, snapshot, warnings in zip(recordings, snapshots, notes, strict=True)
    )
    resumption = [f"Resumed: {counted(resumed, 'answer')} came from the earlier attempt."] if resumed else []
    return Captured(root, runs, (*query_set.reading.warnings, *_merged_warnings(runs), *resumption))


def check_amounts(
    k: int | None, repeat: int, concurrency: int, rate: float | None, retriever: object
) -> None:
    if not ((k is None or 1 <= k <= MAX_CUTOFF) and 1 <= repeat <= MAX_REPEATS):
        raise JudgingError(f"Give k from 1 to {MAX_CUTOFF:,}, and repeat from 1 to {MAX_REPEATS:,}.")
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise JudgingError(Message("Give ", Option("concurrency"), f" from 1 to {MAX_CONCURRENCY}."))
    if concurrency > 1 and retriever is not None:
        raise JudgingError(
            Message("A retriever is called one query at a time. Leave out ", Option("concurrency"), ".")
        )
    if rate is not None and not 0.001 <= rate < math.inf:
        raise JudgingError(Message("Give ", Option("rate"), " as a positive number of requests a second."))


def queries_of(source: Source) -> Source:
    if not (isinstance(source, str | Path) and Path(source).is_dir()):
        return source
    if (file := locate(source).queries) is None:
        raise JudgingError(f"{source} holds no queries.* file. Name a queries file, or a baseline folder.")
    return file


class _Task(NamedTuple):
    recording: Recording
    query_id: str
    query: str

    def ask(self, repeat: int) -> list[Retrieved]:
        return [self.recording.configuration.ask(self.query) for _ in range(repeat)]


def _interleaved(recordings: Sequence[Recording], queries: Mapping[str, Query]) -> Iterator[_Task]:
    """Query by query. The configurations take turns at going first, which is when the caches are cold."""
    for turn, (query_id, query) in enumerate(queries.items()):
        first = turn % len(recordings)
        for recording in (*recordings[first:], *recordings[:first]):
            if query_id not in recording.hits:
                yield _Task(recording, query_id, query.text)


def _ask_the_rest(
    recordings: Sequence[Recording],
    queries: Mapping[str, Query],
    repeat: int,
    concurrency: int,
    pacer: Pacer,
    watch: IndexWatch,
    tell: Callable[[str], None],
) -> None:
    total, done = len(recordings) * len(queries), sum(len(recording.hits) for recording in recordings)
    tasks = _interleaved(recordings, queries)
    with closing(_answering(tasks, repeat, concurrency, pacer, tell)) as answering:
        for task, answers in answering:
            tell(f"Query {done // len(recordings) + 1:,} of {len(queries):,}")
            try:
                task.recording.add(task.query_id, task.query, answers())
                watch.after(task.recording, task.query_id, task.query)
            except (JudgingError, EngineError) as error:
                if error.code in ("no_texts", "index_changed"):
                    raise
                which = f" of {task.recording.folder.name}" if len(recordings) > 1 else ""
                fault = with_query_texts(f"At query {task.query_id!r}{which}: ", queries) + error.message
                saved = f" {done:,} of {total:,} answers are saved: run the same capture again to go on."
                raise JudgingError(fault + (saved if done else ""), code="capture_failed") from error
            done += 1


def _answering(
    tasks: Iterator[_Task], repeat: int, concurrency: int, pacer: Pacer, tell: Callable[[str], None]
) -> Generator[tuple[_Task, Callable[[], list[Retrieved]]], None, None]:
    """Each task, with the call that gives its answers or raises its failure."""
    if concurrency == 1:
        yield from ((task, partial(task.ask, repeat)) for task in tasks)
        return
    running: dict[Future[list[Retrieved]], _Task] = {}
    with ThreadPoolExecutor(concurrency) as threads:
        try:
            while True:
                for task in itertools.islice(tasks, concurrency - len(running)):
                    running[threads.submit(task.ask, repeat)] = task
                if not running:
                    return
                if status := pacer.status:
                    tell(status)
                for future in wait(running, TICK_SECONDS, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result
        finally:
            if running:
                pacer.stop()


def _earlier_indexes(root: Path, engine: EngineSource | None) -> dict[str, IndexState | None]:
    """Of the captures that this one repeats, replaces or joins."""
    if engine is None:
        return {}
    folders = [root, *(path.parent for path in sorted(root.glob(f"*/{MANIFEST_NAME}")))]
    if not isinstance(engine, Mapping):
        folders.append(Path(engine) if Path(engine).is_dir() else Path(engine).parent)
    found = {}
    for folder in folders:
        with suppress(InputError):
            found[str(folder)] = read_run_manifest(locate(folder)).index
    return found


def _changes_since(earlier: Mapping[str, IndexState | None], index: IndexState | None) -> list[str]:
    for name, before in earlier.items():
        if change := index_change(before, index):
            return [f"The index has changed since {name} was captured: {change}."]
    return []


def _manifest(
    recording: Recording,
    own: Mapping[str, Any],
    snapshot: str | None,
    index: IndexState | None,
    size: int | None,
) -> RunManifest:
    one = recording.configuration
    if size is None:
        size = index.size_bytes if index else one.companion("index_size_bytes")
    figures = {} if size is None else {"index_size_bytes": amount("index_size_bytes", size)}
    return RunManifest(
        one.settings,
        snapshot,
        figures,
        {"retriever": one.name, "revision": one.revision, **own, "index": index and index._asdict()},
    )


def _merged_warnings(runs: Sequence[Summary]) -> list[str]:
    """One that holds for every run is given once, and the others with their run's name."""
    shared = [warning for warning in runs[0].warnings if all(warning in run.warnings for run in runs)]
    own = (
        f"{run.folder.name}: " + warning for run in runs for warning in run.warnings if warning not in shared
    )
    return [*shared, *own]
