"""Writing the files of a run folder or a baseline folder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from storage import fingerprints
from storage.atomic import write_text
from storage.errors import StorageError
from storage.formats.exports.manifests import manifest_path, manifest_text
from storage.formats.exports.writing import write_run
from storage.formats.records import Document, Manifest, Qrels, Query
from storage.formats.run_folders.journal import Hit
from storage.formats.run_folders.layout import ANSWERS_NAME
from storage.formats.tables import writers

SCORES_NAME = "scores.jsonl"


def write_results(
    folder: Path,
    lists: Mapping[str, Sequence[str]],
    parents: Mapping[str, str],
    scores: Mapping[str, Sequence[float]] | None = None,
) -> None:
    """As TREC where that can hold it. It has no place for parents, or for a query with no results."""
    if not parents:
        trec = all(lists.values()) and _fits_trec(lists)
        write_run(folder / ("run.trec" if trec else "run.jsonl"), lists, "run", scores)
        return
    rows: list[writers.Cells] = []
    for query_id, doc_ids in lists.items():
        rows += [
            (query_id, doc_id, parents.get(doc_id), len(doc_ids) - place)
            for place, doc_id in enumerate(doc_ids)
        ] or [(query_id, None, None, None)]
    _write_lines(folder / "run.jsonl", ("query_id", "doc_id", "parent_id", "score"), rows)


def write_documents(folder: Path, documents: Mapping[str, Document]) -> None:
    if documents:
        displayed = [
            name for name in ("fields", "image") if any(getattr(one, name) for one in documents.values())
        ]
        names = ("text", "title", "url", "parent_id", *displayed)
        rows = (
            (doc_id, *(dict(one.fields) if name == "fields" else getattr(one, name) for name in names))
            for doc_id, one in sorted(documents.items())
        )
        _write_lines(folder / "docs.jsonl", ("doc_id", *names), rows)


def write_answers(folder: Path, answers: Mapping[str, tuple[str, Sequence[Hit]]]) -> None:
    """Each with the passages that it was given."""

    def passage(hit: Hit) -> dict[str, str]:
        return {name: value for name in ("doc_id", "title", "text") if (value := getattr(hit, name))}

    if answers:
        rows = ((key, text, list(map(passage, hits))) for key, (text, hits) in answers.items())
        _write_lines(folder / ANSWERS_NAME, ("query_id", "answer", "passages"), rows)


def write_queries(folder: Path, queries: Mapping[str, Query]) -> None:
    names = [
        field.name
        for field in fields(Query)
        if field.default is not None or any(getattr(one, field.name) is not None for one in queries.values())
    ]
    rows = ((key, *(getattr(query, name) for name in names)) for key, query in queries.items())
    _write_lines(folder / "queries.jsonl", ("query_id", *names), rows)


def write_grades(folder: Path, qrels: Qrels, version: int | None) -> None:
    """The name keeps the version's number, which later versions count on from.

    A manifest marks a model's grades, and holds the texts that chunks were graded on.
    """
    name = "qrels" if version is None else f"qrels.v{version}"
    plain = {
        query_id: {doc_id: writers.plain_number(grade) for doc_id, grade in sorted(row.items())}
        for query_id, row in sorted(qrels.grades.items())
    }
    if _fits_trec(plain):
        rows = ((query, 0, doc, grade) for query, row in plain.items() for doc, grade in row.items())
        write_text(path := folder / f"{name}.txt", writers.spaced(rows).decode())
    else:
        write_text(path := folder / f"{name}.json", writers.as_json(plain).decode())
    marked: dict[str, dict[str, float]] = {}
    for query_id, doc_id in sorted(qrels.by_model):
        marked.setdefault(query_id, {})[doc_id] = plain[query_id][doc_id]
    texts: dict[str, dict[str, str]] = {}
    unit = qrels.manifest.unit if qrels.manifest else "document"
    for (query_id, doc_id), text_hash in sorted(qrels.text_hashes.items()) if unit == "chunk" else ():
        texts.setdefault(query_id, {})[doc_id] = text_hash
    if marked or texts:
        manifest = Manifest(name, diff_only=False, unit=unit, by_model=marked, text_hashes=texts)
        write_text(manifest_path(path), manifest_text(manifest, fingerprints.of_grades(plain)))


def write_scores(folder: Path, query_ids: Sequence[str], scores: Mapping[str, Sequence[float]]) -> None:
    """For people and other tools. The gate scores the baseline afresh each time."""
    rows = (
        (query_id, *(round(score, 6) for score in row))
        for query_id, *row in zip(query_ids, *scores.values(), strict=True)
    )
    _write_lines(folder / SCORES_NAME, ("query_id", *scores), rows)


def _fits_trec(by_query: Mapping[str, Iterable[str]]) -> bool:
    ids = (one for query_id, doc_ids in by_query.items() for one in (query_id, *doc_ids))
    try:
        writers.require_writable(Path(), ids, writers.NOT_IN_TREC, "TREC")
        writers.require_trec_queries(Path(), by_query)
    except StorageError:
        return False
    return True


def _write_lines(path: Path, header: Sequence[str], rows: Iterable[writers.Cells]) -> None:
    write_text(path, writers.json_lines(header, list(rows)).decode())
