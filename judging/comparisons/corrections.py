"""Texts for a comparison that exists: those given replace their own, and every other stays."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from judging.comparisons.drafts import Draft
from judging.errors import Action, JudgingError, Message, Option, counted
from judging.evaluation.diffset import Pair
from judging.inputs.fields import about_left_out
from judging.inputs.pictures import PictureReader
from judging.inputs.runs import RunSet
from judging.inputs.sources import CHUNK, Given, StoredRun
from judging.inputs.texts import Texts
from judging.state.comparison import State
from judging.state.contents import Contents
from storage.errors import InputError
from storage.formats.records import Corpus, Document, Progress, Reading, ReadOptions, Source
from storage.formats.retrieval.documents import read_documents
from storage.rankings import Rankings
from storage.workspace.repositories.provenance import Provenance


@dataclass(frozen=True)
class Corrections:
    # With the texts that were given in place of their own.
    runs: Sequence[StoredRun]
    # By a run's own id, or by a whole document's.
    corpus: Corpus | None = None
    thumbnails: Mapping[str, bytes] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    # The ids among them whose text is new, and not only their fields.
    changed: Collection[str] = ()

    @property
    def readings(self) -> list[Reading]:
        return [self.corpus.reading] if self.corpus else []

    def for_new_pairs(self, are_any: bool, docs: "Given | None") -> "Given | None":
        """Only the texts of known ids have been read so far."""
        return (
            docs
            if are_any and self.corpus and {"text", "title"} & {*self.corpus.reading.columns}
            else self.corpus
        )


def with_earlier_columns(options: ReadOptions, provenance: Provenance) -> ReadOptions:
    """Documents are read as they were the first time, where nothing else is said."""
    earlier = provenance.documents
    return replace(
        options,
        columns={**earlier.columns, **options.columns},
        text=options.text or (() if "text" in options.columns else earlier.text),
        show=tuple(dict.fromkeys([*earlier.show, *options.show])),
        image=options.image or earlier.image,
    )


def read(
    contents: Contents,
    runs: Sequence[StoredRun],
    docs: "Given | None",
    options: ReadOptions,
    pictures_at: Path | None,
    progress: Progress,
) -> Corrections:
    if docs is None:
        return Corrections(runs)
    found_by = [
        {*run.documents, *run.parents, *_ids_in(run.rankings.top(contents.depth, contents.query_ids))}
        for run in runs
    ]
    wanted = {doc_id for _, doc_id in contents.text_hashes}.union(*found_by)
    pictures = PictureReader(pictures_at, progress)
    if not isinstance(docs, Corpus):
        try:
            corpus = read_documents(
                cast("Source", docs), wanted, options, progress=progress, text_needed=False
            )
        except InputError as error:
            error.role = "docs"
            raise
        docs = Corpus(pictures.read(corpus.documents, docs), corpus.reading)
    patched: dict[str, Document] = {}
    changed = set()
    for doc_id, given in docs.documents.items():
        earlier = {one.text_hash: one for run in runs if (one := run.documents.get(doc_id))}
        if len(earlier) > 1:
            raise JudgingError(
                Message(
                    f"In {contents.record.name!r} the id {doc_id!r} stands for another text in each chunking, so "
                    "it is not known which to replace. Repeat ",
                    Action("compare"),
                    " with that run's corrected chunks. The other grades stay. A new run's own chunks go in ",
                    Option("candidate_docs"),
                    ".",
                )
            )
        one = _patched(next(iter(earlier.values()), None), given, docs.reading)
        if one.text.strip() or one.title.strip():
            patched[doc_id] = one
            changed |= {doc_id} if one.text_hash not in earlier else set()
    corrected = [
        replace(run, documents={**run.documents, **{key: patched[key] for key in own & patched.keys()}})
        for run, own in zip(runs, found_by, strict=True)
    ]
    warnings = [*docs.reading.warnings, *about_left_out([docs.reading]), *pictures.warnings()]
    if not patched:
        warnings.append(
            f"{docs.reading.source} has no text for a document that {contents.record.name!r} held."
        )
    return Corrections(corrected, Corpus(patched, docs.reading), pictures.thumbnails, warnings, changed)


def _ids_in(lists: Mapping[str, Iterable[str]]) -> set[str]:
    return {doc_id for doc_ids in lists.values() for doc_id in doc_ids}


def _patched(before: Document | None, given: Document, reading: Reading) -> Document:
    """What the file has no column for stays as it was. So does a text that was erased, unless it is another."""
    if before is None or not reading.columns:
        return given
    if before.is_erased:
        return before if given.text_hash == before.text_hash or not (given.text or given.title) else given
    columns, values = reading.columns, dict(given.fields)
    fields = {name: values.get(name, "" if name in reading.used else value) for name, value in before.fields}
    is_blank = not given.text.strip() and not given.title.strip()
    return Document(
        text=given.text if "text" in columns and not is_blank else before.text,
        title=given.title if "title" in columns and not is_blank else before.title,
        url=given.url if "url" in columns else before.url,
        parent_id=given.parent_id or before.parent_id,
        fields=tuple((name, value) for name, value in (fields | values).items() if value),
        image=given.image if "image" in columns else before.image,
    )


def applied(draft: Draft, state: State, corrections: Corrections, *, grown: bool) -> Draft:
    """Every pair keeps the text that it had, unless that was corrected."""
    contents, runs = state.contents, draft.runs
    old, answered = contents.texts(contents.text_hashes), {event.pair for event in state.events}
    if state.record.provenance.rolled_up:
        # A document that is shown as its passages takes up a new run's only while nobody has graded it.
        settled = {pair: one for pair, one in old.items() if pair in answered or not grown}
        texts = runs.texts | _unless_corrected(settled, runs.texts, corrections)
    else:
        listed = {(query_id, one) for top in contents.top_lists for query_id in top for one in top[query_id]}
        settled = {pair: one for pair, one in old.items() if pair in listed}
        texts = runs.texts | settled | _corrected(state, runs, corrections)
    # A dropped run's texts stay, since its grades count only beside them: in the pool, and should it come back.
    texts = old | texts
    return replace(
        draft, runs=replace(runs, texts=texts, thumbnails={**corrections.thumbnails, **runs.thumbnails})
    )


def _listed(runs: RunSet) -> set[Pair]:
    return {
        (query_id, doc_id)
        for run in runs.runs
        for query_id in runs.queries
        for doc_id in run.lists.head(query_id, runs.depth)
    }


def _unless_corrected(old: Texts, now: Texts, corrections: Corrections) -> Texts:
    if corrections.corpus is None:
        return old
    changed = {run.parents.get(doc_id, doc_id) for run in corrections.runs for doc_id in corrections.changed}
    return {
        pair: replace(before, url=now[pair].url, fields=now[pair].fields, image=now[pair].image)
        for pair, before in old.items()
        if pair in now and pair[1] not in changed
    }


def _corrected(state: State, runs: RunSet, corrections: Corrections) -> Texts:
    if corrections.corpus is None:
        return {}
    given = corrections.corpus.documents
    if runs.unit != CHUNK:
        return {
            pair: given[pair[1]] for pair in (*state.contents.text_hashes, *runs.texts) if pair[1] in given
        }
    return {
        (query_id, ours): given[own]
        for run in corrections.runs
        for query_id in state.contents.query_ids
        for lists in [
            (Rankings(run.judged).head(query_id, runs.depth), run.rankings.head(query_id, runs.depth))
        ]
        for ours, own in zip(*lists, strict=True)
        if own in given
    }


def filled(draft: Draft, state: State, options: ReadOptions, progress: Progress) -> tuple[Draft, list[str]]:
    """New pairs without a text take their id's from another query, or else from the first documents file."""
    runs, earlier = draft.runs, state.record.provenance.documents
    if runs.rolled_up or any(run.given is not run.lists for run in runs.runs):
        return draft, []
    known = state.contents.top_lists
    lacking = [
        pair
        for pair in _listed(runs) - runs.texts.keys()
        if not any(pair[1] in one.get(pair[0], ()) for one in known)
    ]
    documents = {doc_id: one for (_, doc_id), one in runs.texts.items()}
    pictures = PictureReader(Path(earlier.pictures) if earlier.pictures else None, progress)
    said: list[str] = []
    if (
        (wanted := {doc_id for _, doc_id in lacking} - documents.keys())
        and earlier.path
        and Path(earlier.path).exists()
    ):
        try:
            options = replace(options, encoding=earlier.encoding, encodings={})
            corpus = read_documents(earlier.path, wanted, options, progress=progress)
            read = {
                key: one for key, one in corpus.documents.items() if one.text.strip() or one.title.strip()
            }
            documents |= pictures.read(read, earlier.path)
            said += [f"Read {counted(len(read), 'new text')} from {earlier.path}."] if read else []
        except InputError as error:
            said.append(Message("The first documents could not be read again. ", error.message))
    texts = runs.texts | {pair: documents[pair[1]] for pair in lacking if pair[1] in documents}
    runs = replace(runs, texts=texts, thumbnails={**runs.thumbnails, **pictures.thumbnails})
    return replace(draft, runs=runs), [*said, *pictures.warnings()]
