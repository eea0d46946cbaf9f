"""Auditing embeddings: the findings, the retrieval block, the plan, and changes since a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judging.embeddings.changes import about_baseline, changes_since, same_rows
from judging.embeddings.checks import geometry
from judging.embeddings.checks.findings import CheckLimits, Finding, rules_with
from judging.embeddings.checks.plan import plan
from judging.embeddings.checks.retrieval import Judgments, measure_slots, overlap
from judging.embeddings.checks.rows import Copies, Rows
from judging.embeddings.checks.search import search
from judging.embeddings.checks.space import DEFAULT_SAMPLE, Space, survey
from judging.embeddings.inputs import (
    Target,
    Vectors,
    about_zero_queries,
    load_corpus,
    load_judgments,
    load_queries,
    load_ranked,
    require_k,
    require_not_an_input,
    ticks,
)
from judging.embeddings.results import Audit, Retrieval
from judging.errors import JudgingError, Message, Option, counted, some
from storage import fingerprints, outputs
from storage.atomic import write_json
from storage.formats.records import DEFAULT_OPTIONS, Progress, ReadOptions, Source, no_progress
from storage.formats.vectors import settings as vector_settings
from storage.formats.vectors.arrays import ArraySource
from storage.formats.vectors.ids import IdSource
from storage.formats.vectors.settings import AuditInputs, SavedAudit, SettingsSource

MAX_K = 1_000


def audit(
    corpus: ArraySource,
    queries: ArraySource | None = None,
    *,
    qrels: "Source | None" = None,
    ranked: "ArraySource | Source | None" = None,
    doc_ids: IdSource | None = None,
    query_ids: IdSource | None = None,
    baseline: Audit | SettingsSource | None = None,
    thresholds: SettingsSource | None = None,
    tolerances: SettingsSource | None = None,
    k: int = 10,
    sample: int = DEFAULT_SAMPLE,
    seed: int = 0,
    out: Target | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> Audit:
    """Above `sample` rows the findings use that many; 0 is every row. `out` receives the audit as JSON."""
    require_k(k, MAX_K)
    require_not_an_input(out, corpus, queries, qrels, ranked, doc_ids, query_ids, thresholds, tolerances)
    if queries is None and any(given is not None for given in (qrels, ranked, query_ids)):
        raise JudgingError(
            Message(
                Option("qrels"),
                ", ",
                Option("ranked"),
                " and ",
                Option("query_ids"),
                " need the queries' vectors. Add ",
                Option("queries"),
                ".",
            )
        )
    rules = load_rules(thresholds, tolerances, options)
    earlier = None if baseline is None else load_audit(baseline, "the baseline audit", options)
    documents = load_corpus(corpus, doc_ids, options)
    asked = None if queries is None else load_queries(queries, query_ids, documents, options)
    warnings = about_zero_queries(asked) if asked else []
    judgments = slots = None
    if asked and qrels is not None:
        judgments, notes = load_judgments(qrels, documents, asked, options)
        warnings += notes
    if asked and ranked is not None:
        slots, notes = load_ranked(ranked, documents, asked, k, options)
        warnings += notes

    values = documents.array.values
    space = survey(
        values, asked.array.values if asked else None, k, sample, seed, ticks(progress, "Finding neighbours")
    )
    inputs = _describe(space, documents, asked, judgments, seed)
    findings = tuple(_with_doc_ids(one, documents) for one in _findings(space, inputs, earlier, rules))
    retrieval = None
    if asked and (judgments or slots is not None):
        retrieval = _retrieval(documents, asked, judgments, slots, k, progress)
    sides = retrieval.sides if retrieval else {}
    changes = changes_since(earlier, inputs, findings, sides, rules) if earlier else None
    warnings += _about_corpus(space, inputs) + (_about_retrieval(retrieval, inputs) if retrieval else [])
    if earlier and changes:
        warnings += about_baseline(earlier.inputs, inputs, changes)
    elif tolerances is not None:
        warnings.append(
            Message(
                "Tolerances apply to changes since a baseline, and there is none. Add ",
                Option("baseline"),
                ".",
            )
        )
    steps = plan(findings, sides.get("ranked", {}).get("overlap_with_exact"))
    result = Audit(inputs, findings, steps, retrieval, changes, tuple(warnings), space)
    if out is not None:
        outputs.require_own_kind(Path(out), "an audit", vector_settings.read_audit)
        write_json(Path(out), result.to_json())
    return result


def load_rules(
    thresholds: SettingsSource | None, tolerances: SettingsSource | None, options: ReadOptions
) -> dict[str, CheckLimits]:
    return rules_with(
        {} if thresholds is None else vector_settings.read_thresholds(thresholds, options.encoding),
        {} if tolerances is None else vector_settings.read_tolerances(tolerances, options.encoding),
    )


def load_audit(source: Audit | SettingsSource, role: str, options: ReadOptions) -> SavedAudit:
    fields = source.to_json() if isinstance(source, Audit) else source
    return vector_settings.read_audit(fields, role, options.encoding)


def _describe(
    space: Space, corpus: Vectors, queries: Vectors | None, judgments: Judgments | None, seed: int
) -> AuditInputs:
    return AuditInputs(
        rows=len(corpus.ids),
        width=len(space.column_variances),
        k=space.k,
        audited_rows=len(space.rows),
        seed=seed,
        corpus_hash=space.copies.fingerprint,
        queries=len(queries.ids) if queries else 0,
        query_vectors_hash=Copies.of(queries.array.values).fingerprint if queries else None,
        query_ids_hash=_ids_hash(queries.ids) if queries else None,
        qrels_hash=fingerprints.of_grades(judgments.grades) if judgments else None,
        query_cutoff=geometry.query_cutoff(space),
    )


def _ids_hash(ids: Sequence[str]) -> str | None:
    """None for row numbers, even when an id file spells them out, as that of a fixed copy does."""
    numbered = all(one == str(row) for row, one in enumerate(ids))
    return None if numbered else fingerprints.of_value(sorted(ids))


def _findings(
    space: Space, inputs: AuditInputs, baseline: SavedAudit | None, rules: Mapping[str, CheckLimits]
) -> tuple[Finding, ...]:
    measured = geometry.measure(space)
    cutoff = baseline.inputs.query_cutoff if baseline and same_rows(baseline.inputs, inputs) else None
    if cutoff is not None and inputs.queries:
        measured["query_shift"] = geometry.query_shift(space, cutoff)
    return tuple(Finding.of(name, measured[name], rule) for name, rule in rules.items() if name in measured)


def _with_doc_ids(finding: Finding, corpus: Vectors) -> Finding:
    if corpus.numbered or "rows" not in finding.details:
        return finding
    doc_ids = [corpus.ids[row] for row in finding.details["rows"]]
    return replace(finding, details={**finding.details, "doc_ids": doc_ids})


def _retrieval(
    corpus: Vectors,
    queries: Vectors,
    judgments: Judgments | None,
    slots: Rows | None,
    k: int,
    progress: Progress,
) -> Retrieval:
    values = corpus.array.values
    exact = search(values, queries.array.values, k, ticks(progress, "Searching")).rows
    ranked = None
    if slots is not None:
        ranked = measure_slots(values, slots, judgments) | {"overlap_with_exact": overlap(slots, exact)}
    unscored = judgments.unscored_queries if judgments else ()
    scored = len(queries.ids) - len(unscored) if judgments else 0
    return Retrieval(measure_slots(values, exact, judgments), ranked, scored, unscored)


def _about_corpus(space: Space, inputs: AuditInputs) -> list[str]:
    warnings = []
    if inputs.audited_rows < inputs.rows:
        warnings.append(
            f"The findings use a sample of {inputs.audited_rows:,} of {inputs.rows:,} rows "
            f"(seed {inputs.seed}), which misses some near copies. "
            "Exact copies, zero rows and retrieval cover every row."
        )
    for rows, kind in (space.zero_rows, "zero row"), (space.copies.repeats, "repeated row"):
        if len(rows):
            warnings.append(f"The corpus has {counted(len(rows), kind)}: {some(map(str, rows))}.")
    if not len(space.distinct_distances):
        warnings.append("Every row has a copy, so distance_concentration and query_gap have no value.")
    return warnings


def _about_retrieval(retrieval: Retrieval, inputs: AuditInputs) -> list[str]:
    warnings = []
    if unscored := retrieval.unscored_queries:
        warnings.append(
            f"No document is relevant for {counted(len(unscored), 'query', 'queries')} ({some(unscored)}): "
            "left out of the retrieval measures."
        )
    # Ids taken for row numbers, or the reverse, are all in range and raise no error. They score as chance.
    near_chance = min(0.25, 0.01 + 3 * inputs.k / inputs.rows)
    if retrieval.exact.get("recall_at_k", 1) < near_chance:
        warnings.append(
            "Exact search finds few more relevant documents than chance would. Check that the qrels name the "
            "id files' ids, or else rows from 0, and that the queries come from the corpus's model."
        )
    if retrieval.ranked and retrieval.ranked["overlap_with_exact"] < near_chance:
        warnings.append(
            Message(
                Option("ranked"),
                " shares little more with exact search than chance would. Check that an array "
                "holds rows from 0, not ids, with a line for each query in order.",
            )
        )
    return warnings
