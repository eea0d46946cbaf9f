"""Both kinds of model, for real. `make test-models` sets up what they need; `make test` skips them."""

import os
import shutil
import socket
import subprocess
import time

import httpx
import pytest

from judging import StorageError
from tests import small

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
pytestmark = pytest.mark.skipif(not os.environ.get("DIFFSET_TEST_GGUF"), reason="run by `make test-models`")


@pytest.fixture
def comparison(workbench):
    docs = {
        "answer": "To reset your password, open Settings, choose Security and press Reset password.",
        "bananas": "Bananas ripen faster in a paper bag.",
        "long": "Shipping rates depend on weight, size and distance. " * 400,
    }
    runs = {"q": ["bananas", "long"]}, {"q": ["answer"]}
    workbench.comparisons.create(*runs, name="c", queries={"q": "how do I reset my password"}, docs=docs)
    return lambda: {pair[1]: one.model_answers[0] for pair, one in small.state(workbench).standings.items()}


@pytest.fixture
def llama():
    assert shutil.which("llama-server"), "Install llama.cpp, and put llama-server on the path."
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 2048 -np 1 -t 1 --api-key local-key --offline"
    command = ["llama-server", "-m", os.environ["DIFFSET_TEST_GGUF"], *options.split()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, "llama-server stopped. Check the model file."
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_ready(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_llama_cpp(workbench, comparison, llama, monkeypatch):
    """A tiny model grades badly, so this checks the exchange alone."""

    def pregrade(**options):
        return workbench.pregrading.pregrade("c", url=llama, model="m", concurrency=1, timeout=600, **options)

    monkeypatch.setenv("DIFFSET_MODEL_KEY", "wrong")
    with pytest.raises(StorageError, match="refused the key"):
        pregrade()
    monkeypatch.setenv("DIFFSET_MODEL_KEY", "local-key")
    uncut = pregrade(max_chars=100_000)
    assert (uncut.graded, uncut.failures) == (2, {"unanswered": 1}), uncut.warnings
    assert "context" in uncut.warnings[0]
    assert min(uncut.prompt_tokens, uncut.completion_tokens) > 0
    cut = pregrade(max_chars=200)
    assert (cut.graded, cut.cached, cut.cut) == (1, 2, 1), cut.warnings
    answers = comparison().values()
    assert all(one.grade in range(4) and one.note for one in answers)
    assert any(one.score is not None and 0 <= one.score <= 3 for one in answers)


def test_llama_cpp_votes_on_answers_in_both_orders(workbench, llama, monkeypatch):
    monkeypatch.setenv("DIFFSET_MODEL_KEY", "local-key")
    asked = {"question": "Is parking free?", "contexts": ["Parking is free."]}
    workbench.answers.compare(
        [asked | {"answer": "Yes."}], [asked | {"answer": "It costs 20 euros."}], name="c"
    )
    done = workbench.pregrading.pregrade("c", url=llama, model="m", concurrency=1, timeout=600)
    report = workbench.answers.report("c")
    assert (done.graded, report.models[0].read_twice, report.answer.delta) == (1, 1, None), done.warnings


def test_a_cross_encoder(workbench, comparison):
    done = workbench.pregrading.pregrade("c", cross_encoder=CROSS_ENCODER)
    assert (done.graded, done.failed, done.cut) == (3, 0, 1)
    scores = {doc_id: answer.score for doc_id, answer in comparison().items()}
    assert scores["answer"] > 0 > scores["bananas"]
    assert workbench.pregrading.pregrade("c", cross_encoder=CROSS_ENCODER).cached == 3
    assert workbench.comparisons.configure("c", count_model_grades=True).graded == 0


def test_an_embedding_model_is_no_cross_encoder(workbench, comparison):
    with pytest.raises(StorageError, match="Choose a reranker"):
        workbench.pregrading.pregrade("c", cross_encoder="sentence-transformers/all-MiniLM-L6-v2")
