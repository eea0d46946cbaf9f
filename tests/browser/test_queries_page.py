import json
import re
import signal

import pytest
from playwright.sync_api import expect

from storage.formats.retrieval.queries import read_queries
from tests.browser.engineer import AWKWARD, Engineer
from tests.model_server import ModelServer, says


def test_a_log_with_unknown_columns_becomes_a_query_set(serve, page, workbench, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("user,typed\n" + "".join(f"u,{text}\n" for text in ["mug", "Mug", "mug", AWKWARD]))
    engineer = Engineer(page, serve(workbench.workspace.path)).open("queries")
    engineer.upload(log=log)
    engineer.pick("Query", "typed")
    expect(engineer.success).to_contain_text("Sampled 2 of 2 distinct queries")
    expect(page.get_by_text("with the query from 'typed'")).to_be_visible()
    page.reload()
    queries = read_queries(engineer.download("Download queries.csv", tmp_path)).queries
    assert {query.text: query.weight for query in queries.values()} == {"mug": 3, AWKWARD: 1}
    assert not engineer.strays()


@pytest.mark.parametrize(("stop", "script"), [(signal.SIGTERM, False), (signal.SIGHUP, True)])
def test_a_stopped_server_leaves_no_upload(serve, page, workbench, tmp_path, stop, script):
    if signal.getsignal(stop) == signal.SIG_IGN:
        pytest.skip("Under nohup, the server rightly ignores this signal.")
    (log := tmp_path / "log.csv").write_text("query\nmug\ncup\n")
    (temporary := tmp_path / "temporary").mkdir()
    server = serve(workbench.workspace.path, script=script, fresh=True, env={"TMPDIR": str(temporary)})
    engineer = Engineer(page, server).open("queries")
    engineer.upload(log=log)
    expect(engineer.success).to_contain_text("Sampled")
    assert list(temporary.rglob("log.csv"))
    server.process.send_signal(stop)
    server.process.wait(timeout=30)
    assert not list(temporary.rglob("log.csv"))


def test_a_model_writes_queries_and_a_person_strikes_out_and_rewords(serve, page, workbench, tmp_path):
    (corpus := tmp_path / "corpus.csv").write_text(
        "id,text\n" + "".join(f"d{n},Boat {n} sails.\n" for n in range(9))
    )

    def reply(request):
        return says(json.dumps({"question": f"{AWKWARD} {re.search('Boat (.)', request.prompt)[1]}"}))

    engineer = Engineer(page, serve(workbench.workspace.path)).open("queries")
    page.get_by_role("tab", name="From documents").click()
    engineer.upload(corpus=corpus)
    with ModelServer(reply) as server:
        for label, value in {"Queries to write": "3", "Server URL": server.url, "Model": "m"}.items():
            page.get_by_label(label, exact=True).fill(value)
            page.keyboard.press("Enter")
        expect(page.get_by_text("m would read 3 passages")).to_be_visible()
        assert not server.requests
        page.get_by_role("button", name="Write 3 queries").click()
        expect(engineer.success).to_contain_text("m wrote 3 queries")
    engineer.settle()
    editor = page.locator("[class*=st-key-generate-list] .dvn-scroller")
    editor.click(position={"x": 200, "y": 87})
    page.keyboard.press("Enter")
    page.locator("textarea.gdg-input").fill("boat times")
    page.keyboard.press("Enter")
    engineer.settle()
    editor.click(position={"x": 200, "y": 52})
    page.keyboard.press("ArrowLeft", delay=100)
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Download 2 queries")).to_be_visible()
    engineer.open("queries").tab("From documents")
    expect(page.get_by_label("Model", exact=True)).to_have_value("m")
    reworded, untouched = read_queries(engineer.download("Download 2 queries", tmp_path)).queries.values()
    assert (reworded.text, reworded.stratum, untouched.text[:-2]) == ("boat times", "question", AWKWARD)
    assert not engineer.strays()
