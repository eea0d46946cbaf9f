"""What the tests' child processes do. Each function talks to its test through a pipe."""

import ctypes
import itertools
import os
import resource
import signal
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import duckdb
from click.testing import CliRunner

from judging import ERRORS, Workbench
from judging.cli.main import main
from tests.small import state

# Where files and transactions are begun and finished.
_WRITERS = {
    "atomic.py": None,
    "database.py": {"transaction", "closed"},
    "bulk.py": {"add", "published"},
    "events.py": {"append"},
    "comparisons.py": {"insert", "update"},
    "inputs.py": {"insert"},
    "cleanup.py": {"finish", "_rewrite"},
    "removal.py": None,
    "schema.py": {"_apply"},
}


def _run(folder, arguments):
    os.chdir(folder)
    os.environ.pop("DIFFSET_WORKSPACE", None)
    result = CliRunner().invoke(main, [str(argument) for argument in arguments])
    return result.exit_code, result.output


def command_stopped_at(pipe, folder, arguments, step, signal_number):
    """Runs a command, which gets the signal on its `step`th way into or out of a function that writes.

    If it lives, it sends its exit status, its output and its number of steps.
    """
    steps = itertools.count(1)
    # A shell's background job starts with Ctrl+C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def watch(frame, event, _):
        code = frame.f_code
        if event in ("call", "return") and f"{os.sep}storage{os.sep}" in code.co_filename:
            names = _WRITERS.get(code.co_filename.rpartition(os.sep)[2], ())
            if (names is None or code.co_name in names) and next(steps) == step:
                os.kill(os.getpid(), signal_number)

    sys.setprofile(watch)
    outcome = _run(folder, arguments)
    sys.setprofile(None)
    pipe.send((*outcome, next(steps) - 1))


def _fill_disk(room):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))


def command_with_room(pipe, folder, arguments, room):
    """No file can grow past `room` bytes."""
    _fill_disk(room)
    pipe.send(_run(folder, arguments))


def _obey_permissions():
    """Root ignores a file's mode, until it gives up its capabilities."""
    if os.geteuid() == 0:
        version_and_pid, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_and_pid, none) == 0


def commands_as_a_user(pipe, folder):
    _obey_permissions()
    while arguments := pipe.recv():
        pipe.send(_run(folder, arguments))


def _entries(workbench):
    tokens = itertools.cycle(list(state(workbench).contents.pair_by_token))
    return ({"id": uuid.uuid4().hex, "kind": "grade", "pair": token, "grade": 1} for token in tokens)


def grade_for_ever(pipe, workspace, labeller):
    """Sends each request id once it is acknowledged."""
    workbench = Workbench(workspace)
    for entry in _entries(workbench):
        pipe.send(workbench.labelling.submit("c", labeller, [entry]).saved[0])


def grade_until_the_disk_is_full(pipe, workspace):
    """Then makes room, and tries the same grade again, as a running app would."""
    with Workbench(workspace) as workbench:
        entries, saved = _entries(workbench), []
        _fill_disk(4_000)
        for entry in itertools.islice(entries, 1_000):
            try:
                saved += workbench.labelling.submit("c", "labeller-a", [entry]).saved
            except ERRORS as error:
                _fill_disk(resource.RLIM_INFINITY)
                pipe.send((saved, str(error), workbench.labelling.submit("c", "labeller-a", [entry]).saved))
                return


def grade_in_threads(pipe, workspace, labellers, count):
    """Starts when told. Sends every entry twice, and at the end what each labeller was told is saved."""
    ready = threading.Barrier(len(labellers))

    def work(labeller):
        ready.wait()
        saved = []
        for number in range(count):
            card = workbench.labelling.hand_out("c", labeller).cards[0]
            entry = {"id": uuid.uuid4().hex, "kind": "grade", "pair": card.pair, "grade": number % 4}
            for _ in range(2):
                assert workbench.labelling.submit("c", labeller, [entry]).saved == (entry["id"],)
            saved.append((entry["id"], labeller, card.pair, entry["grade"]))
        return saved

    with Workbench(workspace) as workbench, ThreadPoolExecutor(len(labellers)) as threads:
        pipe.recv()
        pipe.send([one for saved in threads.map(work, labellers) for one in saved])


def hold_database(pipe, path):
    """As the DuckDB shell does."""
    with duckdb.connect(str(path)):
        pipe.send("holding")
        pipe.recv()


def hold_drafts(pipe, workspace):
    """As an import does, between reading a run and saving the comparison."""
    with Workbench(workspace).workspace.bulk.staging() as staging:
        staging.add("run", [("q1", "unsaved")])
        pipe.send("holding")
        pipe.recv()


def write_and_die(pipe, path, sql):
    """Leaves the change in the .wal."""
    connection = duckdb.connect(str(path))
    connection.execute(sql)
    os._exit(0)


def grade_and_die(pipe, workspace, count):
    """Leaves the grades in the .wal."""
    workbench = Workbench(workspace)
    for entry in itertools.islice(_entries(workbench), count):
        assert workbench.labelling.submit("c", "labeller-b", [entry]).saved
    os._exit(0)
