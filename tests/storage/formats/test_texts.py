"""Queries and documents."""

import gzip
import json
import random

import pandas as pd
import pytest

from storage.errors import InputError
from storage.formats.records import Document, Query, ReadOptions
from storage.formats.retrieval import documents
from storage.formats.retrieval.documents import has_parents, read_documents, read_parents
from storage.formats.retrieval.queries import read_queries
from storage.formats.tables import pieces, streams

TEXTS = {"007": 'a 5" café, naïve', "NA": "null", "1e5": "$5 **off**"}
FRAME = pd.DataFrame(TEXTS.items(), columns=["id", "text"])
TABBED = "".join(f"{key}\t{text}\n" for key, text in TEXTS.items())
LAYOUTS = {
    "id and text": TABBED,
    "under a title": "Spring set\t\n\t\n" + TABBED,
    "all in quotes": FRAME.to_csv(sep="\t", index=False, header=False, quoting=1),
    "tsv with no quoting": "ID\tText\n" + TABBED,
    "beir": "".join(
        json.dumps({"_id": key, "text": text, "metadata": {}}) + "\n" for key, text in TEXTS.items()
    ),
    "csv": FRAME.to_csv(index=False),
    "spreadsheet": "Spring set;\n;\n" + FRAME.to_csv(sep=";", index=False),
    "json": json.dumps(TEXTS),
}
READERS = {
    "queries": lambda source: read_queries(source).queries,
    "documents": lambda source: read_documents(source, None).documents,
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "texts").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "texts"

    return save


def texts(kind, source):
    return {key: found.text for key, found in READERS[kind](source).items()}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", READERS)
def test_text_layouts(kind, layout, saved):
    windows = LAYOUTS[layout].replace("\n", "\r\n").encode("utf-8-sig")

    for content in LAYOUTS[layout], windows, gzip.compress(windows):
        assert texts(kind, saved(content)) == TEXTS


@pytest.mark.parametrize("kind", READERS)
def test_typed_layouts(kind, tmp_path):
    FRAME.to_excel(tmp_path / "t.xlsx", index=False, startrow=1)
    FRAME.to_parquet(tmp_path / "t.parquet")

    for source in tmp_path / "t.xlsx", tmp_path / "t.parquet", FRAME, TEXTS:
        assert texts(kind, source) == TEXTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\tcats\n1\tdogs\n", "line 2: .* has two texts, 'cats' and 'dogs'"),
        ("1\tcats\n2 dogs\n3\tmice\n", "line 2: found 1 field"),
        ("big cats\t1\nsmall dogs\t2\n", "the text seems to come before the id"),
        ('id\ttext\n1\t"cats\n2\tdogs"\n', "line 2: .* joins 2 lines that look like whole rows"),
        ("id,text\n1,cats, dogs\n", "line 2: found 3 fields"),
        ("key,words\n1,cats\n", "'key', 'words'.*--column text=COLUMN"),
        ("", "empty"),
    ],
)
@pytest.mark.parametrize("kind", READERS)
def test_refusals(kind, text, message, saved):
    with pytest.raises(InputError, match=message):
        READERS[kind](saved(text))


def test_a_query_has_a_stratum_and_a_description(saved):
    path = saved("qid\tQuery\tStratum\tDescription\n1\tcats\tpets\tAny breed\n2\tdogs\n2\tdogs\n3\t\t\t\n")
    found = read_queries(path)

    assert found.queries == {"1": Query("cats", "pets", "Any breed"), "2": Query("dogs"), "3": Query("")}
    assert "no text: 3" in found.reading.warnings[0]


def test_a_phrase_keeps_its_quotes_but_a_spreadsheets_are_undone(saved):
    assert texts("queries", saved('1\t"star wars"\n2\tcats\n')) == {"1": '"star wars"', "2": "cats"}
    assert texts("queries", saved('1\t"""star wars"" dvd"\n2\tcats\n')) == {
        "1": '"star wars" dvd',
        "2": "cats",
    }


def test_documents_with_no_header_have_no_quoting(saved):
    expected = {"1": '"Open', "2": "a\ttab", "3": 'shut"'}

    assert texts("documents", saved('1\t"Open\n2\ta\ttab\n3\tshut"\n')) == expected


def test_beir_and_pyserini_documents(saved):
    beir = saved('{"_id": "a", "title": "T", "text": "One", "metadata": {"url": "u"}}\n')
    assert read_documents(beir, None).documents == {"a": Document("One", "T", "u")}
    assert texts("documents", saved('{"id": 7, "contents": "One\\nTwo"}\n')) == {"7": "One\nTwo"}


def test_metadata_fills_gaps_and_displaces_nothing(saved):
    path = saved('{"id": "a1", "page_content": "One", "metadata": {"doc_id": "a", "title": "T"}}\n')
    mapped = ReadOptions(columns={"parent_id": "doc_id"})

    assert read_documents(path, None).documents == {"a1": Document("One", "T")}
    assert read_parents(path, mapped) == {"a1": "a"}


def test_only_wanted_documents_and_their_chunks_are_kept(saved):
    path = saved("id,parent_id,text\na1,a,One\na2,a,Two\nb1,b,Three\nc,,Four\n")
    corpus = read_documents(path, {"a", "c"})

    assert (list(corpus.documents), corpus.reading.rows) == (["a1", "a2", "c"], 4)
    assert read_parents(path) == {"a1": "a", "a2": "a", "b1": "b"}
    assert read_parents(path, wanted={"b1"}) == {"b1": "b"}
    assert has_parents(path)
    assert not has_parents(TEXTS)


ODD_LINES = [
    "",
    "x",
    "d1\tagain",
    "d1,p1,again",
    '"d2","p2","two\nlines"',
    '{"id": "d3"}',
    "{}",
    " \t",
    "\0\t",
]
WRITERS = {
    "tabbed": lambda frame: frame[["id", "text"]].to_csv(sep="\t", index=False, header=False),
    "csv": lambda frame: frame.to_csv(index=False),
    "json lines": lambda frame: frame.to_json(orient="records", lines=True),
    "frame": lambda frame: frame,
    "parquet": lambda frame: frame.to_parquet(),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_corpus_in_pieces_reads_as_it_does_by_row(form, saved, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 300)
    monkeypatch.setattr(pieces, "_DOCUMENT_BATCH_ROWS", 25)
    rows = [(f"d{n}", f"p{n // 2}", f"Text {n}, é") for n in range(80)]
    frame = pd.DataFrame(rows, columns=["id", "parent_id", "text"])

    def outcome(source, wanted, in_pieces):
        monkeypatch.setattr(documents, "bulk_rows", lambda table: table.rows if in_pieces else None)
        try:
            corpus = read_documents(source, wanted)
        except InputError as error:
            return str(error)
        return list(corpus.documents.items()), corpus.reading

    for seed in range(30):
        rng, source = random.Random(seed), WRITERS[form](frame)
        if isinstance(source, str) and seed:
            lines = source.splitlines()
            lines.insert(rng.randrange(2, len(lines)), rng.choice(ODD_LINES))
            source = "\n".join(lines)
        source = source if form == "frame" else saved(source)
        wanted = {"d1", *(f"{rng.choice('dp')}{rng.randrange(80)}" for _ in range(rng.choice([1, 30])))}

        assert outcome(source, wanted, True) == outcome(source, wanted, False)
        assert seed or "d1" in dict(outcome(source, wanted, True)[0])
