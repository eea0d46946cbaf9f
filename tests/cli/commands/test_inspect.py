import json

import pytest

FILES = {
    "run": [
        "q1 Q0 a 1 2 t\nq1 Q0 b 2 1 t\n",
        "q1\ta\t1\nq1\tb\t2\n",
        "qid,query,docid,score,text\n1,red hat,a,2.5,A hat\n1,red hat,b,1.5,A cap\n",
        '{"q": {"a": 0.5}}',
        '{"q": ["a", "b"]}',
    ],
    "qrels": [
        "q1 0 a 1\n",
        "q1\ta\t1\nq1\tb\t1\n",
        "query-id\tcorpus-id\tscore\nq\ta\t1\n",
        "query,docid,One,Two\nred hat,a,1,2\n",
        "3 qid:1 # a\n",
        '{"q": {"a": 2}}',
    ],
    "queries": [
        "1\tred hat\n",
        "red hat\nblue cap for winter\n",
        "qid,query\n1,red hat\n",
        "<top><num>1<title>hats</top>",
    ],
    "docs": [
        '{"_id": "a", "title": "Hat", "text": "A red hat"}\n',
        "doc_id,text\na,A red hat\n",
        "<DOC><DOCNO>a</DOCNO><TEXT>A hat</TEXT></DOC>",
    ],
}


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in FILES.items() for text in texts])
def test_the_kind_is_known_by_the_content(kind, text, diffset, tmp_path):
    (tmp_path / "file").write_text(text)

    assert diffset("inspect", "file", "--json").json["kind"] == kind
    assert "Layout" in diffset("inspect", "file").stdout


def test_it_shows_the_reading_and_stores_nothing(diffset, tmp_path):
    (tmp_path / "x.csv").write_text("Export\nSuche;Artikel;score\nq;a;1\nq;b;2,5\nq;b;0\nr;c;1\n")
    assert "'Suche', 'Artikel', 'score'" in diffset("inspect", "x.csv", status=2).stderr

    found = diffset(
        "inspect",
        "x.csv",
        "--column",
        "query_id=Suche",
        "--column",
        "doc_id=Artikel",
        "--rows",
        "1",
        "--json",
    ).json

    assert (found["layout"], found["counts"]) == ("CSV with semicolons", {"rows": 4, "queries": 2})
    assert found["roles"] == {"query_id": "Suche", "doc_id": "Artikel", "score": "score"}
    assert found["first_rows"] == [{"query_id": "q", "rank": 1, "doc_id": "b"}]
    assert "duplicate" in found["warnings"][0]
    assert [path.name for path in tmp_path.iterdir()] == ["x.csv"]


def test_a_file_of_several_inputs_names_them(diffset, tmp_path):
    parts = {
        "queries": {"1": "red hat"},
        "corpus": {"a": "A hat", "b": "A cap"},
        "relevant_docs": {"1": ["a"]},
    }
    (tmp_path / "set.json").write_text(json.dumps(parts))
    found = diffset("inspect", "set.json", "--json").json

    assert {found["kind"], *found["also"]} == {"qrels", "queries", "docs"}
    assert diffset("inspect", "set.json", "--as", "docs", "--rows", "1", "--json").json["counts"] == {
        "documents": 2
    }


def test_it_names_the_columns_that_a_labeller_would_not_see(diffset, tmp_path):
    (tmp_path / "docs.csv").write_text("id,title,material\na,Whisk,Steel\n")

    assert "not see the column material" in diffset("inspect", "docs.csv", "--json").json["warnings"][0]


def test_a_file_of_answers_is_known_for_one(diffset, tmp_path):
    (tmp_path / "old.csv").write_text("query_id,answer\nq1,It is free.\n")
    found = diffset("inspect", "old.csv", "--json").json

    assert (found["kind"], found["first_rows"][0]["answer"]) == ("answers", "It is free.")
    assert "diffset compare --answers" in diffset("compare", "old.csv", "old.csv", status=2).stderr
