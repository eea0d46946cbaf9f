"""What all the readers share: encodings, compression, workbooks and limits."""

import datetime
import gzip
import json
import os

import openpyxl
import pytest

from storage.errors import InputError
from storage.formats import limits
from storage.formats.records import ReadOptions
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.runs import read_run

TABLE = "query_id,doc_id,score,text\nq,café,1,crème\n"
READERS = {
    "run": read_run,
    "qrels": read_qrels,
    "queries": read_queries,
    "documents": lambda source, *options: read_documents(source, None, *options),
}


@pytest.fixture(params=READERS)
def reader(request):
    return READERS[request.param]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "input"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_has_to_be_named(reader, encoding, path):
    path.write_bytes(TABLE.encode())
    expected = reader(path)
    path.write_bytes(TABLE.encode(encoding))

    with pytest.raises(InputError, match="--encoding"):
        reader(path)
    assert reader(path, ReadOptions(encoding)) == expected


@pytest.mark.parametrize("named", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
)
def test_a_file_whose_encoding_is_known_is_never_garbled(reader, mark, encoding, named, path):
    path.write_bytes(TABLE.encode())
    expected = reader(path)
    path.write_bytes((mark + TABLE).encode(encoding))

    assert not TABLE.isascii() and reader(path, ReadOptions(named)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(TABLE.encode())[:-9], "damaged or cut short"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
        (b"PK\x03\x04 and no more", "cannot be read as an xlsx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as xlsx or CSV"),
        (gzip.compress(TABLE.encode() + b"\n" * 20_000_000), "unpacks to more than 200 times"),
        (b'{"q": ' * 65 + b"1" + b"}" * 65, "nested deeper than the limit of 64"),
        (b"[" * 1_000_000, "nested deeper"),
    ],
    ids=["gzip", "parquet", "xlsx", "xls", "bomb", "objects", "lists"],
)
def test_unreadable_files(reader, content, message, path):
    path.write_bytes(content)

    with pytest.raises(InputError, match=message):
        reader(path)


def test_what_is_not_a_file(reader, path):
    with pytest.raises(InputError, match="no such file"):
        reader(path)
    with pytest.raises(InputError, match="folder"):
        reader(path.parent)
    with pytest.raises(InputError, match="Give a path, a pandas DataFrame or a dict"):
        reader(7)
    # Nothing writes to it, so opening it would hang.
    os.mkfifo(path)
    with pytest.raises(InputError, match=r"pipe.*Save it as a file"):
        reader(path)


def test_a_file_named_as_json_is_judged_as_json(tmp_path):
    (tmp_path / "run.json").write_text('// Monday\n{"q": ["a"]}')

    with pytest.raises(InputError, match="line 1: this is not valid JSON"):
        read_run(tmp_path / "run.json")


def test_brackets_inside_text_are_not_nesting(path):
    text = '\\"[{' * 100 + "\\"
    path.write_text(json.dumps({"a": text, "b": text}))

    assert read_documents(path, None).documents["b"].text == text


def test_an_endless_line_is_refused_without_reading_it_all(reader, path):
    with path.open("wb") as stream:
        stream.write(TABLE.encode())
        stream.truncate(100 * 2**30)

    with pytest.raises(InputError, match="line 3: the line is longer than the limit of 32 MB"):
        reader(path)


def test_other_limits(path, monkeypatch):
    with pytest.raises(InputError, match="limit of 10,000,000 characters"):
        read_documents({"a": "x" * (limits.MAX_DOCUMENT_CHARACTERS + 1)}, None)
    with pytest.raises(InputError, match="limit of 10,000 characters"):
        read_run({"q": ["x" * (limits.MAX_ID_CHARACTERS + 1)]})
    with pytest.raises(InputError, match="Give 1 to 100,000"):
        read_run({"q": ["a"]}, depth=limits.MAX_DEPTH + 1)
    monkeypatch.setattr(limits, "MAX_WHOLE_FILE_BYTES", 5)
    path.write_text('{"q": ["a"]}')
    with pytest.raises(InputError, match="read whole"):
        read_run(path)


def test_a_header_that_sorting_moved_down_is_pointed_out(path):
    rows = [["1", "a", "1"], ["qid", "docid", "grade"], ["z", "b", "1"]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    assert "line 1 looks like a row" in read_qrels(path).reading.warnings[0]
    path.write_text("\n".join(map(",".join, rows)))
    assert "line 1 looks like a row" in read_qrels(path).reading.warnings[0]


def workbook(path, doc_id, number_format=None):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Grades")
    for row in ["Query ID", "Doc ID", "Grade"], [], [1, doc_id, "2,5"]:
        sheet.append(row)
    sheet["B3"].number_format = number_format or sheet["B3"].number_format
    book.save(path)
    return path


def test_a_workbook_is_read_as_it_is_shown(path):
    assert read_qrels(workbook(path, 7, "000")).grades == {"1": {"007": 2.5}}


@pytest.mark.parametrize("doc_id", [datetime.date(2024, 3, 1), 9007199254740990, 1.1, "#N/A"])
def test_an_id_that_a_spreadsheet_changed_is_refused(doc_id, path):
    with pytest.raises(InputError, match="line 3: the doc_id"):
        read_qrels(workbook(path, doc_id))
