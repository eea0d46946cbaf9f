"""A draft's runs, queries, texts and pictures as the rows of bulk files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from judging.comparisons.drafts import Draft, Measured
from judging.inputs.loaded_run import LoadedRun
from judging.inputs.runs import RunSet
from judging.inputs.sources import CHUNK
from storage.workspace.bulk import Row
from storage.workspace.repositories import inputs, pictures
from storage.workspace.repositories.provenance import RunRecord

# Takes a kind of bulk file and its rows, and gives their hash.
Store = Callable[[str, Iterable[Row]], str]


@dataclass(frozen=True)
class Files:
    """The hashes of a draft's bulk files."""

    runs: list[RunRecord]
    queries: str
    pool: str
    texts: str
    display: str | None
    qrels: str | None
    pictures: dict[str, str]


def store_rows(draft: Draft, store: Store, *, with_base: bool = True) -> Files:
    runs, texts = draft.runs, dict(draft.documents)
    records = []
    for run, judged_hash, source_hash in zip(runs.runs, draft.judged_hashes, runs.source_hashes, strict=True):
        settings, costs, _ = draft.measured.get(run.role, Measured({}, {}))
        earlier = run.stored.record if run.stored else None
        passages = None
        if run.parent_of or (runs.unit != CHUNK and _shows_other_texts(run, runs)):
            parent_of = run.parent_of or str
            parents = {
                one: parent_of(one) for ids in run.given.values() for one in ids if parent_of(one) != one
            }
            passages = store("passages", inputs.passage_rows(run.documents, parents))
            texts = {document.text_hash: document for document in run.documents.values()} | texts
        records.append(
            RunRecord(
                run.name,
                store("run", inputs.run_rows(run.lists)),
                judged_hash,
                source_hash,
                given_hash=None if run.given is run.lists else store("run", inputs.run_rows(run.given)),
                passages_hash=passages,
                own_texts=run.own_texts,
                folder=earlier.folder if earlier else draft.folder_of(run.role),
                settings=settings,
                costs=costs,
            )
        )
    display = inputs.display_rows(runs.texts, texts)
    thumbnails = {key: runs.thumbnails[key] for key in draft.picture_hashes & runs.thumbnails.keys()}
    return Files(
        runs=records,
        queries=store("queries", inputs.query_rows(runs.queries)),
        pool=store("pool", inputs.pool_rows(draft.text_hashes)),
        texts=store("texts", inputs.text_rows(texts)),
        display=store("display", display) if display else None,
        qrels=store("qrels", inputs.qrels_rows(runs.base, draft.base_text_hashes, runs.qrels.by_model))
        if runs.qrels and with_base
        else None,
        pictures={digit: store("pictures", rows) for digit, rows in pictures.rows_by_digit(thumbnails)},
    )


def _shows_other_texts(run: LoadedRun, runs: RunSet) -> bool:
    """Whether the labeller reads more than the run's own text for one of its results."""
    return run.own_texts and any(
        doc_id in run.documents and run.documents[doc_id].text != runs.texts[query_id, doc_id].text
        for query_id in runs.queries
        for doc_id in run.lists.head(query_id, runs.depth)
    )
