"""Two runs, made ready to compare: queries matched, chunks resolved, texts found, and faults named."""

from collections.abc import Mapping
from dataclasses import dataclass

from judging.core.diffset import DiffSet
from judging.core.measures import Grades
from judging.errors import JudgingError, unknown_name
from judging.inputs.matching import (
    about_base,
    about_chunks,
    about_roll_up,
    match_qrels,
    match_queries,
)
from judging.inputs.reader import Reader
from judging.inputs.sides import read_sides, was_rolled_up
from judging.inputs.sources import CHUNK, DOCUMENT, UNITS, Sources, StoredRun
from judging.inputs.texts import Side, Texts, chunk_texts, document_texts
from storage.formats.records import Manifest, Progress, Qrels, Query, Reading, no_progress
from storage.rankings import SEPARATOR, Rankings

_MATCHED_BY_TEXT = (
    "The run files hold texts, so results are matched by text: an id with two texts is two pairs, and its base "
    "grade counts for the baseline alone. If the texts are snippets of the same documents, add --unit document."
)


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
    sides, caveats = read_sides(reader, query_set, qrels, depth, keep_depth)
    queries, mismatches = match_queries(sides, query_set)
    qrels, about_qrels = match_qrels(qrels, queries)
    query_ids, base = list(queries), qrels.grades if qrels else {}
    rolled_up = any(side.parent_of or was_rolled_up(side.run) for side in sides)
    own_texts = [sources.of(f"{side.role}_docs") is not None or bool(side.run.documents) for side in sides]
    apart = sources.baseline_docs is not None or sources.candidate_docs is not None
    by_chunk = any(own_texts) and (all(own_texts) if sources.docs is None else apart) and not rolled_up
    unit = sources.unit or (CHUNK if by_chunk else DOCUMENT)

    progress("Finding the differences", None)
    texts: Texts = {}
    if unit == CHUNK:
        sides[1], texts = chunk_texts(reader, sides[0], sides[1], query_ids, base, depth)
        if sources.unit is None and not apart and sides[1].lists.packed != sides[1].given.packed:
            caveats.append(_MATCHED_BY_TEXT)
    elif with_texts and (any(own_texts) or sources.docs is not None):
        texts = document_texts(reader, sides, query_ids, depth)

    tops = [side.lists.top(depth, query_ids) for side in sides]
    diff = DiffSet.between(query_ids, tops[0], tops[1], depth)
    if rolled_up:
        caveats += about_roll_up(sides, diff, depth, sources.parent_separator)
    else:
        caveats += about_chunks(tops, diff, unit)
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
        caveats=(*mismatches, *caveats, *about_base(tops, qrels)),
    )


def _check_unit(sources: Sources) -> None:
    if sources.unit is not None and sources.unit not in UNITS:
        raise unknown_name("unit", sources.unit, UNITS)
    if sources.unit == CHUNK and sources.parent_separator is not None:
        raise JudgingError(
            "--parent-separator rolls chunks up, and --unit chunk keeps them. Give one of them."
        )


def _cut(side: Side, depth: int) -> tuple[Rankings, int | None]:
    packed = dict(side.lists.packed)
    cut_at = side.run.cut_at if isinstance(side.run, StoredRun) else None
    for query_id, joined in packed.items():
        if (extra := joined.count(SEPARATOR) + 1 - depth) > 0:
            packed[query_id], cut_at = joined.rsplit(SEPARATOR, extra)[0], min(depth, cut_at or depth)
    return Rankings(packed), cut_at
