"""A full disk, a read-only folder, and a database that is held: each a clear message, and a retry that works."""

import os
import shutil
from pathlib import Path

import duckdb
import pytest

from storage.workspace import database
from tests.example import write_qrels, write_run
from tests.processes import children
from tests.small import NEW, OLD, answer, contents_of, create, state

GRADE = ["grade", "c", "grades.txt", "--labeller", "labeller-b"]
WRITING = {
    "grade": GRADE,
    "compare": ["compare", "old.trec", "other.trec"],
    "bundle import": ["bundle", "import", "c.diffset", "--name", "copy"],
    "restore": ["restore", "before.zip"],
}
EXPORTING = {
    "export": ["export", "c", "-o", "out"],
    "bundle export": ["bundle", "export", "c", "-o", "out"],
    "backup": ["backup", "out"],
    "queue": ["queue", "c", "-o", "out.xlsx"],
}


@pytest.fixture
def folder(workbench, tmp_path):
    create(workbench)
    workbench.upkeep.backup(tmp_path / "before.zip")
    answer(workbench, "labeller-a", ("q1", "top"), 2)
    workbench.bundles.export("c", tmp_path / "c.diffset")
    write_run(tmp_path / "old.trec", OLD)
    write_run(tmp_path / "other.trec", NEW | {"q2": ["low"]})
    write_qrels(tmp_path / "grades.txt", {"q1": {"low": 1}})
    workbench.close()
    return tmp_path


def assert_as_it_was(workbench):
    assert [one.name for one in workbench.comparisons.list()] == ["c"]
    assert state(workbench).graded == {"q1": {"top": 2}}
    assert workbench.upkeep.check().problems == ()


@pytest.mark.parametrize("name", [*WRITING, *EXPORTING])
def test_a_full_disk(diffset, workbench, folder, spawn, name):
    arguments, files = (WRITING | EXPORTING)[name], contents_of(folder).keys()
    [(status, output)] = spawn(children.command_with_room, folder, arguments, 100).rest()
    assert status == 2
    assert "Error: Cannot write" in output
    assert "then try again" in output
    assert_as_it_was(workbench)
    workbench.close()
    assert contents_of(folder).keys() == files
    diffset(*arguments)


def test_a_folder_s_name_is_not_taken_for_a_sign_of_damage(workbench, folder, spawn):
    moved = workbench.workspace.path.rename(folder / "corrupt-text-study")
    [(_, output)] = spawn(children.command_with_room, folder, [*GRADE, "--workspace", moved], 100).rest()
    assert "Error: Cannot write" in output


def test_a_disk_that_fills_up_during_grading(workbench, folder, spawn):
    [(saved, message, retried)] = spawn(
        children.grade_until_the_disk_is_full, workbench.workspace.path
    ).rest()
    assert saved
    assert "Nothing saved earlier is lost" in message
    assert [event.request_id for event in state(workbench).events[1:]] == [*saved, *retried]
    assert workbench.upkeep.check().problems == ()


@pytest.mark.parametrize("files_too", [False, True])
@pytest.mark.parametrize("name", WRITING)
def test_a_read_only_workspace(workbench, folder, spawn, name, files_too):
    path, before = workbench.workspace.path, contents_of(folder)
    modes = {one: one.stat().st_mode for one in (path, *path.rglob("*")) if files_too or one.is_dir()}
    for one, mode in modes.items():
        one.chmod(mode & ~0o222)
    child = spawn(children.commands_as_a_user, folder)
    child.send(WRITING[name])
    status, output = child.receive()
    for one, mode in modes.items():
        one.chmod(mode)

    assert status == 2
    assert "Error: Cannot write" in output
    assert "writable" in output
    assert contents_of(folder) == before
    child.send(WRITING[name])
    assert child.receive()[0] == 0


@pytest.mark.parametrize("name", EXPORTING)
def test_a_read_only_folder_to_write_to(folder, spawn, name):
    (locked := folder / "locked").mkdir(0o555)
    arguments = [*EXPORTING[name][:-1], f"locked/{EXPORTING[name][-1]}"]
    child = spawn(children.commands_as_a_user, folder)
    child.send(arguments)
    status, output = child.receive()
    locked.chmod(0o755)

    assert status == 2
    assert "Error: Cannot write" in output
    assert not list(locked.iterdir())
    child.send(arguments)
    assert child.receive()[0] == 0
    assert (folder / arguments[-1]).exists()


@pytest.mark.parametrize("arguments", [GRADE, ["backup"], ["restore", "before.zip"], ["check"]], ids=" ".join)
def test_another_program_holds_the_database(diffset, workbench, folder, spawn, arguments):
    child = spawn(children.hold_database, workbench.workspace.database.path)
    child.receive()
    before = contents_of(folder)
    message = diffset(*arguments, status=2).stderr
    assert "Another program has" in message
    assert "Close it there" in message
    assert contents_of(folder) == before

    child.send()
    child.rest()
    diffset(*arguments)


def test_another_diffset_process_never_lets_go(diffset, workbench, folder, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.2)
    with workbench.workspace.database.transaction():
        assert "Let it finish, then try again" in diffset(*GRADE, status=2).stderr
    monkeypatch.setattr(database, "WAIT_SECONDS", 30)
    diffset(*GRADE)


@pytest.mark.parametrize("released", [False, True])
def test_a_read_only_workspace_gives_reports_and_exports(workbench, folder, spawn, released):
    path = workbench.workspace.path
    if released:
        shutil.rmtree(path)
        shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/format-1/workspace.zip", path)
    before, modes = contents_of(path), {one: one.stat().st_mode for one in (path, *path.rglob("*"))}
    for one, mode in modes.items():
        one.chmod(mode & ~0o222)
    child, replies = spawn(children.commands_as_a_user, folder), []
    for command in (
        "list",
        "report c",
        "queue c",
        "export c -o out.txt",
        "bundle export c -o out",
        "backup",
        "check",
    ):
        child.send(command.split())
        replies.append(child.receive())
    for one, mode in modes.items():
        one.chmod(mode)
    assert not [output for status, output in replies if status]
    assert "q1 0 top 2" in (folder / "out.txt").read_text()
    assert contents_of(path) == before


def test_a_deleted_database_points_to_restore(diffset, workbench, folder):
    workbench.workspace.database.path.unlink()
    assert "diffset restore" in diffset("check", status=2).stderr
    diffset("restore", "before.zip")
    diffset("check")


def test_a_question_mark_in_the_path_is_named(diffset, workbench, folder):
    new = ["compare", "old.trec", "other.trec", "--workspace", "why?/new"]
    assert "question mark" in diffset(*new, status=2).stderr
    assert not (folder / "why?").exists()
    workbench.workspace.path.rename(folder / "moved?")
    diffset("export", "c", "--workspace", "moved?")
    assert "question mark" in diffset(*GRADE, "--workspace", "moved?", status=2).stderr


def test_windows_names_the_holder_on_a_later_line(tmp_path):
    said = 'IO Error: Cannot open file "w.duckdb": It is in use.\n\nFile is already open in\nx.exe'
    assert "Another program" in str(database._explain(tmp_path / "w.duckdb", duckdb.IOException(said)))


def test_a_backup_clears_what_a_killed_one_left(diffset, folder):
    (left := folder / f".{'a' * 32}.partial").mkdir()
    (left / "in-use.lock").touch()
    (own := folder / ".notes.partial").touch()
    os.utime(own, (0, 0))
    diffset("backup", "next.zip")
    assert (left.exists(), own.exists()) == (False, True)
