import compileall
import json
import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from threadpoolctl import threadpool_limits

from judging import Workbench
from judging.cli.main import main
from tests.example import reference_example

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

SLOW_FOLDERS = [Path(__file__).parent / name for name in ("browser", "docs", "oracle", "processes")]
SLOW_FIXTURES = {"serve", "workbench"}


def pytest_configure(config):
    # A worker has one core, on which a second thread only spins. This process has loaded numpy already.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    threadpool_limits(1)
    # Under PYTHONDONTWRITEBYTECODE, every run would compile the tests anew, and each of its processes the source.
    sys.dont_write_bytecode = False
    if not hasattr(config, "workerinput"):
        for package in ("diffset", "judging", "storage"):
            compileall.compile_dir(config.rootpath / package, quiet=2)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or any(map(item.path.is_relative_to, SLOW_FOLDERS)):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def diffset(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit status. With --json, `.json` is the output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DIFFSET_WORKSPACE", raising=False)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], prog_name="diffset")
        assert result.exit_code == status, result.output
        assert "Error: Unexpected" not in result.stderr, result.stderr
        if "--json" in arguments and result.stdout:
            result.json = json.loads(result.stdout)
        return result

    return run


@pytest.fixture
def workbench(tmp_path):
    """On the workspace that the `diffset` fixture uses."""
    with Workbench(tmp_path / "diffset-workspace") as opened:
        yield opened


@pytest.fixture
def example(tmp_path):
    return reference_example(tmp_path / "example")
