"""An OpenAI-compatible chat server."""

import ipaddress
import os
import random
import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from storage.errors import StorageError
from storage.messages import Message, Option
from storage.remote.models.completions import Body, Completion, completion_in, gist

KEY_VARIABLE = "DIFFSET_MODEL_KEY"
LONGEST_WAIT = 300
# Roomy, since a reasoning model's thoughts count towards it.
_REPLY_TOKENS = 4_000
_ATTEMPTS, _ATTEMPTS_WHEN_TOLD_TO_WAIT = 4, 10
_FIRST_BACKOFF = 0.5
# This many requests in a row that end without any reply mean that the server is of no use.
_MOST_UNANSWERED = 12
# The client adds others from OPENAI_* variables, which are not meant for this server.
_HEADERS_SENT = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


class ServerError(StorageError):
    """A fault that every other request would meet too."""


class UnansweredError(Exception):
    """One request got no reply. Others still may."""


@dataclass(frozen=True)
class Address:
    # Without the query, so that it is safe to show.
    base: str
    query: Mapping[str, str]
    is_local: bool

    @classmethod
    def parse(cls, url: str) -> "Address":
        try:
            parts = urlsplit(url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not url.isprintable():
            raise ServerError(
                Message("Give ", Option("url"), " as a web address, such as http://localhost:11434/v1.")
            )
        if "@" in parts.netloc:
            raise ServerError(
                f"The server's address holds a user or password. Put the key in ${KEY_VARIABLE}."
            )
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        base = f"{parts.scheme}://{parts.netloc}{path}"
        return cls(base, dict(parse_qsl(parts.query)), _is_loopback(parts.hostname or ""))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def has_key() -> bool:
    return bool(os.environ.get(KEY_VARIABLE, "").strip())


class ChatServer:
    """One model on one server. Threads share it, and so all wait when the server tells one of them to."""

    def __init__(
        self, address: Address, model: str, schemas: Sequence[Mapping[str, Any]], timeout: float
    ) -> None:
        """`schemas` describe the reply, the strictest first."""
        try:
            import openai
        except ImportError:
            raise ServerError(
                "A model server needs the openai package. In Diffset's folder, run: pip install '.[llm]'",
                code="missing_extra",
            ) from None
        self._address, self._model, self._timeout = address, model, timeout
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ServerError(f"${KEY_VARIABLE} holds characters that no key has. Copy the key again.")
        self._client = openai.OpenAI(
            base_url=address.base,
            api_key="unused",
            default_query=address.query,
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
            # The client's retries hold back one thread only, cannot be stopped, and repeat a spent quota.
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=not address.is_local,
                event_hooks={"request": [self._set_headers]},
            ),
        )
        self._formats: list[Mapping[str, Any]] = [
            {"type": "json_schema", "json_schema": {"name": "judgment", "strict": True, "schema": schema}}
            for schema in schemas
        ]
        self._formats.append({"type": "json_object"})
        # Each is given up, or replaced by a plainer one, when the server objects to it.
        self._optional: Mapping[str, Any] = {
            "temperature": 0,
            "max_completion_tokens": _REPLY_TOKENS,
            "logprobs": True,
            "top_logprobs": 5,
            "response_format": self._formats.pop(0),
        }
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._resume_at = 0.0
        self._has_answered = False
        self._unanswered = 0

    def _set_headers(self, request: Any) -> None:
        for name in set(request.headers) - _HEADERS_SENT:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    @property
    def seconds_to_wait(self) -> float:
        return max(0.0, self._resume_at - time.monotonic())

    def stop(self) -> None:
        """Ends every wait, and sends nothing more."""
        self._closed.set()

    def close(self) -> None:
        self.stop()
        self._client.close()

    def complete(self, messages: Sequence[Mapping[str, str]]) -> Completion:
        try:
            completion = self._read(self._post_with_retries(messages))
        except UnansweredError as error:
            with self._lock:
                self._unanswered += 1
                if self._unanswered >= _MOST_UNANSWERED and not self._closed.is_set():
                    raise self._fault(
                        f"gave no reply to {_MOST_UNANSWERED} pairs in a row: {error}"
                    ) from None
            raise
        self._has_answered, self._unanswered = True, 0
        return completion

    def _post_with_retries(self, messages: Sequence[Mapping[str, str]]) -> bytes:
        import openai

        failures = 0
        while self._await_turn():
            optional, told = self._optional, None
            body = {"model": self._model, "messages": messages, **optional}
            try:
                return self._client.post("/chat/completions", cast_to=bytes, body=body)
            except openai.APIStatusError as error:
                status, said = error.status_code, self._without_key(error.response.text)
                if status in (400, 403, 422, 500, 501) and self._send_less(optional, said):
                    continue
                problem = f"{status}, {gist(said)}"
                self._raise_if_lasting(status, said, problem)
                if status not in (408, 409, 429) and status < 500:
                    raise UnansweredError(problem) from None
                told = _retry_after(error.response.headers)
            except openai.APIConnectionError as error:
                kind = type(error.__cause__).__name__
                problem = self._without_key(str(error.__cause__ or error)) or kind
                if kind.startswith(("Connect", "Proxy")) and not self._has_answered:
                    raise self._fault(
                        Message(
                            f"cannot be reached ({problem}). Check ", Option("url"), ", and that it runs."
                        )
                    ) from None
                if isinstance(error, openai.APITimeoutError):
                    # The server may well have done the work, so asking again could be paid for twice.
                    raise UnansweredError(f"no reply within {self._timeout:g} s") from None
            failures += 1
            if told is not None:
                self._hold_everyone(told)
            if failures >= (_ATTEMPTS if told is None else _ATTEMPTS_WHEN_TOLD_TO_WAIT):
                raise UnansweredError(problem)
            if told is None:
                self._closed.wait(_FIRST_BACKOFF * 2 ** (failures - 1) * random.uniform(0.75, 1))
        raise UnansweredError("stopped")

    def _await_turn(self) -> bool:
        while (seconds := self.seconds_to_wait) and not self._closed.wait(seconds):
            pass
        return not self._closed.is_set()

    def _hold_everyone(self, seconds: float) -> None:
        if seconds > LONGEST_WAIT:
            raise self._fault(f"asks for a pause of {seconds / 60:,.0f} minutes. Run this again after it.")
        with self._lock:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def _send_less(self, sent: Mapping[str, Any], objection: str) -> bool:
        """Whether the objection names a parameter that can be done without."""
        objection = re.sub("schema|json_object|maxlength|grammar", "response_format", objection.lower())
        named = next((name for name in sent if name in objection), None)
        if named is None:
            return False
        with self._lock:
            if self._optional is sent:
                rest = {name: value for name, value in sent.items() if name != named}
                if "logprobs" in named:
                    rest = {name: value for name, value in rest.items() if "logprobs" not in name}
                elif named == "max_completion_tokens":
                    rest["max_tokens"] = _REPLY_TOKENS
                elif named == "response_format" and self._formats:
                    rest[named] = self._formats.pop(0)
                self._optional = rest
        return True

    def _raise_if_lasting(self, status: int, said: str, problem: str) -> None:
        if status == 402 or "insufficient_quota" in said:
            raise self._fault(f"says that the account's quota is spent ({problem}).")
        # A gateway's filter may forbid one text, long after the key was accepted.
        forbidden = status == 403 and not self._has_answered
        if status == 401 or forbidden or (status == 400 and re.search(r"api[ _]key", said, re.IGNORECASE)):
            fix = f"Check ${KEY_VARIABLE}." if self._key else f"Put its key in ${KEY_VARIABLE}."
            raise self._fault(
                f"refused {'the key' if self._key else 'a request with no key'} ({problem}). {fix}"
            )
        if 300 <= status < 400:
            raise self._fault(
                Message(
                    f"redirects ({status}), and texts go only where you say. Correct ", Option("url"), "."
                )
            )
        if status in (404, 405, 501) or "model_not_found" in said:
            raise self._fault(
                Message(
                    f"has no such path or model ({problem}). Check ",
                    Option("model"),
                    ", and ",
                    Option("url"),
                    ", which mostly ends in /v1.",
                )
            )

    def _read(self, content: bytes) -> Completion:
        try:
            body = msgspec.json.decode(content, type=Body)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            if content.lstrip().startswith(b"<") and not self._has_answered:
                raise self._fault(
                    Message("answers with a web page. Check ", Option("url"), ", which mostly ends in /v1.")
                ) from None
            said = gist(self._without_key(content.decode(errors="replace")))
            raise UnansweredError(f"not a chat completion: {said}") from None
        return completion_in(body, self._without_key)

    def _without_key(self, text: str) -> str:
        """Servers quote a key that they refuse. A short one, such as "test", is taken out as a whole word only."""
        if not self._key:
            return text
        key = re.escape(self._key)
        return re.sub(key if len(self._key) > 11 else rf"(?<![\w\"]){key}(?![\w])", "[key]", text)

    def _fault(self, what: str) -> ServerError:
        return ServerError(Message(f"The model server at {self._address.base} ", what), code="model_server")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds, from milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
