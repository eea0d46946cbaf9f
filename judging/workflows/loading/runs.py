"""Two runs, made ready to compare: queries matched, chunks resolved, texts found, and faults named."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from judging.core import chunks
from judging.core.alignment import in_natural_order, key_by_id, missing_queries, require_shared_queries
from judging.core.diffset import DiffSet
from judging.core.measures import Grades
from judging.errors import JudgingError, unknown_name
from judging.workflows.loading.reader import Reader
from judging.workflows.loading.sources import CHUNK, DOCUMENT, UNITS, Sources, StoredRun
from judging.workflows.loading.texts import Side, Texts, chunk_texts, document_texts
from storage.formats.records import Manifest, Progress, Qrels, Query, QuerySet, Reading, Run, no_progress
from storage.rankings import SEPARATOR, Rankings

_SIDES = ("baseline", "candidate")
_NEAR_ZERO_OVERLAP = 0.05


@dataclass(frozen=True, eq=False)
class RunPair:
    queries: Mapping[str, Query]
    # The lists as they are judged and scored.
    baseline: Rankings
    candidate: Rankings
    depth: int
    # Where longer lists were cut, if any were.
    cut_at: int | None
    diff: DiffSet
    qrels: Qrels | None
    texts: Texts
    unit: str
    rolled_up: bool
    # The queries, when they are not simply those of the two runs.
    own_query_ids: tuple[str, ...] | None
    # The hashes of the two runs' first results as their files give them.
    source_hashes: tuple[str, ...]
    # By role.
    readings: Mapping[str, Reading]
    # What matters only while the files are being read.
    remarks: tuple[str, ...]
    # What bears on every score.
    caveats: tuple[str, ...]

    @property
    def base(self) -> Grades:
        return self.qrels.grades if self.qrels else {}

    @property
    def base_manifest(self) -> Manifest | None:
        return self.qrels.manifest if self.qrels else None

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.remarks, *self.caveats]))

    def made_for(self, manifest: Manifest) -> bool:
        """Whether diff-only grades were made for these two runs, in either order."""
        ours = {
            run.fingerprint(manifest.depth, manifest.query_ids) for run in (self.baseline, self.candidate)
        }
        return ours == {manifest.baseline_hash, manifest.candidate_hash}


def load_run_pair(
    sources: Sources,
    *,
    depth: int = 10,
    keep_depth: int = 100,
    with_texts: bool = True,
    progress: Progress = no_progress,
) -> RunPair:
    """Keeps `keep_depth` results a query. Without `with_texts`, texts are read only to tell chunks apart."""
    _check_unit(sources)
    keep_depth = max(keep_depth, depth)
    sources = sources.with_folder_files()
    reader = Reader(sources, progress)
    query_set, qrels = reader.queries(), reader.qrels()
    sides, caveats = _read_sides(reader, query_set, qrels, depth, keep_depth)
    queries, mismatches = _match_queries(sides, query_set)
    qrels, about_qrels = _match_qrels(qrels, queries)
    query_ids, base = list(queries), qrels.grades if qrels else {}
    rolled_up = any(side.parent_of or _was_rolled_up(side.run) for side in sides)
    own_texts = [sources.of(f"{side.role}_docs") is not None or bool(side.run.documents) for side in sides]
    apart = sources.baseline_docs is not None or sources.candidate_docs is not None
    by_chunk = any(own_texts) and (all(own_texts) if sources.docs is None else apart) and not rolled_up
    unit = sources.unit or (CHUNK if by_chunk else DOCUMENT)

    progress("Finding the differences", None)
    texts: Texts = {}
    if unit == CHUNK:
        sides[1], texts = chunk_texts(reader, sides[0], sides[1], query_ids, base, depth)
    elif with_texts and (any(own_texts) or sources.docs is not None):
        texts = document_texts(reader, sides, query_ids, depth)

    tops = [side.lists.top(depth, query_ids) for side in sides]
    diff = DiffSet.between(query_ids, tops[0], tops[1], depth)
    if not rolled_up:
        caveats += _about_chunks(tops, diff, unit)
    own_query_ids = None if queries.keys() == {*sides[0].given, *sides[1].given} else tuple(queries)
    (baseline, baseline_cut), (candidate, candidate_cut) = (_cut(side, keep_depth) for side in sides)
    return RunPair(
        queries=queries,
        baseline=baseline,
        candidate=candidate,
        depth=depth,
        cut_at=min(filter(None, (baseline_cut, candidate_cut)), default=None),
        diff=diff,
        qrels=qrels,
        texts=texts,
        unit=unit,
        rolled_up=rolled_up,
        own_query_ids=own_query_ids,
        source_hashes=tuple(side.given.fingerprint(depth, own_query_ids) for side in sides),
        readings=reader.readings,
        remarks=(*reader.warnings(), *about_qrels),
        caveats=(*mismatches, *caveats, *_about_base(tops, qrels)),
    )


def _check_unit(sources: Sources) -> None:
    if sources.unit is not None and sources.unit not in UNITS:
        raise unknown_name("unit", sources.unit, UNITS)
    if sources.unit == CHUNK and sources.parent_separator is not None:
        raise JudgingError(
            "--parent-separator rolls chunks up, and --unit chunk keeps them. Give one of them."
        )


def _was_rolled_up(run: Run) -> bool:
    return isinstance(run, StoredRun) and run.rolled_up


def _read_sides(
    reader: Reader, query_set: QuerySet | None, qrels: Qrels | None, depth: int, keep_depth: int
) -> tuple[list[Side], list[str]]:
    sources = reader.sources
    by_separator = None
    if sources.parent_separator is not None:
        by_separator = chunks.parent_by_separator(sources.parent_separator)
    by_column = sources.unit != CHUNK and by_separator is None
    with_parents = [
        next((role for role in (f"{side}_docs", "docs") if by_column and reader.has_parents(role)), None)
        for side in _SIDES
    ]
    # Chunks are rolled up before they are cut. One result more than is kept shows whether a list goes on.
    runs = [
        reader.run(side, None if by_separator or documents else keep_depth + 1, depth)
        for side, documents in zip(_SIDES, with_parents, strict=True)
    ]
    listed = {role: reader.parents(role, runs) for role in dict.fromkeys(with_parents) if role}
    parents = [
        {**listed.get(documents or "", {}), **run.parents} if by_column else {}
        for documents, run in zip(with_parents, runs, strict=True)
    ]
    caveats = []
    if sources.unit is None and qrels and _judges_chunks(qrels.grades, parents[0]):
        parents = [{}, {}]
        caveats.append(
            f"{_label(qrels.reading)} grades chunks, so they are not rolled up by their parent_id. "
            "To judge whole documents, add --unit document and give qrels for documents."
        )
    texts = _query_texts(runs, query_set)
    sides = []
    for role, run, known in zip(_SIDES, runs, parents, strict=True):
        given = Rankings(key_by_id(run.rankings.packed, texts, texts))
        parent_of = None if _was_rolled_up(run) else by_separator or _parent_among(known)
        lists = Rankings.of(chunks.roll_up(given, parent_of, keep_depth + 1)) if parent_of else given
        sides.append(Side(role, run, given, lists, parent_of))
    return sides, caveats


def _parent_among(parents: Mapping[str, str]) -> chunks.ParentOf | None:
    return (lambda chunk_id: parents.get(chunk_id, chunk_id)) if parents else None


def _judges_chunks(grades: Grades, parents: Mapping[str, str]) -> bool:
    return bool(parents) and any(parents.get(one, one) != one for row in grades.values() for one in row)


def _query_texts(runs: Sequence[Run], query_set: QuerySet | None) -> dict[str, str]:
    if query_set:
        return {query_id: query.text for query_id, query in query_set.queries.items()}
    return {query_id: text for run in runs for query_id, text in run.query_texts.items() if text != query_id}


def _label(reading: Reading) -> str:
    """Caveats are stored, and travel in bundles and reports, where this machine's folders have no place."""
    return Path(reading.source).name


def _match_queries(sides: Sequence[Side], query_set: QuerySet | None) -> tuple[dict[str, Query], list[str]]:
    """The comparison's queries, and warnings about those that an input lacks."""
    first, second = ((side.run.reading.source, side.given) for side in sides)
    require_shared_queries(*first, *second)
    named = [(f"the {side.role} ({_label(side.run.reading)})", side.given) for side in sides]
    warnings = []
    if query_set:
        label, queries = _label(query_set.reading), query_set.queries
        for given, run in zip((first, second), named, strict=True):
            require_shared_queries(*given, query_set.reading.source, queries)
            warnings += missing_queries(label, queries, *run, "scored as 0 for that run")
            warnings += missing_queries(*run, label, queries, "left out of the comparison")
    else:
        texts = _query_texts([side.run for side in sides], None)
        queries = {query_id: Query(texts.get(query_id, "")) for _, ids in named for query_id in ids}
        for having, lacking in (named, named[::-1]):
            warnings += missing_queries(*having, *lacking, "scored as 0 for that run")
    return {query_id: queries[query_id] for query_id in in_natural_order(queries)}, warnings


def _match_qrels(qrels: Qrels | None, queries: Mapping[str, Query]) -> tuple[Qrels | None, list[str]]:
    """The qrels keyed by the queries' ids, and warnings about the queries that only one side has."""
    if qrels is None:
        return None, []
    texts = {query_id: query.text for query_id, query in queries.items()}
    source, grades = qrels.reading.source, key_by_id(qrels.grades, texts, queries)
    require_shared_queries("The comparison", queries, source, grades)
    return replace(qrels, grades=grades), [
        *missing_queries("the comparison", queries, source, grades, "they start with no grades"),
        *missing_queries(source, grades, "the comparison", queries, "their grades are not used"),
    ]


def _cut(side: Side, depth: int) -> tuple[Rankings, int | None]:
    packed = dict(side.lists.packed)
    cut_at = side.run.cut_at if isinstance(side.run, StoredRun) else None
    for query_id, joined in packed.items():
        if (extra := joined.count(SEPARATOR) + 1 - depth) > 0:
            packed[query_id], cut_at = joined.rsplit(SEPARATOR, extra)[0], min(depth, cut_at or depth)
    return Rankings(packed), cut_at


def _about_chunks(tops: Sequence[Mapping[str, Sequence[str]]], diff: DiffSet, unit: str) -> list[str]:
    separator = next(
        filter(None, (chunks.chunk_hint(one for ids in top.values() for one in ids) for top in tops)), None
    )
    roll_up = f"--parent-separator {separator!r}" if separator else "--parent-separator"
    if diff.mean_overlap < _NEAR_ZERO_OVERLAP:
        by_text = "" if unit == CHUNK else ", or match them by text with --baseline-docs and --candidate-docs"
        return [
            f"The two runs share almost no results (mean overlap {diff.mean_overlap:.1%}). If their ids are "
            f"chunks that were cut differently, judge whole documents with {roll_up}{by_text}."
        ]
    if separator and unit != CHUNK:
        return [
            "The ids look like chunks. If the runs were chunked differently, one id may stand for two texts: "
            f"judge whole documents with {roll_up}, or give each run's texts with --baseline-docs and "
            "--candidate-docs. If both use the same chunks, say so with --unit chunk."
        ]
    return []


def _about_base(tops: Sequence[Mapping[str, Sequence[str]]], qrels: Qrels | None) -> list[str]:
    if qrels is None or any(
        doc_id in row
        for top in tops
        for query_id, row in qrels.grades.items()
        for doc_id in top.get(query_id, ())
    ):
        return []
    return [
        f"{_label(qrels.reading)} judges nothing that the runs retrieve. "
        "If their ids are chunks of the judged documents, roll them up with --parent-separator."
    ]
