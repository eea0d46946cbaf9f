"""The first release's addresses, and what its grading tabs send and expect."""

import httpx

from judging.ui.main import PAGES
from tests.browser.conftest import serve  # noqa: F401
from tests.small import create, state


def test_every_page_keeps_its_address():
    assert {"compare", "judge", "results", "review", "versions", "gate", "embeddings"} <= set(PAGES)


def test_a_tab_left_open_over_an_upgrade_still_saves(workbench, serve):  # noqa: F811
    create(workbench)
    link = {"comparison": "c", "labeller": "labeller-a"}
    with httpx.Client(base_url=serve(workbench.workspace.path).url, params=link, timeout=60) as tab:
        assert tab.get("/judge").status_code == 200
        reply = tab.post("/api/grade", json={"holding": [], "entries": []}).json()
        assert {"pair", "query", "description", "title", "text", "url"} <= set(reply["cards"][0])
        assert {"done", "remaining", "may_stop"} <= set(reply["progress"])
        entry = {"id": "0123456789abcdef", "kind": "grade", "pair": reply["order"][0], "grade": 2}
        reply = tab.post("/api/grade", json={"entries": [entry], "history": 0}).json()
    assert (reply["saved"], reply["rejected"]) == ([entry["id"]], {})
    assert [row["grade"] for row in reply["history"]["rows"]] == [2]
    assert [(event.labeller, event.grade) for event in state(workbench).events] == [("labeller-a", 2)]
