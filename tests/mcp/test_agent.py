"""The server, through the SDK's own client."""

import json
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from judging import JudgingError
from judging.mcp.server import build
from tests import git_project, small


@contextmanager
def connected(server):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def call(tool, refused=False, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            text = result.content[0].text
            assert result.is_error == refused and len(text) < 4_000, text
            return text if refused else json.loads(text)

        call.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}
        yield call


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    inputs = {"old": small.OLD, "new": small.NEW, "queries": small.QUERIES, "docs": small.DOCS}
    for name, content in inputs.items():
        Path(f"{name}.json").write_text(json.dumps(content))
    return {"baseline": "old.json", "candidate": "new.json", "queries": "queries.json", "docs": "docs.json"}


@pytest.fixture
def agent(workbench, project):
    with connected(build(workbench)) as call:
        yield call


def test_no_tool_deletes_or_takes_code_to_run(agent):
    assert set(agent.tools) == {
        "capture",
        "compare",
        "comparisons",
        "gate",
        "grade",
        "link",
        "queue",
        "report",
    }
    taken = {name for tool in agent.tools.values() for name in tool.input_schema["properties"]}
    assert not taken & {"retriever", "engine", "prepare", "model", "workspace", "replace"}
    assert "--retriever or --engine" in agent("capture", True, queries="queries.json", output="run")


def test_an_agents_grades_are_a_models_and_it_can_work_through_the_queue(agent, project, workbench):
    assert agent("compare", **project, name="c")["queued"] == (
        queued := len(workbench.labelling.queue("c").pairs)
    )
    seen = []
    while pairs := (queue := agent("queue", name="c", limit=3))["pairs"]:
        assert queue["total"] == queued - len(seen) and "3" in queue["scale"]
        assert set(pairs[0]) == {"query_id", "doc_id", "query_text", "text"}
        grades = [
            {"query_id": one["query_id"], "doc_id": one["doc_id"], "grade": 3 * (one["doc_id"] == "top")}
            for one in pairs
        ]
        assert agent("grade", name="c", grades=grades)["saved"] == len(pairs)
        seen += pairs
    assert len(seen) == queued
    events = [event for event in small.state(workbench).events if event.query_id]
    assert {(event.source, event.labeller) for event in events} == {("model", "coding agent")}
    report = agent("report", name="c")
    assert (report["answer"]["outcome"], report["provisional"]["model"]) == ("not known yet", "coding agent")
    assert agent("comparisons")["comparisons"][0]["queued"] == queued
    agent("grade", True, name="c", grades=[{"query_id": "q1", "doc_id": "top", "grade": 9}])


def test_it_sees_what_was_lost(agent, project):
    grades = {query: dict.fromkeys(small.DOCS, 0) | {"was": 3} for query in ("q1", "q2")}
    Path("qrels.json").write_text(json.dumps(grades))
    name = agent("compare", **project, qrels="qrels.json")["name"]
    assert {one["query_id"] for one in agent("report", name=name)["loses_most_on"]} == {"q1", "q2"}
    lists = agent("report", name=name, query_id="q1")
    assert (lists["baseline"][0]["grade"], lists["candidate"][0]["doc_id"]) == (3, "top")
    assert "Did you mean 'new-vs-old'" in agent("report", True, name="new-vs-od")


def test_it_votes_on_answers_as_a_model(agent, project, workbench):
    for name in "ab":
        Path(f"{name}.csv").write_text(f"query_id,answer\nq1,Answer {name}\nq2,Reply {name}\n")
    agent("compare", baseline="a.csv", candidate="b.csv", queries="queries.json", answers=True, name="c")
    pair = agent("queue", name="c")["pairs"][0]
    assert agent("grade", name="c", grades=[{"query_id": pair["query_id"], "vote": "left"}])["saved"] == 1
    assert agent("queue", name="c")["total"] == 1
    assert agent("report", name="c")["preference"]["wins"] == 0
    assert workbench.comparisons.workload("c").graded == 0
    assert agent("report", name="c")["provisional"][0]["votes"] == 1

    side = "left" if pair["left"].endswith("a") else "right"
    workbench.labelling.record("c", {pair["query_id"]: side}, labeller="ann")
    (lost,) = agent("report", name="c")["loses_most_on"]
    assert (lost["query_id"], lost["baseline"]) == (pair["query_id"], pair[side])
    assert "compares answers" in agent("report", True, name="c", query_id="q1")


def test_a_repeat_cannot_replace_texts_that_a_person_graded(agent, project, workbench):
    name = agent("compare", **project)["name"]
    small.answer(workbench, "first", ("q1", "top"), 3, name)
    Path("docs.json").write_text(json.dumps(dict.fromkeys(small.DOCS, "Gone")))
    assert "exists" in agent("compare", True, **project, name=name)
    assert agent("compare", **project)["name"] == f"{name}-2"
    assert workbench.comparisons.workload(name).graded == 1


def test_files_outside_its_folder_are_refused(agent, project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (outside := tmp_path / "outside.json").write_text(json.dumps(small.NEW))
    Path("link.json").symlink_to(outside)
    Path("folder").mkdir()
    Path("folder/run.json").symlink_to(outside)
    Path("nested").mkdir()
    Path("nested/one").symlink_to("../folder")
    for path in (str(outside), "../outside.json", "~/outside.json", "link.json", "folder", "nested"):
        for role in ("baseline", "candidate", "queries", "docs", "qrels"):
            assert "lies outside" in agent("compare", True, **{**project, role: path}), (path, role)
    assert "lies outside" in agent("gate", True, config="../outside.json", comparison="c")
    for key in ("baseline", "queries", "docs", "corpus", "labels", "noise_band", "qrels"):
        value = "[../outside.json]" if key == "qrels" else "../outside.json"
        Path("ship-gate.yaml").write_text(
            f"{key}: {value}\ngates:\n  - {{metric: ndcg@10, rule: delta >= 0}}\n"
        )
        assert "lies outside" in agent("gate", True, comparison="c"), key
    assert agent("comparisons")["total"] == 0


def test_it_refuses_to_start_at_the_top_of_the_disk(workbench, monkeypatch):
    monkeypatch.chdir(Path.cwd().anchor)
    with pytest.raises(JudgingError, match="project's folder"):
        build(workbench)


def test_without_the_extra_it_says_what_to_install(diffset, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "pip install '.[mcp]'" in diffset("mcp", status=2).stderr


@pytest.mark.slow
def test_over_standard_io_an_agent_tries_a_change_and_hands_over_the_grading(diffset, tmp_path):
    git_project.start()
    arguments = ["-m", "diffset_command", "mcp", "--retriever", "app:retrieve"]
    with connected(StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path)) as agent:
        agent("capture", queries="queries.tsv", output="before")
        git_project.write_search("def", extra="print('noise')")
        agent("capture", queries="queries.tsv", output="after")
        assert agent("compare", baseline="before", candidate="after")["identical"] == 0
        assert "exists" in agent(
            "capture", True, queries="queries.tsv", output="after", settings={"order": "a"}
        )
        assert "lies outside" in agent("capture", True, queries="queries.tsv", output="../elsewhere")

        waiting = agent("gate", against="main")
        assert waiting["status"] == "needs_labels" and "delta" not in waiting["gates"][0]
        while pairs := agent("queue", name=waiting["comparison"], limit=25)["pairs"]:
            grades = [{"query_id": one["query_id"], "doc_id": one["doc_id"], "grade": 3} for one in pairs]
            agent("grade", name=waiting["comparison"], grades=grades)
        assert agent("gate", against="main")["status"] == "needs_labels"
        link = agent("link", name=waiting["comparison"], labeller="first")
        assert "labeller=first" in link["url"]
        listing = [word for word in shlex.split(link["command"])[1:] if word != "--open"]
        assert "to grade" in diffset(*listing).stderr
        git_project.grade(diffset, waiting["comparison"])
        blocked = agent("gate", against="main")
        assert blocked["status"] == "block" and blocked["worst_queries"][0]["lost"][0]["grade"] == 3


@pytest.mark.parametrize(
    "url", ["http://{{where}}/search", "{{where}}/search", "http://127.0.0.1:{{ where }}"]
)
def test_an_agent_cannot_choose_the_server(workbench, project, url):
    recipe = {"engine": "opensearch", "url": url, "request": {"query": {"match": {"text": "{{query}}"}}}}
    Path("engine.yaml").write_text(json.dumps(recipe))
    with connected(build(workbench, engine=Path("engine.yaml"))) as call:
        said = call("capture", refused=True, queries="queries.json", output="run", settings={"where": "none"})
    assert "says which server" in said and not Path("run").exists()
