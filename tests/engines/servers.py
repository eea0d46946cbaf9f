"""Real engines, each started on a free loopback port with a data folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

MEILISEARCH_KEY = "a-master-key-for-tests-only"
POSTGRES_PASSWORD = "p@ss/w:rd#1"
# PostgreSQL and OpenSearch refuse to run as root.
_UNPRIVILEGED = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}


def program(name):
    """From $DIFFSET_TEST_SERVERS/bin, the path, or where Debian keeps PostgreSQL."""
    installed = (
        [Path(os.environ["DIFFSET_TEST_SERVERS"], "bin")] if os.environ.get("DIFFSET_TEST_SERVERS") else []
    )
    folders = [*installed, *os.get_exec_path(), *Path("/usr/lib/postgresql").glob("*/bin")]
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return Path(found)
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(
        f"{name} is not installed, so that engine is not tested for real. Run `make test-engines`."
    )


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _data_folder():
    with tempfile.TemporaryDirectory(prefix="diffset-engine-") as folder:
        if _UNPRIVILEGED:
            shutil.chown(folder, **_UNPRIVILEGED)
        yield Path(folder)


def until(ready, seconds=60):
    deadline = time.monotonic() + seconds
    while not ready():
        assert time.monotonic() < deadline, "Timed out."
        time.sleep(0.05)


@contextmanager
def _running(command, folder, ready, seconds=60, **how):
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **how)

    def is_up():
        assert server.poll() is None, log.read_text()[-3000:]
        return ready()

    try:
        until(is_up, seconds)
        yield
    finally:
        server.send_signal(signal.SIGINT if "postgres" in str(command[0]) else signal.SIGTERM)
        server.wait()


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


@contextmanager
def meilisearch():
    address = f"127.0.0.1:{_free_port()}"
    command = [
        program("meilisearch"),
        "--http-addr",
        address,
        "--no-analytics",
        "--master-key",
        MEILISEARCH_KEY,
    ]
    with _data_folder() as folder, _running(command, folder, lambda: _answers(f"http://{address}/health")):
        yield f"http://{address}"


@contextmanager
def postgres():
    """Yields the port. The user is `owner`."""
    programs, port = program("initdb").resolve().parent, _free_port()
    with _data_folder() as folder:
        (folder / "password").write_text(POSTGRES_PASSWORD)
        setup = [
            "-D",
            "data",
            "-U",
            "owner",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(
            [programs / "initdb", *setup], cwd=folder, check=True, capture_output=True, **_UNPRIVILEGED
        )
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        check = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with _running(command, folder, lambda: subprocess.run(check).returncode == 0, **_UNPRIVILEGED):
            yield port


@contextmanager
def opensearch():
    """As conda-forge packages it."""
    prefix, port = Path(os.environ.get("DIFFSET_TEST_SERVERS", "")), _free_port()
    if not (prefix / "libexec/opensearch").exists():
        pytest.skip("OpenSearch is tested for real by `make test-opensearch`.")
    with _data_folder() as folder:
        home = folder / "home"
        # It writes into its own home, so it gets a copy.
        shutil.copytree(prefix / "libexec/opensearch", home, ignore=shutil.ignore_patterns("data", "logs"))
        for name in ("plugins", "extensions", "logs"):
            (home / name).mkdir(exist_ok=True)
        for path in (home, *home.rglob("*")) if _UNPRIVILEGED else ():
            shutil.chown(path, **_UNPRIVILEGED)
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": _free_port(),
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        java = {"OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"), "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m"}
        command = [home / "bin/opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
        url = f"http://127.0.0.1:{port}"
        with _running(
            command,
            folder,
            lambda: _answers(f"{url}/_cluster/health"),
            900,
            env=os.environ | java,
            **_UNPRIVILEGED,
        ):
            yield url


@contextmanager
def solr():
    """As conda-forge packages it. Yields the URL of an empty core."""
    prefix, port = Path(os.environ.get("DIFFSET_TEST_SERVERS", "")), _free_port()
    if not (program := prefix / "libexec/apache-solr").exists():
        pytest.skip("Solr is tested for real by `make test-solr`.")
    with _data_folder() as folder:
        shutil.copytree(program / "server/solr/configsets/_default", folder / "products")
        (folder / "products/core.properties").touch()
        for path in folder.rglob("*") if _UNPRIVILEGED else ():
            shutil.chown(path, **_UNPRIVILEGED)
        settings = {
            "SOLR_JAVA_HOME": prefix / "lib/jvm",
            "SOLR_LOGS_DIR": folder / "logs",
            "SOLR_PID_DIR": folder,
            "STOP_PORT": _free_port(),
        }
        command = [
            program / "bin/solr",
            "start",
            "-f",
            "--user-managed",
            "-p",
            str(port),
            "--solr-home",
            folder,
        ]
        url = f"http://127.0.0.1:{port}/solr/products"
        environment = os.environ | {name: str(value) for name, value in settings.items()}
        with _running(
            command, folder, lambda: _answers(f"{url}/select?q=*:*"), 600, env=environment, **_UNPRIVILEGED
        ):
            yield url
