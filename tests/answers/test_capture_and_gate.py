import json
from pathlib import Path

import pytest

from judging import JudgingError, Workbench
from tests.answers.systems import answers, compare, questions, vote
from tests.git_project import commit, git

RULES = "gates:\n  - {metric: preference, rule: delta >= -0.1}\n  - {metric: unsupported_share, rule: delta <= 0.1}\n"
# It words its answer anew at each call, as a model does.
APP = """
import uuid
from pathlib import Path

def retrieve(query, k):
    answer = f"The {Path('prompt.md').read_text()} answer, {uuid.uuid4().hex}."
    return {"results": [{"doc_id": "d", "text": "A passage."}], "answer": answer}
"""


@pytest.fixture
def workbench(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    with Workbench(tmp_path / "workspace") as workbench:
        yield workbench


def statuses(result):
    return [verdict.status.value for verdict in result.verdicts]


def capture(workbench, system, count=12, **more):
    def retrieve(query, k):
        results = [{"doc_id": "a", "text": "First."}, {"doc_id": "b", "text": "Second."}]
        return {"results": results, "answer": f"The {system} answer to {query}", **more}

    return workbench.baselines.capture(retrieve, questions(count), system)


def test_a_capture_keeps_answers_with_their_passages_and_names_what_it_leaves_out(workbench):
    assert capture(workbench, "old").warnings == ()
    assert "'cost'" in capture(workbench, "new", cost=1, passages=["b", "From elsewhere."]).warnings[0]
    old, new = (json.loads(Path(one, "answers.jsonl").read_text().splitlines()[0]) for one in ("old", "new"))
    assert [one["text"] for one in old["passages"]] == ["First.", "Second."]
    assert new["passages"] == [{"doc_id": "b", "text": "Second."}, {"text": "From elsewhere."}]

    workbench.comparisons.create("old", "new", name="lists")
    assert any("not judged yet" in one for one in workbench.reports.report("lists").warnings)
    assert workbench.answers.compare(*workbench.answers.folders_of("lists")).queued == 12


def test_a_capture_goes_on_with_the_answers_that_it_has(workbench):
    attempt = 1

    def retrieve(query, k):
        answer = 5 if (attempt, query) == (1, "What about 1?") else f"Call {attempt}"
        return {"results": ["a"], "answer": answer, "passages": [{"doc_id": "p", "text": "Text."}]}

    with pytest.raises(JudgingError, match="answer is a int"):
        workbench.baselines.capture(retrieve, questions(2), "run")
    attempt = 2
    workbench.baselines.capture(retrieve, questions(2), "run")
    lines = map(json.loads, Path("run/answers.jsonl").read_text().splitlines())
    assert [(one["answer"], one["passages"][0]["text"]) for one in lines] == [
        ("Call 1", "Text."),
        ("Call 2", "Text."),
    ]


def test_made_up_answers_do_not_pass_on_the_same_results(workbench, tmp_path):
    capture(workbench, "old")
    capture(workbench, "new")
    workbench.baselines.freeze("old", "baseline")
    gate, lists = Path("gate.yaml"), "  - {metric: no_results_share, rule: delta <= 0}\n"
    gate.write_text(f"baseline: baseline\ngates:\n{lists}")
    assert any("no rule is about them" in one for one in workbench.gates.check(gate, run="new").warnings)

    gate.write_text(f"baseline: baseline\n{RULES}{lists}")
    waiting = workbench.gates.check(gate, run="new")
    assert statuses(waiting) == ["needs_labels", "needs_labels", "ok"]
    vote(workbench, "new", name=waiting.comparison, unsupported="new")
    blocked = workbench.gates.check(gate, run="new")
    assert statuses(blocked) == ["ok", "block", "ok"]
    assert "`unsupported_share` moves by +1.0" in workbench.gates.markdown(blocked)
    with Workbench(tmp_path / "ci") as ci:
        found = ci.gates.check(gate, run="new").to_json()["gates"]
    assert [(one["status"], one["delta"]) for one in found[:2]] == [("ok", 1), ("block", 1)]


def test_the_stop_banner_follows_the_gate_and_a_model_does_not_settle_it(workbench):
    compare(workbench, count=200)
    Path("gate.yaml").write_text("gates: [{metric: preference, rule: delta >= -0.3}]")
    vote(workbench, "new", labeller="judge", model=True)
    waiting = workbench.gates.check("gate.yaml", comparison="trial")
    assert statuses(waiting) == ["needs_labels"]
    workbench.comparisons.configure("trial", **waiting.labelling.changes)
    vote(workbench, "tie", 30)
    assert workbench.gates.check("gate.yaml", comparison="trial").passed
    assert workbench.answers.report("trial").answer.outcome == "not known yet"
    assert workbench.labelling.hand_out("trial", "one").progress.may_stop


def test_files_of_answers_need_no_run(workbench):
    for system in ("old", "new"):
        Path(f"{system}.jsonl").write_text("\n".join(map(json.dumps, answers(system, 10, same=range(1, 10)))))
    Path("gate.yaml").write_text(f"baseline: old.jsonl\n{RULES}")
    assert workbench.gates.check("gate.yaml", run="new.jsonl", record=True).passed
    assert "preference" in json.dumps(workbench.gates.history("gate.yaml").to_json())


@pytest.mark.slow
def test_kept_answers_stand_until_the_code_changes(workbench, tmp_path):
    def check(where=workbench):
        return where.gates.check("gate.yaml", against="main", retriever="app:retrieve")

    git("init", "-qb", "main")
    Path("app.py").write_text(APP)
    Path("prompt.md").write_text("old")
    Path("queries.json").write_text(json.dumps(questions(6)))
    Path("gate.yaml").write_text(f"queries: queries.json\nlabels: labels.jsonl\n{RULES}")
    commit()
    git("switch", "-qc", "change")
    assert check().passed

    Path("prompt.md").write_text("new")
    waiting = check()
    assert statuses(waiting) == ["needs_labels"] * 2
    vote(workbench, "new", name=waiting.comparison)
    Path("README.md").write_text("No answer depends on this.")
    assert check().passed
    commit()
    with Workbench(tmp_path / "ci") as ci:
        assert check(ci).passed
        Path("prompt.md").write_text("newer")
        assert statuses(check(ci)) == ["needs_labels"] * 2


@pytest.mark.slow
def test_kept_answers_do_not_stand_in_for_a_search_that_reads_a_new_file(workbench):
    def voted_for(winner):
        waiting = workbench.gates.check("gate.yaml", against="main", retriever="app:retrieve")
        assert statuses(waiting) == ["needs_labels"] * 2
        vote(workbench, winner, name=waiting.comparison)
        return workbench.gates.check("gate.yaml", against="main", retriever="app:retrieve").passed

    git("init", "-qb", "main")
    joined = "' '.join(one.read_text() for one in sorted(Path().glob('*.md')))"
    Path("app.py").write_text(APP.replace("Path('prompt.md').read_text()", joined))
    Path("prompt.md").write_text("old")
    Path("queries.json").write_text(json.dumps(questions(6)))
    Path("gate.yaml").write_text(f"queries: queries.json\nlabels: labels.jsonl\n{RULES}")
    commit()
    Path("prompt.md").write_text("new")
    assert voted_for("new")
    commit()
    Path("rules.md").write_text("rude")
    assert not voted_for("new answer,")
