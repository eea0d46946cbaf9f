"""Analytics reports, event logs and traces give the searches that people made, or are refused."""

import json
from pathlib import Path

import pytest

from judging import ReadOptions, Workbench
from storage.errors import InputError


@pytest.fixture
def sample(tmp_path):
    def drawn(log, name="log.csv", **columns):
        text = log.replace(" / ", "\n") if isinstance(log, str) else "\n".join(map(json.dumps, log))
        (path := Path(tmp_path, name)).write_text(text + "\n", encoding="utf-8")
        return Workbench().queries.sample(path, 50, options=ReadOptions(columns=columns))

    return drawn


def weights(drawn):
    return {query.text: query.weight for query in drawn.queries.values()}


def trace(number, question):
    root = {"trace_id": number, "parent_run_id": None, "inputs": {"question": question}}
    return [root, {**root, "parent_run_id": number, "inputs": {"question": f"Rewrite: {question}"}}]


ASKED = ["mug", "mug", "mug", "tea"]


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("# ---- / # Site search / # ---- /  / Search term,Event count / mug,3 / tea,1", "log.txt"),
        (
            "# --- / query,count / mug,3 /  / tea,1 /  / # All / Nth day,count / 0000,4 /  / Town,a,b / Ulm,1,2",
            "log.csv",
        ),
        (
            "# --- / Day,Users / 1,4 /  / query,count / mug,3 /  / Town,count / Ulm,9 /  / query,count / tea,1",
            "log.csv",
        ),
        ("# Searches of March / mug / mug / mug / tea", "log.txt"),
        ("query,count / mug,3 / tea,1 / Total,4", "log.csv"),
        ("query,count,share / Totals,4,100% / (other),9,1% / mug,3,75% / tea,1,25%", "log.csv"),
        ("query,hits / mug,3 / tea,1", "log.csv"),
        ("query,n / mug,40 / mug,40 / tea,7 / mug,40", "log.csv"),
        ("at,query,hits / 09:01,mug,40 / 09:02,mug,41 / 09:03,tea,7 / 09:04,mug,42", "log.csv"),
        ("query_id,query / 1,mug / 1,mug / 1,mug / 2,tea", "log.csv"),
        ("search_id,query,sku / 1,mug,a / 1,mug,b / 2,mug,a / ,mug,a / 3,tea,a / 3,tea,b", "log.csv"),
        ([step for number, one in enumerate(ASKED) for step in trace(number, one)], "log.jsonl"),
        ([{"id": 1, "input": json.dumps({"args": [one], "kwargs": {}})} for one in ASKED], "log.jsonl"),
        ([{"data": [{"input": {"query": one, "k": 5}} for one in ASKED], "meta": {"page": 1}}], "log.json"),
        ([{"attributes": {"input": {"value": one}}} for one in ASKED], "log.jsonl"),
        ([{"_id": 1, "_source": {"query": one}} for one in ASKED], "log.jsonl"),
    ],
)
def test_a_log_gives_the_searches_that_people_made(log, name, sample):
    assert weights(sample(log, name)) == {"mug": 3, "tea": 1}


@pytest.mark.parametrize("count", ['"2,000"', "2.000", "2 000", "2'000", "2000.0"])
def test_a_count_may_set_off_its_thousands(count, sample):
    assert weights(sample(f"query;count / mug;{count} / total;7 / tea;1")) == {
        "mug": 2000,
        "total": 7,
        "tea": 1,
    }


PASSAGE = "The ferry leaves the north pier at nine, and comes back before it gets dark. " * 5


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("query,Aufrufe / mug,30 / tea,10", "--column count=Aufrufe if it counts"),
        ("time,query,count / 09:01,mug,40 / 09:02,mug,40", "--column count=none"),
        ("# Bericht / # ---- / # März / Suchbegriff,Anzahl / mug,3", "--column query=COLUMN"),
        ([{"query": '{"size": 10, "match": {"title": "mug"}}'}] * 2, "query.match.title"),
        ('{\n "took": 3,\n "terms": {\n  "mug": 3\n }\n}', "no one list of records"),
        ("<log> / <q>mug</q> / </log>", "XML"),
        ("GET /search?q=mug HTTP/1.1 / GET /search?q=tea HTTP/1.1", "a server's log"),
        ([{"_id": n, "title": "Ferry", "text": f"It sails at {n}."} for n in range(3)], "queries generate"),
        ([{"id": n, "contents": f"{n} {PASSAGE}"} for n in range(3)], "queries generate"),
        (f"d1\t{PASSAGE} / d2\tAgain: {PASSAGE}", "queries generate"),
        (f"{PASSAGE} / Again: {PASSAGE}", "queries generate"),
    ],
)
def test_what_is_not_understood_is_never_sampled(log, message, sample):
    with pytest.raises(InputError, match=message):
        sample(log, "log")


def test_the_advice_on_a_count_works(sample):
    log = "query,Aufrufe / mug,30 / tea,10"

    assert weights(sample(log, count="Aufrufe")) == {"mug": 30, "tea": 10}
    assert weights(sample(log, count="none")) == {"mug": 1, "tea": 1}


def test_rare_queries_that_look_personal_are_left_out_and_counted(sample):
    personal = [
        *("order for a.b@example.org", "+44 20 7946 0000", "(202) 555-0100", "07700 900123"),
        *("4111 1111 1111 1111", "refund 123456789", "12 elm street", "password: tulip"),
    ]
    products = [
        "9780000000002",
        "rtx 4090 24gb",
        "2 tb hard drive",
        "1920 1080 144",
        "3 pack road bike tubes",
    ]
    rows = [*((one, 1) for one in (*personal, *products)), ("help@example.org", 27)]
    drawn = sample("query,count / " + " / ".join(f"{text},{count}" for text, count in rows))

    assert set(weights(drawn)) == {*products, "help@example.org"}
    assert (drawn.to_json()["personal"], drawn.traffic_represented) == (8, 0.8)
    assert "8 rare queries with what looks like personal details" in drawn.warnings[0]
