"""Upgrading a workspace, and refusing a newer one."""

import zipfile

import duckdb
import pytest

from judging import StorageError, Workbench
from storage.workspace import migrations
from storage.workspace.migrations import Migration
from tests.example import write_run
from tests.processes import children
from tests.small import NEW, OLD, answer, contents_of, create, state

SHIPPED = migrations.shipped()
NOW = SHIPPED[-1].number
GRADED = {"q1": {"top": 2}}


@pytest.fixture
def path(workbench):
    create(workbench)
    answer(workbench, "labeller-a", ("q1", "top"), 2)
    workbench.close()
    return workbench.workspace.database.path


def release_with(monkeypatch, *scripts):
    later = [Migration(NOW + place, "later", sql) for place, sql in enumerate(scripts, 1)]
    monkeypatch.setattr(migrations, "shipped", lambda: SHIPPED + later)


def ask(path, sql):
    with duckdb.connect(str(path), read_only=True) as connection:
        return connection.execute(sql).fetchall()[0][0]


def test_an_upgrade_first_copies_the_database_with_what_its_wal_held(workbench, path, spawn, monkeypatch):
    spawn(children.write_and_die, path, "UPDATE events SET note = 'in the wal'").rest()
    assert path.with_name("workbench.duckdb.wal").exists()
    release_with(monkeypatch, "ALTER TABLE claims ADD COLUMN more INTEGER")

    assert state(workbench).graded == GRADED
    workbench.close()
    copy = path.parent / "backups" / f"format-{NOW}-workbench.duckdb"
    assert [ask(one, "SELECT max(number) FROM migrations") for one in (copy, path)] == [NOW, NOW + 1]
    assert ask(copy, "SELECT note FROM events") == "in the wal"


def test_a_failed_upgrade_is_rolled_back_whole(diffset, workbench, path, monkeypatch):
    release_with(monkeypatch, "DELETE FROM events; DROP TABLE claims", "SELECT * FROM nowhere")
    assert "failed and was rolled back" in diffset("list", status=2).stderr
    assert ask(path, "SELECT count(*) FROM claims") == 0

    release_with(monkeypatch)
    assert state(workbench).graded == GRADED


def test_an_older_backup_is_upgraded_and_a_newer_one_refused(workbench, path, tmp_path, monkeypatch):
    older = workbench.upkeep.backup(tmp_path / "older.zip").path
    release_with(monkeypatch, "ALTER TABLE claims ADD COLUMN more INTEGER")
    with Workbench(tmp_path / "later") as later:
        later.upkeep.restore(older)
        assert state(later).graded == GRADED
        newer = later.upkeep.backup(tmp_path / "newer.zip").path

    release_with(monkeypatch)
    before = contents_of(path.parent)
    with pytest.raises(StorageError, match=r"newer\.zip: .* Its database was made by a newer release"):
        workbench.upkeep.restore(newer)
    with zipfile.ZipFile(newer, "w") as archive:
        archive.writestr("diffset-backup.json", '{"format": 2}')
    with pytest.raises(StorageError, match="Upgrade Diffset"):
        workbench.upkeep.restore(newer)
    assert contents_of(path.parent) == before


@pytest.mark.parametrize("in_wal", [False, True])
def test_a_newer_workspace_is_refused_and_no_byte_changes(diffset, workbench, path, spawn, tmp_path, in_wal):
    workbench.bundles.export("c", tmp_path / "c.diffset")
    workbench.upkeep.backup(tmp_path / "c.zip")
    runs = write_run(tmp_path / "old.trec", OLD), write_run(tmp_path / "new.trec", NEW)
    newer = f"INSERT INTO migrations VALUES ({NOW + 1}, 'later', now())" + ("" if in_wal else "; CHECKPOINT")
    spawn(children.write_and_die, path, newer).rest()
    before = contents_of(tmp_path)

    for arguments in (
        ["list"],
        ["report", "c"],
        ["compare", *runs],
        ["bundle", "import", "c.diffset"],
        ["backup"],
        ["restore", "c.zip"],
        ["check"],
    ):
        assert "made by a newer release" in diffset(*arguments, status=2).stderr
        assert contents_of(tmp_path) == before


def test_a_backup_holds_what_a_killed_process_left_in_the_wal(workbench, path, spawn, tmp_path):
    spawn(children.write_and_die, path, "UPDATE events SET grade = 3").rest()
    with Workbench(tmp_path / "copy") as copy:
        copy.upkeep.restore(workbench.upkeep.backup(tmp_path).path)
        assert state(copy).graded == {"q1": {"top": 3}}


def test_a_wal_without_its_database_is_kept_and_never_replayed(diffset, workbench, path, spawn, tmp_path):
    backup = workbench.upkeep.backup(tmp_path).path
    spawn(children.write_and_die, path, "UPDATE events SET grade = 3").rest()
    path.unlink()
    with pytest.raises(StorageError, match=r"though its \.wal is there"):
        create(workbench)

    kept = diffset("restore", backup, "--json").json["kept"]
    assert "workbench.duckdb.wal" in zipfile.ZipFile(kept).namelist()
    assert state(workbench).graded == GRADED
