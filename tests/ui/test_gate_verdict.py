"""The Gate page changes the labels file only when asked, and says Passed only where CI would."""

import json
from pathlib import Path

from streamlit.testing.v1 import AppTest

from judging.ui import parts, session
from tests.gate_folders import NDCG, write_baseline, write_folder, write_gate
from tests.git_project import commit, git, grade


def page():
    from judging.ui.gate import verdict

    verdict.show("ship-gate.yaml", {"run": "new"})


def test_looking_writes_nothing_and_names_each_step_that_is_left(diffset, workbench, monkeypatch):
    write_baseline("base", {"q0": ["c", "a"]}, labels=None)
    write_folder("new", {"q0": ["a", "c"]})
    Path("docs.jsonl").write_text("\n".join(json.dumps({"doc_id": one, "text": one}) for one in "ac"))
    write_gate(NDCG, labels="labels.jsonl", docs="docs.jsonl")
    git("init", "-q")
    commit()
    grade(diffset, diffset("gate", "--run", "new", "--json", status=3).json["comparison"])
    monkeypatch.setattr(session, "workbench", lambda: workbench)
    drawn = []
    monkeypatch.setattr(parts, "show", drawn.extend)

    def headline():
        return str([block for block in drawn if "Passed" in getattr(block, "text", "")][-1])

    app = AppTest.from_function(page, default_timeout=90).run()
    assert "not yet in CI" in headline() and "lacks 2 lines" in headline()
    assert git("status", "--porcelain") == "?? grades.csv"
    app.button[0].click().run()
    assert "not yet in CI" in headline() and "Commit labels.jsonl" in headline()
    commit()
    app.run()
    assert "CI" not in headline() and not app.exception
    diffset("gate", "--run", "new", "--workspace", "none")
