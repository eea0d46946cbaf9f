"""A real server process and a real Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.forks import Forked

ROOT = Path(__file__).parents[2]
# The shell has no window to draw, so a tab costs about half as much in it.
BROWSERS = [
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
]
# Only a failing test waits this long, and a busy machine must not fail one.
TIMEOUT_SECONDS = 90
OFF_LOOPBACK = re.compile(r"^https?://(?!(127\.0\.0\.1|localhost)[:/])")


class Server:
    """`diffset ui` on a free loopback port, or `streamlit run app.py` with `script=True`.

    The first is forked with the libraries loaded, unless `fresh=True` asks for Python's own start and exit.
    """

    def __init__(self, workspace, folder, *, script=False, fresh=False, env=None):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.workspace = Path(workspace)
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"server-{self.port}.log"
        self.process = None
        self._fresh = fresh or script
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DIFFSET_")}
        self._env = {**inherited, "DIFFSET_WORKSPACE": str(workspace), **(env or {})}
        self._arguments = (
            ["streamlit", "run", str(ROOT / "app.py"), f"--server.port={self.port}", "--server.headless=true"]
            if script
            else ["judging", "ui", f"--port={self.port}", "--no-browser"]
        )

    def start(self):
        """Also starts it again after `kill`, on the same port."""
        place = {"cwd": self.log.parent, "env": self._env}
        with self.log.open("a") as log:
            if self._fresh:
                command = [sys.executable, "-m", *self._arguments]
                self.process = subprocess.Popen(command, **place, stdout=log, stderr=log)
            else:
                self.process = Forked(self._arguments, **place, log=self.log)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.05)
        pytest.fail(f"The server did not start:\n{self.log.read_text()}")

    def printed_link(self):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (found := re.search(r"running at (\S+)", self.log.read_text())):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found[1]

    def kill(self):
        """As `kill -9` does."""
        self.process.kill()
        self.process.wait()


@pytest.fixture
def serve(tmp_path):
    """`serve(workspace)` returns a running Server. A traceback in its log fails the test."""
    servers = []

    def start(workspace, **options):
        servers.append(Server(workspace, tmp_path, **options))
        return servers[-1].start()

    yield start
    for server in servers:
        server.kill()
    for server in servers:
        assert "Traceback" not in server.log.read_text(), server.log.read_text()


@pytest.fixture(scope="session")
def browser():
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if executable is None:
        missing = f"BROWSER TESTS DID NOT RUN: none of {', '.join(BROWSERS)} is on PATH."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=["--no-sandbox"])
        yield chromium
        chromium.close()


@pytest.fixture
def new_context(browser):
    """`new_context(**options)` is another person's browser. A request off loopback fails the test."""
    contexts, strays = [], []

    def stop(route):
        strays.append(route.request.url)
        route.abort()

    def create(**options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **options})
        context.set_default_timeout(TIMEOUT_SECONDS * 1000)
        context.route(OFF_LOOPBACK, stop)
        contexts.append(context)
        return context

    yield create
    for context in contexts:
        context.close()
    assert not strays, f"The page reached beyond this machine: {strays}"


@pytest.fixture
def page(new_context):
    """A tab. `page.context.new_page()` opens another in the same browser."""
    return new_context().new_page()
