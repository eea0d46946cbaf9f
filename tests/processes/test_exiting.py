"""Python exits while daemon threads, as Streamlit's pages are, work in DuckDB."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys, threading
from storage.workspace.folder import Workspace

workspace = Workspace(sys.argv[1])
with workspace.bulk.staging() as staging:
    run = staging.add("run", [(str(number), "a") for number in range(100)])
    with staging.published():
        pass

def read_a_file():
    list(workspace.bulk.rows("run", run))

def query():
    with workspace.database.transaction() as connection:
        connection.execute("SELECT count(*) FROM events").fetchall()

def reopen():
    query()
    workspace.close()

def repeat(work):
    work()
    busy.release()
    while True:
        work()

busy, jobs = threading.Semaphore(0), [read_a_file, read_a_file, query, reopen]
for work in jobs:
    threading.Thread(target=repeat, args=(work,), daemon=True).start()
    busy.acquire()
"""


@pytest.mark.slow
def test_the_process_ends_cleanly_and_its_database_is_closed(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert not list(tmp_path.glob("*.wal"))
