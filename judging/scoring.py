"""Scoring one run against qrels. It needs no workspace."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from judging.display import Displayed
from judging.errors import Action, JudgingError, Message, Option, counted, some
from judging.evaluation import weights
from judging.evaluation.alignment import key_by_id, missing_queries, nothing_in_common, require_shared_queries
from judging.evaluation.chunks import chunk_hint, judges_chunks, parent_by_separator, roll_up
from judging.evaluation.measures import MAX_CUTOFF, Grades, Lists, Measure, Scoring, evaluate, parse_measures
from judging.evaluation.written_queries import about_model_written
from storage.formats.records import (
    DEFAULT_OPTIONS,
    Manifest,
    Progress,
    Qrels,
    QuerySet,
    ReadOptions,
    Run,
    Source,
    no_progress,
)
from storage.rankings import Rankings

if TYPE_CHECKING:
    import pandas as pd

# Faults in a list are reported down to here, however shallow the measures are.
_CHECKED_DEPTH = 100


@dataclass(frozen=True)
class Scores(Displayed):
    mean: Mapping[str, float]
    # Every judged query, with its value of each measure.
    per_query: Mapping[str, Mapping[str, float]] = field(repr=False)
    # The run's queries that the qrels lack.
    unscored_queries: tuple[str, ...] = field(repr=False)
    scoring: Scoring
    # The qrels' manifest, if they are an export.
    manifest: Manifest | None
    warnings: tuple[str, ...]
    weighted: bool = False
    # Where the queries have weights, whether or not `mean` uses them.
    by_traffic: Mapping[str, float] = field(default_factory=dict)
    effective_queries: float | None = None

    def figures(self) -> dict[str, object]:
        return {"Queries": len(self.per_query)} | {name: f"{value:.4f}" for name, value in self.mean.items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "mean": dict(self.mean),
            "per_query": {query_id: dict(values) for query_id, values in self.per_query.items()},
            "unscored_queries": list(self.unscored_queries),
            "weighted": self.weighted,
            "by_traffic": dict(self.by_traffic),
            "effective_queries": self.effective_queries,
            "gain": self.scoring.gain,
            "relevant_from": self.scoring.relevant_from,
            "diff_only": bool(self.manifest and self.manifest.diff_only),
            "warnings": list(self.warnings),
        }

    def to_frame(self) -> "pd.DataFrame":
        """A row for each query, and a column for each measure."""
        import pandas as pd

        return pd.DataFrame.from_dict(dict(self.per_query), orient="index").rename_axis("query_id")


def score(
    run: Source,
    qrels: Source,
    measures: Iterable[str] = (),
    *,
    gain: str | None = None,
    relevant_from: float | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    queries: "Source | None" = None,
    parent_separator: str | None = None,
    allow_other_run: bool = False,
    progress: Progress = no_progress,
    weighted: bool | None = None,
) -> Scores:
    """Scores every judged query. One that the run lacks scores 0, and unjudged documents count as 0.

    `queries` matches files that are keyed by query text to files that are keyed by id, and holds the weights.
    Those count unless `weighted` is False. An export is scored as its comparison was, unless `gain` or
    `relevant_from` says otherwise.
    """
    # Every workbench holds this function, and few commands read files.
    from storage.formats.retrieval.qrels import read_qrels
    from storage.formats.retrieval.queries import read_queries
    from storage.formats.retrieval.runs import read_run
    from storage.formats.tables.columns import unused_mappings

    chosen = parse_measures(measures, uncut=MAX_CUTOFF)
    if weighted and queries is None:
        raise JudgingError(
            Message(
                "Weighted scores need a file with a weight column. Give it with ", Option("queries"), "."
            ),
            code="no_weights",
        )
    options = replace(options, weights_needed=weighted)
    labels = read_qrels(qrels, options)
    if not labels.grades:
        raise JudgingError(
            f"{labels.reading.source} holds no grades yet. Grade some pairs, and export again."
        )
    manifest = labels.manifest
    usual = manifest or Scoring()
    scoring = Scoring(gain or usual.gain, usual.relevant_from if relevant_from is None else relevant_from)
    if parent_separator is None and manifest:
        parent_separator = manifest.parent_separator
    cutoff = max(measure.k for measure in chosen)
    depth = max(cutoff, manifest.depth if manifest else 0)
    read_depth = max(depth, _CHECKED_DEPTH) if parent_separator is None else None
    given = read_run(run, options, depth=read_depth, cutoff=cutoff, progress=progress)
    query_set = read_queries(queries, options) if queries is not None else None
    readings = [one.reading for one in (given, labels, query_set) if one]
    warnings = [warning for reading in readings for warning in reading.warnings]
    warnings += unused_mappings(options, readings)

    rankings, grades = _aligned(given, labels, query_set)
    if manifest and _hash(rankings, manifest) in manifest.judged_hashes:
        # These are the ids that were judged, and a document's own id may hold the separator too.
        parent_separator = None
    lists = _documents(rankings, given.parents, parent_separator, grades, depth)
    if manifest and manifest.diff_only:
        known = [given.rankings, rankings, Rankings.of(lists)]
        if not any(_hash(one, manifest) in _own_hashes(manifest) for one in known):
            judged = Measure("judged", manifest.depth)
            chosen = tuple(dict.fromkeys([*chosen, judged]))
            warnings.append(_admit_other_run(given, manifest, lists, grades, allow_other_run))
        elif _hash(known[-1], manifest) not in manifest.judged_hashes:
            warnings.append(
                Message(
                    "The comparison judged this run's chunks under other ids, so these scores miss "
                    "grades. Score the run files that the export wrote, or use ",
                    Action("report", (f"{manifest.comparison}",)),
                    ".",
                )
            )
    warnings += _about_labels(labels, cutoff)
    warnings += _about_coverage(given.reading.source, labels.reading.source, lists, grades, scoring)

    warnings += about_model_written(grades)

    query_ids = list(grades)
    values = {str(m): found for m, found in evaluate(query_ids, lists, grades, chosen, scoring).items()}
    columns = [found.tolist() for found in values.values()]
    if weighted is None:
        weighted = query_set is not None and any(query.weight for query in query_set.queries.values())
    sizes = _weights(query_ids, query_set, labels, weighted)
    by_traffic = {name: weights.mean(found, sizes) for name, found in values.items()} if sizes else {}
    return Scores(
        mean=by_traffic if weighted else {name: float(found.mean()) for name, found in values.items()},
        per_query={
            query_id: dict(zip(values, row, strict=True))
            for query_id, *row in zip(query_ids, *columns, strict=True)
        },
        unscored_queries=tuple(query_id for query_id in lists if query_id not in grades),
        scoring=scoring,
        manifest=manifest,
        warnings=tuple(warnings),
        weighted=weighted,
        by_traffic=by_traffic,
        effective_queries=weights.effective_count(sizes) if sizes else None,
    )


def _weights(
    query_ids: Sequence[str], given: QuerySet | None, labels: Qrels, needed: bool
) -> list[float] | None:
    """Those of the judged queries, if each has one."""
    known = {key: query.weight for key, query in given.queries.items()} if given else {}
    sizes = [known.get(query_id) for query_id in query_ids]
    lacking = [query_id for query_id, size in zip(query_ids, sizes, strict=True) if size is None]
    if given and needed and lacking:
        raise JudgingError(
            Message(
                f"{given.reading.source} has no weight for {counted(len(lacking), 'query', 'queries')} of "
                f"{labels.reading.source} ({some(lacking)}). Add a row for each, with a weight of 0 to leave it out, "
                "or count all queries alike with ",
                Option("no_weighted"),
                ".",
            )
        )
    return weights.required(sizes) if needed or (not lacking and any(sizes)) else None


def _aligned(run: Run, labels: Qrels, queries: QuerySet | None) -> tuple[Rankings, Grades]:
    """The run and the grades, both keyed by query id."""
    texts = {query_id: query.text for query_id, query in queries.queries.items()} if queries else {}
    packed = key_by_id(run.rankings.packed, texts, texts)
    grades = key_by_id(labels.grades, {**run.query_texts, **texts}, {**packed, **texts})
    require_shared_queries(run.reading.source, packed, labels.reading.source, grades)
    return Rankings(packed), grades


def _documents(
    rankings: Rankings, parents: Mapping[str, str], separator: str | None, grades: Grades, depth: int
) -> Lists:
    if separator is not None:
        return roll_up(rankings, parent_by_separator(separator), depth)
    # A parent_id column does not stop anyone from judging the chunks themselves.
    if parents and not judges_chunks(grades, rankings, parents):
        return roll_up(rankings, lambda doc_id: parents.get(doc_id, doc_id), depth)
    return rankings.top(depth)


def _hash(rankings: Rankings, manifest: Manifest) -> str:
    return rankings.fingerprint(manifest.depth, manifest.query_ids)


def _own_hashes(manifest: Manifest) -> Sequence[str]:
    return *manifest.judged_hashes, *manifest.source_hashes


def _admit_other_run(run: Run, manifest: Manifest, lists: Lists, grades: Grades, allowed: bool) -> str:
    """The warning for a run that the diff-only grades were not made for, or else an error."""
    problem = (
        f"{manifest.version} is diff-only: it holds grades for {manifest.run_names}, "
        f"and {run.reading.source} is {'none of them' if manifest.runs else 'neither'}. "
        "What only this run finds is unjudged and counts as 0."
    )
    if not allowed:
        raise JudgingError(
            Message(
                f"{problem} Grade the gaps with ",
                Action("compare"),
                ", or score it anyway with ",
                Option("allow_other_run"),
                ".",
            )
        )
    judged = Measure("judged", manifest.depth)
    share = evaluate(list(grades), lists, grades, [judged])[judged].mean()
    return f"{problem} {share:.0%} of its top {manifest.depth} is judged."


def _about_labels(labels: Qrels, cutoff: int) -> list[str]:
    manifest = labels.manifest
    if manifest is None:
        lost = (
            f"{labels.reading.source} is named as diff-only qrels, but has no manifest beside it. Such "
            "scores hold for one comparison only, and whether this run is one of its two cannot be checked."
        )
        return [lost] if labels.reading.name.lower().endswith("-diffonly") else []
    warnings = []
    if labels.by_model:
        warnings.append(
            f"{manifest.version} includes {counted(len(labels.by_model), 'model-labelled pair')}."
        )
    if manifest.unit == "chunk" and not manifest.diff_only:
        by_id = f"{manifest.version} grades chunks by their texts, and these scores go by ids alone."
        warnings.append(
            Message(by_id, " If the run's chunks are cut otherwise, use ", Action("compare"), ".")
        )
    if manifest.diff_only:
        warnings.append(
            f"{manifest.version} is diff-only: these scores hold for this comparison only "
            f"({manifest.comparison}: {manifest.run_names}). "
            "Compare those runs' scores with each other, and with no others."
        )
        report = Message(
            "so these scores differ from those of ", Action("report", (f"{manifest.comparison}",))
        )
        if manifest.base_version and not manifest.with_base:
            warnings.append(
                Message(
                    f"The file leaves out {manifest.base_version}, ",
                    report,
                    ". Export it ",
                    Option("with_base"),
                    ".",
                )
            )
        if (queries := manifest.counts.get("queries", len(labels.grades))) != len(labels.grades):
            graded = counted(len(labels.grades), "query", "queries")
            warnings.append(
                f"The means are over {graded}, and the comparison has {queries:,}, " + report + "."
            )
        if cutoff > manifest.depth:
            warnings.append(
                f"Only the top {manifest.depth} was judged, and a measure looks down to {cutoff}."
            )
    return warnings


def _about_coverage(run: str, qrels: str, lists: Lists, grades: Grades, scoring: Scoring) -> list[str]:
    warnings = [
        *missing_queries(qrels, grades, run, lists, "scored as 0"),
        *missing_queries(run, lists, qrels, grades, "left out of the scores"),
    ]
    hopeless = [query_id for query_id, row in grades.items() if max(row.values()) < scoring.relevant_from]
    if hopeless:
        warnings.append(
            f"No document is relevant (grade {scoring.relevant_from:g} or more) for "
            f"{counted(len(hopeless), 'query', 'queries')} ({some(hopeless)}). No run can find one, "
            "and they stay in the mean."
        )
    if not any(doc_id in row for query_id, row in grades.items() for doc_id in lists.get(query_id, ())):
        separator = chunk_hint(doc_id for doc_ids in lists.values() for doc_id in doc_ids)
        warnings.append(
            "No retrieved document is judged, so every score is 0. "
            + nothing_in_common(lists, grades, separator)
        )
    return warnings
