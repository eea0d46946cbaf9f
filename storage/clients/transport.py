"""HTTP for engines and model servers alike: every reply has a deadline and a size limit."""

import re
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from storage.formats.limits import MB

_CONNECT_SECONDS = 10


class TooLargeError(Exception):
    """The reply passed the limit, and the rest of it was not read."""


class Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytearray
    milliseconds: float

    @property
    def start(self) -> str:
        """Enough of the body to tell what went wrong."""
        return self.body[:100_000].decode(errors="replace")

    @property
    def pause(self) -> float | None:
        """The seconds that the server asks for. It gives milliseconds, seconds or a date."""
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := self.headers.get(name, "").strip()):
                return float(value) * unit
        with suppress(ValueError, OverflowError):
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
        # Google's servers give it in the body.
        delay = re.search(r'"retryDelay"\s*:\s*"([0-9]{1,12}(?:\.[0-9]+)?)s"', self.start)
        return float(delay[1]) if delay else None


class Transport:
    """Unlike httpx's client, it follows no redirect, finds no proxy, keeps no cookie and logs no URL."""

    def __init__(self, tls: ssl.SSLContext | None = None, proxy: str | None = None) -> None:
        self._tls, self._proxy = tls or httpx.create_ssl_context(), proxy
        self._all: list[_Connection] = []
        self._idle: dict[object, list[_Connection]] = {}

    def send(self, request: httpx.Request, seconds: float, max_mb: float) -> Reply:
        """Raises `TooLargeError` or one of httpx's errors. Its timeout stands for the whole exchange."""
        idle = self._idle.setdefault((request.url.scheme, request.url.netloc), [])
        try:
            connection = idle.pop()
        except IndexError:
            self._all.append(connection := _Connection(self._tls, self._proxy))
        try:
            return connection.send(request, seconds, max_mb)
        finally:
            idle.append(connection)

    def close(self) -> None:
        for connection in self._all:
            connection.close()


class _Connection:
    """httpx times each read alone, so a server that drips never times out. Here a timer cuts the socket."""

    def __init__(self, tls: ssl.SSLContext, proxy: str | None) -> None:
        self._pool = httpx.HTTPTransport(verify=tls, proxy=proxy)
        self._socket: socket.socket | None = None
        self._is_cut = False

    def send(self, request: httpx.Request, seconds: float, max_mb: float) -> Reply:
        timeout = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        request.extensions = {"timeout": timeout.as_dict(), "trace": self._note_socket}
        self._is_cut, timer, body = False, threading.Timer(seconds, self._cut), bytearray()
        timer.daemon = True
        timer.start()
        start = time.perf_counter()
        try:
            with closing(self._pool.handle_request(request)) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > max_mb * MB:
                        raise TooLargeError
            elapsed = time.perf_counter() - start
        except httpx.HTTPError:
            if not self._is_cut:
                raise
        finally:
            timer.cancel()
            timer.join()
        # Also without an error: a body of no stated length just seems to end.
        if self._is_cut:
            raise httpx.ReadTimeout("timed out")
        return Reply(response.status_code, response.headers, body, elapsed * 1000)

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            if self._is_cut:
                self._cut()

    def _cut(self) -> None:
        self._is_cut = True
        if self._socket:
            with suppress(OSError):
                # A TLS socket's own method would drop its state under the thread that is reading.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self._cut()
        self._pool.close()
