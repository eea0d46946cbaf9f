"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])


def says(content, finish_reason="stop", logprobs=None, **message):
    choice = {
        "message": {"content": content, **message},
        "finish_reason": finish_reason,
        "logprobs": logprobs,
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return 200, {}, {"model": "stand-in-1", "choices": [choice], "usage": usage}


def grades(grade, reason="It fits."):
    return says(json.dumps({"reason": reason, "grade": grade}))


def fails(status, message="No.", headers=None, **error):
    return status, headers or {}, {"error": {"message": message, **error}}


class ModelServer(ThreadingHTTPServer):
    """`reply` takes a request, and returns a status, headers and a body.

    Or it returns an iterator, whose bytes are the whole response.
    """

    request_queue_size = 256

    def __init__(self, reply=lambda request: grades(2)):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.requests = reply, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that stops early drops its connections."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(request := Request(self.path, headers, body, time.monotonic()))
        if isinstance(response := self.server.reply(request), Iterator):
            self.close_connection = True
            self.wfile.writelines(response)
            return
        status, headers, reply = response
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
