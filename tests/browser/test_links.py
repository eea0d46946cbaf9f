import signal

import psutil
import pytest
from playwright.sync_api import expect

from judging.ui import access
from judging.ui.grader.exchange import NOT_HERE
from judging.ui.grader.route import MAX_REQUEST_BYTES
from judging.ui.main import PAGES
from tests.browser.labeller import Tab, create, logged

SECRET = "a secret that only this test knows"


@pytest.fixture
def server(tmp_path, serve, monkeypatch):
    create(tmp_path)
    create(tmp_path, "private", queries=1, texts={"q0": "a private query"})
    monkeypatch.setenv("DIFFSET_SECRET", SECRET)
    return serve(tmp_path, env={"DIFFSET_SECRET": SECRET})


def test_a_labellers_link_opens_one_queue_and_nothing_else(server, page):
    link = access.labeller_link(server.url, "trial", "one")
    tab = Tab(page)
    for path in ("", "results", "compare"):
        page.goto(link.replace("/judge", f"/{path}"))
        tab.reaches("grading")
        for title, _ in PAGES.values():
            expect(page.get_by_role("link", name=title)).to_have_count(0)

    page.goto(link)
    given = tab.grade(2)
    tab.saved()
    entries = [{"id": "mine", "kind": "grade", "pair": tab.desk.get_attribute("data-pair"), "grade": 1}]
    request = {"comparison": "private", "labeller": "two", "entries": entries}
    route = link.replace("/judge", "/api/grade")
    for wrong in (route.replace("=trial", "=private"), route.replace("=one", "=two"), route.split("&key")[0]):
        assert page.request.post(wrong, data=request).status == 403
    assert logged(server.workspace) == given
    assert "private" not in page.request.post(route, data=request).text()
    assert logged(server.workspace, "labeller, grade") == [("one", 2), ("one", 1)]

    page.goto(access.labeller_link(server.url, "gone", "one"))
    expect(page.get_by_role("alert")).to_have_text(NOT_HERE)

    for wrong in (server.url, link.replace("=trial", "=private"), link.replace("=one", "=two"), link[:-1]):
        page.goto(wrong)
        expect(page.get_by_role("alert")).to_contain_text("Ask whoever runs the app")
        expect(tab.desk).to_have_count(0)


def test_the_printed_engineers_link_keeps_its_key_and_comparison_across_pages(server, page):
    link = access.engineer_link(server.url, "results?comparison=trial")
    page.goto(link)
    expect(page.locator(".ds-headline")).to_be_visible()
    page.get_by_role("link", name="Judge").first.click()
    expect(page.get_by_role("textbox", name="Your name")).to_be_visible()
    page.wait_for_url("**/judge?*comparison=trial*")
    page.reload()
    page.get_by_role("textbox", name="Your name").fill("one")
    page.get_by_role("button", name="Start grading").click()
    expect(Tab(page).part("seat")).to_have_text("one · trial")
    assert access.engineer_link(server.url) in server.log.read_text()


@pytest.mark.parametrize("script", [False, True])
def test_with_no_secret_the_server_is_local_checks_requests_and_stops_cleanly(tmp_path, serve, page, script):
    create(tmp_path)
    server = serve(tmp_path, script=script, fresh=True)
    Tab(page).open(server).reaches("grading")
    listening = [
        one.laddr.ip for one in psutil.Process(server.process.pid).net_connections() if one.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]
    assert page.request.get(server.url, headers={"Host": "diffset.example"}).status == 403

    route = f"{server.url}/api/grade?comparison=trial&labeller=one"
    for kind, body, status in [
        ("text/plain", b"{}", 415),
        ("application/json", b"{", 400),
        ("application/json", b"[" * 100_000, 400),
        ("application/json", b" " * (MAX_REQUEST_BYTES + 1), 413),
    ]:
        assert page.request.post(route, headers={"Content-Type": kind}, data=body).status == status

    server.process.send_signal(signal.SIGINT)
    server.process.wait(timeout=90)
    assert server.log.read_text().startswith(f"Diffset is running at {server.url}/\n")
    assert "Error" not in server.log.read_text()
