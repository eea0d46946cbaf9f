import signal

import pytest
from playwright.sync_api import expect

from storage.formats.retrieval.queries import read_queries
from tests.browser.engineer import AWKWARD, Engineer


def test_a_log_with_unknown_columns_becomes_a_query_set(serve, page, workbench, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("user,typed\n" + "".join(f"u,{text}\n" for text in ["mug", "Mug", "mug", AWKWARD]))
    engineer = Engineer(page, serve(workbench.workspace.path)).open("queries")
    engineer.upload(log=log)
    engineer.pick("Query", "typed")
    expect(engineer.success).to_contain_text("Sampled 2 of 2 distinct queries")
    expect(page.get_by_text("with the query from 'typed'")).to_be_visible()
    queries = read_queries(engineer.download("Download queries.csv", tmp_path)).queries
    assert {query.text: query.weight for query in queries.values()} == {"mug": 3, AWKWARD: 1}
    assert not engineer.strays()


@pytest.mark.parametrize(("stop", "script"), [(signal.SIGTERM, False), (signal.SIGHUP, True)])
def test_a_stopped_server_leaves_no_upload(serve, page, workbench, tmp_path, stop, script):
    (log := tmp_path / "log.csv").write_text("query\nmug\ncup\n")
    (temporary := tmp_path / "temporary").mkdir()
    server = serve(workbench.workspace.path, script=script, env={"TMPDIR": str(temporary)})
    engineer = Engineer(page, server).open("queries")
    engineer.upload(log=log)
    expect(engineer.success).to_contain_text("Sampled")
    assert list(temporary.rglob("log.csv"))
    server.process.send_signal(stop)
    server.process.wait(timeout=30)
    assert not list(temporary.rglob("log.csv"))
