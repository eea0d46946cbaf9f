"""What happens to the workspace under a running app, with someone at the grading page."""

import resource

import pytest
from playwright.sync_api import expect

from tests.browser.labeller import Tab, create, logged


@pytest.fixture
def server(tmp_path, serve):
    create(tmp_path / "diffset-workspace")
    return serve(tmp_path / "diffset-workspace")


def test_backup_check_and_restore_work_and_the_tab_carries_on(server, page, diffset, tmp_path):
    tab = Tab(page).open(server, "labeller-a")
    backed_up = tab.grade(0, 1)
    tab.saved()
    diffset("backup", "nightly.zip")
    replaced = tab.grade(2, 3)
    tab.saved()
    diffset("check")

    restored = diffset("restore", "nightly.zip", "--json").json
    later = tab.grade(1)
    tab.saved()
    assert logged(server.workspace) == backed_up + later
    assert restored["left_behind"] == 2
    diffset("restore", restored["kept"], "--workspace", "aside")
    assert logged(tmp_path / "aside") == backed_up + replaced
    diffset("check")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Only Linux can limit another process.")
def test_a_full_disk_is_named_and_the_grades_are_saved_once_there_is_room(server, page, diffset):
    tab = Tab(page).open(server, "labeller-a")
    given = tab.grade(1)
    tab.saved()
    room = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
    given += tab.grade(2, 3)
    expect(tab.part("problem")).to_contain_text("free some disk space")
    expect(tab.part("saving")).to_have_text("2 unsaved")

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, room)
    tab.saved()
    assert logged(server.workspace) == given
    diffset("check")
