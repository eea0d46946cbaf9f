import gzip
import json

import pandas as pd
import pytest

from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import GradeRow, ReadOptions
from storage.formats.retrieval.qrels import read_grade_rows, read_qrels

GRADES = {"007": {"NA": 2, "1e5": 0, "café": -1}, "7": {str(2**53 + 1): 1.5}}
ROWS = [(query, doc, grade) for query, row in GRADES.items() for doc, grade in row.items()]
FRAME = pd.DataFrame(ROWS, columns=["query_id", "doc_id", "relevance"])


def lines(template, header=""):
    return header + "".join(template.format(*row) + "\n" for row in ROWS)


LAYOUTS = {
    "trec": lines("{} 0 {} {}"),
    "trec with tabs and comments": lines("{}\tQ0\t{}\t{}", "# round two\n"),
    "three fields": lines("{}\t{}\t{}"),
    "beir": lines("{}\t{}\t{}", "query-id\tcorpus-id\tscore\n"),
    "csv": lines("{},{},{}", "Query ID,Doc ID,Label\n"),
    "spreadsheet": lines("{};{};{};\n;;;", "Grades;;;\n\nQID;DOCID;GRADE;\n").replace(".", ","),
    "quepid": lines("{},{},{}", "query,docid,rating\n"),
    "quepid book": lines("{},{},,{}", "query,docid,Judge 1,Judge 2\n"),
    "json lines": FRAME.to_json(orient="records", lines=True),
    "nested": json.dumps(GRADES),
    "repeated rows": lines("{} 0 {} {}") * 2,
    "blank grades": lines("{},{},{}", "qid,docid,grade\n007,later,\nunjudged,later, \n"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "qrels").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "qrels"

    return save


@pytest.mark.parametrize("layout", LAYOUTS)
def test_text_layouts(layout, saved):
    windows = LAYOUTS[layout].replace("\n", "\r\n").encode("utf-8-sig")

    for content in LAYOUTS[layout], windows, gzip.compress(windows):
        assert read_qrels(saved(content)).grades == GRADES


def test_typed_layouts(tmp_path):
    FRAME.to_excel(tmp_path / "q.xlsx", index=False, startrow=3, startcol=1)
    FRAME.to_parquet(tmp_path / "q.parquet")
    with_blank = pd.concat([FRAME, pd.DataFrame({"query_id": ["7"], "doc_id": ["later"]})])

    for source in tmp_path / "q.xlsx", tmp_path / "q.parquet", FRAME, with_blank, GRADES:
        assert read_qrels(source).grades == GRADES


def test_a_book_gives_the_mean_of_its_judges(saved):
    qrels = read_qrels(saved('query,docid,One,Two\ncats,a,1,2\ncats,b,,\n" -dogs, big",c,3,\n'))

    assert qrels.grades == {"cats": {"a": 1.5}, "-dogs, big": {"c": 3}}
    assert "mean grade of its judges (One, Two)" in qrels.reading.warnings[0]


def test_two_columns_of_grades_are_pointed_out(saved):
    path = saved("qid,docid,label,rating\nq,a,1,3\n")
    chosen = read_qrels(path, ReadOptions(columns={"grade": "label"}))

    assert "label, rating could each hold the grades" in read_qrels(path).reading.warnings[0]
    assert (chosen.grades, chosen.reading.warnings) == ({"q": {"a": 1}}, ())


def test_ranks_given_as_grades_are_pointed_out(saved):
    path = saved("".join(f"q\td{rank}\t{rank}\n" for rank in range(1, 11)))

    assert "not a run" in read_qrels(path).reading.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q 0 a 1\nq 0 a 2\n", "line 2: query 'q' and document 'a' have two grades, 1 and 2"),
        ('{"q": {"a": 1, "a": 2}}', "two grades"),
        ("q 0 a 1\nq 0 b\nq 0 c 1\n", "line 2: found 3 fields"),
        ("query-id\tcorpus-id\tscore\nq\ta\t1\nq\t2\n", "line 3: found 2 fields"),
        ("qid,docid,grade\nq,a,good\n", "line 2: the grade 'good' is not a number"),
        ("qid,docid,grade\nq,a,NaN\n", "line 2: the grade 'NaN'"),
        ("qid,docid,grade\nq,a,20240101\n", "line 2: .* beyond the limit"),
        ("q Q0 a 1 2.5 tag\n", "as a TREC run does"),
        ("qid,docid,rank,score\nq,a,1,2.5\n", "as a run does"),
        ("qid,docid,grade\nq,a,\n", "empty"),
    ],
)
def test_refusals(text, message, saved):
    with pytest.raises(InputError, match=message):
        read_qrels(saved(text))


def test_a_column_of_words_is_not_a_judge(saved):
    with pytest.raises(UnknownColumnsError, match="--column grade=COLUMN"):
        read_qrels(saved("query,docid,verdict\ncats,a,good\n"))


def test_grade_rows_keep_their_lines_and_notes(saved):
    rows, _ = read_grade_rows(saved("qid\tdocid\tgrade\tnote\nq\ta\t1\tthin\nq\tb\t\t\nq\tc\t0\nq\ta\t1\n"))

    assert rows == [GradeRow("q", "a", 1, 2, "thin"), GradeRow("q", "c", 0, 4)]
