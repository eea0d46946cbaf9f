import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.labeller import Tab, create, logged

HOLD_THE_DATABASE = """
import sys, time, duckdb
while True:
    try:
        connection = duckdb.connect(sys.argv[1])
        break
    except duckdb.IOException:
        time.sleep(0.05)
print("holding", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def server(tmp_path, serve):
    create(tmp_path, queries=20)
    return serve(tmp_path)


WATCH_FOR_DIALOG = """new MutationObserver(() => {
  window.dialogOpened ||= Boolean(document.querySelector('[role=dialog]'));
}).observe(document.body, {childList: true, subtree: true})"""


def test_a_killed_server_loses_nothing_and_gets_the_rest_when_it_returns(server, page):
    tab = Tab(page).open(server)
    acknowledged = tab.grade(0, 1, 2, 3)
    tab.saved()
    in_flight = tab.grade(3, 2, 1)
    page.evaluate(WATCH_FOR_DIALOG)
    server.kill()
    stored = logged(server.workspace)
    assert stored[:4] == acknowledged
    assert stored[4:] == in_flight[: len(stored) - 4]

    expect(tab.part("problem")).to_contain_text("The server cannot be reached")
    # Streamlit opens a dialog about the lost connection after a few tries. It must not stay in the way.
    page.wait_for_function("window.dialogOpened")
    expect(page.get_by_role("dialog")).to_have_count(0)
    offline = tab.grade(1, 1, 2)
    expect(tab.part("saving")).to_contain_text("unsaved")

    server.start()
    tab.saved()
    later = tab.grade(0, 3)
    tab.saved()
    expect(tab.part("problem")).to_be_hidden()
    assert logged(server.workspace) == acknowledged + in_flight + offline + later


def test_an_outage_is_shown_even_with_nothing_unsaved(server, page):
    tab = Tab(page).open(server)
    tab.reaches("grading")
    server.kill()
    # Sooner than the next routine request would find out.
    expect(tab.part("problem")).to_contain_text("The server cannot be reached")


def test_grades_of_a_closed_tab_are_delivered_by_the_next(server, page):
    tab = Tab(page).open(server)
    tab.reaches("grading")
    server.kill()
    offline = tab.grade(2, 0, 1)
    expect(tab.part("saving")).to_have_text("3 unsaved")
    reopened = page.context.new_page()
    page.close()

    tab = Tab(reopened).open(server.start())
    assert tab.showing() not in [doc for _, doc, _ in offline]
    tab.saved()
    assert logged(server.workspace) == offline


def test_two_tabs_of_one_labeller_grade_different_pairs_and_keep_each_others(server, page):
    first = Tab(page).open(server)
    first.reaches("grading")
    second = Tab(page.context.new_page()).open(server)
    given = []
    for number in range(8):
        if number == 5:
            server.kill()
        given += first.grade(1) + second.grade(2)
    first.page.close()
    server.start()
    second.saved()
    assert len({doc for _, doc, _ in given}) == 16
    assert sorted(logged(server.workspace)) == sorted(given)


def test_another_program_holding_the_database_is_named_and_outwaited(server, page, new_context):
    tab = Tab(page).open(server)
    given = tab.grade(1)
    tab.saved()
    command = [sys.executable, "-c", HOLD_THE_DATABASE, server.workspace / "workbench.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "holding\n"
        given += tab.grade(2, 3)
        expect(tab.part("problem")).to_contain_text("Another program has")
        expect(tab.part("saving")).to_have_text("2 unsaved")
        newcomer = Tab(new_context().new_page()).open(server, "two")
        expect(newcomer.page.get_by_role("alert")).to_contain_text("Another program has")
    tab.saved()
    newcomer.reaches("grading")
    assert logged(server.workspace) == given


def test_a_browser_without_storage_still_saves(server, page):
    page.add_init_script("""
      const keep = Storage.prototype.setItem;
      Storage.prototype.setItem = function (key, value) {
        if (key.startsWith("diffset")) throw new DOMException("Full", "QuotaExceededError");
        keep.call(this, key, value);
      };""")
    tab = Tab(page).open(server)
    given = tab.grade(1, 2)
    tab.saved()
    assert logged(server.workspace) == given
    server.kill()
    tab.grade(0)
    expect(tab.part("problem")).to_contain_text("in this tab only")
