"""Starts the app's server in this process."""

import errno
import os
import socket
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from judging.errors import JudgingError
from judging.ui import access

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8501
DEFAULT_URL = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"

_SERVER = Path(__file__).with_name("server.py")
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def print_link(link: str) -> None:
    print(f"Diffset is running at {link}\nPress Ctrl+C to stop it.", flush=True)


def serve(
    workspace: Path,
    *,
    port: int | None,
    host: str = DEFAULT_HOST,
    open_browser: bool = True,
    path: str = "",
    announce: Callable[[str], None] = print_link,
) -> None:
    """Blocks until the server is stopped. Once it listens, `announce` gets the engineer's link to `path`."""
    access.check_address(host)
    port = choose_port(host, port)
    os.environ["DIFFSET_WORKSPACE"] = str(workspace.expanduser().absolute())
    _greet(host, port, path, open_browser, announce)

    from streamlit.web import cli

    flags = [f"--server.address={host}", f"--server.port={port}", "--server.headless=true"]
    with suppress(click.Abort):
        cli.main(["run", str(_SERVER), *flags], prog_name="streamlit", standalone_mode=False)


def join_streamlit_run() -> None:
    """Does for `streamlit run app.py` what `serve` does for the commands."""
    import streamlit as st

    host = st.get_option("server.address")
    try:
        access.check_address(host)
        _greet(
            host or "::", st.get_option("server.port"), "", not st.get_option("server.headless"), print_link
        )
    except JudgingError as error:
        raise SystemExit(f"Error: {error}") from None


def address_of(host: str = DEFAULT_HOST, port: int = DEFAULT_PORT) -> str:
    """With the path and the TLS that Streamlit's own configuration gives the app."""
    import streamlit as st

    path = os.environ.get("STREAMLIT_SERVER_BASE_URL_PATH") or st.get_option("server.baseUrlPath")
    secure = os.environ.get("STREAMLIT_SERVER_SSL_CERT_FILE") or st.get_option("server.sslCertFile")
    place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return f"{'https' if secure else 'http'}://{place}/{path.strip('/')}".rstrip("/")


def _greet(host: str, port: int, path: str, open_browser: bool, announce: Callable[[str], None]) -> None:
    local = _EVERY_ADDRESS.get(host, host)
    # Checked now, since the thread could only fail in silence.
    access.engineer_link(access.base_url(DEFAULT_URL))

    def once_listening() -> None:
        _wait_until_listening(local, port)
        link = access.engineer_link(access.base_url(address_of(local, port)), path)
        announce(link)
        if open_browser:
            webbrowser.open(link)

    threading.Thread(target=once_listening, daemon=True).start()


def choose_port(host: str, wanted: int | None) -> int:
    """The wanted port. With none, the default or the next free one, so that a restart finds its old tabs."""
    for port in range(DEFAULT_PORT, DEFAULT_PORT + 100) if wanted is None else [wanted]:
        try:
            with socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            ):
                return port
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise JudgingError(
                    f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port."
                ) from error
    raise JudgingError(f"Port {port} is taken. Stop the program that uses it, or choose another with --port.")


def _wait_until_listening(host: str, port: int) -> None:
    while True:
        try:
            with socket.create_connection((host, port), timeout=1):
                return
        except OSError:
            time.sleep(0.05)
