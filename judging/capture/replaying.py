"""Running a baseline's archived settings on today's corpus, to make the baseline that takes its place."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from judging.capture.capturing import capture_runs, queries_of
from judging.capture.configurations import read_recipes, require_one_source
from judging.capture.freezing import freeze, per_query_scores
from judging.capture.retrievers import Retriever
from judging.capture.revisions import checked_out
from judging.capture.summary import Summary, corpus_snapshot_of, summarise_costs
from judging.errors import JudgingError, Message, Option, some
from judging.evaluation.measures import DEFAULT_SCORING
from judging.inputs.run_folders import Location, MeasuredRun, refuse_diff_only
from judging.inputs.runs import RunSet, load_runs
from judging.inputs.sources import Sources
from storage.errors import InputError
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Source, no_progress
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.run_folders.journal import JOURNAL_NAME
from storage.formats.run_folders.recipes import EngineSource
from storage.formats.vectors.folders import require_unused
from storage.git import GitError, Repository

# Other documents shift the statistics of every term. With the sample's BM25, a tenth more of them moves 1.5% of
# the ranking and twice as many 6%, where other chunks or indexed titles move 16%.
_ALWAYS_ALLOWED, _ALLOWED_IF_ALL_CHANGED = 0.05, 0.2
# Where the corpus cannot be read, no larger share of the archive's documents is taken to have left it.
_MOST_REMOVED = 0.25


def require_explained(
    name: str, archived: RunSet, replayed: RunSet, corpus: Location | None, options: ReadOptions
) -> None:
    today = replayed.queries
    asked = [key for key, query in archived.queries.items() if key in today and today[key].text == query.text]
    if not asked:
        raise JudgingError(
            f"Today's queries include none of {name}'s, so nothing shows that today's code still ranks as the "
            "baseline's did. Capture a checkout of the code that is live, and freeze that."
        )
    before, after = ({key: runs.baseline.get(key, ()) for key in asked} for runs in (archived, replayed))
    old, new = ({doc_id for row in lists.values() for doc_id in row} for lists in (before, after))
    kept = old - _removed(old, new, corpus, options)
    moved = 1 - _agreement(before, after, kept, archived.depth)
    changed = 1 - len(kept) / max(len(old | new), 1)
    if moved > _ALWAYS_ALLOWED + _ALLOWED_IF_ALL_CHANGED * changed:
        raise JudgingError(
            f"Today's code does not rank as {name} did: {moved:.0%} of the top results differ among the documents "
            "that both could find, which is more than a changed corpus explains. Such a baseline would hide the "
            "change from the gate. Replay from a checkout without the change. If this code is what is live, "
            "capture it and freeze that."
        )


def _removed(old: Set[str], new: Set[str], corpus: Location | None, options: ReadOptions) -> Set[str]:
    vanished = old - new
    if corpus is not None and vanished:
        with suppress(InputError):
            present = read_documents(corpus, old, options).documents.keys()
            if present & old:
                return vanished - present
    return vanished if len(vanished) <= max(1, _MOST_REMOVED * len(old)) else set()


def _agreement(
    before: Mapping[str, Sequence[str]], after: Mapping[str, Sequence[str]], kept: Set[str], depth: int
) -> float:
    """The overlap of two lists' heads, averaged over every length of head and every query."""
    overlaps = []
    for query_id, row in before.items():
        first, second = ([one for one in ids if one in kept][:depth] for ids in (row, after[query_id]))
        if first:
            overlaps.append(fmean(len({*first[:n]} & {*second[:n]}) / n for n in range(1, len(first) + 1)))
    return fmean(overlaps) if overlaps else 1


def replay(
    baseline: Location,
    retriever: str | Callable[..., Any] | None,
    out: Location,
    *,
    engine: EngineSource | None = None,
    prepare: str | None = None,
    concurrency: int = 1,
    rate: float | None = None,
    queries: "Source | None" = None,
    qrels: "Source | None" = None,
    corpus: Location | None = None,
    corpus_snapshot: str | None = None,
    index_size_bytes: int | None = None,
    repeat: int = 1,
    texts: bool = True,
    restart: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> Summary:
    """The queries and qrels are the archived ones unless others are given. The old folder is left as it is.

    The caller always names the retriever or the engine, which may be the baseline's own folder. The name in
    the manifest is only compared with it. A retriever runs at the revision that the baseline records, after the
    command `prepare`. Any other code must rank as the archive does.
    """
    require_one_source(retriever, engine)
    folder = Path(out)
    require_unused(folder)
    old = MeasuredRun.open(baseline, options)
    own, scoring = old.manifest.own, old.scoring or DEFAULT_SCORING
    cutoff, separator = own.get("cutoff", 10), own.get("parent_separator")
    sources = Sources(old.path, old.path, parent_separator=separator, options=options)
    archived = load_runs(sources, depth=cutoff, with_texts=False)
    qrels = old.files.qrels if qrels is None else qrels
    if qrels is not None:
        refuse_diff_only(read_qrels(qrels, options))
    k = own.get("k", old.manifest.settings.get("k"))
    if k is not None and type(k) is not int:
        raise JudgingError(
            f"{old.files.manifest}: its k is {k!r}. Give the number of results, with no quotes."
        )
    settings = {name: value for name, value in old.manifest.settings.items() if name != "k"}
    snapshot = corpus_snapshot_of(corpus, corpus_snapshot)
    warnings: list[str] = []
    past = _recorded_revision(old, retriever, warnings.append)
    if past and snapshot:
        # Today's code is not even imported, since the change may have broken that.
        asked, passed, is_archived = str(retriever), settings, True
    elif retriever is not None:
        found = Retriever.find(retriever)
        asked, passed = found.name, {name: value for name, value in settings.items() if found.takes(name)}
        snapshot = snapshot or found.companion("corpus_snapshot", passed)
        passed, is_archived = settings if past else passed, bool(past)
    else:
        recipes, used = read_recipes(engine or {}, options)
        if "" not in recipes:
            raise JudgingError(
                "A replay runs one configuration, and this engine file has variants. "
                "Name the baseline's folder as the engine."
            )
        asked, passed = recipes[""].engine, {name: value for name, value in settings.items() if name in used}
        is_archived = isinstance(engine, str | os.PathLike) and old.path.resolve() in (
            Path(engine).resolve(),
            Path(engine).resolve().parent,
        )
    if old.manifest.corpus_snapshot and not snapshot:
        raise JudgingError(
            Message(
                f"{old.path} names its corpus snapshot, so its replay has to name today's. Add ",
                Option("corpus", "FILE"),
                " or ",
                Option("corpus_snapshot", "NAME"),
                ".",
            )
        )
    staging = folder.resolve().with_name(f".{folder.resolve().name}.replay")
    if not (staging / JOURNAL_NAME).exists():
        shutil.rmtree(staging, ignore_errors=True)
    arguments: dict[str, Any] = {
        "queries": read_queries(queries_of(old.path if queries is None else queries), options),
        "retriever": retriever,
        "engine": engine,
        "concurrency": concurrency,
        "rate": rate,
        "settings": passed,
        "k": k,
        "corpus_snapshot": snapshot,
        "index_size_bytes": index_size_bytes,
        "repeat": repeat,
        "texts": texts,
        "restart": restart,
        "options": options,
    }
    if past:
        progress(f"Capturing revision {past[1][:7]}", None)
        with checked_out(*past, Path(corpus) if corpus else None) as tree:
            if prepare:
                tree.prepare(prepare, asked)
            # Without a name for the corpus, the revision's own function says which one it sees.
            named = snapshot if corpus or corpus_snapshot else None
            captured = tree.capture(staging, **arguments | {"corpus_snapshot": named})
        warnings += captured.warnings
        if captured.corpus_snapshot != snapshot:
            shutil.rmtree(staging)
            warnings.append(
                f"{tree.name.capitalize()} has its own copy of the corpus, so today's code ran instead."
            )
            past, is_archived = None, False
        elif corpus is None:
            warnings.append(
                Message(
                    f"This ran {tree.name}, with any corpus that was committed then. Give it today's with ",
                    Option("corpus", "PATH"),
                    ".",
                )
            )
    if not past:
        warnings += capture_runs(out=staging, progress=progress, **arguments).warnings
    try:
        if not is_archived:
            today = Sources(staging, staging, queries=arguments["queries"], parent_separator=separator)
            replayed = load_runs(today, depth=cutoff, with_texts=False)
            require_explained(str(old.path), archived, replayed, corpus, options)
        frozen = freeze(
            staging,
            folder,
            queries=old.files.queries if queries is None else queries,
            qrels=qrels,
            cutoff=cutoff,
            scoring=scoring,
            parent_separator=separator,
            options=options,
        )
    finally:
        shutil.rmtree(staging)
    warnings += frozen.warnings
    if own.get("retriever", asked) != asked:
        warnings.append(f"{old.path} was captured with {own['retriever']}, and replayed with {asked}.")
    if ignored := [name for name in settings if name not in passed]:
        warnings.append(f"{asked} does not take these archived settings, so it ran without: {some(ignored)}.")
    means = {name: float(values.mean()) for name, values in per_query_scores(archived, scoring).items()}
    before = {**means, **summarise_costs(old, archived.queries)}
    return replace(frozen, before=before, warnings=tuple(dict.fromkeys(warnings)))


def _recorded_revision(
    old: MeasuredRun, retriever: object, warn: Callable[[str], None]
) -> tuple[Repository, str] | None:
    """Where the baseline's own code can be checked out, if it can."""
    if retriever is None:
        return None
    reason = "records no revision"
    if (revision := old.manifest.own.get("revision")) and isinstance(retriever, str):
        try:
            repository = Repository.around(Path.cwd())
            return repository, repository.commit(revision)
        except GitError:
            reason = f"was captured at revision {revision[:7]}, which this folder's git history lacks"
    elif revision:
        reason = "cannot be replayed at its revision from a function that is already imported"
    warn(f"{old.path} {reason}, so today's code ran. A slight change in its ranking would go unnoticed.")
    return None
