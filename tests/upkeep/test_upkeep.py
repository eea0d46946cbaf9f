import json
import shutil
import zipfile
from pathlib import Path

import pytest

from judging import Workbench
from tests.small import NEW, answer, contents_of, create, state

TOP, LOW = ("q1", "top"), ("q1", "low")


@pytest.fixture
def workspace(workbench):
    create(workbench)
    answer(workbench, "labeller-a", TOP, 2)
    answer(workbench, "labeller-a", LOW, 1)
    workbench.close()
    return workbench.workspace


def bulk_file(workspace, kind):
    return min(workspace.bulk.folder.glob(f"{kind}-*"))


def run_sql(workspace, sql):
    with workspace.database.transaction() as connection:
        connection.execute(sql)
    workspace.close()


def overwrite(path, start, length):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * length)


DAMAGE = {
    "missing file": (lambda w: bulk_file(w, "texts").unlink(), "is missing. It is needed by c."),
    "cut file": (lambda w: bulk_file(w, "pool").write_bytes(b"PAR1"), "does not match its hash"),
    "swapped file": (
        lambda w: shutil.copy(max(w.bulk.folder.glob("run-*")), bulk_file(w, "run")),
        "does not match",
    ),
    "removed event": (lambda w: run_sql(w, "DELETE FROM events WHERE position = 1"), "has a gap"),
    "altered grade": (lambda w: run_sql(w, "UPDATE events SET grade = 8"), "is not on the scale"),
    "altered kind": (lambda w: run_sql(w, "UPDATE events SET kind = 'x'"), "event 1 has 'x' as its kind"),
    "removed comparison": (lambda w: run_sql(w, "DELETE FROM comparisons"), "is gone"),
    "other settings": (
        lambda w: run_sql(w, "UPDATE comparisons SET settings = '{}'"),
        "settings cannot be read",
    ),
    "broken settings": (lambda w: run_sql(w, "UPDATE comparisons SET settings = '{'"), "cannot be read"),
    "database header": (lambda w: overwrite(w.database.path, 0, 20), "is damaged"),
    "database blocks": (lambda w: overwrite(w.database.path, 20_000, 3_000_000), "is damaged"),
    "cut database": (
        lambda w: w.database.path.write_bytes(w.database.path.read_bytes()[:20_000]),
        "is damaged",
    ),
    "empty database": (lambda w: w.database.path.write_bytes(b""), "is damaged"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_check_finds_damage_and_restore_mends_it(diffset, workbench, workspace, name):
    damage, message = DAMAGE[name]
    assert "No damage in 1 comparison, 2 logged events and 6 data files." in diffset("check").stdout
    diffset("backup", "good.zip")
    damage(workspace)

    assert message in diffset("check", status=2).stdout
    assert diffset("check", "--json", status=2).json["ok"] is False
    assert "earlier good.zip was left as it is" in diffset("backup", "good.zip", status=2).stderr
    assert Path(diffset("restore", "good.zip", "--json").json["kept"]).exists()
    diffset("check")
    assert state(workbench).graded == {"q1": {"top": 2, "low": 1}}


def test_check_reads_every_block_of_the_database(diffset, workbench, workspace):
    with workspace.database.transaction() as connection:
        blocks = connection.execute(
            "SELECT DISTINCT block_id FROM pragma_storage_info('events') WHERE block_id >= 0"
        ).fetchall()
    workspace.close()
    overwrite(workspace.database.path, 3 * 4096 + blocks[0][0] * 2**18 + 100, 4)
    assert "is damaged" in diffset("check", status=2).stdout


def test_a_damaged_workspace_s_grades_are_still_backed_up(diffset, workbench, workspace):
    texts = bulk_file(workspace, "texts")
    whole = texts.read_bytes()
    texts.write_bytes(b"")
    assert texts.name in diffset("backup", "hurt.zip", status=2).stderr
    assert "made of a damaged workspace" in diffset("restore", "hurt.zip", "--workspace", "other").stderr

    texts.write_bytes(whole)
    assert diffset("restore", "hurt.zip", "--json").json["warnings"] == []
    diffset("check")


def test_what_a_restore_replaces_can_be_brought_back(diffset, workbench, workspace, tmp_path):
    backup = diffset("backup", "--json").json["path"]
    answer(workbench, "labeller-b", ("q2", "top"), 3)
    create(workbench, "later", candidate=NEW | {"q1": ["low"]})

    restored = diffset("restore", backup, "--json").json
    assert restored["left_behind"] == 1
    assert restored["kept"] in restored["warnings"][0]
    assert [one.name for one in workbench.comparisons.list()] == ["c"]
    # This workbench stayed open, as the app's does.
    assert state(workbench).graded == {"q1": {"top": 2, "low": 1}}
    answer(workbench, "labeller-b", ("q2", "low"), 0)

    diffset("restore", restored["kept"], "--workspace", "aside")
    diffset("bundle", "export", "c", "-o", "c.diffset", "--workspace", "aside")
    diffset("bundle", "import", "c.diffset")
    assert state(workbench).graded["q2"] == {"top": 3, "low": 0}
    with Workbench(tmp_path / "aside") as aside:
        assert state(aside, "later").contents.diff.differing == 2


def test_an_open_workbench_sees_a_restored_log_that_ends_alike(workbench, workspace, tmp_path):
    """Merges can give two logs the same length and the same last event."""
    with Workbench(tmp_path / "twin") as twin, Workbench(tmp_path / "third") as third:
        twin.upkeep.restore(workbench.upkeep.backup(tmp_path).path)
        create(third)
        answer(third, "labeller-c", ("q2", "low"), 1)
        for one, grade in ((workbench, 0), (twin, 3)):
            answer(one, "labeller-b", ("q2", "top"), grade)
            one.bundles.merge(third.bundles.export("c", tmp_path).path)
        with Workbench(workspace.path) as other:
            other.upkeep.restore(twin.upkeep.backup(tmp_path).path)
    assert state(workbench).graded["q2"] == {"top": 3, "low": 1}


def rezipped(source, target, change):
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members.pop("diffset-backup.json"))
    change(header["files"], members)
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in {"diffset-backup.json": json.dumps(header), **members}.items():
            archive.writestr(name, content)
    return target


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda files, members: members.update({"workbench.duckdb": b"other"}), "does not match its hash"),
        (lambda files, members: members.popitem(), "is missing"),
        (lambda files, members: files.update({"../outside": ""}), "does not list a workspace's files"),
    ],
)
def test_a_bad_backup_changes_nothing(diffset, workspace, tmp_path, change, message):
    bad = rezipped(diffset("backup", "--json").json["path"], "bad.zip", change)
    before = contents_of(tmp_path)
    assert message in diffset("restore", bad, status=2).stderr
    diffset("restore", bad, "--workspace", "new/folder", status=2)
    assert contents_of(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_a_backup_or_bundle_overwrites_only_its_own_kind(diffset, workspace, tmp_path):
    (tmp_path / "qrels.txt").write_text("q1 0 top 2\n")
    for _ in range(2):
        diffset("backup", "nightly.zip")
        diffset("bundle", "export", "c", "-o", "c.diffset")
    before = contents_of(tmp_path)
    for name in ("qrels.txt", workspace.database.path):
        assert "is not a Diffset backup" in diffset("backup", name, status=2).stderr
    assert "is not a Diffset bundle" in diffset("bundle", "export", "c", "-o", "nightly.zip", status=2).stderr
    assert "Give it to `diffset restore`" in diffset("bundle", "import", "nightly.zip", status=2).stderr
    assert "Give it to `diffset bundle import`" in diffset("restore", "c.diffset", status=2).stderr
    assert contents_of(tmp_path) == before


@pytest.mark.parametrize("verb", ["backup", "check"])
def test_a_mistyped_workspace_is_not_created(diffset, tmp_path, verb):
    assert "There is no workspace" in diffset(verb, status=2).stderr
    assert not list(tmp_path.iterdir())
