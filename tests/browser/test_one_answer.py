"""With no option given, the commands, the pages and Python make one comparison, and give one answer."""

import csv
import json
import zlib

import pytest
from playwright.sync_api import expect

import diffset as front_door
from judging import Workbench
from sample_data import FOLDER
from tests.browser.engineer import Engineer

RUNS = {"baseline": FOLDER / "runs/chunk-500-50.trec", "candidate": FOLDER / "runs/chunk-1500-200.trec"}


def with_weights(path):
    with (FOLDER / "queries.tsv").open(newline="") as given, path.open("w", newline="") as out:
        header, *rows = csv.reader(given, delimiter="\t")
        csv.writer(out).writerows([[*header, "weight"], *([*row, 1 + n % 5] for n, row in enumerate(rows))])
    return path


def answer_of(report):
    return json.loads(json.dumps(report.to_json()["answer"]))


def grade_until_told_to_stop(workbench):
    """The pairs that were asked for."""
    asked = []
    while workbench.reports.report("chunks").answer.outcome == "not known yet":
        queue = workbench.labelling.queue("chunks", limit=80).to_frame()
        assert len(queue), "The queue ran out before there was an answer."
        pairs = list(zip(queue["query_id"], queue["doc_id"], strict=True))
        queue["grade"] = [zlib.crc32(repr(pair).encode()) % 4 for pair in pairs]
        workbench.labelling.record("chunks", queue, labeller="a")
        asked += pairs
    return asked


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("weighted", [False, True])
def test_the_readmes_job(serve, page, workbench, diffset, tmp_path, weighted):
    queries = with_weights(tmp_path / "queries.csv") if weighted else FOLDER / "queries.tsv"
    files = {"qrels": FOLDER / "qrels-v4.txt", "queries": queries, "docs": FOLDER / "articles.jsonl"}
    flags = [f"--{role}={path}" for role, path in files.items()]
    diffset("compare", *RUNS.values(), "--name", "chunks", *flags, "--workspace", "by-command")
    in_python = front_door.compare(*RUNS.values(), name="chunks", workspace=tmp_path / "in-python", **files)
    engineer = Engineer(page, serve(workbench.workspace.path)).open("compare")
    engineer.upload(**RUNS, **files)
    engineer.fill("Name", "chunks")
    expect(page.locator(".ds-workload")).to_contain_text("It will be named chunks")
    engineer.click("Create comparison")
    expect(engineer.success).to_contain_text("chunks is ready")

    with Workbench(tmp_path / "by-command") as by_command, in_python:
        benches = [workbench, by_command, in_python.workbench]
        (settings,) = {one.comparisons.settings("chunks") for one in benches}
        assert (settings.scope, settings.pool, settings.weighted) == ("auto", "texts", weighted)
        first, *others = map(grade_until_told_to_stop, benches)
        assert first and [set(one) for one in others] == [set(first)] * 2
        answer = answer_of(in_python.report())
    assert diffset("report", "chunks", "--workspace", "by-command", "--json").json["answer"] == answer
    assert answer_of(workbench.reports.report("chunks")) == answer
    engineer.open("results", comparison="chunks")
    expect(page.get_by_test_id("stMain")).to_contain_text(answer["outcome"], ignore_case=True)
