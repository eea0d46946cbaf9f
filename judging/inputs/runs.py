"""Two runs or more, made ready to compare: queries matched, chunks resolved, texts found, and faults named."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from judging.errors import JudgingError, Message, Option, unknown_name
from judging.evaluation import chunks
from judging.evaluation.diffset import DiffSet
from judging.evaluation.measures import Grades
from judging.inputs import matching
from judging.inputs.loaded_run import LoadedRun
from judging.inputs.pictures import PictureReader
from judging.inputs.reader import Reader
from judging.inputs.sides import read_sides
from judging.inputs.sources import CHUNK, DOCUMENT, UNITS, Sources, StoredTexts, path_of
from judging.inputs.texts import Texts, chunk_texts, document_texts
from storage.formats.records import Manifest, Progress, Qrels, Query, Reading, no_progress
from storage.rankings import SEPARATOR, Rankings
from storage.workspace.repositories.provenance import MAX_RUNS

_MATCHED_BY_TEXT = Message(
    "The run files hold texts, so results are matched by text: an id with two texts is two pairs, and its base "
    "grade counts for the baseline alone. If the texts are snippets of the same documents, use ",
    Option("unit", "document"),
    ".",
)


@dataclass(frozen=True, eq=False)
class RunSet:
    queries: Mapping[str, Query]
    # The baseline, then each candidate.
    runs: tuple[LoadedRun, ...]
    depth: int
    diff: DiffSet
    qrels: Qrels | None
    texts: Texts
    unit: str
    # The queries, when they are not simply those of the runs.
    own_query_ids: tuple[str, ...] | None
    # The hashes of the runs' first results as their files give them.
    source_hashes: tuple[str, ...]
    # By role.
    readings: Mapping[str, Reading]
    # What matters only while the files are being read.
    remarks: tuple[str, ...]
    # What bears on every score.
    caveats: tuple[str, ...]
    # By hash.
    thumbnails: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def baseline(self) -> Rankings:
        return self.runs[0].lists

    @property
    def candidate(self) -> Rankings:
        """The first candidate."""
        return self.runs[1].lists

    @property
    def cut_at(self) -> int | None:
        """Where longer lists were cut, if any were."""
        return min((run.cut_at for run in self.runs if run.cut_at), default=None)

    @property
    def rolled_up(self) -> bool:
        return any(run.rolled_up for run in self.runs)

    @property
    def base(self) -> Grades:
        return self.qrels.grades if self.qrels else {}

    @property
    def base_manifest(self) -> Manifest | None:
        return self.qrels.manifest if self.qrels else None

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.remarks, *self.caveats]))

    def on_its_texts(self, qrels: Qrels) -> Qrels:
        """Each grade under the id that its text has in these runs, as a stored comparison counts its base."""
        grades, graded_on = qrels.grades, qrels.text_hashes
        if not graded_on:
            return qrels
        shown = {pair: document.text_hash for pair, document in self.texts.items()}
        alike = chunks.graded_as_other_chunks(grades, graded_on, shown) if self.unit == CHUNK else {}
        taken = {pair: source for pair, source in alike.items() if self.texts[pair].likeness}
        taken |= chunks.graded_under_other_ids(graded_on, shown)
        grades = chunks.on_shown_texts(grades, graded_on, shown, taken)
        pairs = [(query_id, doc_id) for query_id, row in grades.items() for doc_id in row]
        return replace(
            qrels,
            grades=grades,
            text_hashes={one: text for one in pairs if (text := graded_on.get(taken.get(one, one)))},
            by_model=frozenset(one for one in pairs if taken.get(one, one) in qrels.by_model),
        )

    @property
    def counted_base(self) -> Grades:
        return self.on_its_texts(self.qrels).grades if self.qrels else {}

    def made_for(self, manifest: Manifest) -> bool:
        """Whether diff-only grades were made for these runs: these two in either order, or some of many."""
        ours = {run.lists.fingerprint(manifest.depth, manifest.query_ids) for run in self.runs}
        theirs = set(manifest.runs.values())
        return ours <= theirs if theirs else ours == {manifest.baseline_hash, manifest.candidate_hash}


def load_runs(
    sources: Sources,
    *,
    depth: int = 10,
    keep_depth: int = 100,
    with_texts: bool = True,
    progress: Progress = no_progress,
) -> RunSet:
    """Keeps `keep_depth` results a query. Without `with_texts`, texts are read only to place ids and grades."""
    _check_unit(sources)
    require_few_enough(len(sources.run_roles))
    keep_depth = max(keep_depth, depth)
    sources = sources.with_folder_files()
    pictures = PictureReader(path_of(sources.pictures), progress)
    reader = Reader(sources, progress, pictures=pictures if with_texts else None)
    query_set, qrels = reader.queries(), reader.qrels()
    runs, caveats = read_sides(reader, query_set, qrels, depth, keep_depth)
    queries, mismatches = matching.match_queries(runs, query_set)
    qrels, about_qrels = matching.match_qrels(qrels, queries)
    query_ids, base = list(queries), qrels.grades if qrels else {}
    runs = [replace(run, own_texts=_has_own_texts(sources, run)) for run in runs]
    unit = sources.unit or _unit_of(sources, runs)

    progress("Finding the differences", None)
    texts: Texts = {}
    with_files = [sources.of(f"{run.role}_docs") is not None for run in runs]
    if unit == CHUNK:
        runs, texts = chunk_texts(reader, runs, query_ids, base, depth)
        in_columns = not any(with_files) and any(run.run.documents and not run.stored for run in runs)
        if sources.unit is None and in_columns and any(run.lists.packed != run.given.packed for run in runs):
            caveats.append(_MATCHED_BY_TEXT)
    else:
        _refuse_unmatched(sources, runs)
        needs_texts = with_texts or (qrels and qrels.text_hashes)
        if needs_texts and (
            sources.docs is not None or any(with_files) or any(r.run.documents for r in runs)
        ):
            runs, texts = document_texts(reader, runs, query_ids, depth)

    tops = [run.lists.top(depth, query_ids) for run in runs]
    diff = DiffSet.among(query_ids, tops, depth)
    if any(run.rolled_up for run in runs):
        caveats += matching.about_roll_up(runs, diff, depth, sources.parent_separator)
    else:
        caveats += matching.about_chunks(tops, diff, unit)
    own_query_ids = None if queries.keys() == set().union(*(run.given for run in runs)) else tuple(queries)
    return RunSet(
        queries=queries,
        runs=tuple(_cut(run, diff, depth, keep_depth) for run in runs),
        depth=depth,
        diff=diff,
        qrels=qrels,
        texts=texts,
        unit=unit,
        own_query_ids=own_query_ids,
        source_hashes=tuple(run.given.fingerprint(depth, own_query_ids) for run in runs),
        readings=reader.readings,
        thumbnails=pictures.thumbnails,
        remarks=(*reader.warnings(), *about_qrels),
        caveats=(
            *mismatches,
            *caveats,
            *matching.about_base(tops, qrels),
            *matching.about_equals(runs, tops),
        ),
    )


def require_few_enough(runs: int) -> None:
    if runs > MAX_RUNS:
        raise JudgingError(
            f"A comparison holds at most {MAX_RUNS} runs, and this one would hold {runs}. Leave out "
            f"{runs - MAX_RUNS}, or compare them in groups and then compare the winners.",
            code="too_many_runs",
        )


def _check_unit(sources: Sources) -> None:
    if sources.unit is not None and sources.unit not in UNITS:
        raise unknown_name("unit", sources.unit, UNITS)
    if sources.unit == CHUNK and sources.parent_separator is not None:
        raise JudgingError(
            Message(
                Option("parent_separator"),
                " rolls chunks up, and ",
                Option("unit", CHUNK),
                " keeps them. Give one of them.",
            )
        )


def _has_own_texts(sources: Sources, run: LoadedRun) -> bool:
    """Texts that may differ from another run's for the same id. Titles in a run's columns are none."""
    if sources.of(f"{run.role}_docs") is not None:
        return True
    if isinstance(sources.docs, StoredTexts) and sources.docs.apart:
        return True
    if run.stored:
        return bool(run.stored.record and run.stored.record.own_texts and run.run.documents)
    return sources.docs is None and any(document.text.strip() for document in run.run.documents.values())


def _unit_of(sources: Sources, runs: Sequence[LoadedRun]) -> str:
    """Chunks, if every run has texts, some have their own, and none has parents."""
    covered = sources.docs is not None or all(
        run.own_texts or (run.stored and run.run.documents) for run in runs
    )
    if not covered or any(run.rolled_up for run in runs):
        return DOCUMENT
    text_of: dict[str, str] = {}
    disagree = sources.docs is None and any(
        text_of.setdefault(doc_id, document.text) != document.text
        for run in runs
        for doc_id, document in run.run.documents.items()
    )
    return CHUNK if disagree or any(run.own_texts for run in runs) else DOCUMENT


def _refuse_unmatched(sources: Sources, runs: Sequence[LoadedRun]) -> None:
    """A stored run whose ids were found to stand for other texts elsewhere is not matched by id unasked."""
    for run in runs if sources.unit is None else ():
        record = run.stored.record if run.stored and not run.rolled_up else None
        if record and record.judged_hash != record.source_hash:
            raise JudgingError(
                Message(
                    f"The stored run {run.name} was matched by text, since its ids stand for other texts "
                    "elsewhere, and here not every run has texts. Give its file, or the others' texts with ",
                    Option("docs"),
                    ".",
                )
            )


def _cut(run: LoadedRun, diff: DiffSet, depth: int, keep_depth: int) -> LoadedRun:
    """Down to what is stored: the lists to `keep_depth`, and the chunks that a labeller could be shown."""
    lists, was_cut = _cut_lists(run.lists, keep_depth)
    earlier = run.stored.cut_at if run.stored else None
    cut_at = min(keep_depth, earlier or keep_depth) if was_cut else earlier
    if run.parent_of:
        given = Rankings.of(
            {
                query_id: chunks.shown_chunks(chunk_ids, run.parent_of, depth, diff.pool.get(query_id, ()))
                for query_id, chunk_ids in run.given.items()
            }
        )
    else:
        given = lists if run.given.packed == run.lists.packed else _cut_lists(run.given, keep_depth)[0]
    return replace(run, run=replace(run.run, rankings=given), given=given, lists=lists, cut_at=cut_at)


def _cut_lists(lists: Rankings, depth: int) -> tuple[Rankings, bool]:
    cut = {
        query_id: joined.rsplit(SEPARATOR, extra)[0]
        for query_id, joined in lists.packed.items()
        if (extra := joined.count(SEPARATOR) + 1 - depth) > 0
    }
    return Rankings({**lists.packed, **cut}), bool(cut)
