"""Acknowledged work that has gone from the database is noticed, and what was only replaced is no damage."""

import re
import shutil

import pytest

from judging import StorageError, Workbench
from storage.workspace.bulk import BulkStore
from tests.processes import children
from tests.small import answer, create, state


@pytest.fixture
def wal(workbench, spawn, tmp_path):
    create(workbench)
    workbench.upkeep.backup(tmp_path / "nightly.zip")
    workbench.close()
    spawn(children.grade_and_die, workbench.workspace.path, 40).rest()
    return workbench.workspace.path / "workbench.duckdb.wal"


@pytest.mark.parametrize("share", [0.5, 0])
def test_a_cut_or_deleted_wal_is_counted_until_the_loss_is_accepted(diffset, workbench, wal, share):
    whole = wal.read_bytes()
    wal.write_bytes(whole[: int(len(whole) * share)]) if share else wal.unlink()

    said = diffset("report", "c", status=2).stderr
    missing = int(re.search(r"missing (\d+) of its 40 grades", said)[1])
    assert "nightly.zip" in said
    assert f"missing {missing} of its 40" in diffset("check", status=2).stdout
    assert "left as it is" in diffset("backup", "nightly.zip", status=2).stderr
    with pytest.raises(StorageError, match="missing"):
        state(workbench)

    diffset("check", "--accept-loss")
    assert len(state(workbench).events) == 40 - missing < 40


def test_putting_the_wal_or_a_backup_back_mends_it(diffset, workbench, wal, tmp_path):
    whole = wal.read_bytes()
    wal.write_bytes(whole[: len(whole) // 2])
    diffset("list", status=2)
    other = shutil.copytree(wal.parent, tmp_path / "other")

    wal.write_bytes(whole)
    assert len(state(workbench).events) == 40
    assert diffset("restore", "nightly.zip", "--workspace", other, "--json").json["left_behind"] > 0
    diffset("check", "--workspace", other)


@pytest.mark.parametrize(
    "command",
    ["check", "backup out.zip", "report c", "list", "queue c", "export c -o out", "bundle export c -o out"],
)
def test_a_command_outlasts_an_erasure_at_any_of_its_reads(diffset, tmp_path, monkeypatch, command):
    path, read = tmp_path / "diffset-workspace", BulkStore.rows
    with Workbench(tmp_path / "start") as start:
        create(start)
        answer(start, "labeller-a", ("q1", "top"), 2)

    def erase_before(step):
        """Whether the command read so many files."""
        shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(tmp_path / "start", path)
        reads = []

        def rows(store, kind, *more, **named):
            if kind in ("texts", "queries"):
                reads.append(kind)
                if len(reads) == step:
                    with Workbench(path) as other:
                        other.removal.erase(docs=["top"], queries=["q2"])
            return read(store, kind, *more, **named)

        with monkeypatch.context() as patch:
            patch.setattr(BulkStore, "rows", rows)
            assert "damaged" not in diffset(*command.split()).output
        if "out.zip" in command:
            assert (
                diffset("restore", "out.zip", "--workspace", f"new-{step}", "--json").json["warnings"] == []
            )
        return len(reads) >= step

    assert erase_before(1)
    step = 2
    while erase_before(step):
        step += 1
