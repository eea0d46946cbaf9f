import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from judging.cli.reference import reference
from tests.example import write_run

ROOT = Path(__file__).parents[2]
LIBRARIES = "pandas scipy streamlit altair openpyxl"
READING = "storage.formats.retrieval storage.formats.tables judging.judgments.labelling judging.answers.api"


@pytest.fixture
def runs(diffset):
    return write_run("old.trec", {"q": ["a", "b"]}), write_run("new.trec", {"q": ["c", "b"]})


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text() == reference(), "Run `make commands`."


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numpy duckdb"),
        ("compare old.trec new.trec", LIBRARIES),
        ("report c", f"{LIBRARIES} {READING} judging.comparisons judging.reports.html_report"),
        ("list", f"{LIBRARIES} {READING} judging.evaluation.analysis judging.reports"),
    ],
)
def test_commands_import_no_more_than_they_need(diffset, runs, arguments, unwanted):
    diffset("compare", *runs, "--name", "c")
    diffset("list")
    command = [sys.executable, "-X", "importtime", "-m", "judging", *arguments.split()]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "click" in imported
    assert not set(unwanted.split()) & set(imported)


def test_a_forecast_never_waits_for_a_second_core(runs, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    program = (
        "from judging.cli.main import main; main(['compare', 'old.trec', 'new.trec'], standalone_mode=False)\n"
        "import threadpoolctl; print({pool['num_threads'] for pool in threadpoolctl.threadpool_info()})"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "{1}"


@pytest.mark.parametrize("verb", ["queue", "report", "export", "configure", "reuse", "promote", "archive"])
def test_an_unknown_name_suggests_the_right_one(diffset, runs, verb):
    assert "no workspace" in diffset(verb, "chunks", status=2).stderr
    assert not Path("diffset-workspace").exists()
    diffset("compare", *runs, "--name", "chunks")
    assert "Did you mean 'chunks'" in diffset(verb, "chunk", "--json", status=2).json["error"]


@pytest.mark.parametrize("content", [b"", b"q 0 a 1\n", b"\x00\xff\xfe binary", b"q Q0 a 1 nan tag\n"])
def test_a_wrong_file_is_named_and_changes_nothing(diffset, runs, content):
    Path("wrong.txt").write_bytes(content)
    assert "wrong.txt" in diffset("compare", runs[0], "wrong.txt", status=2).stderr
    assert not Path("diffset-workspace").exists()


@pytest.mark.parametrize("name", ["it's; $(true) [bold]x[/bold]", "-x", "'); DROP TABLE events; --"])
def test_a_printed_command_runs_whatever_the_name(diffset, runs, name):
    printed = diffset("compare", *runs, f"--name={name}", "--workspace", "my work").stdout
    command = shlex.split(printed.splitlines()[-1].removeprefix("Results: "))
    assert diffset(*command[1:]).stdout.startswith(f"{name}: old")


def test_the_workspace_comes_from_the_option_then_the_environment(diffset, runs, monkeypatch):
    monkeypatch.setenv("DIFFSET_WORKSPACE", "from-environment")
    diffset("compare", *runs, "--name", "first")
    diffset("--workspace", "from-option", "compare", *runs, "--name", "second")
    for options, name in (([], "first"), (["--workspace", "from-option"], "second")):
        assert [one["name"] for one in diffset("list", "--json", *options).json["comparisons"]] == [name]


def test_the_demo_has_one_comparison_waiting_and_one_finished(diffset):
    for _ in range(2):
        demo = diffset("demo", "--no-app", "--json").json
    listed = diffset("list", "--workspace", demo["workspace"], "--json").json["comparisons"]
    assert {one["name"]: bool(one["queued"]) for one in listed} == {
        demo["waiting"]: True,
        demo["finished"]: False,
        demo["sweep"]: False,
        demo["answers"]: True,
        demo["close"]: False,
    }
    outcomes = {one["name"]: one["answer"]["outcome"] for one in listed}
    assert (outcomes[demo["finished"]], outcomes[demo["close"]]) == ("better", "too close to call")
    assert not Path("diffset-workspace").exists()
    report = diffset("report", demo["finished"], "--workspace", demo["workspace"], "--details", "--per-query")
    assert "model-labelled" in report.stdout
    assert "ndcg@10 by stratum" in report.stdout and "E401 customs" in report.stdout


@pytest.mark.parametrize(
    "arguments", [["compare"], ["queue", "c", "--limit", "x"], ["report", "--nope"], ["nope"]]
)
def test_a_usage_error_is_one_json_object_too(diffset, arguments):
    assert diffset(*arguments, "--json", status=2).json["error"]


def test_each_file_can_have_its_own_encoding(diffset, tmp_path):
    (tmp_path / "run.csv").write_text("query_id,doc_id,score\nq,café,1\n", encoding="utf-8")
    (tmp_path / "qrels.csv").write_text("query_id,doc_id,grade\nq,café,1\n", encoding="cp1252")
    score = ["score", tmp_path / "run.csv", tmp_path / "qrels.csv", "--json"]
    assert "--encoding FILE=NAME" in diffset(*score, status=2).json["error"]
    for file in ("qrels.csv", tmp_path / "qrels.csv"):
        assert diffset(*score, "--encoding", f"{file}=cp1252").json["mean"]["mrr@10"] == 1
