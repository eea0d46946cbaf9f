import asyncio
import os
import socket

import httpx
import pytest

from judging.ui import launch, server
from tests.browser.conftest import serve  # noqa: F401


@pytest.mark.parametrize(
    ("origin", "admitted"),
    [
        ("http://machine:8501", True),
        ("http://localhost:3000", True),
        ("https://other.example", False),
        ("http://machine:8502", False),
        ("null", False),
        ("http://[", False),
    ],
)
def test_a_foreign_socket_never_reaches_streamlit(origin, admitted):
    reached = []

    async def note(*arguments):
        reached.append(len(arguments) == 3)

    scope = {"type": "websocket", "headers": [(b"origin", origin.encode()), (b"host", b"machine:8501")]}
    asyncio.run(server.own_origin_only(note)(scope, None, note))
    assert reached == [admitted]


def test_the_printed_link_opens_under_a_base_path(tmp_path, serve):  # noqa: F811
    running = serve(tmp_path, env={"STREAMLIT_SERVER_BASE_URL_PATH": "/tools/diffset/"})
    link = running.printed_link()
    assert link == f"{running.url}/tools/diffset/"
    assert httpx.get(link).status_code == 200


def test_the_address_follows_streamlits_tls(monkeypatch):
    monkeypatch.setenv("STREAMLIT_SERVER_SSL_CERT_FILE", "certificate.pem")
    assert launch.address_of("::1", 8443) == "https://[::1]:8443"


def test_another_account_is_refused(tmp_path, serve):  # noqa: F811
    running = serve(tmp_path)
    assert httpx.get(running.url).status_code == 200
    assert httpx.get(running.url, headers={"X-Forwarded-For": "127.0.0.1"}).status_code == 403
    if os.geteuid():
        pytest.skip("Only root can act as another account.")
    os.seteuid(65534)
    try:
        theirs = socket.socket()
    finally:
        os.seteuid(0)
    with theirs:
        theirs.connect(("127.0.0.1", running.port))
        theirs.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert theirs.recv(100).startswith(b"HTTP/1.1 403")
