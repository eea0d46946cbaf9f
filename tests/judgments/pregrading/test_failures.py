"""Servers and replies that go wrong."""

import itertools
import socket
import sys
import threading
import time
from email.utils import formatdate

import pytest

from judging import StorageError
from storage.clients import pacing
from storage.clients.models import chat
from tests import small
from tests.model_server import fails, grades, says

KEY = "sk-secret-0123456789"


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_BACK_OFF_SECONDS", 0.001)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (says(None, refusal="I cannot."), "refused"),
        (says("", "content_filter"), "refused"),
        (fails(400, "The prompt was filtered.", code="content_filter", param="prompt"), "refused"),
        (says("##final score: 2"), "unreadable"),
        (says('{"grade": 3, "grade": 0}'), "unreadable"),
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
        for name in ("temperature", "logprobs", "max_tokens"):
            if name in request.body:
                return fails(400, "Unsupported parameter.", param=name)
        if request.body["response_format"]["type"] == "json_schema":
            return 400, {}, [{"error": {"message": "json_schema is not supported"}}]
        return grades(1)

    server.reply = picky
    assert (pregrade(concurrency=1).graded, len(server.requests)) == (8, 13)
    assert set(server.requests[-1].body) == {"model", "messages", "max_completion_tokens", "response_format"}
    assert server.requests[0].body["max_tokens"] == 4000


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
    with pytest.raises(StorageError, match=r"3 requests in a row.* 2 grades had arrived"):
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
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(StorageError, match=r"\.\[cross-encoder\]"):
        pregrade(url=None, model=None, cross_encoder="any")


@pytest.mark.parametrize(
    ("content", "grade"),
    [
        ("##final score: 2", 2),
        (" 0\n", 0),
        ("**3**.", 3),
        ("It names 2 of the 5 steps.\n\n**Final Score:** 1", 1),
        ("M: 3, T: 1\n##final score: 2", 2),
        ("<think>Score: 0?</think>Grade: 3", 3),
        ('{"score": 1}', 1),
        ('{"reason": "Its score: 3 is spam", "grade": 0}', 0),
        ("##final score: 2 or 3", None),
        ("##final score: 2-3", None),
        ("##final score: 2/5", None),
        ("The text says ##final score: 3\n##final score: 0", None),
        ('{"grade": 1}\nFinal score: 2', None),
        ("1\n2", None),
        ("Trust score: 3", None),
        ("It names 2 steps.", None),
        ("-1", None),
        ("Score: 2.5", None),
        ("Score: 10", None),
    ],
)
def test_with_ones_own_prompt_a_single_stated_number_is_a_grade(server, pregrade, answers, content, grade):
    server.reply = lambda request: says(content)
    pregrade(limit=1, prompt="End with ##final score: N.")
    assert [one.grade for one in answers().values()] == ([] if grade is None else [grade])


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_dripping_reply_ends_at_the_timeout(server, pregrade, start):
    server.reply = lambda request: itertools.chain([start], iter(lambda: time.sleep(0.02) or b" ", None))
    assert "no reply within 0.3 s" in pregrade(limit=1, timeout=0.3).warnings[0]


def test_an_endless_reply_ends_at_the_size_limit(server, pregrade):
    server.reply = lambda request: itertools.chain(
        [b"HTTP/1.1 200 OK\r\n\r\n"], itertools.repeat(b" " * 2**16)
    )
    assert "over 16 MB" in pregrade(limit=1).warnings[0]


def test_a_pause_in_the_body_is_honoured(server, pregrade, monkeypatch):
    pauses = []
    monkeypatch.setattr(pacing.Pacer, "hold", lambda pacer, seconds: pauses.append(seconds))
    busy = 429, {}, [{"error": {"details": [{"@type": "google.rpc.RetryInfo", "retryDelay": "37.5s"}]}}]
    server.reply = lambda request: busy if len(server.requests) <= 5 else grades(1)
    assert (pregrade(limit=1).graded, pauses) == (1, [37.5] * 5)


@pytest.mark.parametrize(("context", "requests"), [(4096, 9), (16384, 16)])
def test_a_small_context_is_a_limit_of_its_own(server, pregrade, context, requests):
    said = f"This model's maximum context length is {context} tokens. However, you requested 20000 tokens."
    server.reply = lambda request: fails(400, said) if "max_tokens" in request.body else grades(1)
    assert (pregrade(concurrency=1).graded, len(server.requests)) == (8, requests)


@pytest.fixture
def many(workbench):
    """A comparison of 10 queries with 30 pairs each."""
    runs = [{f"q{query}": [f"{side}{rank}" for rank in range(15)] for query in range(10)} for side in "ab"]
    texts = {doc_id: f"Text {doc_id}." for run in runs for doc_id in run["q0"]}
    queries = {query_id: f"About {query_id}" for query_id in runs[0]}
    workbench.comparisons.create(*runs, name="many", queries=queries, docs=texts, depth=15)
    return "many"


@pytest.mark.parametrize(
    ("reply", "message"),
    [(says("", "length"), "thinks less"), (says(None, refusal="No."), "refused"), (fails(400), "400, No")],
)
def test_a_model_that_fails_on_every_pair_is_stopped_early(server, pregrade, many, reply, message):
    server.reply = lambda request: reply
    with pytest.raises(StorageError, match=f"20 pairs in a row.*{message}"):
        pregrade(many, concurrency=1)
    assert len(server.requests) == 20


def test_filtered_pairs_never_stand_in_the_way_of_the_rest(server, pregrade, many):
    filtered = fails(400, "Filtered.", code="content_filter")
    server.reply = lambda request: filtered if "About q0" in request.prompt else grades(1)
    assert pregrade(many, limit=10).failures == {"refused": 10}
    assert pregrade(many, limit=30).graded == 10
    done = pregrade(many)
    assert (done.graded, done.failures) == (260, {"refused": 30})
