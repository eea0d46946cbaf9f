"""Reading a model's grades, with the reasons, probabilities or raw scores that come with them."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from storage.errors import UnknownColumnsError
from storage.formats.records import GradeRow, Reading, ReadOptions, Source
from storage.formats.retrieval.qrels import QRELS, read_grade_file
from storage.formats.tables.reader import Row, Table, open_table

_SCORE_NAMES = ("expected_grade", "raw_score", "score", "relevance_score", "logit", "probability", "prob")
_CHANCES = {f"p{grade}": grade for grade in range(10)}
_SCHEMA = replace(
    QRELS,
    roles={
        **QRELS.roles,
        "grade": tuple(name for name in QRELS.roles["grade"] if name not in _SCORE_NAMES),
        "note": ("reason", "reasoning", "explanation", "rationale", *QRELS.roles["note"]),
        "score": _SCORE_NAMES,
        **{role: (role, f"prob{grade}", f"probability{grade}") for role, grade in _CHANCES.items()},
    },
    required=("query_id", "doc_id", ("grade", "score", "p1")),
)
# Below this, a number beside the grades is something else, such as the model's confidence or a run's score.
_LEAST_CORRELATION = 0.7

_Key = tuple[str, str]


class ModelFile(NamedTuple):
    rows: list[GradeRow]
    # By each row's query and document.
    scores: Mapping[_Key, float]
    # The file has scores alone, and each row's `grade` is its score.
    is_raw: bool
    reading: Reading


def read_model_file(source: Source, options: ReadOptions, scale: Sequence[int]) -> ModelFile:
    try:
        table = open_table(source, _SCHEMA, options)
    except UnknownColumnsError:
        # The reader of grades knows further layouts, and words the error.
        file = read_grade_file(source, options)
        return ModelFile(file.rows, {}, False, file.reading)
    found = table.columns
    chances = [role for role in _CHANCES if role in found]
    main = next(role for role in ("grade", "score", *chances) if role in found)
    mapped = {"note": found["note"]} if "note" in found else {}
    if main != "grade":
        mapped["grade"] = found[main]
    file = read_grade_file(source, replace(options, columns={**options.columns, **mapped}))
    rows, reading = file.rows, replace(file.reading, columns={**file.reading.columns, **found})
    values = {(row.query_id, row.doc_id): row.grade for row in rows}

    if len(chances) > 1:
        spread = {_key(row): _chances_in(row, chances) for row in table if not row.is_blank(main)}
        if main != "grade":
            likeliest = {key: max(one, key=one.__getitem__) for key, one in spread.items()}
            rows = [replace(row, grade=likeliest.get((row.query_id, row.doc_id), row.grade)) for row in rows]
        expected = {key: sum(grade * chance for grade, chance in one.items()) for key, one in spread.items()}
        return ModelFile(rows, expected, False, reading)
    if main == "grade" and "score" in found:
        return _with_scores(table, rows, values, reading)
    fractions = sum(not float(value).is_integer() for value in values.values())
    if 2 * fractions > len(values) or (main != "grade" and not set(values.values()) <= set(scale)):
        note = (
            "its values are not on the scale, and were read as raw scores. They guide, and can never count."
        )
        return ModelFile(rows, values, True, _warned(reading, note))
    return ModelFile(rows, {}, False, reading)


def _with_scores(
    table: Table, rows: list[GradeRow], grades: Mapping[_Key, float], reading: Reading
) -> ModelFile:
    scores = {
        _key(row): row.number("score")
        for row in table
        if not (row.is_blank("score") or row.is_blank("grade"))
    }
    both = [key for key in grades if key in scores]
    try:
        fits = statistics.correlation([grades[key] for key in both], [scores[key] for key in both])
    except statistics.StatisticsError:
        fits = 1
    if fits >= _LEAST_CORRELATION and len(both) == len(grades):
        return ModelFile(rows, scores, False, reading)
    why = "is blank beside some grades" if len(both) < len(grades) else "does not rise with the grades"
    return ModelFile(rows, {}, False, _warned(reading, f"{table.columns['score']} {why}, and was left out."))


def _chances_in(row: Row, roles: Sequence[str]) -> dict[int, float]:
    given = {_CHANCES[role]: row.optional_number(role) or 0.0 for role in roles}
    total = sum(given.values())
    if total <= 0 or min(given.values()) < 0:
        raise row.error("the grades' probabilities must be 0 or more, and not all 0.")
    return {grade: chance / total for grade, chance in given.items()}


def _key(row: Row) -> _Key:
    return row.id("query_id"), row.id("doc_id")


def _warned(reading: Reading, warning: str) -> Reading:
    return replace(reading, warnings=(*reading.warnings, f"{reading.source}: {warning}"))
