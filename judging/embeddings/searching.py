"""Turning vectors, or an index's ranked rows, into an ordinary run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from judging.embeddings.checks import search as exact
from judging.embeddings.checks.retrieval import duplicate_result_share, top_slots
from judging.embeddings.checks.rows import Matrix, Rows
from judging.embeddings.inputs import (
    Target,
    about_zero_queries,
    load_corpus,
    load_queries,
    require_k,
    require_not_an_input,
    ticks,
)
from judging.errors import Message, Option, counted, some
from judging.evaluation.measures import MAX_CUTOFF
from storage import outputs
from storage.formats.exports.cautions import about_formulas
from storage.formats.exports.writing import write_run
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, no_progress
from storage.formats.tables.writers import format_suffix
from storage.formats.vectors.arrays import ArraySource, read_ranked
from storage.formats.vectors.folders import earlier_run, is_run_file, write_run_folder
from storage.formats.vectors.ids import IdSource, RowNumbers, read_ids

# The same for every run, however deep, so that a gate compares like with like.
SHARE_DEPTH = 10
SCORE_DECIMALS = 7


@dataclass(frozen=True)
class VectorRun:
    # Accepted wherever a run is.
    lists: Mapping[str, Sequence[str]]
    cosines: Mapping[str, Sequence[float]] | None
    k: int
    # Over the top 10. None without the corpus's vectors.
    duplicate_result_share: float | None
    path: Path | None
    warnings: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        summary = f"Wrote {self.path}: the top {self.k} of {counted(len(self.lists), 'query', 'queries')}."
        if self.duplicate_result_share:
            summary += f" {self.duplicate_result_share:.1%} of the top results repeat a higher one."
        return summary

    def to_json(self) -> dict[str, Any]:
        return {
            "run": None if self.path is None else str(self.path),
            "queries": len(self.lists),
            "k": self.k,
            "duplicate_result_share": self.duplicate_result_share,
            "warnings": list(self.warnings),
        }


def search(
    corpus: ArraySource,
    queries: ArraySource,
    out: Target | None = None,
    *,
    k: int = 10,
    doc_ids: IdSource | None = None,
    query_ids: IdSource | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> VectorRun:
    """Exact cosine search over every row. `out` is a run file or, with no suffix, a run folder."""
    require_k(k, MAX_CUTOFF)
    would_replace(out, corpus, queries, doc_ids, query_ids)
    documents = load_corpus(corpus, doc_ids, options)
    asked = load_queries(queries, query_ids, documents, options)
    warnings = about_zero_queries(asked)
    if len(documents.ids) < k:
        warnings.append(f"{documents.array.source} has {counted(len(documents.ids), 'row')}, fewer than k.")
    hits = exact.search(documents.array.values, asked.array.values, k, ticks(progress, "Searching"))
    run = run_of(hits, documents.array.values, asked.ids, documents.ids, out, warnings)
    if out is not None:
        save(run, out)
    return run


def run_of(
    hits: exact.Hits,
    corpus: Matrix,
    query_ids: Sequence[str],
    doc_ids: Sequence[str],
    out: Target | None,
    warnings: Sequence[str] = (),
) -> VectorRun:
    cosines = hits.cosines.astype(np.float64).round(SCORE_DECIMALS).tolist()
    lists = _lists(hits.rows, query_ids, doc_ids)
    return VectorRun(
        lists=lists,
        cosines=dict(zip(query_ids, cosines, strict=True)),
        k=hits.rows.shape[1],
        duplicate_result_share=duplicate_result_share(corpus, hits.rows[:, :SHARE_DEPTH]),
        path=None if out is None else Path(out),
        warnings=(*warnings, *_about_formulas(lists, out)),
    )


def convert(
    ranked: ArraySource,
    out: Target | None = None,
    *,
    corpus: ArraySource | None = None,
    doc_ids: IdSource | None = None,
    query_ids: IdSource | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> VectorRun:
    """An index's results as a run. With `corpus`, rows are checked and duplicate results are measured."""
    would_replace(out, ranked, corpus, doc_ids, query_ids)
    documents = None if corpus is None else load_corpus(corpus, doc_ids, options)
    names = None if documents is None else documents.ids
    if names is None and doc_ids is not None:
        names = read_ids(doc_ids, "doc_id", None, options)
    array = read_ranked(ranked, None if names is None else len(names))
    rows = array.values
    asked = RowNumbers(len(rows)) if query_ids is None else read_ids(query_ids, "query_id", array, options)
    lists = _lists(rows, asked, names)
    slots = top_slots(rows, SHARE_DEPTH)
    share = duplicate_result_share(documents.array.values, slots) if documents else None
    warnings = (*_about_gaps(array.source, rows, lists), *_about_formulas(lists, out))
    if names is not None and documents is None:
        # Nothing here can tell a title line, or a lost one, which would shift every id.
        warnings += (
            Message(
                f"Rows 0 to {len(names) - 1} take the ids {names[0]!r} to {names[-1]!r}. Add ",
                Option("corpus"),
                " to check that there is one id for each row.",
            ),
        )
    run = VectorRun(lists, None, rows.shape[1], share, None if out is None else Path(out), warnings)
    if out is not None:
        save(run, out)
    return run


def _lists(rows: Rows, query_ids: Sequence[str], doc_ids: Sequence[str] | None) -> dict[str, list[str]]:
    return {
        query_id: [str(row) if doc_ids is None else doc_ids[row] for row in dict.fromkeys(line) if row >= 0]
        for query_id, line in zip(query_ids, rows.tolist(), strict=True)
    }


def _about_formulas(lists: Mapping[str, Sequence[str]], out: Target | None) -> list[str]:
    ids = (one for query_id, doc_ids in lists.items() for one in (query_id, *doc_ids))
    return [] if out is None else about_formulas(ids, format_suffix(Path(out)))


def _about_gaps(source: str, rows: Rows, lists: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    filled = dict(zip(lists, (rows >= 0).sum(axis=1).tolist(), strict=True))
    gaps = {
        "padding, which is left out": [one for one in lists if filled[one] < rows.shape[1]],
        "a repeated row, which keeps its best place": [one for one in lists if len(lists[one]) < filled[one]],
    }
    return tuple(
        f"{source} holds {gap}, for {counted(len(found), 'query', 'queries')} ({some(found)})."
        for gap, found in gaps.items()
        if found
    )


def would_replace(out: Target | None, *inputs: object) -> bool:
    """Whether `out` holds a run of vectors already. Anything else there is refused, before any work is done."""
    require_not_an_input(out, *inputs)
    if out is None:
        return False
    path = Path(out)
    if _is_folder(out):
        return earlier_run(path)[0] is not None
    if path.stem == "run" and path.exists() and path.with_name("manifest.json").exists():
        raise outputs.refusal(path, "a run on its own, but part of a run folder")
    outputs.require_own_kind(path, "a run", is_run_file)
    return outputs.holds_something(path)


def _is_folder(out: Target) -> bool:
    path = Path(out)
    return path.is_dir() or os.fspath(out).endswith(("/", os.sep)) or not (path.suffix or path.exists())


def save(run: VectorRun, out: Target) -> None:
    path = Path(out)
    if _is_folder(out):
        settings = {"k": run.k, "duplicate_result_share": run.duplicate_result_share}
        write_run_folder(path, run.lists, run.cosines, settings)
    else:
        write_run(path, run.lists, path.stem, run.cosines)
