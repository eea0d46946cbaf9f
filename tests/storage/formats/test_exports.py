"""What is exported comes back exactly, or is refused before anything is written."""

import csv
import json
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from judging.embeddings import Embeddings
from storage.errors import InputError, StorageError
from storage.formats.exports.cautions import about_export
from storage.formats.exports.writing import (
    EXPORT_FORMATS,
    ExportRow,
    format_for,
    write_qrels,
    write_queue,
    write_run,
)
from storage.formats.records import Manifest
from storage.formats.retrieval.qrels import read_grade_rows, read_qrels
from storage.formats.retrieval.runs import read_run

MANIFEST = Manifest("qrels-v5-diffonly", True, "chunks", "a", "1" * 32, "b", "2" * 32, counts={"graded": 2})
SCALE = [(0, "Unrelated"), (1, "On the topic")]
FORMULAS = ["=1+1", '=HYPERLINK("x","y")', "+SUM(A1)", "-2+3", "@SUM(A1)", "=cmd|' /C calc'!A0", "#N/A"]
PLAIN = [
    "007",
    "7",
    "NA",
    "nan",
    "null",
    "1e5",
    "1.0",
    "0,5",
    str(2**53 + 1),
    "café",
    "日本",
    "a,b",
    'a"b',
    "a;b",
]
AWKWARD = [*PLAIN, *FORMULAS, "a b", " a", "a ", "a\tb", "a\nb", "a\rb", "#a", '"a"', "{}", "Q0", "_x0041_"]
AWKWARD += ["query", "docid", "score", "details", "text", "metadata", "a\u2028b", "\ufeffa", "\\"]

ids = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", min_codepoint=32), min_size=1).filter(
    str.strip
)
reusing_tmp_path = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def rows_of(grades):
    return [ExportRow(query, doc, grade) for query, row in grades.items() for doc, grade in row.items()]


def export(folder, format, rows):
    path = folder / f"out{EXPORT_FORMATS[format].suffix}"
    write_qrels(path, rows, format, MANIFEST)
    return path


@pytest.mark.parametrize("format", EXPORT_FORMATS)
@reusing_tmp_path
@given(
    st.dictionaries(
        ids,
        st.dictionaries(ids, st.sampled_from([0, 1, 3, -1, 1.5]), min_size=1, max_size=3),
        min_size=1,
        max_size=3,
    )
)
def test_export_then_import(format, tmp_path, grades):
    try:
        path = export(tmp_path, format, rows_of(grades))
    except StorageError as error:
        assert "Use the json or parquet format" in str(error)
        assert format not in ("json", "parquet")
        return
    back = read_qrels(path)

    assert (back.grades, back.manifest, back.reading.warnings) == (grades, MANIFEST, ())


@pytest.mark.parametrize("format", EXPORT_FORMATS)
def test_every_format_holds_ids_that_look_like_numbers(format, tmp_path):
    grades = {query: dict.fromkeys(PLAIN, 1) for query in PLAIN}

    assert read_qrels(export(tmp_path, format, rows_of(grades))).grades == grades


@pytest.mark.parametrize("suffix", [".trec", ".json", ".jsonl", ".csv", ".tsv", ".parquet", ".trec.gz"])
@reusing_tmp_path
@given(
    st.dictionaries(
        ids, st.lists(ids.filter("-1".__ne__), min_size=1, max_size=4, unique=True), min_size=1, max_size=3
    )
)
def test_a_written_run_reads_back_in_order(suffix, tmp_path, lists):
    path = tmp_path / f"run{suffix}"
    try:
        write_run(path, lists, "my run", {query: [0.5] * len(docs) for query, docs in lists.items()})
    except StorageError as error:
        assert "Use the json or parquet format" in str(error)
        assert suffix not in (".json", ".parquet")
        return

    assert {query: list(docs) for query, docs in read_run(path).rankings.items()} == lists


def test_shapes(tmp_path):
    rows = [ExportRow("2", "b", 1.0, "dogs"), ExportRow("1", "a", 3, "cats"), ExportRow("1", "skipped", None)]

    def text(format):
        return export(tmp_path, format, rows).read_text()

    assert text("trec") == "1 0 a 3\n2 0 b 1\n"
    assert text("beir") == "query-id\tcorpus-id\tscore\n1\ta\t3\n2\tb\t1\n"
    assert text("quepid") == text("opensearch-csv") == "query,docid,rating\ncats,a,3\ndogs,b,1\n"
    assert json.loads(text("json")) == {"1": {"a": 3}, "2": {"b": 1}}
    assert json.loads(text("opensearch-json")) == {
        "name": "qrels-v5-diffonly",
        "type": "IMPORT_JUDGMENT",
        "judgmentRatings": [
            {"query": "cats", "ratings": [{"docId": "a", "rating": "3"}]},
            {"query": "dogs", "ratings": [{"docId": "b", "rating": "1"}]},
        ],
    }
    assert [format_for(name) for name in ("a.QRELS", "a.tsv.gz", "a.csv", "a")] == [
        "trec",
        "beir",
        "csv",
        None,
    ]


@pytest.mark.parametrize(
    ("format", "rows", "message"),
    [
        ("trec", [ExportRow("q", "a b", 1)], "'a b' holds white space"),
        ("csv", [ExportRow("q", "=SUM(A1)", 1)], "a formula that a spreadsheet would run"),
        ("quepid", [ExportRow("1", "a", 1, "cats"), ExportRow("2", "a", 2, "cats")], "two grades for 'cats'"),
    ],
)
def test_a_refused_export_writes_nothing(format, rows, message, tmp_path):
    with pytest.raises(StorageError, match=message):
        export(tmp_path, format, rows)

    assert not list(tmp_path.iterdir())


def test_query_text_in_csv_never_starts_a_formula(tmp_path):
    path = export(tmp_path, "quepid", [ExportRow(str(n), "a", 1, text) for n, text in enumerate(FORMULAS)])

    assert not any(row[0][0] in "=+-@" for row in csv.reader(path.read_text().splitlines()))
    assert list(read_qrels(path).grades) == FORMULAS


def test_the_queue_is_graded_offline_and_comes_back(tmp_path):
    rows = [
        ExportRow(name, name, None, name, name, name, name + "\0" + "é" * 40_000 * (name == "007"), "0" * 32)
        for name in (*FORMULAS, *PLAIN, " a ")
    ]
    write_queue(tmp_path / "queue.xlsx", rows, SCALE, "=NOW()")
    book = openpyxl.load_workbook(tmp_path / "queue.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert max(len(str(cell.value)) for cell in cells) == 32_767
    header, _, *to_grade = book["Queue"].iter_rows()
    for row in to_grade:
        by_name = {name.value: cell for name, cell in zip(header, row, strict=True)}
        by_name["grade"].value, by_name["note"].value = 1, "thin"
    book.save(tmp_path / "queue.xlsx")

    graded, reading = read_grade_rows(tmp_path / "queue.xlsx")

    assert [(row.query_id, row.doc_id, row.grade, row.note, row.text_hash) for row in graded] == [
        (row.query_id, row.doc_id, 1, "thin", row.text_hash) for row in rows[1:]
    ]
    assert not reading.warnings


def test_the_workbook_export_holds_no_formula(tmp_path):
    path = export(tmp_path, "xlsx", [ExportRow(text, text, 1, text, note=text) for text in FORMULAS])

    assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row} == {"s", "n"}


def test_edited_grades_keep_their_manifest_and_say_so(tmp_path):
    path = export(tmp_path, "trec", [ExportRow("q", "a", 1)])
    path.write_text("q 0 a 2\n")

    assert read_qrels(path).manifest == MANIFEST
    assert "changed since their manifest" in read_qrels(path).reading.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "Upgrade Diffset"), ({"diff_only": "no"}, "Expected `bool`.*diff_only")],
)
def test_a_newer_or_damaged_manifest_is_refused(change, message, tmp_path):
    manifest = write_qrels(tmp_path / "out", [ExportRow("q", "a", 1)], "trec", replace(MANIFEST, depth=5))
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))

    with pytest.raises(InputError, match=message):
        read_qrels(tmp_path / "out")


@pytest.mark.parametrize("text", ["word " * 900, "字" * 1_500, "line\n" * 40, "x" * 50_000])
def test_a_text_that_a_row_would_hide_is_noted_and_given_whole(text, tmp_path):
    write_queue(
        tmp_path / "queue.xlsx",
        [ExportRow("q", "a", None, text=text), ExportRow("q", "b", None, text="Short")],
        SCALE,
        "",
    )
    book = openpyxl.load_workbook(tmp_path / "queue.xlsx")
    long, short = book["Queue"]["D2"], book["Queue"]["D3"]
    parts = [cell.value for cell in book["Long texts"]["B"][1:]]

    assert long.value.startswith("[Only the start of this text fits here.")
    assert (long.hyperlink.location, short.value, short.hyperlink) == ("'Long texts'!B2", "Short", None)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert max(map(len, parts)) < 2_400


@pytest.mark.parametrize(
    ("format", "row", "caution"),
    [
        ("csv", ExportRow("q", "=1+1", 1), "for formulas ('=1+1')"),
        ("beir", ExportRow("@SUM(A1)", "a", 1), "for formulas"),
        ("csv", ExportRow("-5", "a-1", 1), None),
        ("json", ExportRow("q", "=1+1", 1), None),
        ("opensearch-csv", ExportRow("q", "a", 1, "two\nlines"), "line break"),
        ("opensearch-json", ExportRow("q", "a", 1, "two\nlines"), None),
        ("opensearch-json", ExportRow("q", "a", 1, "c# book"), "reference answer"),
        ("quepid", ExportRow("q", "a", 1, 'screen, 27"'), "comma and further quotes"),
        ("quepid", ExportRow("q", " a", 1, "screen"), "trims"),
        ("quepid", ExportRow("q", "a", 1, "screen, wide"), None),
    ],
)
def test_what_another_program_would_misread_is_pointed_out(format, row, caution):
    assert [caution in one for one in about_export([row], format)] == [True] * bool(caution)


@pytest.mark.parametrize(("name", "warned"), [("run.csv", True), ("run.tsv.gz", True), ("run.json", False)])
def test_a_run_from_an_index_warns_of_formulas_too(name, warned, tmp_path):
    run = Embeddings.convert(np.array([[1, 0]]), tmp_path / name, doc_ids=["a", "=1+1"])

    assert any("formulas ('=1+1')" in warning for warning in run.warnings) == warned


def test_a_queue_that_no_workbook_can_hold_is_listed_as_advised(diffset, workbench):
    workbench.comparisons.create({"q": ["a\x01b"]}, {"q": ["c"]}, name="c")
    workbench.close()

    assert "diffset queue NAME --json --with-text" in diffset("queue", "c", "-o", "q.xlsx", status=2).stderr
    pairs = diffset("queue", "c", "--json", "--with-text").json["pairs"]
    assert {pair["doc_id"] for pair in pairs} == {"a\x01b", "c"}
