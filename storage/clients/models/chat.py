"""An OpenAI-compatible chat server."""

import ipaddress
import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from storage.clients.engines.secrets import is_secret
from storage.clients.models.completions import Body, Completion, completion_in, gist
from storage.clients.pacing import LONGEST_PAUSE_SECONDS, Pacer, PassingError
from storage.errors import StorageError
from storage.messages import Message, Option

if TYPE_CHECKING:
    from storage.clients.transport import Reply

KEY_VARIABLE = "DIFFSET_MODEL_KEY"
# Roomy, since a reasoning model's thoughts count towards it.
REPLY_TOKENS = 4_000
# Several times what that many tokens take, with their probabilities.
_REPLY_MB = 16
_RETRIES = 3
# This many requests in a row that end without any reply mean that the server is of no use.
_MOST_UNANSWERED = 12
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens")


class ServerError(StorageError):
    """A fault that every other request would meet too."""


class UnansweredError(Exception):
    """One request got no reply. Others still may."""


class _RejectedError(UnansweredError):
    """The server runs, and turned this one request down."""


@dataclass(frozen=True)
class Address:
    # Without the query, so that it is safe to show.
    base: str
    query: Mapping[str, str]
    is_local: bool

    @property
    def identity(self) -> object:
        """What tells two servers apart. A key does not."""
        return self.base, {name: value for name, value in self.query.items() if not is_secret(name)}

    @property
    def described(self) -> str:
        plain = ", unencrypted" if self.base.startswith("http:") else ""
        return f"{self.base}, " + ("on this machine" if self.is_local else f"outside this machine{plain}")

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
        # Imported here, since every command loads this module and few need HTTP.
        from storage.clients.transport import Transport

        self._address, self._model, self._timeout = address, model, timeout
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ServerError(f"${KEY_VARIABLE} holds characters that no key has. Copy the key again.")
        try:
            self._transport = Transport(proxy=_proxy_for(address))
        except (ImportError, ValueError):
            raise ServerError(
                "The proxy that the environment names cannot be used. Give an HTTP proxy."
            ) from None
        self.pacer = Pacer()
        self._formats: list[Mapping[str, Any]] = [
            {"type": "json_schema", "json_schema": {"name": "judgment", "strict": True, "schema": schema}}
            for schema in schemas
        ]
        self._formats.append({"type": "json_object"})
        # Each is given up, or replaced by a plainer one, when the server objects to it.
        self._optional: Mapping[str, Any] = {
            "temperature": 0,
            # Servers that want the newer name say so. Ollama ignores that one in silence.
            "max_tokens": REPLY_TOKENS,
            "logprobs": True,
            "top_logprobs": 5,
            "response_format": self._formats.pop(0),
        }
        self._lock = threading.Lock()
        self._has_answered = False
        self._unanswered = 0

    def close(self) -> None:
        self.pacer.stop()
        self._transport.close()

    def complete(
        self, messages: Sequence[Mapping[str, str]], before_sending: Callable[[], None] = lambda: None
    ) -> Completion:
        """`before_sending` runs ahead of every request, repeated ones too, and may raise to withhold it."""
        try:
            completion, _ = self.pacer.persist(lambda: self._attempt(messages, before_sending), _RETRIES)
        except _RejectedError:
            raise
        except (UnansweredError, PassingError) as error:
            with self._lock:
                self._unanswered += 1
                if self._unanswered >= _MOST_UNANSWERED:
                    raise self._fault(
                        f"gave no reply to {_MOST_UNANSWERED} requests in a row: {error}"
                    ) from None
            raise UnansweredError(str(error)) from None
        self._has_answered, self._unanswered = True, 0
        return completion

    def _attempt(
        self, messages: Sequence[Mapping[str, str]], before_sending: Callable[[], None]
    ) -> Completion:
        left_out: Sequence[str] = ()
        while True:
            optional = self._optional
            sent = {name: value for name, value in optional.items() if name not in left_out}
            before_sending()
            reply = self._post({"model": self._model, "messages": messages, **sent})
            if 200 <= reply.status < 300:
                return self._read(bytes(reply.body))
            status, said = reply.status, self._without_key(reply.start)
            if status == 400 and re.search("content_filter|content_policy_violation", said):
                return Completion("", gist(said), "content_filter", (), 0, 0, "")
            if status in (400, 422) and sent.keys() & _REPLY_LIMITS and self._leaves_no_room(optional, said):
                left_out = _REPLY_LIMITS
            elif status not in (400, 403, 422, 500, 501) or not self._send_less(optional, sent, said):
                raise self._failure(reply, said)
            self.pacer.wait()

    def _post(self, body: Mapping[str, Any]) -> "Reply":
        import httpx

        from storage.clients.transport import TooLargeError

        headers = {"Accept": "application/json", "User-Agent": "diffset"}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            url = httpx.URL(f"{self._address.base}/chat/completions", params=self._address.query or None)
            request = httpx.Request("POST", url, headers=headers, json=body)
            return self._transport.send(request, self._timeout, _REPLY_MB)
        except TooLargeError:
            raise UnansweredError(f"a reply of over {_REPLY_MB} MB") from None
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            # The server may well have done the work, so asking again could be paid for twice.
            raise UnansweredError(f"no reply within {self._timeout:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            problem = self._without_key(str(error)) or type(error).__name__
            was_reached = isinstance(error, httpx.HTTPError) and not isinstance(
                error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError
            )
            if was_reached or self._has_answered:
                raise PassingError(problem) from None
            raise self._fault(
                Message(f"cannot be reached ({problem}). Check ", Option("url"), ", and that it runs.")
            ) from None

    def _failure(self, reply: "Reply", said: str) -> Exception:
        problem = f"{reply.status}, {gist(said)}"
        self._raise_if_lasting(reply.status, said, problem)
        if reply.status not in (408, 409, 429) and reply.status < 500:
            return _RejectedError(problem)
        if (pause := reply.pause) and pause > LONGEST_PAUSE_SECONDS:
            return self._fault(f"asks for a pause of {pause / 60:,.0f} minutes. Run this again after it.")
        return PassingError(problem, pause)

    def _leaves_no_room(self, optional: Mapping[str, Any], objection: str) -> bool:
        """Whether the prompt and the reply's limit overflow the context, which is then a limit of its own."""
        context = re.search(r"context length (?:is|of) (?:only )?(\d{1,9})", objection)
        with self._lock:
            if context and int(context[1]) <= REPLY_TOKENS + 1_000 and self._optional is optional:
                self._optional = {
                    name: value for name, value in optional.items() if name not in _REPLY_LIMITS
                }
        return bool(context or re.search(rf"\b{REPLY_TOKENS}\b", objection))

    def _send_less(self, optional: Mapping[str, Any], sent: Mapping[str, Any], objection: str) -> bool:
        """Whether the objection names a parameter that can be done without."""
        objection = re.sub("schema|json_object|maxlength|grammar", "response_format", objection.lower())
        named = next((name for name in sent if name in objection), None)
        if named is None:
            return False
        with self._lock:
            if self._optional is optional:
                rest = {name: value for name, value in optional.items() if name != named}
                if "logprobs" in named:
                    rest = {name: value for name, value in rest.items() if "logprobs" not in name}
                elif named == "max_tokens":
                    rest["max_completion_tokens"] = REPLY_TOKENS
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
        in_url = (value for name, value in self._address.query.items() if is_secret(name))
        for key in filter(None, (self._key, *in_url)):
            pattern = re.escape(key)
            text = re.sub(pattern if len(key) > 11 else rf"(?<![\w\"]){pattern}(?![\w])", "[key]", text)
        return text

    def _fault(self, what: str) -> ServerError:
        return ServerError(Message(f"The model server at {self._address.base} ", what), code="model_server")


def _proxy_for(address: Address) -> str | None:
    """The environment's, since a company's network often has no other way out."""
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(address.base), getproxies()
    if address.is_local or proxy_bypass(parts.netloc):
        return None
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"
