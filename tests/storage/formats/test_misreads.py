"""Files that could be read two ways are read the right way, or else the user is told."""

import datetime
import json

import openpyxl
import pandas as pd
import pytest

from judging import Workbench
from judging.errors import JudgingError
from judging.interleaving.api import Interleaving
from storage.errors import InputError, UnknownColumnsError
from storage.formats.records import ReadOptions
from storage.formats.retrieval import runs, systems
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.qrels import read_qrels
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.runs import read_run, read_runs
from storage.formats.tables import streams


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "input").write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        return tmp_path / "input"

    return save


def said(read, *arguments):
    """The refusal, or else the warnings."""
    try:
        return " ".join(read(*arguments).reading.warnings)
    except InputError as error:
        return f"Refused: {error}"


NUMBERS = pd.DataFrame({"topic": [1, 1, 2, 2], "item": [71, 22, 43, 84], "sim": [0.9, 0.5, 0.8, 0.1]})


def documents(path, *options):
    return read_documents(path, None, *options)


@pytest.mark.parametrize(
    ("read", "text", "parts"),
    [
        (read_run, "id,qid,sku,score / 70,q,A,3 / 71,q,B,2 / 72,r,A,1", ["Refused", "doc_id=sku"]),
        (read_run, "id,qid,itemId,score / 1,q,A,3 / 2,q,B,2 / 1,r,A,1", ["Refused", "doc_id=itemId"]),
        (
            read_run,
            "id,qid,artikel,score / 1,q,A,3.5 / 2,q,B,2.5 / 3,r,A,1",
            ["row numbers", "doc_id=artikel"],
        ),
        (read_run, "id,qid,product_id,score / f3,q,A,3 / a9,q,B,2", ["id was read", "doc_id=product_id"]),
        (read_run, "qid,doc_id,chunk_id,score / q,a,a1,3 / q,b,b1,2", ["doc_id=chunk_id"]),
        (read_run, "qid,docid,score,rerank_score / q,a,3,0.1 / q,b,2,0.9", ["score=rerank_score"]),
        (read_run, "qid,docid,rank,new_rank / q,a,1,2 / q,b,2,1", ["rank=new_rank"]),
        (
            read_run,
            "qid,docid,score / q,a,0.1 / q,b,0.2 / r,c,0.3 / r,a,0.7",
            ["distances", "--order-by file"],
        ),
        (read_run, '{"q": {"a": 1, "b": 2, "c": 3}}', ["may be ranks"]),
        (read_run, '{"q": {"a": 4, "b": 1, "c": 5, "d": 2, "e": 3}}', ["as ranks are"]),
        (read_run, "q Q0 a 0 0.1 t / q Q0 b 0 0.2 t / q Q0 c 0 0.4 t", ["distances"]),
        (read_run, "q Q0 a 90 0 t / q Q0 b 70 1 t / q Q0 c 31 2 t", ["Refused", "swapped"]),
        (read_run, "qid,docid,rank / q,a,0.61 / q,b,0.2 / q,c,0.06", ["Refused", "score=rank"]),
        (read_run, "q a 100 / q b 1 / r a 7", ["Refused", "as scores do"]),
        (read_run, "q a 3 / q b 2 / q c 1", ["Refused", "--order-by rank"]),
        (read_run, "q a 40 / q b 95 / q c 12", ["no list starts at 1"]),
        (read_run, "q Q0 a 1 9 old / q Q0 b 2 8 old / q Q0 c 1 0.9 new", ["Refused", "(old, new)"]),
        (
            read_run,
            "wie,qid,docid,rank / alt,q,a,1 / alt,q,b,2 / neu,q,c,1 / neu,q,d,2",
            ["Refused", "(alt, neu)"],
        ),
        (read_run, "model,qid,docid,score / e5,q,a,0.8 / bge,q,b,0.7", ["e5, bge", "system=model"]),
        (read_run, '{"old": {"q": {"a": 1}}, "new": {"q": {"b": 1}}}', ["Refused", "(old, new)"]),
        (read_run, "id,query,url,rank / 1,q,a,1 / 2,q,b,2 / 3,r,a,1", ["row numbers", "doc_id=url"]),
        (read_run, "id,qid,Art Nr,rank / 9,q,a,1 / 8,q,b,2 / 5,r,a,1 / 4,r,c,2", ['"doc_id=Art Nr"']),
        (read_run, "id,query,hit,rank / 7,q,a,1 / 7,q,b,2 / 3,r,a,1 / 3,r,c,2", ["Refused", "doc_id=hit"]),
        (read_run, "_id,qid,listing,score / f3,q,A-1,3 / a9,q,B-7,2", ["doc_id=listing"]),
        (read_run, "qid,doc_id,sku,score / q,1,A,3 / q,2,B,2 / r,3,A,1", ["doc_id=sku"]),
        (read_run, "qid,query,docid,score / 1,q,a,3 / 2,q,b,2", ["query_id=query"]),
        (
            read_run,
            json.dumps({"q": dict(zip("abcdefghijkl", [1, 3, 2, *range(5, 14)], strict=True))}),
            ["distances"],
        ),
        (read_run, '{"q": [["a", 5.1], ["b", 9.2], ["c", 7.3]]}', ["not in the order", "--order-by file"]),
        (read_run, "wie,qid,docid,score / x,q,a,9 / x,q,b,7 / y,q,c,8 / y,q,d,2", ["x, y", "system=wie"]),
        (
            read_run,
            "q Q0 a 1 9 t / q Q0 b 2 8 t / q Q0 c 1 0.9 t / q Q0 d 2 0.8 t",
            ["Refused", "start again", "system=none"],
        ),
        (read_run, '{"q": {"old": ["a"]}, "r": {"old": ["b"]}}', ["Refused", "(q, r)"]),
        (read_run, """{"score": {"('q', 'a')": 0.9, "('q', 'b')": 0.5}}""", ["Refused", "reset_index"]),
        *(
            (read_run, text, ["Refused", "'topic', 'item', 'sim'"])
            for text in (
                NUMBERS.to_json(),
                NUMBERS.to_json(orient="index"),
                json.dumps(NUMBERS.to_dict("list")),
            )
        ),
        (read_qrels, NUMBERS.assign(sim=[3, 0, 1, 2]).to_json(), ["pandas", "topic, item, sim"]),
        (read_qrels, "qid,docid,score,Urteil / q,a,0.95,gut / q,b,0.8,schlecht", ["grade=Urteil"]),
        (read_qrels, '{"q": [{"id": "a", "stars": 0}]}', ["grade=stars"]),
        (read_qrels, "query,docid,sterne,clicked / q,a,3,0 / q,b,0,1", ["Refused", "no judge's name"]),
        (read_qrels, "query,relevant_ids,grade / q,a,3 / q,b,0", ["Refused", "doc_id=COLUMN"]),
        (read_qrels, "1 28 2 0 / 1 35 1 0 / 1 40 2 0", ["Refused", "third field"]),
        (read_qrels, "d7 L2 / d2 L0", ["Refused", "no query"]),
        (read_queries, "id,title,user_query / 1,Ferries,ferry times", ["text=user_query"]),
        (read_queries, "tent\t41 / stove\t7", ["every text is a number"]),
        (read_queries, "Nummer\tFrage / 1\tred tent", ["may be the header"]),
        (documents, "Nummer\tInhalt / D1\tSoft rock", ["may be the header"]),
        (read_qrels, "qid,docid,score,Relevanz / q,a,14.2,0 / q,b,9.1,2", ["grade=Relevanz"]),
        (
            read_qrels,
            "qid,docid,score,is_relevant / q,a,0.8,False / q,b,0.7,True",
            ["Refused", "grade=is_relevant"],
        ),
        (read_qrels, "qid,docid,score / q,a,14.2 / q,b,9.1", ["search engine's scores"]),
        (read_qrels, "qid,docid,grade,final_grade / q,a,1,2", ["grade=final_grade"]),
        (read_qrels, "query,docid,stars,worker / q,a,1,2", ["Refused", "--column grade="]),
        (read_qrels, "query,docid,note1,dauer / q,a,1,45 / q,b,2,31", ["Refused", "not on one scale"]),
        (read_qrels, "query,docid,wert,sicher / q,a,1,0.93 / q,b,2,0.4", ["Refused", "not on one scale"]),
        (read_qrels, "1 52 1 0.0 / 1 90 1 0.0", ["Refused", "third field"]),
        (read_qrels, "0 45 1 25.5 / 0 12 2 22.2", ["Refused", "looks like a run"]),
        (read_queries, "id,search_id,query / 1,s7,cats / 2,s9,dogs", ["query_id=search_id"]),
        (documents, "_id,id,text / a,1,One / b,2,Two", ["doc_id=_id or --column doc_id=id"]),
        (documents, "id,text,body / a,Short,The whole of it", ["text=body"]),
    ],
)
def test_a_doubt_is_told(read, text, parts, saved):
    message = said(read, saved(text))

    assert [part for part in parts if part not in message] == [], message


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_run, "qid,id,score / q,1,3 / q,2,2 / q,3,1"),
        (read_run, "qid,docno,docid,score / q,a,7,3 / q,b,9,2"),
        (read_run, "qid,docid,score,raw_score / q,a,0.9,31 / q,b,0.2,7"),
        (read_run, "q Q0 c 3 1 t / q Q0 b 2 2 t / q Q0 a 1 3 t"),
        (read_run, "q Q0 a 1 3 bm25 / q Q0 b 2 2 dense / q Q0 c 3 1 bm25"),
        (read_run, "run,qid,docid,score / monday,q,a,3 / tuesday,r,a,2"),
        (read_run, "shop,qid,docid,score / x,q,a,9 / y,q,b,7 / x,q,c,6 / y,q,d,2"),
        (read_run, "qid,id,url,day,score / q,f3,u1,2026-01-01,3 / q,a9,u2,2026-01-02,2"),
        (read_run, '{"q": {"a": 5.1, "b": 9.2, "c": 7.3}}'),
        (read_run, '{"0": {"d1": 0.9, "d2": 0.1}, "1": {"d1": 0.8, "d2": 0.2}, "2": {"d1": 0.7, "d2": 0.3}}'),
        (read_qrels, "qid,docid,score,labeller / q,a,2,one / q,b,0,two"),
        (read_qrels, "1 0 0 0 / 2 0 0 0"),
        (read_queries, "query_id,query,text / 1,cats,cats"),
        (documents, "_id,id,text / a,a,One"),
    ],
)
def test_a_sound_file_draws_no_warning(read, text, saved):
    assert said(read, saved(text)) == ""


@pytest.mark.parametrize("order_by", ["file", "rank"])
def test_the_files_own_order_can_be_followed(order_by, saved):
    run = read_run(
        saved('{"q": [["b", 0.1], ["c", 0.3], ["a", 0.3], ["d", 0.9]]}'), ReadOptions(order_by=order_by)
    )

    assert (run.rankings["q"], run.reading.warnings) == (("b", "c", "a", "d"), ())


@pytest.mark.parametrize("in_pieces", [False, True])
def test_a_file_of_several_systems_is_split(in_pieces, saved, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(runs, "bulk_rows", lambda table: table.rows if in_pieces else None)
    lines = (f"q{n // 100} Q0 {tag}{n} {n % 100} {-n} {tag}" for tag in ("old", "new") for n in range(2_100))
    path = saved(" / ".join(lines))

    assert {name: run.rankings["q3"] for name, run in read_runs(path, depth=1).items()} == {
        "old": ("old300",),
        "new": ("new300",),
    }
    assert read_run(path, ReadOptions(system="new")).reading.rows == 2_100
    assert read_run(path, ReadOptions(columns={"system": "none"})).reading.rows == 4_200
    with pytest.raises(InputError, match="none is named 'next'"):
        read_run(path, ReadOptions(system="next"))


@pytest.mark.parametrize("in_pieces", [False, True])
def test_systems_under_any_name_are_found_however_far_down_the_second_starts(in_pieces, saved, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(systems, "bulk_rows", lambda table: table.rows if in_pieces else None)
    lines = (f"may,{way},q{n // 50},{way}{n},{n % 50}" for way in ("old", "new") for n in range(2_100))
    found = read_runs(saved("month,way,qid,docid,rank / " + " / ".join(lines)), depth=1)

    assert {name: run.rankings["q1"] for name, run in found.items()} == {"old": ("old50",), "new": ("new50",)}


def test_very_many_runs_are_never_blended():
    subsets = {"mteb_model_meta": {}} | {f"s{n}": {"test": {"q": {f"d{n}": 1}}} for n in range(60)}

    assert "over 50 runs" in said(read_run, subsets)
    assert dict(read_run(subsets, ReadOptions(system="s59/test")).rankings) == {"q": ("d59",)}


def test_a_question_under_any_name_is_taken_over_its_passage_but_not_over_a_query():
    passage = "The ferry leaves the north pier at nine, and comes back before it gets dark."
    for text, expected in (passage, "When?"), ("ferry times", "ferry times"):
        found = read_queries([{"id": "1", "text": text, "generated_question": "When?"}])

        assert found.queries["1"].text == expected
        assert "text=generated_question" in found.reading.warnings[0]


@pytest.mark.parametrize("wanted", ["a", "1"])
def test_a_corpus_with_two_ids_is_keyed_as_the_run_is(wanted, saved):
    path = saved('{"_id": "a", "id": 1, "text": "One"} / {"_id": "b", "id": 2, "text": "Two"}')

    assert read_documents(path, {wanted}).documents[wanted].text == "One"


def test_an_empty_text_gives_way_to_a_filled_body(saved):
    found = documents(saved("id,text,body / a,,One / b,Two, / c,Three,")).documents

    assert [one.text for one in found.values()] == ["One", "Two", "Three"]


def test_a_text_that_is_an_object_reads_as_lines():
    text = {"summary": "Oak", "parts": [{"name": "leg"}], "score": 3}

    assert documents([{"id": "a", "text": text}]).documents["a"].text == "summary: Oak\nparts: name: leg"


def test_quepids_own_quoting_and_short_rows(saved):
    header = "Team Name,Case Name,Case ID,Query Text,Doc ID,Doc Position,Title,Rating,about,bm25_score"
    run = read_run(
        saved(f'{header} / T,C,1,""red"" hat,a,1,"6"", wide",3,"One / two",9.1 / T,C,1,none found')
    )

    assert dict(run.rankings) == {'"red" hat': ("a",), "none found": ()}
    assert (run.documents["a"].title, run.documents["a"].text) == ('6", wide', "about: One\ntwo")


@pytest.mark.parametrize(
    "spelling", ["cafe\u0301 table", "café  table", "café\u202ftable ", "café table#A small one"]
)
def test_a_query_text_matches_however_it_is_spelled(spelling):
    scores = Workbench.score(
        {"café table": ["a", "b"]}, {"café table": {"a": 0}, spelling: {"b": 1}}, ["mrr@10"]
    )

    assert (scores.per_query, scores.warnings) == ({"café table": {"mrr@10": 0.5}}, ())
    with pytest.raises(JudgingError, match="two grades"):
        Workbench.score({"café table": ["a"]}, {"café table": {"a": 0}, spelling: {"a": 1}})


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ("41.0", "41", "decimals"),
        ("7", "007", "zeros"),
        ("q1\xa0", "q1", "white space"),
        ("AB1", "ab1", "case"),
        ("kb/a1.md", "a1", "folder"),
        ("doc_9", "9", "prefix"),
    ],
)
def test_ids_stay_exact_and_the_likely_cause_is_named(ours, theirs, cause):
    scores = Workbench.score({"q": [ours]}, {"q": {theirs: 1}}, ["mrr@10"])

    assert scores.mean == {"mrr@10": 0}
    assert all(part in scores.warnings[0] for part in (repr(ours), repr(theirs), cause))
    with pytest.raises(JudgingError, match=cause):
        Workbench.score({ours: ["a"]}, {theirs: {"a": 1}})


@pytest.mark.parametrize("total", ["Total,,2", "Grand Total,,2", "Summe,,2", ",Total,2"])
def test_a_click_logs_totals_are_no_impression(total, saved):
    credit = Interleaving.credit(saved(f"impression_id,team,clicked / 1,a,1 / 2,b,1 / {total}"))

    assert (credit.impressions, credit.preference.ties) == (2, 0)
    assert "totals" in credit.warnings[0]


NAMES = ("Suche", "Artikel", "Punkte")
DATA = [["zelt", "A-1", 3.5], ["zelt", "B-2", 2.5], ["kocher", "A-1", 1.5]]
MAPPED = dict(zip(("query_id", "doc_id", "score"), NAMES, strict=True))
TITLES = [
    [],
    [["Search export, March 2026"]],
    [["Search export, March, all shops, top 10"], []],
    [["Exported by", "Shop team", datetime.date(2026, 4, 1)]],
    [["Exported by", "Shop team", "Berlin", "internal"], ["Rows", 3]],
    [["Report", "Q-1", 2026], []],
]


@pytest.mark.parametrize("form", [";", "\t", "xlsx"])
@pytest.mark.parametrize("titles", TITLES)
def test_the_header_is_the_row_that_the_data_agrees_with(titles, form, tmp_path):
    path, rows = tmp_path / "run", [*titles, NAMES, *DATA]
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        path.write_text("".join(form.join(map(str, row)) + "\n" for row in rows))

    with pytest.raises(UnknownColumnsError) as refusal:
        read_run(path)
    assert (refusal.value.found, refusal.value.header_row) == (NAMES, len(titles) + 1)
    for header_row in None, len(titles) + 1:
        assert read_run(path, ReadOptions(columns=MAPPED, header_row=header_row)).reading.rows == 3


@pytest.mark.parametrize("separator", ",\t")
def test_a_pandas_index_does_not_cost_the_first_row(separator, saved):
    path = saved(pd.DataFrame(DATA, columns=NAMES).to_csv(sep=separator))
    with pytest.raises(UnknownColumnsError) as refusal:
        read_run(path)
    assert refusal.value.found == ("column 1", *NAMES)
    assert read_run(path, ReadOptions(columns=MAPPED)).reading.rows == 3

    path = saved(pd.DataFrame({"Frage": ["red tent", "gas stove"]}).to_csv(sep=separator))
    assert list(
        read_queries(path, ReadOptions(columns={"query_id": "column 1", "text": "Frage"})).queries
    ) == ["0", "1"]


def test_a_file_with_no_header_is_mapped_by_place(saved):
    columns = {"score": "column 1", "doc_id": "column 3", "query_id": "column 5"}
    path = saved("2,x,a,y,q / 3,x,b,y,q")

    assert read_run(path, ReadOptions(columns=columns, header_row=0)).rankings["q"] == ("b", "a")


def test_a_guess_at_columns_with_no_header_can_be_corrected(saved):
    path = saved("D1\tA very long title\tIts text")
    guessed, chosen = (
        documents(path),
        documents(path, ReadOptions(columns={"text": "column 3", "title": "column 2"})),
    )

    assert "taken for doc_id, text, title" in guessed.reading.warnings[0]
    assert (chosen.documents["D1"].text, chosen.documents["D1"].title, chosen.reading.warnings) == (
        "Its text",
        "A very long title",
        (),
    )


def test_a_guessed_column_can_be_cleared(saved):
    path = saved(
        json.dumps(
            [{"qid": "q", "id": "a", "score": 1, "rank": 1}, {"qid": "q", "id": "b", "score": 2, "rank": 2}]
        )
    )
    run = read_run(path, ReadOptions(columns={"score": "none"}))

    assert (run.rankings["q"], "score" in run.reading.columns) == (("a", "b"), False)
