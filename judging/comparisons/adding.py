"""A stored comparison with more runs, more queries or corrected texts, or with a run less, as a draft."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from judging.comparisons import corrections, drafts, more_queries, stored
from judging.comparisons.drafts import Draft
from judging.errors import JudgingError, Message, Option, counted
from judging.evaluation.names import first_free
from judging.inputs import several
from judging.inputs.fields import require_named_columns
from judging.inputs.reader import Reader
from judging.inputs.runs import RunSet
from judging.inputs.sources import CHUNK, DOCUMENT, Given, Sources, StoredRun, path_of
from judging.state.comparison import State
from judging.state.contents import Contents
from storage.errors import InputError
from storage.formats.records import (
    DEFAULT_OPTIONS,
    Progress,
    Qrels,
    Query,
    QuerySet,
    Reading,
    ReadOptions,
    Run,
    Source,
    no_progress,
)
from storage.formats.retrieval.runs import read_runs
from storage.workspace.folder import Workspace

_NOW_BY_CHUNK = "A new run has other texts for some ids, so results are now matched by their texts."


@dataclass(frozen=True, eq=False)
class Additions:
    runs: tuple[Given, ...] = ()
    run_names: tuple[str, ...] = ()
    queries: "Given | None" = None
    docs: "Given | None" = None
    # The new runs' own chunks.
    candidate_docs: "Given | None" = None
    pictures: str | Path | None = None
    # Whether the grades of a text that changes stay.
    keep_grades: bool = False
    options: ReadOptions = DEFAULT_OPTIONS
    # For runs, queries or docs that are to be read otherwise than the rest.
    options_by_kind: Mapping[str, ReadOptions] | None = None

    def options_for(self, kind: str) -> ReadOptions:
        return (self.options_by_kind or {}).get(kind, self.options)


def with_additions(workspace: Workspace, state: State, more: Additions, progress: Progress) -> Draft:
    contents, provenance = state.contents, state.record.provenance
    if not more.runs and more.queries is None and more.docs is None:
        raise JudgingError(
            Message("There is nothing to add. Give a run, ", Option("queries"), " or ", Option("docs"), ".")
        )
    given = _resolved(workspace, more, contents.run_names, contents.depth, progress)
    for_docs = corrections.with_earlier_columns(more.options_for("docs"), provenance)
    reader = Reader(Sources({}, {}, queries=given.queries, options=more.options_for("queries")), progress)
    query_set = reader.queries()

    kept, new = _stored_runs(contents), {}
    for name, source in given.runs.items():
        if name in contents.run_names:
            place = contents.place_of(name)
            options = more.options_for("runs")
            kept[place] = more_queries.extended(kept[place], source, contents, options, for_docs, progress)
        else:
            new[name] = source
    queries, remarks = more_queries.merged(state, kept, query_set, more.keep_grades)
    if not new and len(queries) == len(contents.queries) and query_set is None and given.docs is None:
        raise more_queries.name_taken(
            next(iter(given.runs)), contents, "with the same results for its queries"
        )

    # Runs that were chunked apart share no texts, so those given with a new run can only be its own.
    chunked_apart = (
        any(run.judged_hash != run.source_hash for run in contents.runs) and provenance.unit == CHUNK
    )
    docs, own_docs = given.docs, given.candidate_docs
    if new and own_docs is None and chunked_apart:
        docs, own_docs = None, docs
    corrected = corrections.read(contents, kept, docs, for_docs, path_of(more.pictures), progress)
    sources = _sources(state, corrected.runs, queries, new, own_docs, more.options_for("runs"), for_docs)
    sources = replace(sources, docs=corrected.for_new_pairs(bool(new) or queries != contents.queries, docs))
    sources = replace(sources, pictures=more.pictures)
    draft = _read(state, sources, progress)
    if new and chunked_apart:
        _require_texts(draft.runs, len(kept))
    readings = [*reader.readings.values(), *corrected.readings]
    require_named_columns(more.options_for("docs"), [*readings, *draft.readings.values()])
    draft = corrections.applied(draft, state, corrected, grown=bool(new))
    draft, filled = corrections.filled(draft, state, for_docs, progress)
    remarks += [*reader.warnings(), *corrected.warnings, *filled]
    runs = replace(draft.runs, remarks=(*remarks, *draft.runs.remarks))
    return replace(draft, runs=runs, documents_source=drafts.with_columns(provenance.documents, for_docs))


def without_runs(state: State, runs: Sequence[str]) -> Draft:
    contents = state.contents
    places = {contents.place_of(run): run for run in runs}
    if len(contents.runs) - len(places) < 2:
        size = "only two" if len(contents.runs) == 2 else len(contents.runs)
        raise JudgingError(
            f"{state.record.name!r} has {size} runs, and a comparison needs two. Add one first."
        )
    if 0 in places:
        raise JudgingError(
            f"{places[0]} is the baseline, which every delta is measured from, so it stays. For another baseline, "
            "create a comparison that draws on the pool of grades."
        )
    kept = [one for other, one in enumerate(_stored_runs(contents)) if other not in places]
    sources = _sources(state, kept, contents.queries, {}, None, DEFAULT_OPTIONS, DEFAULT_OPTIONS)
    draft = _read(state, sources, no_progress)
    draft = corrections.applied(draft, state, corrections.Corrections(kept), grown=False)
    return replace(draft, documents_source=state.record.provenance.documents)


@dataclass(frozen=True)
class _Given:
    # By name.
    runs: dict[str, Given]
    queries: "Given | None"
    docs: "Given | None"
    candidate_docs: "Given | None"


def _resolved(
    workspace: Workspace, more: Additions, taken: Sequence[str], depth: int, progress: Progress
) -> _Given:
    """With stored inputs loaded, and each run by itself."""
    others = stored.resolve(
        workspace, Sources({}, None, None, more.queries, more.docs, None, more.candidate_docs)
    )
    options = more.options_for("runs")
    runs: list[Given] = []
    for given in more.runs:
        source = stored.resolve(workspace, Sources(given, None)).baseline
        runs += several.run_folders_in(source) or _systems_in(source, options, depth, progress)
    if more.run_names and len(more.run_names) != len(runs):
        raise JudgingError(
            f"There {'is' if len(runs) == 1 else 'are'} {counted(len(runs), 'run')} to add, and "
            f"{counted(len(more.run_names), 'name')}. Give one name for each."
        )
    named: dict[str, Given] = {}
    for place, source in enumerate(runs):
        name = more.run_names[place] if more.run_names else several.name_of(source)
        name = name or first_free("candidate", {*taken, *named})
        if name in named:
            raise JudgingError(
                Message(f"Two runs have the name {name!r}. Rename one, or use ", Option("run_names"), "."),
                code="run_name_taken",
            )
        named[name] = source
    return _Given(named, others.queries, others.docs, others.candidate_docs)


def _systems_in(source: Given, options: ReadOptions, depth: int, progress: Progress) -> list[Given]:
    path = path_of(source)
    if isinstance(source, Run) or (path and path.is_dir()):
        return [source]
    try:
        return list(read_runs(cast("Source", source), options, cutoff=depth, progress=progress).values())
    except InputError as error:
        error.role = "runs"
        raise


def _stored_runs(contents: Contents) -> list[StoredRun]:
    """Each pinned to the ids that its results are graded under."""
    runs = []
    for place, record in enumerate(contents.runs):
        run = stored.run_of(contents, place)
        lists = contents.rankings(place) if record.given_hash else run.rankings
        runs.append(
            replace(run, judged={key: lists.packed[key] for key in contents.query_ids if key in lists})
        )
    return runs


def _sources(
    state: State,
    kept: Sequence[StoredRun],
    queries: Mapping[str, Query],
    new: Mapping[str, Given],
    own_docs: "Given | None",
    options: ReadOptions,
    for_docs: ReadOptions,
) -> Sources:
    record, provenance = state.record, state.record.provenance
    runs: list[Given] = [*kept, *new.values()]
    baseline, candidate, *more = runs
    names = [run.reading.name for run in kept]
    # The same file may have been given as both of two runs.
    names[1] += "-2" * (names[0] == names[1])
    # By document, a new run that brings other texts for the same ids may yet make it a comparison by chunk.
    may_change = new and provenance.unit == DOCUMENT and not any(run.own_texts for run in record.runs)
    grades, text_hashes = state.contents.stored_base
    base = Reading(record.base_name or "", record.base_name or "", stored.LAYOUT, len(grades))
    sources = Sources(
        baseline,
        candidate,
        qrels=Qrels(grades, base, text_hashes=text_hashes) if record.base_hash else None,
        queries=QuerySet(queries, Reading("the query set", "", stored.LAYOUT, len(queries))),
        parent_separator=provenance.parent_separator,
        unit=None if may_change and not provenance.rolled_up else provenance.unit,
        options=replace(for_docs, columns={}),
        more=tuple(more),
        names=(*names, *new),
    )
    added = sources.run_roles[len(kept) :]
    own = {
        f"{role}_docs": stored.folder_docs(new[name]) if own_docs is None else own_docs
        for role, name in zip(added, new, strict=True)
    }
    by_role = {**dict.fromkeys(added, options), **dict.fromkeys(["docs", *own], for_docs)}
    return replace(sources.with_inputs(own), options_by_role=by_role)


def _read(state: State, sources: Sources, progress: Progress) -> Draft:
    provenance = state.record.provenance
    try:
        draft = drafts.load(
            sources, state.settings.depth, provenance.cut_at or drafts.USUAL_KEEP_DEPTH, progress
        )
    except InputError as error:
        role = error.role or ""
        error.role = "docs" if role.endswith("docs") else "runs"
        raise
    runs = draft.runs
    if provenance.unit == DOCUMENT and all(run.given is run.lists for run in runs.runs):
        # Every id stands for one text after all.
        same = tuple(replace(run, own_texts=run.own_texts and run.stored is not None) for run in runs.runs)
        runs = replace(runs, unit=DOCUMENT, runs=same)
    elif runs.unit != provenance.unit:
        runs = replace(runs, remarks=(*runs.remarks, _NOW_BY_CHUNK))
    readings = {role: reading for role, reading in runs.readings.items() if role != "queries"}
    # What was said of the base qrels still holds, and only their file could tell it again.
    lasting = [one for one in provenance.caveats if one.startswith(drafts.LASTING_CAVEATS)]
    return replace(
        draft, runs=replace(runs, readings=readings), caveats=tuple(dict.fromkeys([*draft.caveats, *lasting]))
    )


def _require_texts(runs: RunSet, first_new: int) -> None:
    for run in (run for run in runs.runs[first_new:] if not run.documents):
        raise JudgingError(
            Message(
                f"In this comparison one id stands for different texts, so {run.name} cannot be matched by its "
                "ids. Give its own texts with ",
                Option("docs"),
                ".",
            )
        )
