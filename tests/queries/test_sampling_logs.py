import gzip
import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from judging import Workbench
from storage.errors import InputError
from storage.formats.retrieval.queries import read_queries
from storage.formats.run_folders.writing import write_queries
from storage.search_counts import count_searches

SEARCHES = ["red mug"] * 3 + [
    "Red  MUG ",
    "search light",
    "query",
    "tea, green",
    "café",
    "CAFE\u0301",
    "café",
]
COUNTS = {"red mug": 4, "café": 3, "search light": 1, "query": 1, "tea, green": 1}


def weights(path="q.csv"):
    return {query.text: query.weight for query in read_queries(path).queries.values()}


LOGS = {
    "plain.txt": "\n".join(SEARCHES),
    "starts-like-a-header.log": "\r\n".join(sorted(SEARCHES, key="search light".__ne__)),
    "raw.csv": pd.DataFrame({"time": 1700000000, "Search Term": SEARCHES}).to_csv(index=False),
    "raw.jsonl": "".join(json.dumps({"q": text, "user": 1}) + "\n" for text in SEARCHES),
    "counts.csv": pd.DataFrame({"query": [*COUNTS, "never"], "searches": [*COUNTS.values(), 0]}).to_csv(
        index=False, sep=";"
    ),
    "counts.tsv": "".join(f"{text}\t{count}\n" for text, count in COUNTS.items()),
    "uniq.txt": "".join(f"{count:7} {text}\n" for text, count in COUNTS.items()),
}


@pytest.mark.parametrize("name", LOGS)
def test_each_kind_of_log_gives_the_same_counts(diffset, name):
    Path(name).write_text(LOGS[name], encoding="utf-8")
    result = diffset("queries", "sample", name, "-n", 10, "-o", "q.csv", "--json").json
    assert weights() == COUNTS
    assert (result["searches"], result["distinct"], result["traffic_covered"]) == (10, 5, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["big.txt", "big.csv", "big.jsonl", "big.parquet", "big.csv.gz"])
def test_a_log_that_is_read_in_pieces_gives_the_same_counts(diffset, name):
    frame = pd.DataFrame({"user": "someone", "query": [*SEARCHES, " "] * 25_000})
    if name == "big.parquet":
        frame.to_parquet(name)
    else:
        text = {
            "txt": "\n".join(frame["query"]),
            "csv": frame.to_csv(index=False),
            "jsonl": frame.to_json(orient="records", lines=True),
        }[name.split(".")[1]]
        Path(name).write_bytes(gzip.compress(text.encode(), 0) if name.endswith(".gz") else text.encode())
    diffset("queries", "sample", name, "-n", 10, "-o", "q.csv")
    assert weights() == {text: 25_000 * count for text, count in COUNTS.items()}


def test_a_seed_fixes_the_sample_whatever_the_order_of_the_log():
    log = pd.DataFrame(
        {"query": [f"query {n}" for n in range(500)], "count": [500 // (n + 1) for n in range(500)]}
    )
    sample = Workbench().queries.sample
    first = sample(log, 30, seed=1)
    assert len(first.queries) == 30 and {query.stratum for query in first.queries.values()} == {
        "head",
        "torso",
        "tail",
    }
    assert sum(query.weight for query in first.queries.values()) == pytest.approx(log["count"].sum())
    assert first.queries == sample(log[::-1], 30, seed=1).queries != sample(log, 30, seed=2).queries
    drawn = log["query"].isin(query.text for query in first.queries.values())
    assert first.traffic_covered == log["count"][drawn].sum() / log["count"].sum()


def test_equally_frequent_queries_are_drawn_equally_often():
    with count_searches(
        [pa.table({"query": [f"query {n}" for n in range(200)], "count": [1] * 200})]
    ) as counts:
        drawn = Counter(one.text for seed in range(60) for one in counts.draw({1: 20}, {1: 200}, seed))
    assert drawn.total() == 1200
    # Chi-squared with 199 degrees of freedom, within four deviations.
    assert 120 < sum((drawn[f"query {n}"] - 6) ** 2 / (6 * 0.9) for n in range(200)) < 280


def test_rare_queries_can_be_left_out(diffset):
    Path("log.txt").write_text(LOGS["plain.txt"], encoding="utf-8")
    result = diffset(
        "queries", "sample", "log.txt", "-n", 3, "--min-count", 2, "-o", "q.jsonl", "--json"
    ).json
    assert weights("q.jsonl") == {"red mug": 4, "café": 3}
    assert result["traffic_represented"] == 0.7
    assert "Left out 3 rare queries, with 30.0% of the traffic" in result["warnings"][0]


def test_a_search_that_looks_like_a_formula_stays_text(diffset):
    Path("log.txt").write_text('=HYPERLINK("x")\n"red" mug\n')
    diffset("queries", "sample", "log.txt", "-n", 3, "-o", "q.csv")
    assert set(weights()) == {'=HYPERLINK("x")', '"red" mug'}
    assert '" =HYPERLINK' in Path("q.csv").read_text()


def test_only_an_earlier_sample_is_replaced(diffset):
    Path("log.csv").write_text(LOGS["raw.csv"], encoding="utf-8")
    for size in (3, 4):
        diffset("queries", "sample", "log.csv", "-n", size, "-o", "q.csv")
    assert len(weights()) == 4
    assert (
        "is no sample of queries"
        in diffset("queries", "sample", "log.csv", "-n", 3, "-o", "log.csv", status=2).stderr
    )


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("", (), "holds no searches"),
        ("time,kw\n1,mug\n2,tea\n", (), "--column query="),
        ("query,count\nmug,3\ntea,-1\n", (), "line 3: the count is '-1'"),
        ("query;count\nmug;1.000\n", (), "line 2: the count is '1.000'"),
        ("query,count\nmug,\n", (), "line 2: the count is blank"),
        ("mug\ntea\n", ("--min-count", 5), "the most is 1. Lower --min-count"),
    ],
)
def test_a_faulty_log_gets_a_clear_error(diffset, text, arguments, message):
    Path("log.csv").write_text(text)
    assert (
        message
        in diffset("queries", "sample", "log.csv", "-n", 3, "-o", "q.csv", *arguments, status=2).stderr
    )
    assert not Path("q.csv").exists()


@pytest.mark.slow
def test_a_querys_chance_is_how_often_it_is_drawn():
    log = pd.DataFrame({"query": ["head", "a", "b", "c", "d", "e"], "count": [90, 3, 3, 2, 1, 1]})
    samples = [Workbench().queries.sample(log, 4, seed=seed).queries.values() for seed in range(60)]
    chances = {query.text: query.chance for sample in samples for query in sample}
    drawn = Counter(query.text for sample in samples for query in sample)
    assert chances == pytest.approx({"head": 1, "a": 0.9, "b": 0.9, "c": 0.6, "d": 0.3, "e": 0.3})
    assert {text: times / 60 for text, times in drawn.items()} == pytest.approx(chances, abs=0.15)


def test_chances_stay_with_a_comparison_its_bundle_and_a_baseline(diffset):
    Path("log.csv").write_text("query,count\nhead,90\n" + "".join(f"rare {n},1\n" for n in range(9)))
    diffset("queries", "sample", "log.csv", "-n", 4, "-o", "q.csv")
    queries = read_queries("q.csv").queries
    assert sorted(query.chance for query in queries.values()) == pytest.approx([1 / 3, 1 / 3, 1 / 3, 1])
    for run in "ab":
        Path(run).write_text("".join(f"{key} Q0 {run} 1 1 {run}\n" for key in queries))
    diffset("compare", "a", "b", "--queries", "q.csv", "--name", "c")
    diffset("bundle", "export", "c", "-o", "c.diffset")
    diffset("bundle", "import", "c.diffset", "--workspace", "other")
    [stored] = Path("other").rglob("queries-*.parquet")
    assert dict(pd.read_parquet(stored)[["query_id", "chance"]].values) == {
        key: query.chance for key, query in queries.items()
    }
    write_queries(Path(), queries)
    assert read_queries("queries.jsonl").queries == queries


def test_a_chance_above_1_is_refused(diffset):
    Path("q.csv").write_text("query_id,text,weight,chance\nq1,mug,3,30\n")
    with pytest.raises(InputError, match="line 2: the chance of query 'q1' is '30'"):
        read_queries("q.csv")
