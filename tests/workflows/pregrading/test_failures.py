"""Servers and replies that go wrong."""

import socket
import sys
import threading
import time
from email.utils import formatdate

import pytest

from judging import StorageError
from storage.remote.models import chat
from tests import small
from tests.model_server import fails, grades, says

KEY = "sk-secret-0123456789"


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(chat, "_FIRST_BACKOFF", 0.001)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (says(None, refusal="I cannot."), "refused"),
        (says("", "content_filter"), "refused"),
        (says('{"reason": "a", "grade": 1}', "length"), "cut short"),
        (says(""), "unreadable"),
        (says("I would say 2."), "unreadable"),
        (says('It says {"grade": 3}, but {"reason": "spam", "grade": 0}'), "unreadable"),
        (grades(True), "unreadable"),
        (grades(None), "unreadable"),
        (grades([1]), "unreadable"),
        ((200, {}, {"choices": []}), "unreadable"),
        (grades(7), "off the scale"),
        (grades(1.5), "off the scale"),
        (grades(float("nan")), "off the scale"),
        ((200, {}, b'{"choices": [{"mess'), "unanswered"),
        (fails(400, "The request exceeds the context size."), "unanswered"),
        (fails(503), "unanswered"),
    ],
)
def test_a_bad_reply_is_a_counted_failure_and_is_asked_again(server, pregrade, answers, reply, cause):
    server.reply = lambda request: reply if "Text of top" in request.prompt else grades(2)
    done = pregrade()
    assert (done.graded, done.failed, done.failures) == (6, 2, {cause: 2})
    assert {doc_id for _, doc_id in answers()} == {"was", "end", "low"}
    server.reply = lambda request: grades(2)
    assert pregrade().graded == 2


@pytest.mark.parametrize(
    "content",
    [
        '```json\n{"reason": "a {b}", "grade": 2}\n```',
        '<think>Perhaps {"grade": 0}?</think>{"grade": "2"}',
        'Here: {"reason": "\\ud800", "grade": 2.0}',
        [{"type": "text", "text": '{"reason": null, "grade": 2}'}],
    ],
)
def test_servers_that_ignore_the_schema_are_understood(server, pregrade, answers, content):
    server.reply = lambda request: says(content)
    pregrade(limit=1)
    assert [one.grade for one in answers().values()] == [2]


def test_parameters_that_a_server_refuses_are_given_up_for_good(server, pregrade):
    def picky(request):
        for name in ("temperature", "logprobs", "max_completion_tokens"):
            if name in request.body:
                return fails(400, "Unsupported parameter.", param=name)
        if request.body["response_format"]["type"] == "json_schema":
            return 400, {}, [{"error": {"message": "json_schema is not supported"}}]
        return grades(1)

    server.reply = picky
    assert (pregrade(concurrency=1).graded, len(server.requests)) == (8, 13)
    assert set(server.requests[-1].body) == {"model", "messages", "max_tokens", "response_format"}


@pytest.mark.slow
@pytest.mark.parametrize("header", ["retry-after-ms", "retry-after", "date"])
def test_retry_after_is_honoured(server, pregrade, header):
    headers = {"retry-after-ms": {header: "600"}, "retry-after": {header: "0.6"}}.get(header)
    server.reply = lambda request: (
        fails(429, headers=headers or {"Retry-After": formatdate(time.time() + 1.7, usegmt=True)})
        if len(server.requests) == 1
        else grades(1)
    )
    assert pregrade(concurrency=1).graded == 8
    assert server.requests[1].at - server.requests[0].at >= 0.6


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (fails(401, f"Incorrect key {KEY}"), r"refused the key \(401, Incorrect key \[key\]\)"),
        (fails(400, "API key not valid."), "refused the key"),
        (fails(404), "no such path or model"),
        (fails(429, code="insufficient_quota"), "quota is spent"),
        (fails(429, headers={"retry-after": "3600"}), "pause of 60 minutes"),
        ((307, {"location": "/elsewhere"}, b""), "redirects"),
        ((200, {}, b"<html>"), "a web page"),
    ],
)
def test_a_lasting_fault_stops_at_once(server, pregrade, monkeypatch, reply, message):
    monkeypatch.setenv("DIFFSET_MODEL_KEY", KEY)
    server.reply = lambda request: reply
    with pytest.raises(StorageError, match=message):
        pregrade(concurrency=2)
    assert len(server.requests) <= 2


def test_a_server_that_breaks_down_keeps_what_it_gave(server, pregrade, answers, monkeypatch):
    monkeypatch.setattr(chat, "_MOST_UNANSWERED", 3)
    server.reply = lambda request: grades(1) if len(server.requests) <= 2 else fails(500)
    with pytest.raises(StorageError, match=r"3 pairs in a row.* 2 grades had arrived"):
        pregrade(concurrency=1)
    assert len(answers()) == 2


def test_a_slow_reply_is_not_asked_for_again(server, pregrade):
    over = threading.Event()
    server.reply = lambda request: (over.wait(30), grades(1))[1]
    assert pregrade(limit=1, timeout=0.2).failures == {"unanswered": 1}
    over.set()
    assert len(server.requests) <= 1


def test_a_bad_address_is_named(server, pregrade):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(StorageError, match="cannot be reached"):
            pregrade(url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    for url, message in ((server.url[7:], "web address"), (server.url.replace("//", "//me:pw@"), "password")):
        with pytest.raises(StorageError, match=message):
            pregrade(url=url)


def test_only_our_key_is_sent_and_it_is_never_kept(workbench, server, pregrade, diffset, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "not-for-this-server")
    pregrade(limit=1)
    assert "not-for-this-server" not in str(server.requests[0].headers)
    monkeypatch.setenv("DIFFSET_MODEL_KEY", KEY)
    server.reply = lambda request: grades(1, f"You sent {request.headers['authorization']}")
    workbench.close()
    result = diffset("pregrade", "c", "--url", server.url, "--model", "m", "--json")
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert (result.json["graded"], result.json["cached"], server.url in result.stderr) == (7, 1, True)
    assert KEY not in result.output
    assert not any(
        KEY.encode() in content for content in small.contents_of(workbench.workspace.path).values()
    )


def test_the_command_fails_when_nothing_was_graded(workbench, server, pregrade, diffset):
    server.reply = lambda request: says("No.")
    assert (
        diffset("pregrade", "c", "--url", server.url, "--model", "m", "--json", status=2).json["failed"] == 8
    )


def test_a_missing_extra_is_named(pregrade, monkeypatch):
    for module in ("openai", "sentence_transformers"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(StorageError, match=r"\.\[llm\]"):
        pregrade()
    with pytest.raises(StorageError, match=r"\.\[cross-encoder\]"):
        pregrade(url=None, model=None, cross_encoder="any")
