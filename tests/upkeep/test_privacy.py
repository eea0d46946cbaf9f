"""The workspace is its owner's alone, and its own copies keep nothing that was erased."""

import shutil
import subprocess
from pathlib import Path

import pytest

from judging import StorageError, Workbench
from storage.workspace import cleanup
from tests.residue import files_with
from tests.small import DOCS, answer, create, state

SECRET = "zq-0451-private"


@pytest.fixture
def private(workbench):
    create(workbench, docs=DOCS | {"top": f"The account number of this customer is {SECRET}."})
    answer(workbench, "labeller-a", ("q1", "top"), 3, note=f"It gives {SECRET}")
    return workbench.workspace.path


def untracked(folder):
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    return subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-standard"], cwd=folder, text=True
    ).split()


def is_closed(path):
    return not path.stat().st_mode & 0o077


def test_new_restored_and_older_workspaces_are_closed_and_ignored(workbench, private, tmp_path):
    assert is_closed(workbench.upkeep.backup(tmp_path / "b.zip").path)
    with Workbench(tmp_path / "restored") as restored:
        restored.upkeep.restore(tmp_path / "b.zip")
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/format-1/workspace.zip", tmp_path / "older")
    with Workbench(tmp_path / "older") as older:
        older.comparisons.list()
    assert all(map(is_closed, (private, tmp_path / "restored", tmp_path / "older")))
    assert untracked(tmp_path) == ["b.zip"]


def test_what_the_owner_opens_stays_open(workbench, private):
    workbench.close()
    private.chmod(0o755)
    answer(workbench, "labeller-a", ("q1", "low"), 0)
    assert not is_closed(private)


def test_a_folder_with_other_files_is_neither_closed_nor_ignored_whole(tmp_path):
    (tmp_path / "search.py").touch()
    tmp_path.chmod(0o755)
    with Workbench(tmp_path) as workbench:
        create(workbench)
    assert not is_closed(tmp_path)
    assert is_closed(tmp_path / "workbench.duckdb")
    assert is_closed(tmp_path / "data")
    assert untracked(tmp_path) == [".gitignore", "search.py"]


@pytest.mark.parametrize("only_there", [False, True])
def test_an_erasure_reaches_what_a_restore_kept(workbench, private, tmp_path, only_there):
    with Workbench(tmp_path / "other") as other:
        create(other, docs=None)
        backup = (other if only_there else workbench).upkeep.backup(tmp_path / "b.zip").path
    kept = workbench.upkeep.restore(backup).kept
    assert str(kept) in " ".join(workbench.removal.erase(docs=["top"], dry_run=True).what_goes)
    assert files_with(SECRET, kept)

    assert str(kept) not in workbench.removal.erase(docs=["top"]).backups
    assert files_with(SECRET, private) == []
    workbench.upkeep.restore(kept)
    assert state(workbench).graded == {"q1": {"top": 3}}
    assert workbench.upkeep.check().problems == ()


@pytest.mark.parametrize("room_elsewhere", [True, False])
def test_no_backup_takes_what_a_full_disk_left_of_an_erasure(
    workbench, private, tmp_path, monkeypatch, room_elsewhere
):
    finish = cleanup.finish

    def on_a_full_disk(database, store):
        if room_elsewhere and database.parent != private:
            finish(database, store)

    workbench.close()
    monkeypatch.setattr(cleanup, "finish", on_a_full_disk)
    with Workbench(private) as full:
        assert "could not be rewritten" in full.removal.erase(docs=["top"]).warnings[0]
        assert files_with(SECRET, private)
        if room_elsewhere:
            assert files_with(SECRET, full.upkeep.backup(tmp_path / "b.zip").path) == []
        else:
            with pytest.raises(StorageError, match="want of room"):
                full.upkeep.backup(tmp_path / "b.zip")
