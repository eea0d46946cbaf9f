"""Several processes on one workspace."""

from judging import Workbench
from tests.processes import children
from tests.small import create, state


def test_processes_and_threads_grade_at_once(diffset, example, workbench, spawn):
    diffset("compare", *example.arguments, "--name", "c")
    team = [[f"{process}-{thread}" for thread in range(3)] for process in "abcd"]
    workers = [spawn(children.grade_in_threads, workbench.workspace.path, names, 8) for names in team]
    for worker in workers:
        worker.send()
    told = [saved for worker in workers for saved in worker.receive()]

    now = state(workbench)
    logged = [(one.request_id, one.labeller, now.contents.token(one.pair), one.grade) for one in now.events]
    assert sorted(logged) == sorted(told)
    assert len(now.standings) == len(logged) == 4 * 3 * 8
    diffset("check")


def test_a_backup_made_during_grading_holds_every_grade_until_then(workbench, spawn, tmp_path):
    create(workbench)
    child = spawn(children.grade_for_ever, workbench.workspace.path, "labeller-b")
    before = [child.receive() for _ in range(5)]
    backup = workbench.upkeep.backup(tmp_path)

    with Workbench(tmp_path / "copy") as copy:
        copy.upkeep.restore(backup.path)
        saved = [event.request_id for event in state(copy).events]
    assert len(saved) == backup.events >= 5
    # The child goes on, past the backup.
    assert [*before, *(child.receive() for _ in range(len(saved)))][: len(saved)] == saved


def test_a_restore_during_grading_loses_no_grade(workbench, spawn, tmp_path):
    create(workbench)
    backup = workbench.upkeep.backup(tmp_path)
    child = spawn(children.grade_for_ever, workbench.workspace.path, "labeller-b")
    acknowledged = [child.receive() for _ in range(5)]
    restored = workbench.upkeep.restore(backup.path)
    acknowledged += [child.receive() for _ in range(restored.left_behind)]
    child.process.kill()
    acknowledged += child.rest()

    with Workbench(tmp_path / "kept") as kept:
        kept.upkeep.restore(restored.kept)
        earlier, later = ([event.request_id for event in state(one).events] for one in (kept, workbench))
    assert len(earlier) == restored.left_behind >= 5
    assert later
    assert [*earlier, *later][: len(acknowledged)] == acknowledged
    assert workbench.upkeep.check().problems == ()
