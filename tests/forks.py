"""Real processes at little cost: each is forked from one that has done the imports."""

import multiprocessing
import os
import runpy
import sys

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "altair",
        "judging.cli.main",
        "judging.comparisons.adding",
        "judging.judgments.labelling",
        "judging.reports",
        "judging.workbench",
        "pandas",
        "pyarrow.parquet",
        "scipy.special",
        "starlette.applications",
        "streamlit.web.cli",
        "tests.processes.children",
        "uvicorn",
    ]
)


class Forked:
    """`python -m MODULE ARGUMENTS`, with as much of `Popen` as the tests use. It ends without `atexit`."""

    def __init__(self, arguments, *, cwd, env, log):
        self._process = CONTEXT.Process(target=_run_module, args=(arguments, cwd, env, log))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join()
        return self._process.exitcode


def _run_module(arguments, cwd, env, log):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    with log.open("a") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.argv = list(arguments)
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
