"""Freezing a run, with everything that its numbers depend on, into a baseline folder."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from judging.capture.summary import Summary, corpus_snapshot_of, summarise_costs
from judging.errors import JudgingError, Message, Option
from judging.evaluation import weights
from judging.evaluation.measures import DEFAULT_SCORING, Floats, Scoring, evaluate, parse_measures
from judging.evaluation.names import version_number
from judging.evaluation.settings import Settings
from judging.inputs.run_folders import (
    Location,
    MeasuredRun,
    input_warnings,
    queries_hash,
    refuse_diff_only,
)
from judging.inputs.runs import RunSet, load_runs
from judging.inputs.sources import Sources
from storage.formats.gate import stamps
from storage.formats.records import DEFAULT_OPTIONS, Document, Progress, ReadOptions, Run, Source, no_progress
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.runs import read_run
from storage.formats.run_folders import writing as run_folders
from storage.formats.run_folders.costs import write_costs
from storage.formats.run_folders.layout import RECIPE_NAME, file_in
from storage.formats.run_folders.manifests import RunManifest, write_run_manifest
from storage.formats.vectors.folders import new_folder, require_unused


def freeze(
    run: Location,
    out: Location,
    *,
    queries: "Source | None" = None,
    qrels: "Source | None" = None,
    cutoff: int = 10,
    scoring: Scoring = DEFAULT_SCORING,
    settings: Mapping[str, Any] | None = None,
    corpus: Location | None = None,
    corpus_snapshot: str | None = None,
    parent_separator: str | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> Summary:
    """`run` is a run file or a run folder, whose costs, texts and manifest are kept too."""
    Settings.at_depth(cutoff)
    folder = Path(out)
    require_unused(folder)
    measured = MeasuredRun.open(run, options)
    queries = measured.files.queries if queries is None else queries
    qrels = measured.files.qrels if qrels is None else qrels
    if queries is None:
        raise JudgingError(
            Message(
                "A baseline keeps its queries, so that it can be replayed. Give ",
                Option("queries", "FILE"),
                ".",
            )
        )
    query_set = read_queries(queries, options)
    labels = None if qrels is None else read_qrels(qrels, options)
    if labels:
        refuse_diff_only(labels)
    given = _with_folder_texts(read_run(run, options, depth=None, cutoff=cutoff, progress=progress), measured)
    sources = Sources(given, given, labels, query_set, parent_separator=parent_separator, options=options)
    pair = load_runs(sources, depth=cutoff, with_texts=False)
    scores = per_query_scores(pair, scoring)
    manifest = _manifest(measured, pair, settings or {}, corpus_snapshot_of(corpus, corpus_snapshot))
    frozen = {
        "frozen_at": stamps.now().isoformat(),
        "cutoff": cutoff,
        "gain": scoring.gain,
        "relevant_from": scoring.relevant_from,
        "parent_separator": parent_separator,
    }
    with new_folder(folder) as draft:
        run_folders.write_results(draft, given.rankings, given.parents)
        run_folders.write_documents(draft, given.documents)
        run_folders.write_queries(draft, query_set.queries)
        if (measured.path / RECIPE_NAME).exists():
            shutil.copyfile(measured.path / RECIPE_NAME, draft / RECIPE_NAME)
        if measured.path.is_dir() and (answers := file_in(measured.path, "answers.")):
            shutil.copyfile(answers, draft / answers.name)
        if measured.requests:
            write_costs(draft, measured.requests.requests)
        if pair.qrels:
            run_folders.write_grades(draft, pair.qrels, version_number(pair.qrels.reading.name))
            run_folders.write_scores(draft, list(pair.queries), {m: v.tolist() for m, v in scores.items()})
        write_run_manifest(draft, replace(manifest, own={**manifest.own, **frozen}), sealed=True)
    sizes = [query.weight or 0 for query in pair.queries.values()]
    means = {name: weights.mean(values, sizes if any(sizes) else None) for name, values in scores.items()}
    return Summary(
        folder,
        len(pair.queries),
        {**means, **summarise_costs(measured, pair.queries)},
        manifest.settings,
        manifest.corpus_snapshot,
        (*input_warnings(pair, [measured]), *_gaps(manifest, pair)),
    )


def per_query_scores(pair: RunSet, scoring: Scoring) -> dict[str, Floats]:
    """The baseline's, by measure. Empty if it has no labels."""
    if not pair.base:
        return {}
    measures = parse_measures((), pair.depth)
    values = evaluate(list(pair.queries), pair.baseline, pair.counted_base, measures, scoring)
    return {str(measure): found for measure, found in values.items()}


def _with_folder_texts(run: Run, measured: MeasuredRun) -> Run:
    """Only the retrieved documents are kept, however large the folder's docs file is."""
    documents: dict[str, Document] = dict(run.documents)
    if measured.files.docs:
        retrieved = {doc_id for doc_ids in run.rankings.values() for doc_id in doc_ids}
        wanted = retrieved | set(run.parents.values())
        documents |= read_documents(measured.files.docs, wanted, measured.options).documents
    parents = {doc_id: document.parent_id for doc_id, document in documents.items() if document.parent_id}
    return replace(run, documents=documents, parents={**parents, **run.parents})


def _manifest(
    measured: MeasuredRun, pair: RunSet, settings: Mapping[str, Any], snapshot: str | None
) -> RunManifest:
    known = measured.manifest
    asked = queries_hash(pair.queries)
    if known.own.get("queries_hash", asked) != asked:
        raise JudgingError(
            f"{measured.path} was captured on other queries than {pair.readings['queries'].source}. "
            "Give the file that it was captured on, or capture it again."
        )
    if snapshot and known.corpus_snapshot not in (None, snapshot):
        raise JudgingError(
            f"{measured.path} was captured on the corpus snapshot {known.corpus_snapshot}, not {snapshot}. "
            "Leave the corpus out to keep that one, or capture it again."
        )
    kept = ("retriever", "revision", "k", "captured_at", "index", "drift", "keyword_only")
    captured = {name: known.own.get(name) for name in kept}
    return RunManifest(
        {**known.settings, **settings},
        snapshot or known.corpus_snapshot,
        known.figures,
        {**captured, "queries_hash": asked},
    )


def _gaps(manifest: RunManifest, pair: RunSet) -> list[str]:
    gaps = {
        "There are no qrels, so quality rules will need labels. Cost rules work without.": not pair.base,
        Message(
            "No corpus snapshot is recorded, so the gate cannot notice when the corpus changes. Name one with ",
            Option("corpus"),
            " or ",
            Option("corpus_snapshot"),
            ".",
        ): manifest.corpus_snapshot is None and manifest.index is None,
    }
    return [warning for warning, applies in gaps.items() if applies]
