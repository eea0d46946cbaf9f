import csv
import json
from collections import Counter, defaultdict

import pytest

from judging.sample import SWEEP_RUNS
from sample_data import FOLDER
from sample_data.bm25 import retrieve
from sample_data.make_runs import RUNS, trec_run


def lines(name):
    return (FOLDER / name).read_text(encoding="utf-8").splitlines()


def ranking(name):
    ranked = defaultdict(list)
    for query_id, _, doc_id, *_ in map(str.split, lines(f"runs/{name}.trec")):
        ranked[query_id].append(doc_id)
    return ranked


def grades(name):
    rows = [line.split() for line in lines(name)]
    graded = {(query_id, doc_id): int(grade) for query_id, _, doc_id, grade in rows}
    assert len(graded) == len(rows), f"{name} grades a pair twice"
    return graded


ARTICLES = [json.loads(line) for line in lines("articles.jsonl")]
QUERIES = list(csv.DictReader(lines("queries.tsv"), delimiter="\t"))


@pytest.mark.parametrize("name", RUNS)
def test_committed_run_is_what_the_script_makes(name):
    assert lines(f"runs/{name}.trec") == trec_run(name).splitlines()


def test_articles_are_distinct_and_their_ids_fit_a_trec_file():
    for field in ("_id", "title", "text"):
        assert len({article[field] for article in ARTICLES}) == len(ARTICLES) == 140
    assert all(article["_id"].split() == [article["_id"]] for article in ARTICLES)


def test_queries_are_distinct_described_and_in_strata():
    for field in ("query_id", "text"):
        assert len({query[field] for query in QUERIES}) == len(QUERIES) == 140
    assert all(query["description"] for query in QUERIES)
    sizes = Counter(query["stratum"] for query in QUERIES)
    assert set(sizes) == {"error", "billing", "how-to", "troubleshooting", "api", "policy"}
    assert min(sizes.values()) >= 15


@pytest.mark.parametrize("name", RUNS)
def test_run_answers_every_query_with_distinct_articles(name):
    ranked = ranking(name)
    known = {article["_id"] for article in ARTICLES}
    assert list(ranked) == [query["query_id"] for query in QUERIES]
    for doc_ids in ranked.values():
        assert len(known.intersection(doc_ids)) == len(doc_ids) <= 50


def test_base_labels_are_the_old_systems_top_five():
    base = grades("qrels-v4.txt")
    old = ranking("chunk-500-50")
    assert set(base) == {(query_id, doc_id) for query_id in old for doc_id in old[query_id][:5]}
    assert set(base.values()) == {0, 1, 2, 3}


def test_finished_grades_are_exactly_what_the_titles_comparison_lacks():
    old, new = ranking("chunk-500-50"), ranking("chunk-500-50-titles")
    pooled = {
        (query_id, doc_id)
        for query_id in old
        if old[query_id][:10] != new[query_id][:10]
        for doc_id in old[query_id][:10] + new[query_id][:10]
    }
    finished = grades("finished-grades.txt")
    assert set(finished) == pooled - set(grades("qrels-v4.txt"))
    assert set(finished.values()) == {0, 1, 2, 3}


def test_sweep_is_what_the_retriever_gives_and_is_graded_in_full():
    lists = defaultdict(set)
    for name in SWEEP_RUNS:
        settings = json.loads((FOLDER / "sweep" / name / "manifest.json").read_text())["settings"]
        rows = [line.split() for line in lines(f"sweep/{name}/run.trec")]
        for query in QUERIES:
            found = tuple(one["doc_id"] for one in retrieve(query["text"], k=10, **settings)["results"])
            assert found == tuple(row[2] for row in rows if row[0] == query["query_id"])
            lists[query["query_id"]].add(found[:5])
    pooled = {(query, doc) for query, tops in lists.items() if len(tops) > 1 for top in tops for doc in top}
    swept, finished = grades("sweep-grades.txt"), grades("finished-grades.txt")
    assert set(swept) == pooled - set(grades("qrels-v4.txt"))
    assert all(finished.get(pair, grade) == grade for pair, grade in swept.items())
