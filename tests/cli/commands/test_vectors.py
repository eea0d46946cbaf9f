import json
import shlex
from pathlib import Path

import numpy as np
import pytest

from judging import Workbench
from tests.embeddings import made_up as embeddings
from tests.embeddings.made_up import QUERIES, ROWS, healthy

VECTORS = ("corpus.npy", "--queries", "queries.npy")
JUDGED = (*VECTORS, "--qrels", "qrels.txt")


@pytest.fixture
def save(tmp_path):
    return lambda defect=lambda *sides: sides: embeddings.save(tmp_path, *defect(*healthy()))


def printed_command(output, label):
    return shlex.split(output.partition(label)[2].splitlines()[0])[1:]


@pytest.mark.parametrize("out", ["dense.trec", "dense.json", "dense.csv", "dense"])
def test_a_search_is_an_ordinary_run(diffset, save, out):
    save(lambda *sides: embeddings.noisy(*sides, 1.0))
    diffset("vectors", "search", *VECTORS, "-o", out)
    mean = diffset("score", out, "qrels.txt", "--json").json["mean"]
    audit = diffset("vectors", "audit", *JUDGED, "--json").json
    assert mean["ndcg@10"] == pytest.approx(audit["retrieval"]["exact"]["ndcg_at_k"])
    assert audit["retrieval"]["unscored_queries"] == [str(QUERIES - 1)]


def test_an_index_is_compared_with_exact_search_by_id(diffset, save):
    save()
    corpus, queries = healthy()
    ranked = np.argsort(-queries @ corpus.T)[:, :10]
    ranked[:3, -1] = -1
    np.save("ranked.npy", ranked)
    Path("ids.txt").write_text("".join(f"doc {row}\n" for row in range(ROWS)))
    diffset("vectors", "search", *VECTORS, "--doc-ids", "ids.txt", "-o", "exact/")
    converted = diffset("vectors", "convert", "ranked.npy", "--doc-ids", "ids.txt", "-o", "index/")
    assert "padding" in converted.stderr
    assert "'doc 0' to 'doc 999'" in converted.stderr
    workload = diffset("compare", "exact", "index", "--json").json
    assert (workload["differing"], workload["queued_by_scope"]["diff"]) == (3, 3)


def test_a_failure_or_a_regression_exits_with_1(diffset, save):
    save()
    assert "Every finding is ok" in diffset("vectors", "audit", *JUDGED, "-o", "before.json").stdout
    save(embeddings.cut_rank)
    assert diffset("vectors", "audit", *JUDGED, "--json").json["verdict"] == "warn"
    since = diffset("vectors", "audit", *JUDGED, "--baseline", "before.json", status=1)
    assert "worse: ok to warn" in since.stdout
    save(embeddings.rogue_dimension)
    step = diffset("vectors", "audit", "corpus.npy", "--json", status=1).json["plan"][0]
    assert step["cause"] and step["first_change"] and step["remeasure"] and step["why_here"]
    assert all(one["placed_because"] for one in step["findings"])


def test_the_plans_command_opens_a_comparison_that_shows_the_gain(diffset, save):
    save(embeddings.rogue_dimension)
    original = Path("corpus.npy").read_bytes()
    plan = diffset("vectors", "audit", *JUDGED, status=1).stdout
    fix = diffset(*printed_command(plan, "To try it:"), "--json").json
    ndcg = diffset("report", fix["name"], "--json").json["metrics"]["ndcg@10"]
    assert ndcg["delta"] > 0.3
    # The qrels hold only positives, so nothing is known of the rest until some of it is graded.
    assert ndcg["wins"] > 5 * ndcg["losses"] and ndcg["p_value"] is None
    assert diffset("queue", fix["name"], "--json").json["pairs"]
    assert Path("corpus.npy").read_bytes() == original


def test_the_plans_command_keeps_the_audits_k(diffset, save):
    save(embeddings.rogue_dimension)
    plan = diffset("vectors", "audit", *JUDGED, "-k", 5, status=1).stdout
    fix = diffset(*printed_command(plan, "To try it:"), "--json").json
    assert json.loads(Path(fix["after"], "manifest.json").read_text())["k"] == 5


def test_a_fix_carries_the_texts_for_grading(diffset, save):
    save(embeddings.rogue_dimension)
    Path("docs.tsv").write_text("".join(f"{row}\tDocument {row}\n" for row in range(ROWS)))
    Path("asked.tsv").write_text("".join(f"{row}\tQuestion {row}\n" for row in range(QUERIES)))
    texts = ("--docs", "docs.tsv", "--query-texts", "asked.tsv", "--scale", "binary")
    fix = diffset("vectors", "fix", *VECTORS, "-o", "copy", "--name", "tamed", *texts, "--json").json
    assert (fix["name"], fix["without_text"]) == ("tamed", 0)
    assert not any("no query text" in warning for warning in fix["warnings"])
    with Workbench() as workbench:
        assert len(workbench.comparisons.settings("tamed").scale.grades) == 2


def test_a_fix_that_changes_no_result_says_so(diffset, save):
    save(embeddings.varied_lengths)
    fix = diffset("vectors", "fix", *VECTORS, "-o", "copy", "--json").json
    assert (fix["fixes"], fix["differing"]) == (["normalise"], 0)
    assert "dot-product index" in fix["warnings"][0]


def test_a_failed_comparison_keeps_the_copy_and_prints_how_to_go_on(diffset, save):
    save()
    Path("my docs.jsonl").write_text("{")
    arguments = ("-o", "copy", "--step", "centre", "--docs", "my docs.jsonl")
    failed = diffset("vectors", "fix", *VECTORS, *arguments, status=2)
    Path("my docs.jsonl").write_text('{"id": "0", "text": "A text"}')
    assert diffset(*printed_command(failed.stderr, "repeating:"), "--json").json["queries"] == QUERIES


def test_the_gate_reads_duplicate_result_share_from_a_searchs_folder(diffset, save):
    Path("gate.yaml").write_text(
        "baseline: before\ngates:\n  - {metric: duplicate_result_share, rule: delta <= 0.02, on_fail: block}\n"
    )
    save()
    diffset("vectors", "search", *VECTORS, "-o", "before/")
    Path("before/queries.tsv").write_text("".join(f"{row}\tQuestion {row}\n" for row in range(QUERIES)))
    diffset("gate", "--config", "gate.yaml", "--run", "before")
    save(embeddings.duplicates)
    share = diffset("vectors", "search", *VECTORS, "-o", "after/", "--json").json["duplicate_result_share"]
    (rule,) = diffset("gate", "--config", "gate.yaml", "--run", "after", "--json", status=1).json["gates"]
    assert (rule["baseline"], rule["candidate"], rule["status"]) == (0, share, "block")


def test_a_search_keeps_a_folders_other_settings_and_spares_a_frozen_one(diffset, save):
    save()
    manifest = Path("dense/manifest.json")
    manifest.parent.mkdir()
    manifest.write_text('{"index_size_bytes": 7}')
    diffset("vectors", "search", *VECTORS, "-o", "dense")
    assert json.loads(manifest.read_text()) == {"index_size_bytes": 7, "k": 10, "duplicate_result_share": 0}
    Path("asked.tsv").write_text("".join(f"{row}\tQuestion {row}\n" for row in range(QUERIES)))
    diffset("baseline", "freeze", "dense", "--queries", "asked.tsv", "-o", "frozen")
    assert "frozen baseline" in diffset("vectors", "search", *VECTORS, "-o", "frozen", status=2).stderr


def test_calibrated_thresholds_catch_what_the_defaults_let_through(diffset, save):
    names = [f"{tenths}.json" for tenths in range(1, 11)]
    for tenths, name in enumerate(names, 1):
        save(lambda *sides, tenths=tenths: embeddings.noisy(*sides, tenths / 10))
        diffset("vectors", "audit", *JUDGED, "-o", name)
    fitted, held = names[1:-1], [names[0], names[-1]]
    arguments = ("--holdout", *held, "--min-quality", 0.8, "--out", "thresholds.json", "--json")
    result = diffset("vectors", "calibrate", *fitted, *arguments).json
    assert "distance_concentration" in result["thresholds"]
    assert (result["holdout"]["caught"], result["holdout"]["passed"]) == (1, 1)
    assert "fewer than ten" in result["warnings"][0]
    diffset("vectors", "audit", *JUDGED, "--thresholds", "thresholds.json", status=1)

    diffset("vectors", "audit", *JUDGED, "-k", 5, "-o", "other.json")
    Path("qrels.txt").write_text("0 0 0 1\n")
    diffset("vectors", "audit", *JUDGED, "-o", "fewer.json")
    for odd, cause in ("other.json", "different k"), ("fewer.json", "different qrels"):
        mixed = ("vectors", "calibrate", *fitted, odd, "--min-quality", 0.8)
        assert cause in diffset(*mixed, status=2).stderr
        assert "Leave one out" in diffset(*mixed, "--allow-mixed-qrels").stdout


@pytest.mark.parametrize("verb", ["search", "audit", "fix"])
def test_bad_input_names_the_row_and_writes_nothing(diffset, save, verb):
    save(lambda corpus, queries: (corpus, np.vstack([queries, queries[:1] * np.nan])))
    failed = diffset("vectors", verb, *VECTORS, "-o", "out", status=2)
    assert f"queries.npy: row {QUERIES} holds nan" in failed.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["corpus.npy", "qrels.txt", "queries.npy"]


def test_an_input_is_never_the_output(diffset, save):
    save()
    assert "not written over" in diffset("vectors", "search", *VECTORS, "-o", "corpus.npy", status=2).stderr
    assert "not written over" in diffset("vectors", "audit", *JUDGED, "-o", "qrels.txt", status=2).stderr
    Path("corpus.npy").rename("corpus.bin")
    for verb in "search", "audit":
        same = ("corpus.bin", "--queries", "queries.npy", "-o", "corpus.bin")
        assert "not written over" in diffset("vectors", verb, *same, status=2).stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [("grades.txt", "0 0 1 1\n"), ("grades.json", '{"0": {"1": 2}}'), ("notes.csv", "Dear diary\n")],
)
def test_a_command_replaces_its_own_kind_of_output_and_no_other(diffset, save, name, content):
    save()
    Path(name).write_text(content)
    for verb in ("search", "audit"):
        assert "was left as it is" in diffset("vectors", verb, *VECTORS, "-o", name, status=2).stderr
        for _ in range(2):
            diffset("vectors", verb, *VECTORS, "-o", f"{verb}-{name}")
    assert Path(name).read_text() == content


def test_a_search_spares_a_captured_run(diffset, save):
    save()
    Path("captured").mkdir()
    Path("captured/run.trec").write_text("0 Q0 a 1 1.5 live\n")
    Path("captured/manifest.json").write_text('{"settings": {}, "diffset": {"k": 10}}')
    for out in ("captured", "captured/run.trec"):
        diffset("vectors", "search", *VECTORS, "-o", out, status=2)
    assert Path("captured/run.trec").read_text() == "0 Q0 a 1 1.5 live\n"


def test_a_calibration_that_finds_nothing_keeps_tuned_thresholds(diffset, save):
    for tenths in (1, 5, 9):
        save(lambda *sides, tenths=tenths: embeddings.noisy(*sides, tenths / 10))
        diffset("vectors", "audit", *JUDGED, "-o", f"{tenths}.json")
    Path("tuned.json").write_text('{"hubness": [2, 4]}')
    arguments = ("1.json", "5.json", "9.json", "--min-quality", 0.8, "--out", "tuned.json", "--json")
    assert not diffset("vectors", "calibrate", *arguments).json["thresholds"]
    assert Path("tuned.json").read_text() == '{"hubness": [2, 4]}'
