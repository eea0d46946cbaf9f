"""Showing how a file would be read. It needs no workspace, and stores nothing."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from judging.errors import JudgingError, unknown_name
from judging.inputs.fields import about_left_out
from storage.errors import InputError, UnknownColumnsError
from storage.formats.answers import ANSWERS, read_answers
from storage.formats.records import DEFAULT_OPTIONS, Progress, Reading, ReadOptions, Source, no_progress
from storage.formats.retrieval.documents import DOCUMENTS, read_documents
from storage.formats.retrieval.layouts.results import LIST_ORDER
from storage.formats.retrieval.nested import LISTED_GRADE
from storage.formats.retrieval.qrels import QRELS, read_qrels
from storage.formats.retrieval.queries import QUERIES, read_queries
from storage.formats.retrieval.runs import RUN, read_runs
from storage.formats.tables.columns import NO_COLUMN, Matcher, Schema, simplified, unused_mappings
from storage.formats.tables.paths import paths_in
from storage.formats.tables.reader import Table, first_rows, open_table
from storage.formats.tables.rows import as_number
from storage.formats.tables.writers import plain_number

__all__ = [
    "KINDS",
    "NO_COLUMN",
    "Columns",
    "Inspection",
    "Schema",
    "UnknownColumnsError",
    "columns_of",
    "inspect",
]

KINDS = {"run": RUN, "qrels": QRELS, "queries": QUERIES, "docs": DOCUMENTS, "answers": ANSWERS}
_NAMED = {
    "qrels": re.compile("qrel|judg|rating|label|gold|grade"),
    "queries": re.compile("quer|topic|question"),
    "docs": re.compile("corpus|doc|collection|passage|product|chunk"),
    "run": re.compile("run|result|rank|prediction|snapshot"),
    "answers": re.compile("answer"),
}
_SHOWN_ROWS = 8


@dataclass(frozen=True)
class Inspection:
    kind: str
    reading: Reading
    counts: Mapping[str, int]
    # As a comparison would use them.
    first_rows: Sequence[Mapping[str, Any]]
    # The names of its runs, if it holds several.
    systems: tuple[str, ...] = ()
    # For qrels, how often each grade is given.
    grades: Mapping[str, int] | None = None
    # The other kinds that its start would do for, when no kind was asked for.
    also: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "layout": self.reading.layout,
            "roles": dict(self.reading.columns),
            "counts": dict(self.counts),
            "first_rows": list(self.first_rows),
            "systems": list(self.systems),
            "grades": self.grades,
            "also": list(self.also),
            "warnings": list(self.warnings),
        }


def inspect(
    source: Source,
    kind: str | None = None,
    *,
    rows: int = 5,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = no_progress,
) -> Inspection:
    """Reads the whole file as a run, qrels, queries, docs or answers. With no `kind`, as the likeliest of them."""
    if kind is not None and kind not in KINDS:
        raise unknown_name("kind", kind, KINDS)
    if rows < 0:
        raise JudgingError(f"The number of rows to show must be 0 or more, not {rows}.")
    kind, *also = [kind] if kind else _likely_kinds(source, options)
    found = _READERS[kind](source, options, rows, progress)
    warnings = (*found.warnings, *found.reading.warnings, *unused_mappings(options, [found.reading]))
    return replace(found, also=tuple(also), warnings=tuple(dict.fromkeys(warnings)))


def _likely_kinds(source: Source, options: ReadOptions) -> list[str]:
    """Those that fit, the likeliest first. If none does, the one whose refusal is likeliest to help."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.is_dir():
        return ["run" if any(path.glob("run.*")) else "docs"]
    merits: dict[str, tuple[float, ...]] = {}
    for kind, schema in KINDS.items():
        named = bool(path and _NAMED[kind].search(path.name.lower()))
        try:
            table = open_table(source, schema, options)
            fits = _fit(kind, table)
        except UnknownColumnsError as error:
            # Quepid's books and queries with no ids lack a column, and their readers know what to do.
            read = bool(error.found) and kind in ("qrels", "queries") and _reads(kind, source, options)
            fits = 1 if read else -len(error.missing) / len(schema.groups)
        except InputError:
            fits = -0.6
        merits[kind] = fits > 0, fits >= 2 and named, fits, named
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    return [ranked[0], *(kind for kind in ranked[1:] if merits[kind][2] >= 2)]


def _reads(kind: str, source: Source, options: ReadOptions) -> bool:
    with suppress(InputError):
        return bool(_READERS[kind](source, options, 0, no_progress))
    return False


def _fit(kind: str, table: Table) -> float:
    """2 or more if the first rows make sense as this kind, and 1 if it is only a last resort."""
    rows = list(islice(table, 200))
    if kind == "answers":
        return 2.25 if rows else 0
    if kind in ("queries", "docs"):
        ids = [row.text("query_id" if kind == "queries" else "doc_id") for row in rows]
        if len(set(ids)) < len(ids) and not table.fixed:
            return 0.5
        texts = [row.text("text") or row.text("title") for row in rows]
        if not all(ids) or not any(" " in text or text.isalpha() for text in texts):
            return 1
        long = sum(map(len, texts)) > 120 * len(texts) or {"title", "text"} <= set(
            map(simplified, table.header)
        )
        return 2 + (long == (kind == "docs")) / 2
    role = "grade" if kind == "qrels" else "score"
    for row in rows if kind == "run" else ():
        row.optional_number(role)
    numbers = [as_number(row.raw(role)) for row in rows if not row.is_blank(role)]
    graded = bool(numbers) and all(one is None or (one.is_integer() and -2 <= one <= 4) for one in numbers)
    if kind == "qrels":
        return 4 if graded and table.columns.get(role) != LISTED_GRADE else 2.75 if not numbers else 2
    ranked = "rank" in table.columns and table.columns["rank"] != LIST_ORDER
    ranks = [(row.text("query_id"), row.text("rank")) for row in rows]
    return (
        5
        if ranked
        and len(set(ranks)) == len(ranks)
        and all(rank != "0" or not table.fixed for _, rank in ranks[1:])
        else 3
    )


def _runs(source: Source, options: ReadOptions, rows: int, progress: Progress) -> Inspection:
    runs = read_runs(source, options, progress=progress)
    readings = [run.reading for run in runs.values()]
    counts = {
        "rows": sum(reading.rows for reading in readings),
        "queries": len({query_id for run in runs.values() for query_id in run.rankings}),
    }
    if texts := len({doc_id for run in runs.values() for doc_id in run.documents}):
        counts["documents_with_text"] = texts
    listed = (
        {**({"system": name} if len(runs) > 1 else {}), "query_id": query_id, "rank": rank, "doc_id": doc_id}
        for name, run in runs.items()
        for query_id, doc_ids in run.rankings.items()
        for rank, doc_id in enumerate(doc_ids, 1)
    )
    warnings = tuple(warning for reading in readings for warning in reading.warnings)
    systems = tuple(runs) if len(runs) > 1 else ()
    return Inspection("run", readings[0], counts, list(islice(listed, rows)), systems, warnings=warnings)


def _qrels(source: Source, options: ReadOptions, rows: int, progress: Progress) -> Inspection:
    qrels = read_qrels(source, options)
    listed = (
        {"query_id": query_id, "doc_id": doc_id, "grade": plain_number(grade)}
        for query_id, row in qrels.grades.items()
        for doc_id, grade in row.items()
    )
    given = Counter(grade for row in qrels.grades.values() for grade in row.values())
    counts = {"rows": qrels.reading.rows, "queries": len(qrels.grades)}
    grades = {f"{grade:g}": given[grade] for grade in sorted(given)}
    return Inspection("qrels", qrels.reading, counts, list(islice(listed, rows)), grades=grades)


def _queries(source: Source, options: ReadOptions, rows: int, progress: Progress) -> Inspection:
    found = read_queries(source, options)
    listed = [{"query_id": key, **vars(query)} for key, query in islice(found.queries.items(), rows)]
    return Inspection("queries", found.reading, {"queries": len(found.queries)}, _filled(listed))


class _First:
    """Wants the first few ids that it is asked about, so that a corpus is counted without being kept."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._ids: set[object] = set()

    def __contains__(self, doc_id: object) -> bool:
        if len(self._ids) < self._count:
            self._ids.add(doc_id)
        return doc_id in self._ids


def _documents(source: Source, options: ReadOptions, rows: int, progress: Progress) -> Inspection:
    corpus = read_documents(source, _First(rows), options, progress=progress)
    listed = [
        {"doc_id": key, "parent_id": one.parent_id, "title": one.title, "text": one.text, "url": one.url}
        for key, one in islice(corpus.documents.items(), rows)
    ]
    return Inspection(
        "docs",
        corpus.reading,
        {"documents": corpus.reading.rows},
        _filled(listed),
        warnings=tuple(about_left_out([corpus.reading])),
    )


def _answers(source: Source, options: ReadOptions, rows: int, progress: Progress) -> Inspection:
    found = read_answers(source, options)
    listed = [
        {"query_id": key, "text": found.questions.get(key), "answer": one.text, "passages": len(one.passages)}
        for key, one in islice(found.answers.items(), rows)
    ]
    return Inspection("answers", found.reading, {"answers": len(found.answers)}, _filled(listed))


def _filled(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    used = {name for row in rows for name, cell in row.items() if cell not in ("", None)}
    return [{name: cell for name, cell in row.items() if name in used} for row in rows]


_READERS: dict[str, Callable[[Source, ReadOptions, int, Progress], Inspection]] = {
    "run": _runs,
    "qrels": _qrels,
    "queries": _queries,
    "docs": _documents,
    "answers": _answers,
}


class Columns(NamedTuple):
    """What a user needs to see to say which column is which."""

    # Those that can be chosen.
    names: Sequence[str]
    # The column that each role has so far.
    roles: Mapping[str, str]
    # The file's start, each row with its number. Empty in a format that has no header row.
    first_rows: Sequence[tuple[int, Sequence[str]]]
    header_row: int | None


def columns_of(path: Path, schema: Schema, options: ReadOptions) -> Columns:
    try:
        start = first_rows(path, options, max(_SHOWN_ROWS, (options.header_row_of(path) or 0) + 2))
    except InputError:
        start = []
    try:
        table = open_table(path, schema, options)
    except UnknownColumnsError as error:
        roles = Matcher(schema, options.columns, "").positions(error.found)
        return Columns(
            error.found, {role: error.found[at] for role, at in roles.items()}, start, error.header_row
        )
    except InputError:
        return Columns((), {}, start, options.header_row_of(path))
    if table.header_row is None:
        start = []
    # Without a header, as in TREC, a field's place decides its role.
    placed = table.fixed and table.header_row == 0 and table.header[0] != "column 1"
    names = dict.fromkeys([*table.header, *(() if table.fixed else paths_in(table.sample(_SHOWN_ROWS)))])
    return Columns(() if placed else list(names), table.columns, start, table.header_row)
