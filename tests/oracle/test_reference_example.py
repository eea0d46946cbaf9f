import json
from pathlib import Path
from statistics import fmean

import pytest
import pytrec_eval

from tests.example import read_qrels, write_qrels, write_run

TREC_NAMES = {
    "ndcg@10": "ndcg_cut_10",
    "precision@10": "P_10",
    "recall@10": "recall_10",
    "map@10": "map_cut_10",
    "mrr@10": "recip_rank",
    "hit_rate@10": "success_10",
}


def trec_eval(grades, lists):
    run = {
        query_id: {doc_id: -float(rank) for rank, doc_id in enumerate(ids)} for query_id, ids in lists.items()
    }
    return pytrec_eval.RelevanceEvaluator(grades, set(TREC_NAMES.values())).evaluate(run)


@pytest.fixture
def graded(diffset, example):
    diffset("compare", *example.arguments, "--name", "chunks", "--scope", "diff")
    write_qrels("grades.txt", example.grades_for(example.to_grade))
    assert diffset("grade", "chunks", "grades.txt", "--labeller", "a", "--json").json["saved"] == 611


def test_the_queue_is_the_unjudged_symmetric_difference(diffset, example):
    workload = diffset("compare", *example.arguments, "--name", "chunks", "--scope", "diff", "--json").json
    counts = [workload[key] for key in ("queries", "identical", "differing", "queued", "already_judged")]
    assert counts == [140, 88, 52, 611, 13]
    assert (workload["version"], workload["warnings"]) == ("qrels-v5-diffonly", [])
    pairs = [
        (pair["query_id"], pair["doc_id"]) for pair in diffset("queue", "chunks", "--json").json["pairs"]
    ]
    assert len(pairs) == 611
    assert set(pairs) == example.to_grade
    assert "about 3 hours" in diffset("configure", "chunks").stdout


@pytest.mark.usefixtures("graded")
def test_every_delta_equals_trec_evals(diffset, example):
    new = example.grades_for(example.to_grade)
    grades = {query_id: row | new.get(query_id, {}) for query_id, row in example.base.items()}
    before, after = trec_eval(grades, example.baseline), trec_eval(grades, example.candidate)
    report = diffset("report", "chunks", "--json").json
    for measure, name in TREC_NAMES.items():
        deltas = {query_id: after[query_id][name] - before[query_id][name] for query_id in grades}
        metric = report["metrics"][measure]
        assert metric["delta"] == pytest.approx(fmean(deltas.values()), abs=1e-9)
        assert metric["baseline"] == pytest.approx(fmean(row[name] for row in before.values()), abs=1e-9)
        assert {key: row["delta"] for key, row in metric["per_query"].items()} == pytest.approx(
            deltas, abs=1e-9
        )
        errors = [deltas[f"q{number}"] for number in range(0, 140, 4)]
        assert report["strata"]["error"]["metrics"][measure]["delta"] == pytest.approx(
            fmean(errors), abs=1e-9
        )
    assert "this comparison only" in report["note"]


@pytest.mark.usefixtures("graded")
def test_the_export_holds_those_grades_and_no_more(diffset, example):
    base = (example.folder / "qrels-v4.txt").read_bytes()
    diffset("export", "chunks")
    assert read_qrels("qrels-v5-diffonly.txt") == example.grades_for(example.to_grade)
    manifest = json.loads(Path("qrels-v5-diffonly.txt.manifest.json").read_text())
    assert (manifest["diff_only"], manifest["base_version"], manifest["counts"]["grades"]) == (
        True,
        "qrels-v4",
        611,
    )

    diffset("export", "chunks", "--with-base", "-o", "merged.txt")
    assert sum(map(len, read_qrels("merged.txt").values())) == 611 + 153
    scored = diffset("score", example.folder / "new.trec", "merged.txt", "--json").json["mean"]["ndcg@10"]
    assert scored == pytest.approx(
        diffset("report", "chunks", "--json").json["metrics"]["ndcg@10"]["candidate"]
    )

    assert (
        "never change" in diffset("export", "chunks", "-o", example.folder / "qrels-v4.txt", status=2).stderr
    )
    assert (example.folder / "qrels-v4.txt").read_bytes() == base


@pytest.mark.usefixtures("graded")
def test_a_third_run_is_refused_on_the_export(diffset, example):
    diffset("export", "chunks")
    write_run("third.trec", {query_id: ids[::-1] for query_id, ids in example.candidate.items()})
    assert "--allow-other-run" in diffset("score", "third.trec", "qrels-v5-diffonly.txt", status=2).stderr
    compare = ["compare", example.folder / "old.trec", "third.trec", "--qrels", "qrels-v5-diffonly.txt"]
    assert "--reuse" in diffset(*compare, status=2).stderr
    assert "They judge" in diffset(*compare, "--allow-other-run").stderr
