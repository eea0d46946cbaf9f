"""A command is killed, or interrupted, at one step after another of its writing."""

import shutil
import signal
import time
from pathlib import Path

import pytest

from judging import Workbench
from tests.example import read_qrels, write_qrels, write_run
from tests.processes import children
from tests.residue import files_with
from tests.small import BASE, DOCS, NEW, OLD, QUERIES, answer, contents_of, create, state

WORKSPACE = "diffset-workspace"
COMPARE = ["compare", "old.trec", "other.trec", "--qrels", "base.txt", "--name", "d"]
MOST_STOPS = 12


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """A workspace with one grade; and a file, a bundle and a backup that each hold more."""
    folder = tmp_path_factory.mktemp("start")
    write_run(folder / "old.trec", OLD)
    write_run(folder / "other.trec", NEW | {"q2": ["low"]})
    write_qrels(folder / "base.txt", BASE)
    write_qrels(folder / "grades.txt", {"q1": {"low": 1, "end": 0}, "q2": {"top": 3}})
    with Workbench(folder / WORKSPACE) as here, Workbench(tmp_path_factory.mktemp("away")) as away:
        create(here)
        answer(here, "labeller-a", ("q1", "top"), 2)
        create(away, "far", candidate=NEW | {"q1": ["low"]})
        away.labelling.record("far", {"q1": {"low": 1, "was": 0}}, labeller="labeller-b")
        away.bundles.export("far", folder / "far.diffset")
        away.upkeep.backup(folder / "far.zip")
    return folder


def holdings(folder):
    """What a user would find in the workspace, which has to be sound."""
    with Workbench(folder / WORKSPACE) as workbench:
        if not workbench.workspace.exists():
            return {}
        assert workbench.upkeep.check().problems == ()
        logs = {one.name: state(workbench, one.name).events for one in workbench.comparisons.list()}
        found = {
            name: sorted((one.labeller, one.pair, one.grade) for one in log) for name, log in logs.items()
        }
        return found | {"inputs": workbench.comparisons.stored_inputs()} if found else {}


@pytest.fixture
def stops(start, spawn, tmp_path):
    """Yields a folder for the command run whole, then one for each step that it was stopped at."""

    def run(arguments, signal_number=signal.SIGKILL, *, fresh=False):
        def attempt(step):
            left_out = shutil.ignore_patterns(WORKSPACE) if fresh else None
            folder = shutil.copytree(start, tmp_path / f"step-{step}", ignore=left_out)
            child = spawn(children.command_stopped_at, folder, arguments, step, signal_number)
            return folder, child.rest(), child.process.exitcode

        folder, [(status, output, steps)], _ = attempt(0)
        assert status == 0, output
        yield folder
        # The last steps are where the work is committed, so none of those is passed over.
        for step in {
            *range(1, steps, 2 * steps // MOST_STOPS + 1),
            *range(steps - MOST_STOPS + 1, steps + 1),
        }:
            if step > 0:
                folder, said, exit_code = attempt(step)
                if signal_number == signal.SIGKILL:
                    assert (said, exit_code) == ([], -signal.SIGKILL)
                else:
                    assert said[0][:2] == (2, "Error: Interrupted.\n")
                yield folder

    return run


@pytest.mark.parametrize(
    ("arguments", "fresh"),
    [
        (COMPARE, True),
        (COMPARE, False),
        (["grade", "c", "grades.txt", "--labeller", "labeller-b"], False),
        (["bundle", "import", "far.diffset"], False),
        (["restore", "far.zip"], False),
        (["rename", "c", "d"], False),
        (["delete", "c", "--yes"], False),
    ],
    ids=["first compare", "compare", "grade", "bundle import", "restore", "rename", "delete"],
)
def test_a_killed_command_did_all_or_nothing_and_can_be_repeated(
    start, stops, diffset, monkeypatch, arguments, fresh
):
    folders = stops(arguments, fresh=fresh)
    before, after = {} if fresh else holdings(start), holdings(next(folders))
    outcomes = set()
    for folder in folders:
        found = holdings(folder)
        assert found in (before, after), folder
        outcomes.add(found == after)
        if found == before:
            monkeypatch.chdir(folder)
            diffset(*arguments)
            assert holdings(folder) == after
    assert outcomes == {False, True}


def test_a_killed_erasure_has_not_begun_or_is_finished_by_the_next_command(start, stops):
    before, outcomes = holdings(start), set()
    for folder in stops(["erase", "--doc", "top", "--query", "q2", "--yes"]):
        assert holdings(folder) == before
        with Workbench(folder / WORKSPACE) as workbench:
            (row,) = state(workbench).contents.rows([("q2", "top")])
        erased = row.text != DOCS["top"]
        assert (row.query_text != QUERIES["q2"]) == erased
        assert bool(files_with(DOCS["top"], folder / WORKSPACE)) != erased
        outcomes.add(erased)
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("arguments", "is_whole"),
    [
        (["export", "c", "-o", "out"], lambda path: read_qrels(path) == {"q1": {"top": 2}}),
        (
            ["bundle", "export", "c", "-o", "out"],
            lambda path: Workbench(f"{path}-in").bundles.merge(path).added,
        ),
        (["backup", "out"], lambda path: Workbench(f"{path}-in").upkeep.restore(path).events),
    ],
    ids=["export", "bundle export", "backup"],
)
def test_a_killed_export_leaves_a_whole_file_or_none(start, stops, arguments, is_whole):
    before, outcomes = holdings(start), []
    for folder in stops(arguments):
        outcomes.append((folder / "out").exists())
        assert not outcomes[-1] or is_whole(folder / "out")
        assert holdings(folder) == before
        if outcomes[-1] and arguments[0] == "export":
            assert (folder / "out.manifest.json").exists()
    assert set(outcomes[1:]) == {False, True}


@pytest.mark.parametrize("fresh", [False, True])
def test_ctrl_c_during_compare_leaves_the_workspace_as_it_was(start, stops, fresh):
    folders = stops(COMPARE, signal.SIGINT, fresh=fresh)
    before, after = {} if fresh else holdings(start), holdings(next(folders))
    untouched = 0
    for folder in folders:
        assert holdings(folder) in (before, after), folder
        if fresh:
            untouched += not (folder / WORKSPACE).exists()
        else:
            untouched += contents_of(folder).keys() == contents_of(start).keys()
    assert untouched >= 3


def test_check_clears_a_killed_import_s_drafts_but_not_a_running_one_s(start, spawn, tmp_path):
    folder = shutil.copytree(start, tmp_path / "copy")
    child = spawn(children.hold_drafts, folder / WORKSPACE)
    child.receive()
    assert list(folder.glob(f"{WORKSPACE}/.*.partial/*.parquet"))
    with Workbench(folder / WORKSPACE) as workbench:
        assert workbench.upkeep.check().cleared == 0
        child.process.kill()
        child.rest()
        assert workbench.upkeep.check().cleared == 1
    assert contents_of(folder).keys() == contents_of(start).keys()


def test_every_acknowledged_grade_outlives_a_kill_at_any_moment(start, spawn, tmp_path):
    workspace = Path(shutil.copytree(start / WORKSPACE, tmp_path / WORKSPACE))
    acknowledged, kills = [], 8
    for turn in range(kills):
        child = spawn(children.grade_for_ever, workspace, "labeller-b")
        acknowledged.append(child.receive())
        time.sleep(0.013 * turn)
        child.process.kill()
        acknowledged += child.rest()

    with Workbench(workspace) as workbench, workbench.workspace.database.transaction() as connection:
        rows = connection.execute(
            "SELECT request_id FROM events WHERE labeller = 'labeller-b' ORDER BY position"
        )
        stored = [request_id for (request_id,) in rows.fetchall()]
    assert [request_id for request_id in stored if request_id in acknowledged] == acknowledged
    assert len(stored) <= len(acknowledged) + kills
    holdings(tmp_path)
