import threading

from playwright.sync_api import expect

from tests.browser.engineer import Engineer
from tests.model_server import ModelServer, fails, grades
from tests.small import PAIRS, answer, create, state

REASON = "**Because** <b>it</b> ![fits](/fetched)"


def read_so_far(workbench):
    return sum(bool(standing.model_answers) for standing in state(workbench).standings.values())


def name_the_server(engineer, url):
    engineer.fill("Server URL", url)
    engineer.fill("Model", "reader")
    engineer.click("Count the pairs and tokens")


def test_a_model_reads_after_a_count_and_can_be_stopped_and_resumed(workbench, serve, page):
    create(workbench)
    go_on = threading.Event()

    def reply(request):
        if "second question" in request.prompt:
            go_on.wait(120)
        return grades(3, REASON)

    with ModelServer(lambda request: fails(401)) as server:
        engineer = Engineer(page, serve(workbench.workspace.path)).open("pregrade")
        name_the_server(engineer, server.url)
        expect(page.get_by_text(f"go to {server.url}, on this machine")).to_be_visible()
        assert not server.requests
        engineer.click("Have it read 8 pairs")
        expect(page.get_by_role("alert").filter(has_text="refused a request with no key")).to_be_visible()

        server.reply = reply
        engineer.click("Count the pairs and tokens")
        engineer.click("Have it read 8 pairs")
        expect(page.get_by_text("Read 4 of 8 pairs")).to_be_visible()
        page.get_by_role("button", name="Stop", exact=True).last.click()
        expect(page.get_by_text("4 had been answered before")).to_be_visible()
        assert read_so_far(workbench) == 4
        go_on.set()
        engineer.click("Have it read 4 pairs")
        expect(page.get_by_text("reader graded 4 pairs")).to_be_visible()

    engineer.click("See its view")
    expect(page.get_by_text("Provisional: reader finds the candidate about the same")).to_be_visible()
    answer(workbench, "labeller-a", PAIRS[0], 0)
    engineer.open("review").tab("Models")
    expect(page.get_by_role("row", name="0 Unrelated 0 0 0 1")).to_be_visible()
    expect(page.get_by_text(REASON)).to_be_visible()
    assert not engineer.strays()
