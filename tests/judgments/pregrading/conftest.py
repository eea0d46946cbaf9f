import pytest

from tests import small
from tests.model_server import ModelServer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("DIFFSET_MODEL_KEY", raising=False)
    with ModelServer() as running:
        yield running


@pytest.fixture
def pregrade(workbench, server):
    small.create(workbench)
    return lambda name="c", **options: workbench.pregrading.pregrade(
        name, **{"url": server.url, "model": "m", **options}
    )


@pytest.fixture
def answers(workbench):
    """The model's current answer for each pair."""
    return lambda name="c": {
        pair: standing.model_answers[-1]
        for pair, standing in small.state(workbench, name).standings.items()
        if standing.model_answers
    }
