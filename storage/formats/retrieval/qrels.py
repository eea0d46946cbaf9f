"""Reading grades: qrels to score with, and files of grades to record."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from storage import fingerprints
from storage.errors import InputError, UnknownColumnsError
from storage.formats import limits
from storage.formats.exports.manifests import read_manifest
from storage.formats.records import DEFAULT_OPTIONS, GradeRow, Manifest, Qrels, Reading, ReadOptions, Source
from storage.formats.retrieval import ambiguous_columns as rivals
from storage.formats.retrieval.grade_words import GRADE_NAMES, grades_for, plain_grade
from storage.formats.retrieval.headerless import qrels_layout
from storage.formats.retrieval.layouts import table as layouts
from storage.formats.retrieval.nested import LISTED_GRADE, qrels_records
from storage.formats.tables import columns
from storage.formats.tables.columns import shown, simplified, words
from storage.formats.tables.json_tables import is_list
from storage.formats.tables.paths import WITHDRAWN, decoded, values_in
from storage.formats.tables.reaching import named_like
from storage.formats.tables.reader import Row, Schema, Table, open_table
from storage.formats.tables.rows import Shape, as_number, as_text
from storage.messages import Message, Option

# These come before `score`, and the rest after it.
_OLDER_NAMES = GRADE_NAMES.index("is_relevant")

QRELS = Schema(
    "qrels",
    roles={
        "query_id": (*columns.QUERY_ID, *columns.QUERY_TEXT),
        "doc_id": (*columns.DOC_ID, "product_id"),
        "grade": (*GRADE_NAMES[:_OLDER_NAMES], "score", *GRADE_NAMES[_OLDER_NAMES:], LISTED_GRADE),
        "note": ("note", "notes", "comment"),
        "text_hash": ("text_hash",),
        "query_hash": ("query_hash",),
    },
    required=("query_id", "doc_id", "grade"),
    headerless=qrels_layout,
    unnest=qrels_records,
    layouts=layouts.QRELS,
    parts=("qrels", "relevant_docs", "judgments", "ratings", "queries"),
    also="TREC qrels (query 0 document grade), or JSON such as {query: {document: grade}}",
)
# Quepid's CSV files, and ours, put a space before a query that a spreadsheet would take for a formula.
_GUARDED = (" =", " +", " -", " @")
_BOOK = "Quepid book"
_JUDGE = "judge "
# A scale with fewer steps could be used once each by chance.
_RANKS_FROM = 6
_NO_JUDGE = re.compile(
    r"\b(id|time|timestamp|date|year|count|clicks|views|impressions|score|confidence|price|seconds|ms|duration"
    r"|round|batch|version|weight|length|page|clicked|no|nr|num|number|rank|position)$"
    r"|^(annotator|assessor|judge|rater|worker|user)$"
)
# Columns that say whether a judge's reply gave a grade, and what they say when it did not.
_SUCCESS = {
    "resultstatus",
    "success",
    "ok",
    "valid",
    "isvalid",
    "parsed",
    "isparsed",
    "parseok",
    "parsesuccess",
}
_FAILURE = {
    "error",
    "iserror",
    "errormessage",
    "failed",
    "parseerror",
    "parsefailed",
    "fallback",
    "isfallback",
}
_NO = ("false", "no", "none", "null", "nan")
_FAILED = ("error", "failed", "failure", "invalid", "timeout", "unparsed", "parse_error", *WITHDRAWN)
_RANK_NAMES = set(map(simplified, columns.RANK))


def read_qrels(source: Source, options: ReadOptions = DEFAULT_OPTIONS) -> Qrels:
    table = _open(source, options, pairs=True)
    grades: dict[str, dict[str, float]] = {}
    grader = _Grader(table, options)
    text_hashes = {
        (query_id, doc_id): row.text("text_hash")
        for row, query_id, doc_id, _ in _graded_once(table, grader, grades)
        if row.raw("text_hash")
    }
    manifest, grades_hash = (read_manifest(table.path) if table.path else None) or (None, None)
    if not grades and manifest is None:
        raise InputError(table.source, "it is empty of grades. Qrels need a query, a document and a grade.")
    warnings = [*grader.notes, *_doubts(grades)]
    if grades_hash and grades_hash != fingerprints.of_grades(grades):
        warnings.append(
            "the grades have changed since their manifest was written. It still applies; "
            "delete it if these are other qrels."
        )
    reading = table.reading(sum(map(len, grades.values())), warnings)
    for query_id, row in manifest.text_hashes.items() if manifest else ():
        for doc_id in row.keys() & grades.get(query_id, {}).keys():
            text_hashes.setdefault((query_id, doc_id), row[doc_id])
    # Another program's text_hash would follow another recipe.
    return Qrels(grades, reading, manifest, text_hashes if manifest else {}, _by_model(grades, manifest))


def _by_model(grades: dict[str, dict[str, float]], manifest: Manifest | None) -> frozenset[tuple[str, str]]:
    """A grade that was changed by hand since is no longer the model's."""
    return frozenset(
        (query_id, doc_id)
        for query_id, row in (manifest.by_model if manifest else {}).items()
        for doc_id, grade in row.items()
        if grades.get(query_id, {}).get(doc_id) == grade
    )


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
    grader = _Grader(table, options)
    blank: dict[tuple[str, str], None] = {}
    if not table.header:
        raise InputError(table.source, "it is empty. Give a query, a document and a grade on each row.")
    grades: dict[str, dict[str, float]] = {}
    rows = [
        GradeRow(
            query_id,
            doc_id,
            grade,
            row.line,
            row.text("note"),
            row.text("text_hash").strip() or None,
            row.text("query_hash").strip(),
        )
        for row, query_id, doc_id, grade in _graded_once(table, grader, grades, blank)
    ]
    if grader.implied:
        raise InputError(
            table.source,
            "it lists documents, but no grades. Give a query, a document and a grade on each row.",
        )
    ungraded = [(query_id, doc_id) for query_id, doc_id in blank if doc_id not in grades.get(query_id, ())]
    return GradeFile(rows, ungraded, table.reading(len(rows), [*grader.notes, *_doubts(grades)]))


def _open(source: Source, options: ReadOptions, *, pairs: bool = False) -> Table:
    """With `pairs`, a table of queries and documents alone lists what is relevant.

    Without it, the grades are for a comparison, which can know a document by its text.
    """
    try:
        choice = rivals.Choice(lambda chosen: open_table(source, QRELS, chosen), options)
    except UnknownColumnsError as error:
        if pairs and len(error.found) == 2 and error.missing == ("grade",):
            return open_table(source, replace(QRELS, required=QRELS.required[:2]), options)
        passages = named_like(error.found, (*columns.DOC_TEXT, "document"))
        if not pairs and error.missing == ("doc_id",) and passages and "doc_id" not in options.columns:
            return _open(source, replace(options, columns={**options.columns, "doc_id": passages[0]}))
        if not _is_book(error.found):
            raise
        return _open_book(source, options, error)
    rivals.check_ids(choice)
    rivals.check_grades(choice)
    table = choice.table
    ranked = _RANK_NAMES & set(map(simplified, table.header))
    if ranked and simplified(table.columns.get("grade")) == "score" and "grade" not in options.columns:
        raise InputError(
            table.source,
            Message(
                "it has a rank and a score, as a run does. Check the order of the files; "
                "if the scores are grades, say so with ",
                Option("column", "grade=score"),
                ".",
            ),
        )
    return table


class _Grader:
    """Reads a row's grade: a number, a word, the mean of several judges, or 1 for being listed."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._scale = table, options.grade_words
        self._words: dict[str, float] | None = None
        self.implied = (
            bool(table.header)
            and table.layout != _BOOK
            and table.columns.get("grade", LISTED_GRADE) == LISTED_GRADE
        )
        self.notes: list[str] = [
            "it has no grades, so each relevant document that it lists has the grade 1."
        ] * self.implied
        self._flags = [
            name
            for name in table.header
            if simplified(name) in _SUCCESS | _FAILURE | {"status"} and name not in table.columns.values()
        ]
        self._statuses = f"{table.columns.get('grade')}.status"

    def grade(self, row: Row) -> float | None:
        if self._flags and (flag := self._failure(row)):
            self._note(f"the rows whose {flag} says that no grade was given or could be read were left out.")
            return None
        if self._table.layout == _BOOK:
            return _mean_grade(row)
        if self.implied and "grade" not in row.shape.positions:
            return None if row.is_blank("doc_id") else 1
        answers = self._answers(row)
        if answers is None:
            return self._one(row)
        shape = Shape(row.shape.source, {"grade": 0}, unit=row.shape.unit)
        grades = [one for answer in answers if (one := self._one(Row(shape, row.line, [answer]))) is not None]
        return self._mean(grades) if grades else None

    def means_of_annotations(self) -> dict[tuple[str, str], float]:
        """Label Studio's flat exports have a row for each person's answer."""
        given: dict[tuple[str, str], list[float]] = {}
        for row in self._table if "annotation_id" in self._table.header else ():
            if (grade := self.grade(row)) is not None:
                given.setdefault((row.id("query_id"), row.id("doc_id")), []).append(grade)
        return {pair: self._mean(grades) for pair, grades in given.items()}

    def _mean(self, grades: Sequence[float]) -> float:
        if len(set(grades)) > 1:
            self._note("where several people graded a pair, its grade is their mean.")
        return fmean(grades)

    def _note(self, note: str) -> None:
        self.notes += [note] * (note not in self.notes)

    def _failure(self, row: Row) -> str | None:
        """The column that says so, where a judge's script wrote a grade for a reply that it could not read."""
        cells = self._table.by_name(row)
        for name in self._flags:
            said, flag = as_text(cells.get(name)).strip().lower(), simplified(name)
            no = said in _NO or as_number(said) == 0
            if (said and not no) if flag in _FAILURE else (said in _FAILED or (no and flag in _SUCCESS)):
                return name
        return None

    def _answers(self, row: Row) -> list[Any] | None:
        """A labelling tool keeps a list, with an answer from each person. None for a plain cell."""
        cell = row.raw("grade")
        if not (is_list(cell) or isinstance(decoded(cell), list | dict)):
            return None
        answers = values_in(cell)
        statuses = values_in(self._table.by_name(row).get(self._statuses))
        if len(statuses) != len(answers):
            return answers
        return [one for one, status in zip(answers, statuses, strict=True) if status not in WITHDRAWN]

    def _one(self, row: Row) -> float | None:
        if self._words and (known := self._words.get(str(row.raw("grade")))) is not None:
            return known
        try:
            return _grade(row, "grade")
        except InputError as error:
            word = row.raw("grade")
            if not _is_word(word):
                raise
            if self._words is None:
                self._words = self._read_words()
            if word in self._words:
                return self._words[word]
            raise row.error(
                Message(
                    f"the grade {shown(word)} is not a number. Give numbers, "
                    "or say what each word stands for with ",
                    Option("grade_words", "'0=WORD; 1=WORD; ...'"),
                    ". A comparison also takes the labels of its ",
                    Option("scale"),
                    ".",
                )
            ) from error

    def _read_words(self) -> dict[str, float]:
        found: dict[str, None] = {}
        with suppress(InputError):
            for row in self._table:
                if len(found) < 100 and not (self._flags and self._failure(row)):
                    found |= dict.fromkeys(filter(_is_word, values_in(row.raw("grade"))))
        plain = {word: grade for word in found if (grade := plain_grade(word)) is not None}
        scale = {**plain, **self._scale}
        grades, assumed = grades_for(found, scale)
        if assumed:
            meanings = ", ".join(
                f"{word} as {grade:g}" for word, grade in sorted(grades.items(), key=lambda one: one[1])
            )
            self.notes.append(
                Message(
                    f"its grades are words, and were read so: {meanings}. To give them other values, use ",
                    Option("grade_words"),
                    ".",
                )
            )
        return grades


def _is_word(cell: object) -> bool:
    return (
        isinstance(cell, str)
        and (cell.strip()[:1].isalpha() or plain_grade(cell) is not None)
        and cell.strip().lower() not in ("nan", "inf", "infinity")
    )


def _doubts(grades: dict[str, dict[str, float]]) -> list[str]:
    doubts = []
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
        _check_judges(table, judges)
    except InputError as error:
        place = f"on line {error.line}, " if error.line else ""
        raise UnknownColumnsError(
            table.source,
            Message(
                unknown.problem,
                f" Nor is it a Quepid book, with a column for each judge: {place}",
                error.problem,
            ),
            unknown.found,
            unknown.missing,
        ) from None
    note = Message(
        f"read as a Quepid book, with the mean grade of its judges ({columns.listed(judges)}). "
        "To take one column, use ",
        Option("column", "grade=COLUMN"),
        ".",
    )
    return replace(table, layout=_BOOK, warnings=(*table.warnings, note))


def _check_judges(table: Table, judges: Sequence[str]) -> None:
    if stranger := next((name for name in judges if _NO_JUDGE.search(words(name))), None):
        raise InputError(table.source, f"{stranger} is no judge's name.")
    given: dict[str, set[float]] = {name: set() for name in judges}
    for row in table:
        for name, grades in given.items():
            if (grade := _grade(row, _JUDGE + name)) is not None:
                grades.add(grade)
    tops = {name: max(grades) for name, grades in given.items() if grades}
    # A confidence or a share beside whole grades.
    mixed = len({any(grade * 2 % 1 for grade in grades) for grades in given.values() if grades}) > 1
    if mixed or (tops and max(tops.values()) > max(5, 3 * min(tops.values()))):
        raise InputError(table.source, f"{columns.listed(list(tops))} are not on one scale.")


def _graded_once(
    table: Table,
    grader: _Grader,
    grades: dict[str, dict[str, float]],
    blank: dict[tuple[str, str], None] | None = None,
) -> Iterator[tuple[Row, str, str, float]]:
    """Fills `grades`, and yields each pair when it is first graded."""
    by_text = simplified(table.columns.get("query_id")) in ("query", "querytext")
    means = grader.means_of_annotations()
    for row in table:
        grade = grader.grade(row)
        if grade is None:
            if blank is not None and not (row.is_blank("query_id") or row.is_blank("doc_id")):
                with suppress(InputError):
                    blank[row.id("query_id"), row.id("doc_id")] = None
            continue
        query_id, doc_id = row.id("query_id"), row.id("doc_id")
        grade = means.get((query_id, doc_id), grade) if means else grade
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
