"""Writing qrels, offline queues and runs. Whatever is written here, the readers read back."""

import dataclasses
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from storage import fingerprints
from storage.atomic import replacing
from storage.errors import StorageError
from storage.formats.exports.manifests import manifest_path, manifest_text
from storage.formats.records import ExportRow, Manifest
from storage.formats.tables import writers
from storage.formats.tables.columns import shown
from storage.formats.tables.writers import (
    NOT_IN_CSV,
    NOT_IN_TREC,
    NOT_IN_TSV,
    NOT_IN_XLSX,
    Cells,
    plain_number,
)
from storage.messages import Action, Message, Option

_FIELDS = [field.name for field in dataclasses.fields(ExportRow) if field.name != "fields"]


@dataclass(frozen=True)
class _Export:
    version: str
    rows: Sequence[ExportRow]
    # Sorted, and keyed as the format keys its queries.
    grades: Mapping[str, Mapping[str, int | float]]

    def triples(self) -> list[tuple[str, str, int | float]]:
        return [(query, doc, grade) for query, row in self.grades.items() for doc, grade in row.items()]

    def every_field(self) -> list[Cells]:
        return [[getattr(row, name) for name in _FIELDS] for row in self.rows]


@dataclass(frozen=True)
class ExportFormat:
    suffix: str
    description: str
    render: Callable[[_Export], bytes]
    unwritable: writers.Unwritable | None = None
    keyed_by_text: bool = False


def _trec(export: _Export) -> bytes:
    return writers.spaced((query, 0, doc, grade) for query, doc, grade in export.triples())


def _beir(export: _Export) -> bytes:
    return writers.separated(("query-id", "corpus-id", "score"), export.triples(), "\t")


def _json(export: _Export) -> bytes:
    return writers.as_json(export.grades)


def _csv(export: _Export) -> bytes:
    return writers.separated(("query_id", "doc_id", "grade"), export.triples())


def _ratings_csv(export: _Export) -> bytes:
    return writers.separated(("query", "docid", "rating"), export.triples())


def _opensearch_json(export: _Export) -> bytes:
    judgments = [
        {"query": query, "ratings": [{"docId": doc, "rating": str(grade)} for doc, grade in row.items()]}
        for query, row in export.grades.items()
    ]
    return writers.as_json({"name": export.version, "type": "IMPORT_JUDGMENT", "judgmentRatings": judgments})


def _json_lines(export: _Export) -> bytes:
    return writers.json_lines(_FIELDS, export.every_field())


def _parquet(export: _Export) -> bytes:
    return writers.parquet(dict.fromkeys(_FIELDS, "string") | {"grade": "double"}, export.every_field())


def _xlsx(export: _Export) -> bytes:
    from storage.formats.tables.workbooks import table_workbook

    return table_workbook(dict.fromkeys(_FIELDS, 22) | {"grade": 9, "text": 90}, export.every_field())


# Where formats share a suffix, the first is the one that the suffix stands for.
EXPORT_FORMATS = {
    "trec": ExportFormat(".txt", "TREC qrels, for trec_eval and most other tools", _trec, NOT_IN_TREC),
    "beir": ExportFormat(".tsv", "BEIR TSV", _beir, NOT_IN_TSV),
    "json": ExportFormat(".json", "Nested JSON, for ranx and pytrec_eval", _json),
    "csv": ExportFormat(".csv", "CSV of query_id, doc_id and grade", _csv, NOT_IN_CSV),
    "quepid": ExportFormat(".csv", "Quepid ratings CSV, by query text", _ratings_csv, NOT_IN_CSV, True),
    "opensearch-csv": ExportFormat(".csv", "OpenSearch CSV, by query text", _ratings_csv, NOT_IN_CSV, True),
    "opensearch-json": ExportFormat(".json", "OpenSearch judgment import", _opensearch_json, None, True),
    "jsonl": ExportFormat(".jsonl", "JSON Lines with every field", _json_lines),
    "parquet": ExportFormat(".parquet", "Parquet with every field", _parquet),
    "xlsx": ExportFormat(".xlsx", "A workbook with every field", _xlsx, NOT_IN_XLSX),
}


def format_for(path: str | os.PathLike[str]) -> str | None:
    """The format that a file's name asks for, if it asks for one."""
    suffix = writers.format_suffix(Path(path))
    suffix = ".txt" if suffix in (".trec", ".qrels") else suffix
    return next((name for name, format in EXPORT_FORMATS.items() if format.suffix == suffix), None)


def write_qrels(
    path: str | os.PathLike[str], rows: Iterable[ExportRow], format: str, manifest: Manifest
) -> Path:
    """Writes the graded rows and their manifest, and returns the manifest's path."""
    path = _target(path)
    if format not in EXPORT_FORMATS:
        raise StorageError(f"Unknown format {format!r}. Choose from: {', '.join(EXPORT_FORMATS)}.")
    chosen = EXPORT_FORMATS[format]
    graded = sorted(
        (row for row in rows if row.grade is not None), key=lambda row: (row.query_id, row.doc_id)
    )
    grades = _keyed_grades(path, graded, chosen.keyed_by_text)
    written = grades
    if chosen.keyed_by_text and chosen.suffix == ".csv":
        written = {writers.as_spreadsheet_text(query): row for query, row in grades.items()}
    ids = (one for query, row in written.items() for one in (query, *row))
    writers.require_writable(path, ids, chosen.unwritable, "TREC" if format == "trec" else format)
    if format == "trec":
        writers.require_trec_queries(path, grades)
    by_model = _keyed_grades(path, [row for row in graded if row.source == "model"], chosen.keyed_by_text)
    text_hashes: dict[str, dict[str, str]] = {}
    for row in graded if manifest.unit == "chunk" and not chosen.keyed_by_text else ():
        if row.text_hash:
            text_hashes.setdefault(row.query_id, {})[row.doc_id] = row.text_hash
    manifest = dataclasses.replace(manifest, by_model=by_model, text_hashes=text_hashes)
    files = [
        (path, writers.packed_for(path, chosen.render(_Export(manifest.version, graded, written)))),
        (_target(manifest_path(path)), manifest_text(manifest, fingerprints.of_grades(grades)).encode()),
    ]
    # Whenever the process dies, diff-only grades have a diff-only manifest beside them: it lands before
    # they do, and an older one is replaced only once they are gone.
    (last, last_data), (first, first_data) = files if manifest.diff_only else reversed(files)
    with replacing(last) as last_draft:
        last_draft.write_bytes(last_data)
        with replacing(first) as first_draft:
            first_draft.write_bytes(first_data)
    return manifest_path(path)


def _keyed_grades(path: Path, rows: Sequence[ExportRow], by_text: bool) -> dict[str, dict[str, int | float]]:
    grades: dict[str, dict[str, int | float]] = {}
    for row in rows:
        query = row.query_text if by_text and row.query_text.strip() else row.query_id
        grade = plain_number(row.grade or 0)
        if grades.setdefault(query, {}).setdefault(row.doc_id, grade) != grade:
            raise StorageError(
                f"Cannot write {path}: document {shown(row.doc_id)} has two grades for {shown(query)}. "
                "If two queries share that text, use a format that keeps query ids, such as trec or json."
            )
    return grades


def write_queue(
    path: str | os.PathLike[str], rows: Iterable[ExportRow], scale: Sequence[tuple[int, str]], guidelines: str
) -> None:
    """Writes a workbook to grade offline, in the order given. It shows nothing of runs, ranks or scores."""
    from storage.formats.tables.workbooks import QUEUE_COLUMNS, queue_workbook

    path, pairs = _target(path), list(rows)
    writers.require_writable(
        path,
        (one for row in pairs for one in (row.query_id, row.doc_id)),
        NOT_IN_XLSX,
        "xlsx",
        Message(
            "Grade it in the app, or list the pairs as JSON with ",
            Action("queue", ("NAME", Option("json"), Option("with_text"))),
            ".",
        ),
    )
    cells = [
        [row.query_text or row.query_id, *(getattr(row, name) for name in list(QUEUE_COLUMNS)[1:])]
        for row in pairs
    ]
    fields = ["\n".join(map(": ".join, row.fields)) for row in pairs]
    _write(path, queue_workbook(cells, scale, guidelines, fields))


def write_run(
    path: str | os.PathLike[str],
    lists: Mapping[str, Sequence[str]],
    tag: str,
    scores: Mapping[str, Sequence[float]] | None = None,
) -> None:
    """Writes TREC, unless the name ends in .json, .jsonl, .csv, .tsv or .parquet.

    Any evaluator reads the lists back in the order given. TREC has no way to list a query with no results.
    """
    path = _target(path)
    scored = {
        query_id: list(zip(doc_ids, _falling(len(doc_ids), (scores or {}).get(query_id)), strict=True))
        for query_id, doc_ids in lists.items()
    }
    _write(path, _run_bytes(path, scored, tag))


def _run_bytes(path: Path, scored: Mapping[str, Sequence[tuple[str, float]]], tag: str) -> bytes:
    suffix = writers.format_suffix(path)
    if suffix == ".json":
        return writers.as_json({query_id: dict(results) for query_id, results in scored.items()})
    types = {"query_id": "string", "doc_id": "string", "rank": "int64", "score": "double"}
    rows: list[Cells] = []
    for query_id, results in scored.items():
        ranked: list[Cells] = [(query_id, doc, rank, score) for rank, (doc, score) in enumerate(results, 1)]
        rows += ranked or [(query_id, None, None, None)]
    if suffix == ".jsonl":
        return writers.json_lines(list(types), rows)
    if suffix == ".parquet":
        return writers.parquet(types, rows)
    ids = (one for row in rows if row[1] for one in row[:2])
    if suffix in (".csv", ".tsv"):
        writers.require_writable(path, ids, NOT_IN_CSV if suffix == ".csv" else NOT_IN_TSV, suffix[1:])
        return writers.separated(list(types), rows, "," if suffix == ".csv" else "\t")
    writers.require_writable(path, ids, NOT_IN_TREC, "TREC")
    writers.require_trec_queries(path, scored)
    tag = "_".join(tag.split()) or "run"
    return writers.spaced((query, "Q0", doc, rank, score, tag) for query, doc, rank, score in rows if doc)


def _falling(count: int, scores: Sequence[float] | None) -> list[float]:
    """Strictly falling scores: those given, with ties eased apart, or a count-down if they do not fall."""
    given = [] if scores is None else [float(score) for score in scores]
    if len(given) != count or not all(map(math.isfinite, given)) or any(a < b for a, b in pairwise(given)):
        return list(range(count, 0, -1))
    for index in range(1, count):
        if given[index] >= given[index - 1]:
            # Wide enough to survive trec_eval, which may read scores in single precision.
            given[index] = given[index - 1] - max(abs(given[index - 1]) * 2**-22, 1e-30)
    return given


def _target(path: str | os.PathLike[str]) -> Path:
    if Path(path).is_dir():
        raise StorageError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    return Path(path)


def _write(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(writers.packed_for(path, data))
