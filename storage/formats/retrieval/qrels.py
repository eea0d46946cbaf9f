"""Reading grades: qrels to score with, and files of grades to record."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from storage import fingerprints
from storage.errors import InputError, UnknownColumnsError
from storage.formats import limits
from storage.formats.exports.manifests import read_manifest
from storage.formats.records import DEFAULT_OPTIONS, GradeRow, Qrels, Reading, ReadOptions, Source
from storage.formats.retrieval.headerless import qrels_layout
from storage.formats.retrieval.nested import qrels_records
from storage.formats.tables import columns
from storage.formats.tables.columns import shown, simplified
from storage.formats.tables.reader import Row, Schema, Table, open_table

_GRADE_NAMES = ("grade", "relevance", "rating", "label", "rel", "judgment", "judgement")

QRELS = Schema(
    "qrels",
    roles={
        "query_id": (*columns.QUERY_ID, *columns.QUERY_TEXT),
        "doc_id": columns.DOC_ID,
        "grade": (*_GRADE_NAMES, "score"),
        "note": ("note", "notes", "comment"),
        "text_hash": ("text_hash",),
    },
    required=("query_id", "doc_id", "grade"),
    headerless=qrels_layout,
    unnest=qrels_records,
)
# Quepid's CSV files, and ours, put a space before a query that a spreadsheet would take for a formula.
_GUARDED = (" =", " +", " -", " @")
_BOOK = "Quepid book"
_JUDGE = "judge "
# A scale with fewer steps could be used once each by chance.
_RANKS_FROM = 6
_RANK_NAMES = set(map(simplified, columns.RANK))


def read_qrels(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> Qrels:
    table = _open(source, options)
    grades: dict[str, dict[str, float]] = {}
    text_hashes = {
        (query_id, doc_id): row.text("text_hash")
        for row, query_id, doc_id, _ in _graded_once(table, grades)
        if row.raw("text_hash")
    }
    manifest, grades_hash = (read_manifest(table.path) if table.path else None) or (None, None)
    if not grades and manifest is None:
        raise InputError(table.source, "it is empty of grades. Qrels need a query, a document and a grade.")
    warnings = _doubts(table, options, grades)
    if grades_hash and grades_hash != fingerprints.of_grades(grades):
        warnings.append(
            "the grades have changed since their manifest was written. It still applies; "
            "delete it if these are other qrels."
        )
    reading = table.reading(sum(map(len, grades.values())), warnings)
    # Another program's text_hash would follow another recipe.
    return Qrels(grades, reading, manifest, text_hashes if manifest else {})


class GradeFile(NamedTuple):
    # Each graded pair once, in the file's order.
    rows: list[GradeRow]
    # The query and document of each row that was left blank, and is graded on no other row.
    blank: list[tuple[str, str]]
    reading: Reading


def read_grade_rows(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> tuple[list[GradeRow], Reading]:
    """Each graded pair once, in the file's order. Rows with a blank grade are left out."""
    file = read_grade_file(source, options)
    return file.rows, file.reading


def read_grade_file(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> GradeFile:
    table = _open(source, options)
    blank: dict[tuple[str, str], None] = {}
    if not table.header:
        raise InputError(table.source, "it is empty. Give a query, a document and a grade on each row.")
    grades: dict[str, dict[str, float]] = {}
    rows = [
        GradeRow(query_id, doc_id, grade, row.line, row.text("note"), row.text("text_hash").strip() or None)
        for row, query_id, doc_id, grade in _graded_once(table, grades, blank)
    ]
    ungraded = [(query_id, doc_id) for query_id, doc_id in blank if doc_id not in grades.get(query_id, ())]
    return GradeFile(rows, ungraded, table.reading(len(rows), _doubts(table, options, grades)))


def _open(source: Source, options: ReadOptions) -> Table:
    try:
        table = open_table(source, QRELS, options)
    except UnknownColumnsError as error:
        if not _is_book(error.found):
            raise
        return _open_book(source, options, error)
    ranked = _RANK_NAMES & set(map(simplified, table.header))
    if ranked and simplified(table.columns["grade"]) == "score" and "grade" not in options.columns:
        raise InputError(
            table.source,
            "it has a rank and a score, as a run does. Check the order of the files; "
            "if the scores are grades, say so with --column grade=score.",
        )
    return table


def _doubts(table: Table, options: ReadOptions, grades: dict[str, dict[str, float]]) -> list[str]:
    doubts = []
    rivals = [name for name in table.header if simplified(name) in _GRADE_NAMES]
    if len(rivals) > 1 and "grade" in table.columns and "grade" not in options.columns:
        doubts.append(
            f"the columns {columns.listed(rivals)} could each hold the grades, and {table.columns['grade']} "
            "was read. Choose with --column grade=COLUMN."
        )
    longest = max(map(len, grades.values()), default=0)
    if longest >= _RANKS_FROM and all(
        sorted(row.values()) == list(range(1, len(row) + 1)) for row in grades.values()
    ):
        doubts.append("each query's grades count 1, 2, 3 and on, as ranks do. Check that this is not a run.")
    return doubts


def _is_book(header: tuple[str, ...]) -> bool:
    names = [simplified(name) for name in header]
    starts_right = names[:2] in (["query", "docid"], ["querytext", "docid"])
    return starts_right and len(names) > 2 and not _RANK_NAMES & set(names)


def _open_book(source: Source, options: ReadOptions, unknown: UnknownColumnsError) -> Table:
    judges = unknown.found[2:]
    roles = {"query_id": columns.QUERY_TEXT, "doc_id": ("doc_id",)} | {
        _JUDGE + name: (name,) for name in judges
    }
    table = open_table(source, Schema("qrels", roles, ("query_id", "doc_id")), options)
    try:
        for row in table:
            _mean_grade(row)
    except InputError as error:
        raise UnknownColumnsError(
            table.source,
            f"{unknown.problem} Nor is it a Quepid book, with a column for each judge: {error}",
            unknown.found,
            unknown.missing,
        ) from None
    note = (
        f"read as a Quepid book, with the mean grade of its judges ({columns.listed(judges)}). "
        "To take one column, use --column grade=COLUMN."
    )
    return replace(table, layout=_BOOK, warnings=(*table.warnings, note))


def _graded_once(
    table: Table, grades: dict[str, dict[str, float]], blank: dict[tuple[str, str], None] | None = None
) -> Iterator[tuple[Row, str, str, float]]:
    """Fills `grades`, and yields each pair when it is first graded."""
    by_text = simplified(table.columns.get("query_id")) in ("query", "querytext")
    for row in table:
        grade = _mean_grade(row) if table.layout == _BOOK else _grade(row, "grade")
        if grade is None:
            if blank is not None and not (row.is_blank("query_id") or row.is_blank("doc_id")):
                with suppress(InputError):
                    blank[row.id("query_id"), row.id("doc_id")] = None
            continue
        query_id, doc_id = row.id("query_id"), row.id("doc_id")
        if by_text and query_id.startswith(_GUARDED):
            query_id = query_id[1:]
        known = grades.setdefault(query_id, {})
        if doc_id not in known:
            known[doc_id] = grade
            yield row, query_id, doc_id, grade
        elif known[doc_id] != grade:
            raise row.error(
                f"query {shown(query_id)} and document {shown(doc_id)} have two grades, "
                f"{known[doc_id]:g} and {grade:g}. Keep one."
            )


def _grade(row: Row, role: str) -> float | None:
    grade = row.optional_number(role)
    if grade is not None and abs(grade) > limits.MAX_GRADE:
        raise row.error(
            f"the grade {shown(row.raw(role))} is beyond the limit of {limits.MAX_GRADE:,}. "
            "Check that this column holds the grades."
        )
    return grade


def _mean_grade(row: Row) -> float | None:
    given = [_grade(row, role) for role in row.shape.positions if role.startswith(_JUDGE)]
    grades = [grade for grade in given if grade is not None]
    return sum(grades) / len(grades) if grades else None
