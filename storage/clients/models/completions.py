"""What a chat server sends back: a completion, or an error's message."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import msgspec

REFUSED, CUT_SHORT, UNREADABLE, UNANSWERED = "refused", "cut short", "unreadable", "unanswered"
BYTES_A_TOKEN = 4
_MOST_OBJECTS_TRIED = 50


class Alternative(msgspec.Struct):
    token: str = ""
    logprob: float | None = None


class Token(msgspec.Struct):
    token: str = ""
    top_logprobs: list[Alternative] | None = None


class _Logprobs(msgspec.Struct):
    content: list[Token] | None = None


class _Message(msgspec.Struct):
    content: Any = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Body(msgspec.Struct):
    choices: list[_Choice]
    model: str | None = None
    usage: _Usage | None = None


@dataclass(frozen=True)
class Completion:
    text: str
    refusal: str
    finish_reason: str
    tokens: Sequence[Token]
    prompt_tokens: int
    completion_tokens: int
    # As the server names it, which may be more exact than what was asked for.
    model: str


class Failure(NamedTuple):
    cause: str
    detail: str

    @property
    def excerpt(self) -> str:
        return " ".join(self.detail[:160].encode(errors="replace").decode().split())


def completion_in(body: Body, without_key: Callable[[str], str]) -> Completion:
    choice, usage = body.choices[0] if body.choices else _Choice(), body.usage or _Usage()
    message = choice.message or _Message()
    return Completion(
        text=without_key(_text_of(message.content)),
        refusal=without_key(message.refusal or ""),
        finish_reason=choice.finish_reason or "",
        tokens=(choice.logprobs and choice.logprobs.content) or (),
        prompt_tokens=usage.prompt_tokens or 0,
        completion_tokens=usage.completion_tokens or 0,
        model=without_key(body.model or ""),
    )


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_text_of(part.get("text")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def tokens_in(messages: Sequence[Mapping[str, str]]) -> int:
    """An estimate, since each model counts in its own way."""
    return sum(len(one["content"].encode()) for one in messages) // BYTES_A_TOKEN


def failure_in(reply: Completion) -> Failure | None:
    if reply.refusal or reply.finish_reason == "content_filter":
        return Failure(REFUSED, reply.refusal or "the server's content filter")
    return Failure(CUT_SHORT, reply.text) if reply.finish_reason == "length" else None


def objects_with(key: str, text: str) -> tuple[list[dict[str, Any]], str]:
    """Also the text around them."""
    found, prose, kept, start = [], "", 0, 0
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=partial(_with_one, key))
    for _ in range(_MOST_OBJECTS_TRIED):
        if (start := text.find("{", start)) < 0:
            break
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            start += 1
            continue
        if key in value:
            found.append(value)
            prose, kept = f"{prose}{text[kept:start]}\n", end
        start = end
    return found, prose + text[kept:]


def _with_one(key: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = {repr(value) for name, value in pairs if name == key}
    return dict(pairs) | ({key: None} if len(values) > 1 else {})


def gist(body: str) -> str:
    """An error's message, out of whatever it is wrapped in."""
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        found = "a web page" if body.lstrip().startswith("<") else body
    while found and isinstance(found, list | dict):
        found = (
            found[0]
            if isinstance(found, list)
            else next((found[name] for name in ("error", "message", "detail") if name in found), body)
        )
    return " ".join(str(found or "no message").split())[:200]
