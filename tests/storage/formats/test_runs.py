"""Every layout of a run gives the same lists, and every oddity has one reading."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import Document, ReadOptions
from storage.formats.retrieval.runs import read_run

BIG = str(2**53 + 1)
LISTS = {"007": ("NA", "1e5", "café"), "7": (BIG, "007")}
ROWS = [
    (query, doc, rank, 12.5 - 4 * rank) for query, docs in LISTS.items() for rank, doc in enumerate(docs, 1)
]
FRAME = pd.DataFrame(ROWS, columns=["query_id", "doc_id", "rank", "score"])
NESTED = {query: {doc: -place for place, doc in enumerate(docs)} for query, docs in LISTS.items()}
RANK_EVAL = {
    "metric_score": 0.4,
    "details": {
        query: {"metric_score": 0, "hits": [{"hit": {"_id": doc, "_score": None}} for doc in docs]}
        for query, docs in LISTS.items()
    },
    "failures": {},
}


def lines(template, header=""):
    shuffled = (ROWS[place] for place in (4, 3, 1, 0, 2))
    return header + "".join(template.format(q=q, d=d, r=r, z=r - 1, s=s) + "\n" for q, d, r, s in shuffled)


LAYOUTS = {
    "trec": lines("{q} Q0 {d} {r} {s} tag"),
    "trec with tabs and comments": lines(" {q}\tQ0  {d} \t{r} {s}\ttag ", "# made on Monday\n\n"),
    "trec with decimal commas": lines("{q} Q0 {d} {r} {s} tag").replace(".", ","),
    "ms marco": lines("{q}\t{d}\t{r}"),
    "ms marco in quotes": lines('"{q}"\t"{d}"\t"{r}"'),
    "ms marco under a title": lines("{q}\t{d}\t{r}", "Monday's run\t\t\n"),
    "csv": lines("{q},{d},{r},{s}", "query_id,doc_id,rank,score\n"),
    "csv by position from 0": lines("{z},{d},{q}", "Position, Doc ID, QID\n"),
    "csv with titles and blank rows": lines("{q},{d},{s}\n,,", "Run of Monday,,\n,,\nQ_ID,DOCNO,Score\n"),
    "semicolons": lines("{q};{d};{s}", "sep=;\nqid;docid;score\n").replace(".", ","),
    "tsv": lines("{q}\t{d}\t{s}", "query-id\tcorpus-id\tscore\n"),
    "keyed by query": lines("{q},{d},{s}", "query,docid,score\n"),
    "json lines": lines('{{"qid": "{q}", "docid": "{d}", "score": {s}}}'),
    "json records": FRAME.to_json(orient="records"),
    "json columns": json.dumps(FRAME.to_dict("list")),
    "nested scores": json.dumps(NESTED, indent=2),
    "nested lists": json.dumps(LISTS),
    "nested hits": json.dumps({query: [{"id": doc} for doc in docs] for query, docs in LISTS.items()}),
    "quepid snapshot": lines("S,{q},{d},{r}", "Snapshot Name,Query Text,Doc ID,Doc Position\n"),
    "rank_eval": json.dumps(RANK_EVAL),
}
SAVED = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="run", *, depth=100, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_run(tmp_path / name, ReadOptions(**options), depth=depth)

    return read


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_text_layouts(layout, saved, read):
    assert dict(read(SAVED[saved](LAYOUTS[layout])).rankings) == LISTS


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", ["xlsx", "parquet"])
def test_binary_layouts(form, pack, read, tmp_path):
    path = tmp_path / f"saved.{form}"
    FRAME.to_excel(path, index=False, startrow=2) if form == "xlsx" else FRAME.to_parquet(path)

    assert dict(read(pack(path.read_bytes())).rankings) == LISTS


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.set_index(["query_id", "doc_id"]),
        FRAME.astype({"query_id": "category"}),
        FRAME.rename(columns={"query_id": "qid", "doc_id": "docno"}).assign(docid=range(len(FRAME))),
        FRAME.to_dict("list"),
        FRAME.to_dict("records"),
        NESTED,
        LISTS,
        {query: np.array(docs) for query, docs in LISTS.items()},
        {query: list(scores.items()) for query, scores in NESTED.items()},
    ],
    ids=[
        "frame",
        "index",
        "category",
        "pyterrier",
        "columns",
        "records",
        "scores",
        "lists",
        "arrays",
        "pairs",
    ],
)
def test_data_in_memory(source):
    assert dict(read_run(source).rankings) == LISTS


def test_numbers_as_ids_keep_their_spelling(read):
    assert read(f'{{"1": [{BIG}, 1e5, 1.50]}}').rankings["1"] == (BIG, "1e5", "1.50")
    assert read_run({1: {2**53 + 1: 0.5}}).rankings["1"] == (BIG,)


def test_an_id_that_floats_may_have_rounded_is_refused():
    with pytest.raises(InputError, match=r"row 1.*Store ids as text"):
        read_run(pd.DataFrame({"qid": ["q"], "docid": [float(BIG)], "score": [1]}))


def trec(*results):
    return "".join(f"q1 Q0 {result} t\n" for result in results)


@pytest.mark.parametrize(
    ("text", "expected", "warning"),
    [
        (trec("a 1 1", "c 2 1", "b 3 1"), "c b a", "tied scores"),
        (trec("a 1 1.00000002", "b 2 1.00000001"), "a b", None),
        (trec("a 1 2", "b 2 3", "c 3 1"), "b a c", "rank column disagrees"),
        (trec("a 1 0.1", "b 2 0.2", "c 3 0.3"), "c b a", "distances"),
        ("q1\tb\t0.9\nq1\ta\t0.25\n", "b a", None),
        ("q1\tb\t2\nq1\ta\t1\n", "a b", "ordered by rank"),
        (trec("a 1 3", "b 2 2", "a 3 1"), "a b", "duplicate"),
        ('{"q1": {"a": 3, "b": 2, "a": 1}}', "a b", "duplicate"),
        (trec("a 1 3", "-1 2 -inf"), "a", "padding"),
        (trec("q1 1 3", "a 2 2"), "q1 a", "retrieved by query q1"),
        ("Monday\n\nq1\ta\t1\n", "a", "line 1, 'Monday', was taken for a title"),
        ("qid,docid,score\nq1,a,2\nqid,docid,score\nq1,b,3\n", "b a", None),
        ('qid,docid,score\nq1,a,"1,234.5"\nq1,b,999\n', "a b", None),
        ("qid;docid;score\nq1;a;1.234,5\nq1;b;999,5\n", "a b", None),
    ],
)
def test_oddities(text, expected, warning, read):
    run = read(text)

    assert run.rankings["q1"] == tuple(expected.split())
    assert warning in " ".join(run.reading.warnings) if warning else not run.reading.warnings


def test_ties_are_reported_only_if_they_affect_the_top(read):
    def tied_after(rank):
        return read(trec(*(f"d{n} {n} {-n + (n == rank + 1)}" for n in range(1, 15)))).reading.warnings

    assert tied_after(10)
    assert not tied_after(11)


def test_the_rank_can_decide(read):
    run = read(trec("a 1 0.1", "b 2 0.2"), order_by="rank")

    assert (run.rankings["q1"], run.reading.warnings) == (("a", "b"), ())
    assert "no rank column" in read('{"q1": {"a": 1}}', order_by="rank").reading.warnings[0]


@pytest.mark.parametrize(
    ("text", "other_way"),
    [
        ("qid,docid,rank,score\nq1,a,1,0.1\nq1,b,2,0.2\nq1,c,3,0.4\n", "rank"),
        ("qid,docid,rank,score\nq1,a,1,5\nq1,b,2,3\nq1,c,3,9\n", "rank"),
        ("qid,docid,score\nq1,a,0.1\nq1,b,0.2\nq1,c,0.4\n", "file"),
        ('{"q1": [["a", 5], ["b", 3], ["c", 9]]}', "file"),
    ],
)
def test_outside_trec_an_order_in_doubt_has_to_be_chosen(text, other_way, read):
    with pytest.raises(InputError, match=f"--order-by {other_way}, or --order-by score"):
        read(text)
    listed, scored = read(text, order_by=other_way), read(text, order_by="score")

    assert (listed.rankings["q1"], scored.rankings["q1"][0]) == (("a", "b", "c"), "c")
    assert listed.reading.warnings == scored.reading.warnings == ()


def test_distances_mapped_as_scores_get_advice_that_works(read):
    text = "qid,docid,distance\nq1,near,0.1\nq1,far,0.9\n"

    with pytest.raises(InputError, match="--column rank=distance"):
        read(text, columns={"score": "distance"})
    assert read(text, columns={"rank": "distance"}).rankings["q1"] == ("near", "far")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (trec("a 1 2", "b 2 NaN"), "line 2: the score 'NaN' is not a number"),
        (trec("a 1 2", "b c 2 1", "d 3 0"), "line 2: found 7 fields in 'q1 Q0 b c 2 1 t'"),
        ("q1 Q0 a 1\n\nq1\tQ0\tb\t2\t1\tt\n", "line 1: found 4 fields"),
        ("qid,docid,score\nq1,a,1\nq1,b\n", "line 3: found 2 fields"),
        ("qid,docid,score\nq1,a,0,5\n", "line 2: found 4 fields"),
        ("qid,docid,score\nq1,,1\n", "line 2: the doc_id is blank"),
        ('qid,docid,score\nq1,a,"1,234"\n', "line 2: .* decimal mark or a thousands separator"),
        ('qid,docid,score\nq1,"a,1\nq1,b,2\n', "line 2: a quotation mark is unmatched"),
        ("qid,docid,score\nq1,9.0072E+15,1\n", "line 2: .* a spreadsheet has rounded"),
        ("qid,docid,score,Score\nq1,a,1,2\n", "two columns are named"),
        ("qid,query,docid,score\n1,cats,a,2\n1,dogs,b,1\n", "line 3: query '1' has two texts"),
        ("qid,docid,parent_id,score\n1,a,x,2\n2,a,y,1\n", "line 3: chunk 'a' has two parents"),
        ("q1\ta\t0.75\nq1\tb\t0.8\n", "line 1: '0.75' is not a rank"),
        ("q1 0 a 1\n", "as qrels do"),
        ('{"q1": {"a": NaN}}', "query_id 'q1', doc_id 'a', the score 'NaN'"),
        ('{"q1": {"a": 1},\n"q2": {"b": 1,}}', "line 2: this is not valid JSON"),
        ('{"q1": "a"}', "'q1' holds 'a'"),
        (json.dumps({**RANK_EVAL, "failures": {"q9": {}}}), "request for 'q9' failed"),
        ("", "empty"),
        ("qid,docid,score\n", "empty"),
    ],
)
def test_refusals_name_the_file_and_the_cause(text, message, read):
    with pytest.raises(InputError, match=message) as refusal:
        read(text, "mine.txt")

    assert "mine.txt" in str(refusal.value)


def test_unknown_columns_are_listed_and_can_be_mapped(read):
    text = "Search,SKU,score\nq1,a,1\n"
    with pytest.raises(UnknownColumnsError, match=r"'Search', 'SKU', 'score'.*--column doc_id=") as refusal:
        read(text)

    assert refusal.value.missing == ("query_id", "doc_id")
    assert dict(read(text, columns={"query_id": "search", "doc_id": "SKU"}).rankings) == {"q1": ("a",)}


@pytest.mark.parametrize(
    "text", ['{"q0": [], "q1": ["a"]}', '{"q0": {}, "q1": {"a": 1}}', "qid,docid,score\nq0,,\nq1,a,1\n"]
)
def test_a_query_may_have_no_results(text, read):
    assert dict(read(text).rankings) == {"q0": (), "q1": ("a",)}


def test_texts_and_parents_inside_the_run(read):
    run = read(
        "qid,query,docid,parent_id,score,title,text\n1,cats,a1,a,2,T,One\n1,cats,a2,a,1,T,Two\n", depth=1
    )

    assert run.rankings["1"] == ("a1", "a2")
    assert run.parents == {"a1": "a", "a2": "a"}
    assert run.documents["a2"] == Document("Two", "T", parent_id="a")
    assert run.query_texts == {"1": "cats"}


def test_a_quepid_snapshot_brings_its_fields(read):
    run = read(
        "Query Text,Doc ID,Doc Position,title,overview,year\nstar wars,11,1,Star Wars,A farm boy,1977\n"
    )

    assert run.documents == {"11": Document("overview: A farm boy\nyear: 1977", "Star Wars")}
    assert run.query_texts == {"star wars": "star wars"}


def test_a_folder_stands_for_its_run(tmp_path):
    (tmp_path / "hybrid").mkdir()
    (tmp_path / "hybrid" / "run.trec").write_text(LAYOUTS["trec"], encoding="utf-8")

    run = read_run(tmp_path / "hybrid")

    assert (run.reading.name, dict(run.rankings)) == ("hybrid", LISTS)
