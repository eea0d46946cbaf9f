import sys

import pytest


@pytest.fixture(autouse=True)
def main_module(monkeypatch):
    """AppTest leaves its script as `__main__`, which every process that a later test forks would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
