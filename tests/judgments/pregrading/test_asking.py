"""What is sent, what is kept, and what is never paid for twice."""

import math
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import diffset
from judging import JudgingError, ReadOptions, Workbench
from tests import small
from tests.model_server import ModelServer, fails, grades, says


def test_grades_and_reasons_are_kept_as_a_models(workbench, server, pregrade, answers):
    server.reply = lambda request: grades(3 if "Text of top" in request.prompt else 0, "Because.")
    done = pregrade()
    assert (done.graded, done.cached, done.failed, done.prompt_tokens, done.completion_tokens) == (
        8,
        0,
        0,
        800,
        80,
    )
    assert {pair: (one.labeller, one.grade, one.note) for pair, one in answers().items()} == {
        pair: ("m", 3 * (pair[1] == "top"), "Because.") for pair in small.PAIRS
    }
    assert (small.state(workbench).graded, workbench.labelling.queue("c").total) == ({}, 8)
    assert workbench.upkeep.check().problems == ()


def test_the_prompt_holds_what_a_labeller_sees_and_no_id(workbench, server, pregrade):
    import pandas as pd

    queries = pd.DataFrame(
        {"query_id": ["query-7"], "text": ["red {{document}}"], "description": ["for a wedding"]}
    )
    docs = pd.DataFrame(
        {"doc_id": ["doc-1", "doc-2"], "title": "Pumps", "text": ["a {{query}}", "b"], "price": "$9"}
    )
    workbench.comparisons.create(
        {"query-7": ["doc-1"]}, {"query-7": ["doc-2"]}, name="p", queries=queries, docs=docs,
        options=ReadOptions(show=("price",)), scale="0=No; 4=Yes: would buy", guidelines="Colour matters.",
    )  # fmt: skip
    server.reply = lambda request: grades(4)
    assert pregrade("p").graded == 2
    (request,) = [one for one in server.requests if "a {{query}}" in one.prompt]
    for part in (
        "4=Yes: would buy",
        "Colour matters.",
        "red {{document}}",
        "for a wedding",
        "Pumps",
        "price: $9",
    ):
        assert part in request.prompt
    assert not any(
        word in request.prompt.lower() for word in ("doc-1", "query-7", "rank", "baseline", "candidate")
    )
    assert request.body["response_format"]["json_schema"]["schema"]["properties"]["grade"]["enum"] == [0, 4]


def test_python_offers_it_in_its_own_words(workbench, server, pregrade):
    with diffset.open("c", workspace=workbench.workspace.path) as comparison:
        with pytest.raises(diffset.ERRORS, match="`url=` and `model=`"):
            comparison.pregrade()
        assert "&lt;m&gt; graded 8 pairs" in comparison.pregrade(url=server.url, model="<m>")._repr_html_()


def test_a_dry_run_sends_and_saves_nothing(workbench, server, pregrade, answers):
    plan = pregrade(dry_run=True, limit=3)
    assert (plan.pairs, plan.remaining, plan.graded, server.requests, answers()) == (3, 5, 0, [], {})
    assert server.url in plan.destination
    pregrade(limit=3, concurrency=1)
    assert plan.example.split() == server.requests[0].prompt.split()
    assert plan.prompt_tokens == pytest.approx(sum(len(one.prompt) for one in server.requests) / 4, rel=0.02)


def test_nothing_is_asked_twice_in_any_comparison(workbench, server, pregrade, answers):
    assert [pregrade(limit=5).graded, pregrade().graded, pregrade().cached] == [5, 3, 8]
    small.create(workbench, "d", docs=small.DOCS | {"low": "Another text"})
    again = pregrade("d")
    assert (again.graded, again.cached, len(answers("d")), len(server.requests)) == (2, 6, 8, 10)


def test_pairs_that_read_the_same_are_asked_once(workbench, server, pregrade, answers):
    small.create(workbench, "d", docs=dict.fromkeys(small.DOCS, "One text"))
    done = pregrade("d")
    assert (done.graded, done.cached, len(answers("d"))) == (2, 6, 8)


def test_another_model_prompt_or_guideline_is_asked_anew(workbench, server, pregrade):
    pregrade()
    assert pregrade(model="other").graded == 8
    own = pregrade(prompt="Be strict.")
    assert own.graded == 8
    assert all(
        part in server.requests[-1].prompt for part in ("Be strict.", "3=Direct", "question", "Text of")
    )
    workbench.comparisons.configure("c", guidelines="New rules.")
    assert pregrade().graded == 8
    workbench.comparisons.configure("c", guidelines="")
    assert pregrade().cached == 8
    assert [(one.labeller, one.graded) for one in workbench.review.overview("c").models] == [
        ("m", 8), (own.labeller, 8), ("other", 8),
    ]  # fmt: skip


def test_two_servers_with_one_model_name_share_no_replies(server, pregrade, answers):
    pregrade()
    with ModelServer(lambda request: grades(0)) as other:
        assert (pregrade(url=other.url).graded, {one.grade for one in answers().values()}) == (8, {0})
    again = pregrade(url=f"{server.url}/?api-key=new")
    assert (again.cached, {one.grade for one in answers().values()}) == (8, {2})


def test_a_refresh_asks_again_and_replaces_the_cached_replies(workbench, server, pregrade, answers):
    pregrade()
    server.reply = lambda request: grades(0)
    assert pregrade(refresh=True).graded == 8
    small.create(workbench, "d")
    assert pregrade("d").cached == 8
    assert {one.grade for name in "cd" for one in answers(name).values()} == {0}


def test_two_jobs_for_one_model_pay_once(workbench, server, pregrade):
    small.create(workbench, "d")
    waiting = threading.Event()
    server.reply = lambda request: (waiting.wait(30), grades(1))[1]

    def job(name):
        return pregrade(name, progress=lambda step, share: "Waiting" in step and waiting.set())

    with ThreadPoolExecutor() as threads:
        done = list(threads.map(job, "cd"))
    assert (sorted((one.graded, one.cached) for one in done), len(server.requests)) == ([(0, 8), (8, 0)], 8)


@pytest.mark.parametrize("first", [grades(1, "It says so."), fails(429, headers={"retry-after": "0"})])
@pytest.mark.parametrize("what", ["docs", "queries"])
def test_a_text_that_is_erased_meanwhile_is_neither_sent_nor_quoted(
    workbench, server, pregrade, answers, first, what
):
    ids = list(small.DOCS) if what == "docs" else ["q1", "q2"]

    def erasing(request):
        workbench.removal.erase(**{what: ids})
        return first

    server.reply = erasing
    done = pregrade(concurrency=1)
    assert (len(server.requests), done.graded, answers()) == (1, 0, {})
    assert "8 pairs left out, since a text was erased" in done.warnings[0]
    workbench.close()
    assert not any(b"It says" in content for content in small.contents_of(workbench.workspace.path).values())


def test_an_erased_text_is_left_out_from_the_start(workbench, server, pregrade):
    workbench.removal.erase(docs=["top"])
    done = pregrade()
    assert (done.graded, done.without_text) == (6, 2)


def test_a_bundle_carries_scores_and_spares_the_requests(workbench, server, pregrade, tmp_path):
    chances = [
        {"token": token, "logprob": math.log(p)} for token, p in ((" 2", 0.3), (" 4", 0.5), ("3", 0.1))
    ]
    tokens = [
        {"token": '{"reason": "1 of 3", "grade":'},
        {"token": " 2", "top_logprobs": chances},
        {"token": "}"},
    ]
    server.reply = lambda request: says("".join(one["token"] for one in tokens), logprobs={"content": tokens})
    pregrade()
    with Workbench(tmp_path / "other") as other:
        other.bundles.merge(workbench.bundles.export("c", tmp_path).path)
        (answer,) = small.state(other).standing(("q1", "top")).model_answers
        assert (answer.grade, answer.score, answer.note) == (2, pytest.approx(2.25), "1 of 3")
        assert other.pregrading.pregrade("c", url=server.url, model="m").cached == len(server.requests) == 8


def test_long_documents_are_cut_and_missing_ones_left_out(workbench, server, pregrade):
    small.create(workbench, "d", docs={"top": "x" * 200 + "TAIL", "low": "short"})
    done = pregrade("d", max_chars=200)
    assert (done.graded, done.cut, done.without_text) == (4, 2, 4)
    assert "first 200 characters" in done.warnings[0]
    assert not any("TAIL" in request.prompt for request in server.requests)


def test_requests_overlap_up_to_the_concurrency(server, pregrade):
    together = threading.Barrier(4, timeout=30)
    server.reply = lambda request: (together.wait(), grades(1))[1]
    assert pregrade(concurrency=4).graded == 8


@pytest.mark.slow
def test_a_killed_run_goes_on_where_it_was(workbench, server, pregrade, answers):
    killed = threading.Event()
    server.reply = lambda request: grades(1) if len(server.requests) <= 5 else (killed.wait(60), grades(1))[1]
    command = [sys.executable, "-m", "judging", "pregrade", "c", "--url", server.url, "--model", "m"]
    with subprocess.Popen([*command, "--concurrency", "1", "--workspace", workbench.workspace.path]) as child:
        while child.poll() is None and len(answers()) < 5:
            killed.wait(0.05)
        child.send_signal(signal.SIGKILL)
    killed.set()
    done = pregrade()
    assert (done.cached, done.graded) == (5, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": None}, "there is no default"),
        ({"cross_encoder": "x"}, "without those"),
        ({"concurrency": 0}, "from 1 to 256"),
        ({"limit": -1}, "--limit must be"),
        ({"prompt": "Rate {{passage}}"}, "Unknown placeholder"),
        ({"prompt": "Rate {passage}"}, "would be sent as it stands"),
        ({"labeller": "ann"}, "A person grades as"),
        ({"name": "bare"}, "no pair of 'bare' has both"),
    ],
)
def test_bad_options_send_nothing(workbench, server, pregrade, options, message):
    small.answer(workbench, "ann", small.PAIRS[0], 1)
    small.create(workbench, "bare", docs=None)
    with pytest.raises(JudgingError, match=message):
        pregrade(**options)
    assert not server.requests
