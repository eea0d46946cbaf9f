"""Trying a fix on a copy of the corpus, with the runs from before and after it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from judging.embeddings import searching
from judging.embeddings.auditing import MAX_K, audit
from judging.embeddings.changes import RetrievalChange, retrieval_changes
from judging.embeddings.checks.fixes import FIXES, Fixed, apply_fixes
from judging.embeddings.checks.plan import Step
from judging.embeddings.checks.retrieval import Judgments, measure_slots, top_slots
from judging.embeddings.checks.search import search
from judging.embeddings.inputs import (
    Target,
    Vectors,
    about_zero_queries,
    load_corpus,
    load_judgments,
    load_queries,
    require_k,
    ticks,
)
from judging.errors import JudgingError, Message, Option, counted, some
from storage.atomic import write_json
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Source, no_progress
from storage.formats.vectors import settings as vector_settings
from storage.formats.vectors.arrays import ArraySource, read_vectors, write_vectors
from storage.formats.vectors.folders import new_folder, require_unused
from storage.formats.vectors.ids import IdSource, write_ids
from storage.formats.vectors.settings import SettingsSource


@dataclass(frozen=True)
class Fix:
    fixes: tuple[str, ...]
    folder: Path
    rows_before: int
    rows_after: int
    # Run folders, ready for a comparison.
    before: Path
    after: Path
    retrieval_changes: tuple[RetrievalChange, ...]
    warnings: tuple[str, ...]

    @property
    def summary(self) -> str:
        kept = f"{self.rows_after:,} of {counted(self.rows_before, 'row')}"
        return f"Wrote {self.folder}: {', '.join(self.fixes)}, keeping {kept}."

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {key: str(getattr(self, key)) for key in ("folder", "before", "after")}


def fix(
    corpus: ArraySource,
    queries: ArraySource,
    out: Target,
    steps: str | int | Sequence[str | int] = (),
    *,
    qrels: "Source | None" = None,
    doc_ids: IdSource | None = None,
    query_ids: IdSource | None = None,
    thresholds: SettingsSource | None = None,
    k: int = 10,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> Fix:
    """Writes the fixed vectors and both runs into the new folder `out`. The inputs stay as they are.

    A step is a fix's name or a number in the audit's plan. With none, it is the first step that has a fix.
    """
    require_k(k, MAX_K)
    folder = Path(out)
    require_unused(folder)
    documents = load_corpus(corpus, doc_ids, options)
    asked = load_queries(queries, query_ids, documents, options)
    judgments, warnings = (None, []) if qrels is None else load_judgments(qrels, documents, asked, options)
    wanted = [str(step) for step in ([steps] if isinstance(steps, str | int) else steps)]
    plan: Sequence[Step] = ()
    if not wanted or any(map(str.isdecimal, wanted)):
        arrays = documents.array.values, asked.array.values
        plan = audit(*arrays, thresholds=thresholds, k=k, options=options, progress=progress).plan
    names = _fix_names(wanted, plan)

    relevant = documents.rows_of(judgments.relevant_docs if judgments else ())
    preferred = np.array(sorted(relevant.values()), dtype=np.intp)
    fixed = apply_fixes(documents.array.values, names, preferred, ticks(progress, "Fixing"))
    # A workspace knows a run by its folder's name, so each fix's two runs get names of their own.
    before, after = (f"{folder.resolve().name}-{side}" for side in ("before", "after"))
    with new_folder(folder) as draft:
        copy = _write_copy(draft, fixed, names, documents, asked)
        old = _search_into(draft / before, documents, asked, judgments, k, progress)
        new = _search_into(draft / after, *copy, judgments, k, progress)
        # Windows cannot rename a folder while a file in it is mapped.
        del copy
    lost = [documents.ids[row] for row in np.setdiff1d(preferred, fixed.kept).tolist()]
    if lost:
        warnings.append(
            f"The fix drops {counted(len(lost), 'relevant document')} ({some(lost)}), counted as missed."
        )
    if not fixed.transforms and len(fixed.kept) == len(documents.ids):
        warnings.append("The fix finds no row to drop, so the copy equals the corpus.")
    if set(names) == {"normalise"}:
        warnings.append(
            "Exact search ranks by cosine, so normalising leaves its run as it was. It changes what a "
            "dot-product index returns: rebuild that on the copy, and compare the index's two runs."
        )
    return Fix(
        fixes=names,
        folder=folder,
        rows_before=len(documents.ids),
        rows_after=len(fixed.kept),
        before=folder / before,
        after=folder / after,
        retrieval_changes=retrieval_changes({"exact": old}, {"exact": new}),
        warnings=(*about_zero_queries(asked), *warnings),
    )


def _fix_names(wanted: Sequence[str], plan: Sequence[Step]) -> tuple[str, ...]:
    by_name = Message("To try a fix anyway, name it with ", Option("step"), f": {', '.join(FIXES)}.")
    if not wanted:
        if first := next((step.fixes for step in plan if step.fixes), None):
            return first
        raise JudgingError("The audit's plan has no step that a fix can carry out. " + by_name)
    numbered = {str(step.step): step for step in plan}
    names: list[str] = []
    for one in wanted:
        if not one.isdecimal():
            names.append(one.lower())
        elif one not in numbered:
            raise JudgingError(f"The plan has {counted(len(plan), 'step')}, and no step {one}. " + by_name)
        elif not numbered[one].fixes:
            raise JudgingError(f"Step {one} has no fix to apply. {numbered[one].first_change} " + by_name)
        else:
            names += numbered[one].fixes
    return tuple(names)


def _write_copy(
    folder: Path, fixed: Fixed, names: Sequence[str], corpus: Vectors, queries: Vectors
) -> tuple[Vectors, Vectors]:
    """Rows keep their ids, or their old numbers, so that the same qrels fit the copy."""
    kept_ids = [corpus.ids[row] for row in fixed.kept.tolist()]
    write_vectors(folder / "corpus.npy", fixed)
    write_vectors(folder / "queries.npy", fixed.applied_to(queries.array.values))
    write_ids(folder / "doc-ids.txt", kept_ids)
    write_ids(folder / "query-ids.txt", queries.ids)
    transforms = [
        {name: np.asarray(values).tolist() for name, values in asdict(transform).items()}
        for transform in fixed.transforms
    ]
    recipe = {"format": vector_settings.FORMAT, "fixes": names, "transforms": transforms}
    write_json(folder / "fix.json", recipe)
    return (
        Vectors(read_vectors(folder / "corpus.npy", "the copy"), kept_ids, corpus.option),
        Vectors(read_vectors(folder / "queries.npy", "the copy"), queries.ids, queries.option),
    )


def _search_into(
    folder: Path, corpus: Vectors, queries: Vectors, judgments: Judgments | None, k: int, progress: Progress
) -> dict[str, float]:
    """Writes a run folder, and returns the run's retrieval figures."""
    values = corpus.array.values
    hits = search(values, queries.array.values, k, ticks(progress, "Searching"))
    folder.mkdir()
    searching.save(searching.run_of(hits, values, queries.ids, corpus.ids, folder), folder)
    slots = top_slots(hits.rows, k)
    return measure_slots(values, slots, judgments and Judgments(judgments.grades, queries.ids, corpus.ids))
