"""Other tools' layouts, each in several shapes, give what the plain file gives."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import tarfile
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from storage.errors import InputError
from storage.formats.records import Document, Query, ReadOptions
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.qrels import read_grade_rows, read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.runs import read_run, read_runs

LISTS = {"1": ("31", "12", "25"), "2": ("40", "12")}
SCORED = {query: [(doc, 0.9 - place / 4) for place, doc in enumerate(docs)] for query, docs in LISTS.items()}
NESTED = {query: dict(pairs) for query, pairs in SCORED.items()}
ROWS = [
    (query, doc, rank, score) for query, pairs in SCORED.items() for rank, (doc, score) in enumerate(pairs, 1)
]
FRAME = pd.DataFrame(ROWS, columns=["query_id", "doc_id", "rank", "score"])
TREC = "".join("{} Q0 {} {} {} t\n".format(*row) for row in ROWS).encode()


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def by_query(record):
    return [record(query, list(docs)) for query, docs in LISTS.items()]


def hits(docs, index="shop"):
    return {
        "hits": {
            "hits": [
                {"_index": index, "_id": doc, "_score": None, "_source": {"score": doc, "id": "x"}}
                for doc in docs
            ]
        }
    }


RUNS = {
    **{f"pandas {orient}": FRAME.to_json(orient=orient) for orient in ("columns", "split", "index", "table")},
    "pandas after sorting": FRAME.sort_values("score").to_json(),
    "colbert": "".join("{}\t{}\t{}\t{}\n".format(*row) for row in ROWS),
    "colbert with the score first": "".join("{0} {1} {3} {2}\n".format(*row) for row in ROWS),
    "trec with no tag": TREC.decode().replace(" t\n", "\n"),
    "ms marco with commas": "".join("{},{},{}\n".format(*row) for row in ROWS),
    "score and id": {query: [[score, doc] for doc, score in pairs] for query, pairs in SCORED.items()},
    "score and number": {
        query: [[score, int(doc)] for doc, score in pairs] for query, pairs in SCORED.items()
    },
    "scores in objects": {
        query: {doc: {"score": score} for doc, score in pairs} for query, pairs in SCORED.items()
    },
    "chroma": {query: {"ids": [docs], "distances": [[1, 2, 3]]} for query, docs in LISTS.items()},
    "wrapped": {"model": "bm25", "results": NESTED},
    "wrapped records": {"took": 3, "rows": FRAME.to_dict("records")},
    "mteb": {"mteb_model_meta": {"model_name": "m"}, "default": {"test": NESTED}},
    "elasticsearch": {query: hits(docs) for query, docs in LISTS.items()},
    "elasticsearch lines": jsonl(*by_query(lambda query, docs: {"qid": query, "response": hits(docs)})),
    "elasticsearch lines, merged": jsonl(*by_query(lambda query, docs: {"qid": query, **hits(docs)})),
    "solr": {
        query: {
            "responseHeader": {"status": 0},
            "response": {"numFound": 9, "docs": [{"id": doc} for doc in docs]},
        }
        for query, docs in LISTS.items()
    },
    "elasticsearch client": {query: {"statusCode": 200, "body": hits(docs)} for query, docs in LISTS.items()},
    "solr lines": jsonl(
        *by_query(
            lambda query, docs: {
                "responseHeader": {"params": {"q": query}},
                "response": {"docs": [{"id": doc} for doc in docs]},
            }
        )
    ),
    "vespa": {query: {"root": {"children": [{"id": doc} for doc in docs]}} for query, docs in LISTS.items()},
    **{
        f"a list under {key}": {
            query: {"status": "ok", key: [{"id": doc, "score": score} for doc, score in pairs]}
            for query, pairs in SCORED.items()
        }
        for key in ("matches", "points", "contexts")
    },
    "ids with bars": "qid,retrieved_ids\n1,31|12|25\n2,40|12\n",
    "rankllm list": by_query(
        lambda query, docs: {
            "query": {"qid": query, "text": "a b"},
            "candidates": [{"docid": doc, "doc": {"id": "x", "text": doc}} for doc in docs],
        }
    ),
    "ragas": jsonl(*by_query(lambda query, docs: {"user_input": query, "retrieved_context_ids": docs})),
    "ragas csv": pd.DataFrame(
        {"user_input": list(LISTS), "retrieved_context_ids": map(list, LISTS.values())}
    ).to_csv(),
    "ragas parquet": pd.DataFrame(
        {"user_input": list(LISTS), "retrieved_context_ids": map(list, LISTS.values())}
    ).to_parquet(),
    "ragas columns": {"user_input": list(LISTS), "retrieved_context_ids": list(LISTS.values())},
    "ids beside scores": jsonl(
        *({"qid": query, "doc_ids": list(row), "scores": list(row.values())} for query, row in NESTED.items())
    ),
    "a list under doc_id": jsonl(
        *({"qid": query, "doc_id": list(row), "score": list(row.values())} for query, row in NESTED.items())
    ),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="input"):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("layout", RUNS)
def test_runs(layout, saved):
    assert dict(read_run(saved(RUNS[layout])).rankings) == LISTS


def test_a_frame_as_a_dict():
    assert dict(read_run(FRAME.to_dict()).rankings) == LISTS


def test_a_run_over_a_small_numbered_corpus_is_no_frame(saved):
    run = {"cats": {"0": 0.1, "1": 0.9}, "dogs": {"0": 0.8, "1": 0.2}}

    assert dict(read_run(saved(run)).rankings) == {"cats": ("1", "0"), "dogs": ("0", "1")}


def test_a_frame_with_other_names_can_be_mapped(saved):
    path = saved(
        FRAME.assign(doc_id="d" + FRAME.doc_id)
        .set_axis(["suche", "artikel", "platz", "punkte"], axis=1)
        .to_json()
    )
    mapped = ReadOptions(columns={"query_id": "suche", "doc_id": "artikel", "rank": "platz"})

    with pytest.raises(InputError, match="'suche', 'artikel'"):
        read_run(path)
    assert read_run(path, mapped).rankings["2"] == ("d40", "d12")


def test_mteb_subsets_are_runs_of_their_own(saved):
    path = saved({"mteb_model_meta": {}, "de": {"test": NESTED}, "fr": {"test": {"9": {"a": 1}}}})

    assert list(read_runs(path)) == ["de/test", "fr/test"]


@pytest.mark.parametrize("alone", [False, True])
def test_equal_ids_of_two_indices_are_not_one_document(alone, saved):
    found = [{"_index": index, "_id": "7"} for index in ("books", "films")]
    path = saved({"q": found} if alone else {"details": {"q": {"hits": [{"hit": one} for one in found]}}})

    with pytest.raises(InputError, match=r"'books' and 'films'.*doc_id=index_and_id"):
        read_run(path)
    assert read_run(path, ReadOptions(columns={"doc_id": "index_and_id"})).rankings["q"] == (
        "books/7",
        "films/7",
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"took": 1, **hits(["a"])}, "does not say which query"),
        ({"q": {"timed_out": True, **hits(["a"])}}, "'q' timed out"),
        ({"q": hits(["a"]), "r": {"error": {"type": "x"}}}, "reply for 'r' holds no results"),
        ('GET /shop/_search\n{"size": 3}\n', "JSON with other text above it"),
        ("<html><body>Not found</body></html>", "looks like XML or HTML"),
        ("Dear all\nthe results are in the other file\nof last week\n", "looks like plain text"),
    ],
)
def test_refusals_do_not_advise_a_column(content, message, saved):
    with pytest.raises(InputError, match=message) as refusal:
        read_run(saved(content))

    assert "--column" not in str(refusal.value)


GRADES = {"1": {"31": 2, "12": 0}, "2": {"40": 1}}
TRIPLES = [(query, doc, grade) for query, row in GRADES.items() for doc, grade in row.items()]
JUDGMENTS = [
    {"query": query, "ratings": [{"docId": doc, "rating": str(grade)} for doc, grade in row.items()]}
    for query, row in GRADES.items()
]


def graded(template, names=range(3), header=""):
    return header + "".join(template.format(query, doc, names[grade]) + "\n" for query, doc, grade in TRIPLES)


QRELS = {
    "ntcir": graded("{} {} L{}"),
    "ntcir in four fields": graded("{} 0 {} L{}"),
    "commas with no header": graded("{},{},{}"),
    "wands": graded("{},{},{}", ["Irrelevant", "Partial", "Exact"], "query_id,doc_id,label\n"),
    "words with no header": graded("{}\t{}\t{}", ["irrelevant", "partial", "exact"]),
    "ranklib": graded("{2} qid:{0} 1:0.5 2:3 # {1} a title", header="# qid:1: cats\n\n"),
    "ranklib from quepid": graded('{2}    qid:{0} #    {1}; "a query"'),
    "ranklib from terrier": graded("{2} qid:{0} 1:0.5 #docid = 9 docno = {1}"),
    "numbers with labels": graded("{},{},{}", ["0 - Bad", "1 (Fair)", "2: Good"], "qid,docid,grade\n"),
    "grades in objects": {
        query: {doc: {"grade": grade} for doc, grade in row.items()} for query, row in GRADES.items()
    },
    **{
        f"{grades} beside {ids}": jsonl(
            *({"qid": query, ids: list(row), grades: list(row.values())} for query, row in GRADES.items())
        )
        for ids, grades in [
            ("doc_id", "grade"),
            ("doc_id", "score"),
            ("doc_ids", "labels"),
            ("relevant_docs", "ratings"),
        ]
    },
    "quepid book": {
        "name": "b",
        "query_doc_pairs": [
            {
                "query_text": query,
                "doc_id": doc,
                "position": 1,
                "judgements": [{"rating": 0}, {"rating": 2 * grade}, {"rating": None, "unrateable": True}],
            }
            for query, doc, grade in TRIPLES
        ],
    },
    "opensearch scores": {
        "judgmentScores": {
            query: [{"docId": doc, "score": grade} for doc, grade in row.items()]
            for query, row in GRADES.items()
        }
    },
    "letor": graded("{2} qid:{0} 1:0.5 #docid = {1} inc = 1"),
    "pandas": pd.DataFrame(TRIPLES, columns=["qid", "docno", "label"]).to_json(),
    "quepid": {
        "queries": [{"query": "none"}, *({"query": query, "ratings": row} for query, row in GRADES.items())]
    },
    "quepid case": {
        "case_name": "c",
        "tries": [{"n": 1}],
        "queries": [
            {"query_text": query, "ratings": [{"doc_id": doc, "rating": grade} for doc, grade in row.items()]}
            for query, row in GRADES.items()
        ],
    },
    "opensearch reply": {
        "hits": {"hits": [{"_id": "x", "_source": {"name": "j", "judgmentRatings": JUDGMENTS}}]}
    },
    "opensearch by query": {"judgmentRatings": {one["query"]: one["ratings"] for one in JUDGMENTS}},
    "rank_eval request": {
        "requests": [
            {
                "id": query,
                "request": {},
                "ratings": [{"_index": "i", "_id": doc, "rating": grade} for doc, grade in row.items()],
            }
            for query, row in GRADES.items()
        ],
        "metric": {},
    },
    "rank_eval reply": {
        "details": {
            query: {
                "hits": [
                    {"hit": {"_index": "i", "_id": doc}, "rating": grade}
                    for doc, grade in {**row, "new": None}.items()
                ]
            }
            for query, row in GRADES.items()
        }
    },
    "rre from quepid": {
        "id_field": "id",
        "queries": [
            {
                "placeholders": {"$query": query},
                "relevant_documents": {str(float(grade)): [doc] for doc, grade in row.items()},
            }
            for query, row in GRADES.items()
        ],
    },
    "lists of objects": {
        query: [{"id": doc, "relevance": grade} for doc, grade in row.items()]
        for query, row in GRADES.items()
    },
}
LISTED = {
    "nested": {"1": ["31"], "2": ["40", "12"], "3": []},
    "smart": "1 31 0 0\n2 40 0 0\n2 12 0 0\n",
    "with commas in a cell": 'query,relevant_ids\n1,31\n2,"40, 12"\n3,\n',
    "one id where others have a list": [
        {"qid": 2, "relevant_docs": ["40", "12"]},
        {"qid": 1, "relevant_docs": "31"},
    ],
    "pairs": "1 31\n2 40\n2 12\n",
    "pairs under a header": "qid,docid\n1,31\n2,40\n2,12\n",
    "trec with no grades": "1 0 31\n2 0 40\n2 0 12\n",
    "llamaindex": {
        "queries": {"1": "a", "2": "b"},
        "corpus": {"31": "c"},
        "relevant_docs": {"1": ["31"], "2": ["40", "12"]},
    },
    "expected ids": [{"query": "1", "expected_ids": ["31"]}, {"query": "2", "expected_ids": ["40", "12"]}],
}


@pytest.mark.parametrize("layout", QRELS)
def test_qrels(layout, saved):
    assert read_qrels(saved(QRELS[layout])).grades == GRADES


@pytest.mark.parametrize("layout", LISTED)
def test_listed_documents_are_relevant_but_are_not_grades_to_record(layout, saved):
    qrels = read_qrels(saved(LISTED[layout]))

    assert qrels.grades == {"1": {"31": 1}, "2": {"40": 1, "12": 1}}
    assert "has the grade 1" in qrels.reading.warnings[0]
    with pytest.raises(InputError, match="grade"):
        read_grade_rows(saved(LISTED[layout]))


def test_words_are_read_by_the_scale_or_else_by_a_known_vocabulary(saved):
    path = saved("qid,docid,esci_label\nq,a,Exact\nq,b,Substitute\nq,c,Irrelevant\n")
    assumed = read_qrels(path)
    told = read_qrels(path, ReadOptions(grade_words={"exact": 9, "substitute": 1, "irrelevant": 0}))

    assert assumed.grades == {"q": {"a": 3, "b": 2, "c": 0}}
    assert "Irrelevant as 0, Substitute as 2, Exact as 3" in assumed.reading.warnings[0]
    assert (told.grades, told.reading.warnings) == ({"q": {"a": 9, "b": 1, "c": 0}}, ())
    with pytest.raises(InputError, match=r"line 2: the grade 'Gut' .*--grade-words"):
        read_qrels(saved("qid,docid,label\nq,a,Gut\nq,b,Schlecht\n"))


TEXTS = {"51": "oil & gas", "52": "boots, waterproof"}
QUERIES = {
    "commas": '51,oil & gas\n52,"boots, waterproof"\n',
    "spaces": "51 oil & gas\n52 boots, waterproof\n",
    "numbered": "51. oil & gas\n52. boots, waterproof\n",
    "smart": "".join(f".I {key}\n.W\n{text}\n" for key, text in TEXTS.items()),
    **{
        name: "".join(template.format(*one) for one in TEXTS.items())
        for name, template in {
            "clef": "<top><num>{}</num><DE-title>{}</DE-title><DE-desc>x</DE-desc></top>",
            "ntcir": "<query><qid>{}</qid><content>{}</content></query>",
            "topics of text alone": '<topic number="{}">{}</topic>',
        }.items()
    },
    "colons": "51:oil & gas\n52:boots, waterproof\n",
    "three fields": "51\toil & gas\ten\n52\tboots, waterproof\ten\n",
    "classic topics": "".join(
        f"<top>\n<head> Tipster\n<num> Number: {key}\n<title> Topic: {text}\n\n<desc> Description:\nAny.\n</top>\n"
        for key, text in TEXTS.items()
    ),
    "closed topics": "".join(
        f"<top><num>{key}</num><title>\n{text}\n</title></top>" for key, text in TEXTS.items()
    ),
    "xml topics": '<?xml version="1.0"?>\n<topics>'
    + "".join(
        f'<topic number="{key}"><query>{text.replace("&", "&amp;")}</query><subtopic number="1">x</subtopic></topic>'
        for key, text in TEXTS.items()
    )
    + "</topics>",
    "llamaindex": {"queries": TEXTS, "corpus": {"a": "b"}, "mode": "text"},
    "wrapped": {"name": "spring", "data": [{"id": key, "text": text} for key, text in TEXTS.items()]},
    "rankllm": jsonl(
        *({"query": {"qid": key, "text": text}, "candidates": []} for key, text in TEXTS.items())
    ),
    "pandas": pd.DataFrame(TEXTS.items(), columns=["qid", "query"]).to_json(),
    "pandas by index": pd.DataFrame(TEXTS.items(), columns=["qid", "query"]).to_json(orient="index"),
    "pandas with the ids as its index": pd.DataFrame({"text": TEXTS}).to_json(),
}
WITHOUT_IDS = {
    "lines": "oil & gas\nboots, waterproof\n",
    "one column": 'query\noil & gas\n"boots, waterproof"\n',
    "with counts": 'query,searches\noil & gas,9\n"boots, waterproof",4\n',
    "opensearch": {"name": "s", "querySetQueries": [{"queryText": text} for text in TEXTS.values()]},
    "opensearch reply": {
        "hits": {
            "hits": [
                {
                    "_source": {
                        "querySetQueries": [{"queryText": f"{text}#An answer"} for text in TEXTS.values()]
                    }
                }
            ]
        }
    },
    "opensearch lines": jsonl(*({"queryText": text} for text in TEXTS.values())),
    "ragas": jsonl(
        *({"user_input": text, "reference_contexts": ["a"], "reference": "b"} for text in TEXTS.values())
    ),
    "llamaindex": {"examples": [{"query": text, "reference_contexts": ["a"]} for text in TEXTS.values()]},
}


def texts(queries):
    return {key: query.text for key, query in queries.queries.items()}


@pytest.mark.parametrize("layout", QUERIES)
def test_queries(layout, saved):
    assert texts(read_queries(saved(QUERIES[layout]))) == TEXTS


@pytest.mark.parametrize("layout", WITHOUT_IDS)
def test_queries_with_no_ids_are_keyed_by_their_texts(layout, saved):
    assert texts(read_queries(saved(WITHOUT_IDS[layout]))) == {text: text for text in TEXTS.values()}


def test_a_topic_brings_its_description(saved):
    path = saved(
        "<top>\n<num> 7\n<title> owls\n<desc> Description:\nWhat\nthey eat.\n<narr> Narrative:\nNot myths.\n</top>"
    )

    assert read_queries(path).queries == {"7": Query("owls", description="What they eat.\nNot myths.")}


def test_no_word_of_a_topic_is_taken_for_markup(saved):
    path = saved(
        "<top><num> 7 <title> cut&copy x<y of <i>E. coli</i> &amp; <![CDATA[a & <b>]]>\n<desc> Any.</top>"
    )

    assert texts(read_queries(path)) == {"7": "cut&copy x<y of E. coli & a & <b>"}


DOCS = {"D1": Document("Soft white rock.", "Chalk"), "D2": Document("It splits.", "Slate")}
FIELDS = {key: {"title": one.title, "text": one.text} for key, one in DOCS.items()}
DOCUMENTS = {
    "sgml": "".join(
        f"<DOC>\n<DOCNO> {key} </DOCNO>\n<DATE>1990</DATE>\n"
        f"<HEADLINE><P>{one.title}</P></HEADLINE>\n<TEXT>\n<P>{one.text}</P>\n</TEXT>\n</DOC>\n"
        for key, one in DOCS.items()
    ),
    "sgml of web pages": "".join(
        f"<DOC><DOCNO>{key}</DOCNO><DOCHDR>HTTP/1.1 200</DOCHDR>"
        f"<html><title>{one.title}</title><script>x()</script><body>{one.text}</body></html></DOC>"
        for key, one in DOCS.items()
    ),
    **{
        name: "".join(template.format(key, one.title, one.text) for key, one in DOCS.items())
        for name, template in {
            "sgml with a lead": "<DOC><DOCNO>{}</DOCNO><HL>{}</HL><LP>{}</LP><TEXT> </TEXT></DOC>",
            "solr xml": '<doc><field name="id">{}</field><field name="title">{}</field>'
            '<field name="text">{}</field></doc>',
            "smart": ".I {}\n.T\n{}\n.A\nAn author\n.W\n{}\n.X\n1 5 1\n",
        }.items()
    },
    "bulk updates": "".join(
        jsonl({"update": {"_id": key}}, {"doc": fields}) for key, fields in FIELDS.items()
    ),
    "dpr with no header": "".join(f"{key}\t{one.text}\t{one.title}\n" for key, one in DOCS.items()),
    "bulk": "".join(jsonl({"create": {"_id": key}}, {**fields, "id": 9}) for key, fields in FIELDS.items()),
    "bulk with ids in the source": "".join(
        jsonl({"index": {}}, {**fields, "id": key}) for key, fields in FIELDS.items()
    ),
    "dump": jsonl(*({"_index": "i", "_id": key, "_source": fields} for key, fields in FIELDS.items())),
    "one reply": {
        "took": 1,
        "hits": {"hits": [{"_id": key, "_source": fields} for key, fields in FIELDS.items()]},
    },
    "solr reply": {
        "response": {
            "docs": [
                {"id": key, "title": [fields["title"]], "text": fields["text"]}
                for key, fields in FIELDS.items()
            ]
        }
    },
    "rankllm": jsonl(
        *(
            {"query": {"qid": 1, "text": "a"}, "candidates": [{"docid": key, "score": 1, "doc": fields}]}
            for key, fields in FIELDS.items()
        )
    ),
    "llamaindex": {"queries": {"1": "a"}, "corpus": FIELDS},
    "pandas": pd.DataFrame.from_dict(FIELDS, orient="index").to_json(),
}


@pytest.mark.parametrize("layout", DOCUMENTS)
def test_documents(layout, saved):
    assert read_documents(saved(DOCUMENTS[layout]), None).documents == DOCS


def test_a_rag_set_with_passages_alone_is_every_input(saved):
    path = saved(
        jsonl(
            {
                "user_input": "Why?",
                "retrieved_contexts": ["No.", "Because."],
                "reference_contexts": ["Because."],
            }
        ),
        "set.jsonl",
    )
    wrong, right = read_run(path).rankings["Why?"]

    assert read_qrels(path).grades == {"Why?": {right: 1}}
    assert read_documents(path, None).documents == {wrong: Document("No."), right: Document("Because.")}
    assert list(read_queries(path).queries) == ["Why?"]


@pytest.mark.parametrize("doc_id", ["hr/leave.md", "hr/leave", "leave.md", "leave"])
def test_a_folder_is_keyed_as_the_run_is(doc_id, tmp_path):
    (tmp_path / "hr").mkdir()
    (tmp_path / "hr/leave.md").write_text("Ask early.")
    (tmp_path / "hr/logo.png").write_bytes(b"\x89PNG")
    (tmp_path / "hr/link.txt").symlink_to(__file__)
    corpus = read_documents(tmp_path, {doc_id, "hr/link.txt"})

    assert {key: one.text for key, one in corpus.documents.items()} == {doc_id: "Ask early."}
    assert "not link.txt, logo.png" in corpus.reading.warnings[0]


def zipped(*contents):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._run", b"x")
        for number, content in enumerate(contents):
            archive.writestr(f"out/run{number}", content)
    return packed.getvalue()


def tarred(*contents):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for number, content in enumerate(contents):
            member = tarfile.TarInfo(f"out/run{number}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


PACKERS = {
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": zipped,
    "tar": tarred,
    "gzip in a zip": lambda data: zipped(gzip.compress(data)),
}


@pytest.mark.parametrize("packer", PACKERS)
def test_packed_files(packer, saved):
    pack = PACKERS[packer]

    for content in TREC, FRAME.to_parquet():
        assert dict(read_run(saved(pack(content))).rankings) == LISTS
    with pytest.raises(InputError, match="more than 200 times"):
        read_run(saved(pack(TREC + b"\n" * 6_000_000)))
    with pytest.raises(InputError, match=r"cut short|copy it again"):
        read_run(saved(pack(TREC)[:-40]))


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    "first", [TREC, b"A note.\n" * 3, "".join(f"{n} words here\n" for n in range(300_000)).encode()], ids=len
)
def test_an_archive_of_several_files_names_them(pack, first, saved):
    with pytest.raises(InputError, match=r"archive of several files \(out/run0, out/run1"):
        read_run(saved(pack(first, TREC)))


@pytest.mark.parametrize("nested", [False, True])
def test_rows_that_share_one_huge_value_are_refused_before_they_are_unpacked(nested, tmp_path):
    ids = pa.DictionaryArray.from_arrays([0] * 2_100 + [1] * 5_000, ["a", "x" * 2**20])
    table = {"qid": ["q"] * len(ids), "docid": ids, "score": [1.0] * len(ids)}
    if nested:
        table = {"qid": ["q"], "docid": pa.ListArray.from_arrays([0, len(ids)], ids), "score": [1.0]}
    pq.write_table(
        pa.table(table),
        tmp_path / "run",
        compression="zstd",
        store_schema=False,
        dictionary_pagesize_limit=2**22,
        write_statistics=False,
    )
    measure = (
        "import sys, pyarrow; from storage.formats.retrieval.runs import read_run\n"
        "try: read_run(sys.argv[1])\n"
        "except Exception as error: print(error, pyarrow.default_memory_pool().max_memory())"
    )
    *refusal, peak = subprocess.check_output(
        [sys.executable, "-c", measure, tmp_path / "run"], text=True
    ).split()

    assert "limit" in " ".join(refusal)
    assert int(peak) < 200 * 2**20
