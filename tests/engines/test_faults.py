"""A fault of the engine is an error that shows what came back, and never a shorter list."""

import base64
import gzip
import itertools
import json
import re
import ssl
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
import trustme

from judging import Workbench
from storage.clients.pacing import Pacer
from storage.formats.retrieval.runs import read_run
from tests.engines.stand_ins import Elasticsearch, Http, Meilisearch, Reply, Solr, Typesense, Vespa


def having(path, value):
    def changed(answer):
        *parents, key = path.split(".")
        part = answer
        for parent in parents:
            part = part.setdefault(parent, {})
        part[key] = value
        return answer

    return changed


@pytest.mark.parametrize(
    ("kind", "path", "value", "said"),
    [
        (Elasticsearch, "timed_out", True, "timed_out"),
        (Elasticsearch, "_shards.failed", 1, "_shards.failed"),
        (Elasticsearch, "_shards.successful", 1, "shards did not answer"),
        (Elasticsearch, "_shards.total", 0, "no index matches"),
        (Elasticsearch, "terminated_early", True, "terminated_early"),
        (Elasticsearch, "_clusters.skipped", 1, "_clusters.skipped"),
        (Solr, "responseHeader.partialResults", True, "partialResults"),
        (Solr, "responseHeader.segmentTerminatedEarly", True, "segmentTerminatedEarly"),
        (Solr, "responseHeader.zkConnected", False, "ZooKeeper"),
        (Meilisearch, "hits", [{"id": 1, "_rankingScoreDetails": {"skipped": {"order": 1}}}], "cut off"),
        (Typesense, "search_cutoff", True, "search_cutoff"),
        (Vespa, "root.errors", [{"code": 12, "summary": "Timed out"}], "Timed out"),
        (Vespa, "root.coverage.full", False, '"full": false'),
        (Vespa, "root.coverage.degraded", {"match-phase": True, "timeout": True}, '"timeout": true'),
        (Http, "meta.partial", True, "meta.partial"),
        (Http, "errors", [{"message": "The vector shard is down"}], "shard is down"),
        (Http, "data.error", "Half of it", "data.error"),
        (Http, "success", False, "success is false"),
    ],
)
def test_a_partial_reply_fails_its_query_and_the_capture_goes_on_later(
    start, capture, kind, path, value, said
):
    server = start(kind)
    recipe = server.recipe(fail_if="meta.partial")
    server.faults = [None, *[having(path, value)] * 4]
    error = capture(recipe, status=2).error
    assert "At query 'q1': After 4 tries" in error and said in error and "1 of 3 answers are saved" in error
    assert not list(Path("out").glob("run.*"))
    server.searches.clear()
    assert capture(recipe).lists == [["007", "c"], ["007", "b"], []]
    assert len(server.searches) == 2
    assert "Boils water." in Path("out/docs.jsonl").read_text()


def test_a_query_that_always_fails_can_be_removed_without_starting_again(start, capture):
    server = start(Elasticsearch)
    server.faults = [None, None, Reply({"error": "too many clauses"}, 400)]
    assert "too many clauses" in capture(server.recipe(), status=2).error
    assert "differs in: engine" in capture(server.recipe(text="title"), status=2).error
    result = capture(server.recipe(timeout=60), queries=["red", "mug"])
    assert result.lists == [["007", "c"], ["c"]] and "Resumed: 1 answer" in result.warnings


@pytest.mark.parametrize(
    "fault",
    [
        Reply({}, 429),
        Reply(b"<h1>Bad gateway", 502),
        Reply(b'{"hi', headers={"Content-Length": "99", "Connection": "close"}),
    ],
)
def test_a_passing_fault_is_retried(start, capture, fault):
    server = start(Elasticsearch)
    server.faults = [fault, fault]
    result = capture(server.recipe())
    assert result.lists[0] == ["007", "c"] and "2 requests failed" in result.warnings


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured_and_is_no_part_of_the_latency(start, capture, monkeypatch, as_date):
    pauses = []
    monkeypatch.setattr(Pacer, "hold", lambda pacer, seconds: pauses.append(seconds))
    server = start(Elasticsearch)
    server.faults = [
        lambda _: Reply(
            {}, 503, {"Retry-After": formatdate(time.time() + 100, usegmt=True) if as_date else "100"}
        )
    ]
    assert capture(server.recipe()).lists[0] == ["007", "c"]
    assert 70 < max(pauses) <= 100


def test_the_pacer_keeps_its_rate_and_its_pauses():
    pacer, start = Pacer(rate=50), time.monotonic()
    for _ in range(4):
        pacer.wait()
    pacer.hold(0.1)
    pacer.wait()
    assert time.monotonic() - start >= 3 / 50 + 0.1


def test_the_rate_holds_across_threads(start, capture):
    server, began = start(Elasticsearch), time.monotonic()
    capture(server.recipe(), "--rate", 10, "--concurrency", 4, queries=["red"] * 8)
    assert time.monotonic() - began >= 0.7


@pytest.mark.parametrize(
    ("fault", "keys", "said"),
    [
        (
            Reply({"error": "missing credentials"}, 401),
            {},
            ["HTTP 401", "Check the key", "missing credentials"],
        ),
        (Reply(b"<html>Sign in</html>"), {}, ["not JSON", "<html>Sign in"]),
        (Reply({"tagline": "You Know"}), {}, ["no list of results at hits.hits", "You Know"]),
        (Reply({}, 429, {"Retry-After": "86400"}), {}, ["a pause of 86,400 s"]),
        (Reply(itertools.repeat(b" " * 65536)), {"max_reply_mb": 1}, ["larger than the limit of 1 MB"]),
        (
            Reply(gzip.compress(b" " * 2**22), headers={"Content-Encoding": "gzip"}),
            {"max_reply_mb": 1},
            ["larger than"],
        ),
        (None, {"id": "sku"}, ["no id at sku", '"title": "Red kettle"']),
        (None, {"hits": "results"}, ["no list of results at results", '"took": 1']),
    ],
)
def test_a_lasting_fault_is_shown_at_once_and_leaves_nothing(start, capture, fault, keys, said):
    server = start(Elasticsearch)
    server.faults = [fault]
    error = capture(server.recipe(**keys), status=2).error
    assert [part for part in said if part not in error] == []
    assert len(server.searches) == 1 and not Path("out").exists()


def test_a_wrong_index_field_or_port_is_named(start, capture):
    server = start(Elasticsearch)
    assert "no such index [/produce" in capture(server.recipe(url=f"{server.origin}/produce"), status=2).error
    error = capture(server.recipe(text="body"), status=2).error
    assert "No result has a value for body. The engine returned: id, title, text" in error
    assert capture(server.recipe(text="text")).lists[0] == ["007", "c"]
    server.close()
    assert "that the engine runs" in capture(server.recipe(), out="closed", status=2).error


def test_vespas_internal_id_is_refused(start, capture):
    server = start(Vespa)
    server.documents = [{"title": "red"}]
    assert "Vespa's internal id" in capture(server.recipe(), status=2).error


def trusted_tls():
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    return context


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize(
    ("status", "first", "drop"),
    [(200, b"", b""), (200, b"", b" "), (0, b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a")],
)
def test_a_slow_reply_times_out_in_its_body_or_its_headers(start, capture, tls, status, first, drop):
    server = start(Http, tls=tls and trusted_tls())

    def slowly():
        yield first
        while not server.closing.wait(0.02):
            yield drop

    # The second comes on a connection that was kept open.
    server.faults = [None, Reply(slowly(), status)]
    recipe = server.recipe(timeout=0.5, retries=0, **({"ca_file": "ca.pem"} if tls else {}))
    assert "timed out after 0.5 s" in capture(recipe, status=2).error


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_pause_that_the_engine_asks_for_is_shown(start, concurrency):
    server, steps = start(Elasticsearch), []
    server.faults = [Reply({}, 429, {"Retry-After": "200"})]

    def progress(step, share):
        steps.append(step)
        if "pause" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Workbench().baselines.capture_runs(
            {"1": "red"}, "out", engine=server.recipe(), concurrency=concurrency, progress=progress
        )
    assert re.fullmatch(r"The server asked for a pause: \d+ s left", steps[-1])


def test_vespas_grouping_is_no_result(start, capture):
    server = start(Vespa)
    group = {"id": "group:root:0", "relevance": 1.0, "children": [{"id": "grouplist:price"}]}
    server.faults = [lambda answer: answer["root"]["children"].insert(0, group) or answer]
    assert capture(server.recipe()).lists[0] == ["007", "c"]


@pytest.mark.parametrize("depth", [700, 5000])
def test_a_deeply_nested_field_gets_a_clear_error(start, capture, depth):
    server = start(Elasticsearch)
    hit = '{"_id": "a", "_source": {"text": ' + "[" * depth + "1" + "]" * depth + "}}"
    server.faults = [Reply(f'{{"hits": {{"hits": [{hit}]}}}}'.encode())]
    assert "nested too deeply" in capture(server.recipe(), status=2).error


@pytest.mark.parametrize(
    ("field", "keys", "said"),
    [
        ({"text": "a" * 10_000_001}, {}, "'a' is longer than the limit of 10,000,000 characters"),
        ({"text": "\1" * 6_000_000}, {"max_reply_mb": 64}, "or 32 MB"),
        ({"page": "a\0"}, {"parent_id": "page"}, "page holds a control code"),
    ],
    ids=["characters", "bytes", "parent"],
)
def test_a_result_that_compare_would_refuse_is_not_captured(start, capture, field, keys, said):
    server = start(Elasticsearch)
    server.documents = [{"id": "a", "title": "red", **field}]
    assert said in capture(server.recipe(**keys), status=2).error


def test_a_killed_grid_goes_on_where_it_stopped(start, capture):
    server, reached = start(Elasticsearch), threading.Event()
    recipe, grid = server.recipe(request={"query": {"match": "{{query}} {{more}}"}}), ("--grid", "more=x,mug")
    capture(recipe, *grid, out="whole")
    server.faults = [None] * 3 + [lambda answer: reached.set() or (server.closing.wait() and answer)]
    command = ["capture", "--engine", "engine.yaml", "--queries", "queries.jsonl", "-o", "out", *grid]
    root = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.insert(0, {root!r}); from judging.cli.main import main; main()"
    with subprocess.Popen([sys.executable, "-c", code, *command]) as process:
        assert reached.wait(120)
        process.kill()
    server.searches.clear()
    assert "Resumed: 3 answers" in capture(recipe, *grid).warnings
    assert len(server.searches) == 3
    for name in ("more=x", "more=mug"):
        assert dict(read_run(f"out/{name}").rankings) == dict(read_run(f"whole/{name}").rankings)
        assert Path(f"out/{name}/docs.jsonl").read_text() == Path(f"whole/{name}/docs.jsonl").read_text()


def test_tls_is_verified_and_a_private_authority_can_be_named(start, capture):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = start(Elasticsearch, tls=context)
    assert "Cannot trust the certificate" in capture(server.recipe(), status=2).error
    assert "Cannot use" in capture(server.recipe(ca_file="ca.pem"), status=2).error
    authority.cert_pem.write_to_path("ca.pem")
    assert capture(server.recipe(ca_file="ca.pem")).lists[0] == ["007", "c"]


KEY = "s3cret/key+1"


def everything_written(result):
    files = (path for path in Path("out").rglob("*") if path.is_file())
    return result.output + "".join(path.read_text() for path in files)


@pytest.mark.parametrize("spelt", ["${DIFFSET_ENGINE_KEY}", KEY])
@pytest.mark.parametrize("place", ["header", "login", "parameter"])
def test_a_key_reaches_the_engine_and_no_file_log_or_message(
    start, capture, monkeypatch, caplog, spelt, place
):
    monkeypatch.setenv("DIFFSET_ENGINE_KEY", KEY + "\n")
    caplog.set_level("DEBUG")
    server = start(Elasticsearch)
    in_url = spelt.replace("/", "%2F").replace("+", "%2B")
    keys = {
        "header": {"headers": {"Authorization": f"ApiKey {spelt}"}},
        "login": {"url": server.url.replace("//", f"//me:{in_url}@")},
        "parameter": {"url": f"{server.url}?api_key={in_url}"},
    }[place]

    def sent():
        return server.searches[-1].headers["Authorization"] or server.searches[-1].get("api_key")

    server.faults = [None, lambda _: Reply({"error": f"{sent()} is wrong"}, 401)]
    failed = everything_written(capture(server.recipe(**keys), status=2))
    assert "is wrong" in failed
    written = failed + everything_written(capture(server.recipe(**keys))) + caplog.text
    token = "bWU6czNjcmV0L2tleSsx"
    assert sent() == {"header": f"ApiKey {KEY}", "login": f"Basic {token}", "parameter": KEY}[place]
    assert "s3cret" not in written and token not in written
    assert "${DIFFSET_ENGINE_" in Path("out/engine.yaml").read_text()


TOKEN = "s3cret0123456789abcdef"


@pytest.mark.parametrize(
    ("url", "keys"),
    [
        (f"http://{TOKEN}@HOST", {}),
        (f"http://{TOKEN}:x-oauth-basic@HOST", {}),
        *((f"http://HOST?{name}={TOKEN}", {}) for name in ("code", "subscription-key", "accessToken", "appid")),
        ("http://HOST", {"request": {"text": "{{query}}", "rerank": [{"model": {"api_key": TOKEN}}]}}),
        ("http://HOST", {"request": {"text": "{{query}}", "auth": {"key": "s3cret"}}}),
        ("http://HOST", {"request": {"text": "{{query}}", "embedder": f"https://me:{TOKEN}@localhost/v1"}}),
        ("http://HOST", {"request": {"text": "{{query}}", "x": "{{api_key}}"}, "settings": {"api_key": TOKEN}}),
    ],
)  # fmt: skip
def test_a_key_is_sent_and_never_stored_wherever_it_was_written(start, capture, url, keys):
    server = start(Http)
    recipe = server.recipe(url=url.replace("HOST", server.url.removeprefix("http://")), **keys)
    assert "s3cret" not in everything_written(capture(recipe)) + Workbench().baselines.engine_file(recipe)
    last = server.searches[-1]
    login = base64.b64decode(last.headers.get("Authorization", "").removeprefix("Basic "))
    assert "s3cret" in f"{last.parameters} {last.body} {login}"


def test_a_fields_name_is_not_taken_for_a_key(start, capture):
    request = {"text": "{{query}}", "filter": [{"key": "colour", "code": "A1"}], "sort_key": "price"}
    capture(start(Http).recipe(request=request))
    assert "DIFFSET_ENGINE" not in Path("out/engine.yaml").read_text()


def test_no_redirect_or_proxy_is_followed(start, capture, monkeypatch):
    server, other = start(Elasticsearch), start(Elasticsearch)
    monkeypatch.setenv("HTTP_PROXY", other.origin)
    monkeypatch.setenv("NO_PROXY", "")
    server.faults = [Reply({}, 307, {"Location": f"{other.url}/_search"})]
    assert f"redirects to {other.url}" in capture(server.recipe(), status=2).error
    assert not other.searches


def test_only_diffsets_own_variables_expand(start, capture, monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", KEY)
    server = start(Elasticsearch)
    assert (
        "${OTHER_TOKEN} stays as it is" in capture(server.recipe(headers={"X-A": "${OTHER_TOKEN}"})).warnings
    )
    assert KEY not in json.dumps(dict(server.searches[0].headers))
    unset = server.recipe(headers={"X-A": "${DIFFSET_ENGINE_UNSET}"})
    assert "DIFFSET_ENGINE_UNSET is not set" in capture(unset, out="other", status=2).error
