import json
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import pytrec_eval

from sample_data import FOLDER
from tests.gate_folders import LATENCY, NDCG, ranked, ranks_scoring, write_baseline, write_folder, write_gate

GATE = ("gate", "--config", "ship-gate.yaml", "--run", "new")
TOKENS = "{metric: prompt_tokens_per_answer, rule: ratio <= 1.5, on_fail: warn}"


def statuses(result):
    return [gate["status"] for gate in result.json["gates"]]


@pytest.fixture
def example(diffset):
    write_baseline("base", ranked(ranks_scoring(0.6412)), latency=141, tokens=1907)
    write_folder("new", ranked(ranks_scoring(0.6288)), latency=308, tokens=4302)
    write_gate(NDCG, LATENCY, TOKENS, noise_band=0.01, monthly_answers=41000, price_per_million_tokens=3)


def test_the_worked_example(diffset, example):
    lines = diffset(*GATE, status=1).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[3:6]] == [
        "ndcg@10 0.6412 0.6288 -0.0124 delta >= -0.012 -0.026 to +0.001 block, narrowly proved by the bounds; "
        "within the noise band (0.0100) of the threshold",
        "p95_latency_ms 141 308 x2.184 ratio <= 1.25 - block",
        "prompt_tokens_per_answer 1,907 4,302 x2.256 ratio <= 1.5 - warn",
    ]
    assert len({lines[3].index("delta >="), lines[4].index("ratio <="), lines[5].index("ratio <=")}) == 1
    assert "Monthly cost: $295 more (+2,395 tokens on 41,000 answers at $3 a million)." in lines
    assert lines[-1] == "Blocked: 2 blocking failures, 1 warning."


def test_json_and_nothing_written(diffset, example):
    result = diffset(*GATE, "--json", status=1)
    assert [
        [gate[key] for key in ("metric", "baseline", "candidate", "status")] for gate in result.json["gates"]
    ] == [
        ["ndcg@10", pytest.approx(0.6412, abs=5e-5), pytest.approx(0.6288, abs=5e-5), "block"],
        ["p95_latency_ms", 141, 308, "block"],
        ["prompt_tokens_per_answer", 1907, 4302, "warn"],
    ]
    assert result.json["warnings"] == []
    assert sorted(path.name for path in Path().iterdir()) == ["base", "new", "ship-gate.yaml"]


def test_the_sample_needs_labels_and_loads_neither_streamlit_nor_pandas(tmp_path):
    arguments = ["gate", "--config", FOLDER / "ship-gate.yaml", "--run", FOLDER / "gate/runs/chunk-1500-200"]
    command = [sys.executable, "-X", "importtime", "-m", "judging", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert "Monthly cost: $" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"streamlit", "pandas", "scipy"}
    assert not list(tmp_path.iterdir())


def test_scores_match_trec_eval_by_stratum(diffset):
    baseline, candidate = FOLDER / "gate/baselines/chunk-500-50", FOLDER / "gate/runs/chunk-1500-200"
    rules = [f'{{metric: "{m}:stratum=billing", rule: delta >= -1}}' for m in ("ndcg@10", "recall@50")]
    write_gate(*rules, baseline=json.dumps(str(baseline)), unjudged="zero")
    gates = diffset("gate", "--run", candidate, "--json").json["gates"]
    rows = [line.split("\t") for line in (FOLDER / "queries.tsv").read_text().splitlines()]
    billing = [row[0] for row in rows if row[2] == "billing"]
    qrels = pytrec_eval.parse_qrel((FOLDER / "qrels-v4.txt").read_text().splitlines())
    for side, folder in (("baseline", baseline), ("candidate", candidate)):
        run = pytrec_eval.parse_run((folder / "run.trec").read_text().splitlines())
        scores = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10", "recall.50"}).evaluate(run)
        for gate, name in zip(gates, ("ndcg_cut_10", "recall_50"), strict=True):
            assert gate[side] == pytest.approx(sum(scores[query][name] for query in billing) / len(billing))


def test_a_stratum_is_judged_alone(diffset):
    write_baseline("base", ranked([2, 2, 2, 2]))
    write_folder("new", ranked([3, 1, 3, 1]))
    by_stratum = [
        f'{{metric: "ndcg@10:stratum={name}", rule: ratio >= 0.9}}' for name in ("billing", "error")
    ]
    write_gate(NDCG, *by_stratum)
    assert statuses(diffset(*GATE, "--json", status=1)) == ["ok", "block", "ok"]


def test_cost_rules_need_no_labels(diffset):
    manifest = {"index_size_bytes": 1000, "duplicate_result_share": 0.0}
    write_baseline("base", ranked([1, 2]), labels=None, latency=100, manifest=manifest)
    write_folder("new", ranked([2, 1]), latency=125, manifest={**manifest, "duplicate_result_share": 0.2})
    write_gate(
        LATENCY,
        "{metric: index_size_bytes, rule: ratio <= 2}",
        "{metric: duplicate_result_share, rule: ratio <= 2, on_fail: warn}",
    )
    assert statuses(diffset(*GATE, "--json")) == ["ok", "ok", "warn"]


def test_a_missing_measurement_never_passes(diffset):
    lists = ranked([1] * 20)
    write_baseline("base", lists, latency=100, tokens=900)
    write_folder("new", lists)
    write_gate(LATENCY, TOKENS, "{metric: index_size_bytes, rule: delta >= 0}")
    result = diffset(*GATE, "--json", status=1)
    assert statuses(result) == ["block", "warn", "block"]
    assert result.json["gates"][0]["problem"] == "not measured for the candidate"
    Path("new/costs.csv").write_text("query_id,latency_ms\nq0,5\nq1,5\n")
    assert "not measured for the candidate on 18 of 20 queries" in diffset(*GATE, status=1).stdout


@pytest.mark.parametrize(
    ("rules", "keys", "outcomes", "status"),
    [
        ([NDCG], {}, ["needs_labels"], 3),
        ([NDCG, LATENCY], {}, ["needs_labels", "block"], 1),
        (["{metric: ndcg@10, rule: delta >= -0.012, on_fail: warn}"], {}, ["warn"], 0),
        (["{metric: ndcg@10, rule: delta >= -0.9}"], {}, ["ok"], 0),
        ([NDCG], {"unjudged": "zero"}, ["block"], 1),
        (["{metric: recall@50, rule: delta >= 0}"], {}, ["ok"], 0),
    ],
)
def test_unjudged_documents(diffset, rules, keys, outcomes, status):
    write_baseline("base", ranked([1, 1, 1]), labels="hits", latency=100)
    write_folder("new", ranked([2, 2, 2]), latency=200)
    write_gate(*rules, **keys)
    assert statuses(diffset(*GATE, "--json", status=status)) == outcomes


def test_a_deep_measure_shows_its_judged_share_and_needs_base_qrels(diffset):
    write_baseline("base", ranked([1, 1]), labels="hits")
    write_folder("new", ranked([2, 2]))
    write_gate("{metric: recall@50, rule: delta >= 0}")
    assert "unjudged as 0; 10% and 10% judged" in diffset(*GATE).stdout
    Path("base/qrels.txt").unlink()
    assert " -k 50 " in diffset(*GATE, "--json", status=3).json["command"]


def test_no_labels_never_pass_as_complete(diffset):
    write_baseline("base", ranked([1, 1]), labels=None)
    write_folder("new", ranked([2, 2]))
    write_gate(NDCG, unjudged="zero")
    assert diffset(*GATE, "--json", status=3).json["gates"][0]["baseline"] is None


def follow(diffset, command):
    """Runs a printed command, short of opening the browser."""
    for part in command.split(" && "):
        program, *arguments = shlex.split(part)
        assert program == "diffset"
        result = diffset(arguments[0], "--json", *(word for word in arguments[1:] if word != "--open"))
    return result.json


def grade(diffset, name, *options):
    pairs = diffset("queue", name, "--json", *options).json["pairs"]
    lines = (f"{pair['query_id']} 0 {pair['doc_id']} {3 * (pair['doc_id'] == 'hit')}\n" for pair in pairs)
    Path("grades.txt").write_text("".join(lines))
    diffset("grade", name, "grades.txt", "--labeller", "model")


@pytest.mark.parametrize("labels", [None, "hits"])
@pytest.mark.parametrize("export", [[], ["--with-base"]])
def test_the_printed_command_and_an_export_settle_the_gate(diffset, labels, export):
    write_baseline("my base", ranked([3, 3, 3]), labels=labels)
    write_folder("new", ranked([1, 1, 3]))
    write_gate(NDCG, baseline="my base")
    command = diffset(*GATE, "--json", status=3).json["command"]
    assert command == "diffset compare 'my base' new --margin 0.012 --scope union --open"
    name = follow(diffset, command)["name"]
    grade(diffset, name)
    diffset("export", name, "-o", "labels.txt", *export)
    in_workspace = diffset("gate", "--comparison", name, "--json").json
    write_gate(NDCG, baseline="my base", qrels="[labels.txt]")
    from_files = diffset(*GATE, "--json", "--workspace", "none").json
    assert from_files["gates"] == in_workspace["gates"]
    assert (from_files["gates"][0]["basis"], from_files["diff_only"]) == ("bounds", True)
    assert not Path("none").exists()

    write_folder("new", ranked([1, 2, 3]))
    assert "labels.txt was made for other runs" in diffset(*GATE, status=2).stderr


def test_chunks_scoring_and_the_workspace_reach_the_printed_command(diffset):
    write_baseline("base", ranked([3, 3]), labels="hits")
    write_folder("-new", {query: [f"{doc}#1" for doc in docs] for query, docs in ranked([1, 2]).items()})
    write_gate(
        "{metric: ndcg@10, rule: delta >= 0.2}",
        parent_separator='"#"',
        gain="exponential",
        scale="binary",
        confidence=1,
    )
    gate = ("gate", "--run=-new", "--json", "--workspace", "my space")
    follow(diffset, diffset(*gate, status=3).json["command"])
    elsewhere = ("--workspace", "my space")
    pairs = diffset("queue", "base-vs--new", "--json", *elsewhere).json["pairs"]
    Path("grades.txt").write_text("".join(f"{pair['query_id']} 0 {pair['doc_id']} 0\n" for pair in pairs))
    diffset("grade", "base-vs--new", "grades.txt", "--labeller", "model", *elsewhere)
    diffset("export", "base-vs--new", "-o", "labels.txt", *elsewhere)
    assert diffset(*gate, "--qrels", "labels.txt").json["gates"][0]["baseline"] == 0.5


def test_labels_made_on_other_qrels_or_without_their_manifest_are_refused(diffset):
    write_baseline("base", ranked([3, 3]), labels="hits")
    write_folder("new", ranked([1, 1]))
    diffset("compare", "base", "new", "--name", "c", "--scope", "union")
    grade(diffset, "c")
    diffset("export", "c")
    write_gate(NDCG, qrels="qrels-v1-diffonly.txt")
    diffset(*GATE)
    Path("base/qrels.txt").write_text("q0 0 hit 2\n")
    assert "The qrels differ" in diffset(*GATE, status=2).stderr
    Path("qrels-v1-diffonly.txt.manifest.json").unlink()
    assert "its manifest is missing" in diffset(*GATE, status=2).stderr


def test_a_comparison_whose_scope_is_exhausted_is_widened_first(diffset):
    write_baseline("base", ranked([3, 3]), labels=None)
    write_folder("new", ranked([1, 1]))
    write_gate(NDCG)
    assert (
        diffset("compare", "base", "new", "--name", "my test", "--scope", "diff", "--json").json["queued"]
        == 0
    )
    result = diffset("gate", "--comparison", "my test", "--json", status=3).json
    assert result["command"] == "diffset configure 'my test' --scope union && diffset queue 'my test' --open"
    assert 0 < result["gates"][0]["labels_needed"] <= len(follow(diffset, result["command"])["pairs"])
    again = diffset("gate", "--comparison", "my test", "--json", status=3).json
    assert again["command"] == "diffset queue 'my test' --open"


def test_a_forecast_settles_a_rule_unless_only_proof_counts(diffset):
    write_baseline("base", ranked([9] * 60), labels=None)
    write_folder("new", ranked([1] * 60))
    diffset("compare", "base", "new", "--name", "c", "--scope", "union")
    grade(diffset, "c", "--limit", "80")
    write_gate("{metric: ndcg@10, rule: delta >= 0.12}")
    assert "rests on the forecast" in diffset("gate", "--comparison", "c").stdout
    write_gate("{metric: ndcg@10, rule: delta >= 0.12}", confidence=1)
    diffset("gate", "--comparison", "c", status=3)


def test_a_comparison_takes_costs_only_from_folders_that_still_hold_its_runs(diffset):
    write_baseline("base", ranked([3, 3]), latency=100)
    write_folder("new", ranked([1, 1]), latency=110)
    write_gate(NDCG, LATENCY)
    diffset("compare", "base", "new", "--name", "c")
    assert statuses(diffset("gate", "--comparison", "c", "--json")) == ["ok", "ok"]
    write_folder("new", ranked([2, 2]), latency=110)
    assert statuses(diffset("gate", "--comparison", "c", "--json", status=1)) == ["ok", "block"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("manifest.json", '{"corpus_snapshot": "june"}', "corpus snapshots differ: base was run on may"),
        ("manifest.json", '{"settings": {"corpus_snapshot": "june"}}', "corpus snapshots differ"),
        ("queries.tsv", "q0\tabout q0\nq1\tsomething else\nq2\tabout q2\n", "new rewords 1 query (q1)"),
        ("queries.tsv", "q0\tabout q0\n", "query sets differ: new lacks 2 queries (q1, q2)"),
        ("run.trec", "q0 Q0 hit 1 1 x\n", "query sets differ: new lacks 2 queries (q1, q2)"),
        ("run.trec", "".join(f"q{n} Q0 hit 1 1 x\n" for n in range(4)), "new adds 1 query (q3)"),
        ("qrels.txt", "q0 0 hit 1\n", "qrels differ"),
    ],
)
def test_what_is_not_like_for_like_is_refused(diffset, file, text, message):
    write_baseline("base", ranked([1, 2, 3]), manifest={"corpus_snapshot": "may"})
    write_folder("new", ranked([1, 2, 3]))
    write_gate(NDCG)
    assert "new names no corpus_snapshot" in diffset(*GATE).stderr
    Path("new", file).write_text(text)
    error = diffset(*GATE, status=2).stderr
    assert message in error
    assert "diffset baseline replay base" in error


def test_a_query_with_no_results_scores_0_and_stays_in_the_mean(diffset):
    write_baseline("base", ranked([1] * 4))
    write_folder("new", ranked([1] * 3))
    write_gate(NDCG)
    result = diffset(*GATE, "--json", status=1).json
    assert result["gates"][0]["candidate"] == 0.75
    assert "(q3)" in result["warnings"][0]


def test_markdown_and_junit_keep_users_text_as_text(diffset):
    from markdown_it import MarkdownIt

    text = "a | b \\| `c` <b>d</b> ![e](f) @g \x07"
    write_baseline("base", ranked([1, 1]), latency=100, tokens=100)
    write_folder("new", ranked([5, 1]), latency=100, tokens=200, manifest={"x": 1})
    Path("base/manifest.json").write_text(json.dumps({"x": text}))
    queries = [{"query_id": query, "text": text, "stratum": "<a>|&"} for query in ("q0", "q1")]
    Path("base/queries.tsv").unlink()
    Path("base/queries.json").write_text(json.dumps(queries))
    write_gate('{metric: "ndcg@10:stratum=<a>|&", rule: delta >= 0}', LATENCY, TOKENS)
    markdown = diffset(*GATE, "--markdown", "-", "--junit", "out/gate.xml", status=1).stdout

    page = ElementTree.fromstring(f"<p>{MarkdownIt('commonmark').enable('table').render(markdown)}</p>")
    assert not {element.tag for element in page.iter()} & {"a", "b", "img"}
    rules, worst = ([["".join(c.itertext()) for c in row] for row in body] for body in page.iter("tbody"))
    assert rules[0][:3] == ["ndcg@10:stratum=<a>|&", "1.0000", "0.6934"]
    lost = "hit, grade 1, was at 1, now 5"
    assert worst == [["q0", "a | b \\ | `c` <b>d</b> ![e](f) @g \\x07", "-0.6131", lost]]

    suite = ElementTree.parse("out/gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    failed = [test.get("name") for test in suite.iter("testcase") if test.find("failure") is not None]
    assert failed == ["ndcg@10:stratum=<a>|& delta >= 0"]


def test_one_source_and_one_standard_output(diffset, example):
    assert "either --run" in diffset("gate", status=2).stderr
    assert "either --run" in diffset(*GATE, "--comparison", "c", status=2).stderr
    assert "Only one of" in diffset(*GATE, "--junit", "-", "--markdown", "-", status=2).stderr


def test_main_qrels_in_the_gate_file_are_the_base_of_a_baseline_without_any(diffset):
    write_baseline("base", ranked([3, 3]), labels="hits")
    write_folder("new", ranked([1, 1]))
    Path("base/qrels.txt").rename("qrels-v4.txt")
    write_gate("{metric: ndcg@10, rule: delta >= 0.2}", qrels="qrels-v4.txt")
    workload = follow(diffset, diffset(*GATE, "--json", status=3).json["command"])
    assert (workload["version"], workload["queued"]) == ("qrels-v5-diffonly", 18)
    grade(diffset, workload["name"])
    diffset("export", workload["name"])
    assert diffset(*GATE, "--qrels", "qrels-v5-diffonly.txt", "--json").json["gates"][0]["delta"] == 0.5


def test_labels_that_nothing_vouches_for_are_never_taken_silently(diffset, example):
    Path("labels.txt").write_text("q0 0 other 1\n")
    assert "labels.txt has no manifest" in diffset(*GATE, "--qrels", "labels.txt", status=1).stderr
    Path("labels.txt").write_text("0 0 other 1\n")
    assert "no query id in common" in diffset(*GATE, "--qrels", "labels.txt", status=2).stderr


@pytest.mark.parametrize(
    ("rows", "mean", "effect"),
    [("warm-up,60\n", 20, "(warm-up): left out"), ("x,60\ny,80\n", 40, "(x, y): counted")],
)
def test_costs_of_other_queries_are_named(diffset, rows, mean, effect):
    write_baseline("base", ranked([1, 1, 1]), latency=100)
    write_folder("new", ranked([1, 1, 1]))
    Path("new/costs.csv").write_text("query_id,latency_ms\nq0,10\nabout q1,20\nq2,30\n" + rows)
    write_gate("{metric: mean_latency_ms, rule: ratio <= 1}")
    diffset("compare", "base", "new", "--name", "c")
    for command in (GATE, ("gate", "--comparison", "c")):
        result = diffset(*command, "--json").json
        assert result["gates"][0]["candidate"] == mean
        assert any(effect in warning for warning in result["warnings"])


def test_a_cost_column_can_be_mapped(diffset):
    write_baseline("base", ranked([2, 2]), labels=None, latency=100)
    write_folder("new", ranked([1, 1]))
    Path("new/costs.csv").write_text("query_id,took\nq0,110\nq1,110\n")
    write_gate(NDCG, LATENCY)
    result = diffset(*GATE, "--column", "latency_ms=took", "--json", status=3).json
    assert (result["gates"][1]["candidate"], result["warnings"]) == (110, [])
    assert "--column" not in result["command"]


def test_any_setting_that_python_writes_reaches_every_output(diffset, example):
    Path("base/manifest.json").write_text(json.dumps({"cut": 1, "same": float("nan"), "name": "a"}))
    Path("new/manifest.json").write_text(
        json.dumps({"cut": float("inf"), "same": float("nan"), "name": "\ud83d"})
    )
    result = diffset(*GATE, "--json", "--markdown", "a.md", "--junit", "a.xml", "--record", status=1).json
    assert result["changed_settings"] == {"cut": [1, "Infinity"], "name": ["a", "?"]}
    assert "cut 1 to Infinity" in diffset("history").stdout


def test_a_threshold_in_points_is_doubted(diffset, example):
    write_gate("{metric: ndcg@10, rule: delta >= -2}")
    assert "'delta >= -2' tests nothing" in diffset(*GATE).stderr


def test_a_stratum_spelt_two_ways_is_named(diffset):
    write_baseline("base", ranked([1, 1]))
    write_folder("new", ranked([1, 1]))
    Path("base/queries.tsv").write_text("query_id\ttext\tstratum\nq0\ta\tbilling\nq1\tb\tBilling\n")
    write_gate('{metric: "ndcg@10:stratum=billing", rule: delta >= 0}')
    assert "'Billing' does not count as 'billing'" in diffset(*GATE).stderr
