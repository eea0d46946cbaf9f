import json
from pathlib import Path

import pytest

from storage.clients import pacing
from storage.formats.retrieval.runs import read_run


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_BACK_OFF_SECONDS", 0)


@pytest.fixture
def start(request):
    """Starts a stand-in, which lasts for the test."""

    def started(kind, **how):
        server = kind(**how)
        request.addfinalizer(server.close)
        return server

    return started


@pytest.fixture
def capture(diffset):
    """Runs the command on a recipe and the queries q0, q1, ... The result's `lists` are the run's."""

    def run(recipe, *arguments, queries=("red", "kettle", "sofa"), out="out", status=0):
        Path("engine.yaml").write_text(recipe if isinstance(recipe, str) else json.dumps(recipe))
        rows = (json.dumps({"query_id": f"q{at}", "text": text}) for at, text in enumerate(queries))
        Path("queries.jsonl").write_text("\n".join(rows))
        given = ("--engine", "engine.yaml", "--queries", "queries.jsonl", "-o", out, "--json")
        result = diffset("capture", *given, *arguments, status=status)
        result.error, result.warnings = result.json.get("error"), " ".join(result.json["warnings"])
        if result.json.get("runs") == [out]:
            result.lists = [list(ids) for ids in read_run(out, depth=None).rankings.values()]
        return result

    return run
