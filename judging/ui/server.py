"""The web application: Streamlit's pages, the grading route, and a guard before both."""

import gc
import secrets
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

# Before any page runs: altair takes pandas from sys.modules, where another page's thread may leave it half loaded.
import pandas  # noqa: F401
import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from judging.ui import access, accounts, forms, uploads
from judging.ui.grader import route

# A save lets go of the interpreter a dozen times. While a page or a plan computes, it waits this long for each turn.
sys.setswitchinterval(0.0005)
# More often than in a command, since a closed tab's results are freed only by a collection.
gc.set_threshold(50_000)

SCRIPT = Path(__file__).with_name("main.py")

_LOCAL_ONLY = (
    f"Without {access.SECRET_VARIABLE}, Diffset answers only its own machine, at 127.0.0.1 or localhost, and only "
    "the account that started it. Anyone else needs a link with a key, from an app that has a secret.\n"
)


def local_unless_secret(app: ASGIApp) -> ASGIApp:
    """Holds whatever the server listens on. The Host header gives away a proxy, and DNS rebinding."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or access.secret() or _is_local(HTTPConnection(scope)):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(_LOCAL_ONLY, 403)(scope, receive, send)

    return guarded


def own_origin_only(app: ASGIApp) -> ASGIApp:
    """Streamlit refuses another site's socket too, but first asks an outside service for this machine's address."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket" and _is_foreign(HTTPConnection(scope)):
            await send({"type": "websocket.close", "code": 1008})
        else:
            await app(scope, receive, send)

    return guarded


def no_referrer_abroad(app: ASGIApp) -> ASGIApp:
    """A page's address holds its link's key, and a picture's host has no need of even the app's name."""

    async def marked(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Referrer-Policy"] = "same-origin"
            await send(message)

        await app(scope, receive, sending)

    return marked


def naming_the_browser(app: ASGIApp) -> ASGIApp:
    """The cookie by which forms find their values again after a reload. It lets nobody in."""

    async def named(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start" and forms.COOKIE not in HTTPConnection(scope).cookies:
                headers = MutableHeaders(scope=message)
                # Pages only, since a proxy may hand one copy of a script to everyone.
                if headers.get("content-type", "").startswith("text/html"):
                    cookie = f"{forms.COOKIE}={secrets.token_urlsafe()}; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        await app(scope, receive, sending)

    return named


def _is_foreign(connection: HTTPConnection) -> bool:
    origin = connection.headers.get("origin")
    if origin is None:
        return False
    allowed = [
        "localhost",
        "127.0.0.1",
        st.get_option("browser.serverAddress"),
        *st.get_option("server.corsAllowedOrigins"),
    ]
    try:
        hosts = {urlsplit(one if "://" in one else f"//{one}").hostname for one in allowed} - {None}
        named = urlsplit(origin)
        return named.netloc != connection.headers.get("host") and named.hostname not in hosts
    except ValueError:
        return True


def _is_local(connection: HTTPConnection) -> bool:
    client, server = connection.client, connection.scope.get("server")
    # Uvicorn lets this header stand in for the client's address, and so for its account.
    if client is None or server is None or "x-forwarded-for" in connection.headers:
        return False
    on_loopback = access.is_loopback(client.host) and access.is_loopback(connection.url.hostname)
    return on_loopback and accounts.is_own(client, server)


@asynccontextmanager
async def _leaving_no_uploads(_: st.App) -> AsyncIterator[None]:
    """Uvicorn ends by raising again the signal that stopped it, so Python's own tidying at exit never runs."""
    hang_up = getattr(signal, "SIGHUP", None)
    if (
        hang_up
        and signal.getsignal(hang_up) == signal.SIG_DFL
        and threading.current_thread() is threading.main_thread()
    ):
        # Closing the terminal would end the process on the spot.
        signal.signal(hang_up, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        yield
    finally:
        uploads.remove_all()


def parts() -> dict[str, Any]:
    """The arguments of `st.App`. `streamlit run` looks for that call in the very file that it is given."""
    base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
    posts = {route.PATH: route.grade, forms.TYPED_PATH: forms.take_typed}
    return {
        "script_path": SCRIPT,
        "lifespan": _leaving_no_uploads,
        "routes": [Route(f"{base}/{path}", handler, methods=["POST"]) for path, handler in posts.items()],
        "middleware": [
            Middleware(own_origin_only),
            Middleware(local_unless_secret),
            Middleware(no_referrer_abroad),
            Middleware(naming_the_browser),
        ],
    }


app = st.App(**parts())
