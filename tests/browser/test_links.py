import pytest
from playwright.sync_api import expect

from judging.ui import access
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
    link = access.labeller_link(server.url, "trial", "ada")
    tab = Tab(page)
    for path in ("", "results", "compare"):
        page.goto(link.replace("/judge", f"/{path}"))
        tab.reaches("grading")
        for title, _ in PAGES.values():
            expect(page.get_by_role("link", name=title)).to_have_count(0)

    page.goto(link)
    given = tab.grade(2)
    tab.saved()
    card = page.evaluate("document.querySelector('.desk').dataset.pair")
    entries = [{"id": "off-the-scale", "kind": "grade", "pair": card, "grade": 9}]
    request = {"serial": "typed", "comparison": "private", "labeller": "bo", "entries": entries}
    reply = page.evaluate(
        """request => new Promise((done) => {
          const heard = () => diffsetWire.reply.serial === "typed" && done(diffsetWire.reply);
          addEventListener("diffset:reply", heard);
          setInterval(() => diffsetWire.send(request), 200);
        })""",
        request,
    )
    assert list(reply["rejected"]) == ["off-the-scale"]
    assert reply["progress"]["mine"] == 1
    assert "private" not in str(reply)
    assert logged(server.workspace) == given

    for wrong in (server.url, link.replace("=trial", "=private"), link.replace("=ada", "=bo"), link[:-1]):
        page.goto(wrong)
        expect(page.get_by_role("alert")).to_contain_text("Ask whoever runs the app")
        expect(tab.desk).to_have_count(0)


def test_the_printed_engineers_link_keeps_its_key_and_comparison_across_pages(server, page):
    link = access.engineer_link(server.url, "results?comparison=trial")
    page.goto(link)
    page.get_by_role("link", name="Judge").first.click()
    expect(page.get_by_role("textbox", name="Your name")).to_be_visible()
    page.wait_for_url("**/judge?*comparison=trial*")
    page.reload()
    page.get_by_role("textbox", name="Your name").fill("ada")
    page.get_by_role("button", name="Start grading").click()
    expect(Tab(page).part("seat")).to_have_text("ada · trial")
    assert access.engineer_link(server.url) in server.log.read_text()
