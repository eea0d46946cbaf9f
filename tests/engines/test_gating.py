import json
from pathlib import Path

import pytest

from tests.engines.stand_ins import Elasticsearch
from tests.git_project import commit, git, grade


@pytest.mark.slow
def test_each_revision_asks_with_its_own_engine_file(diffset, start):
    server = start(Elasticsearch)
    git("init", "-qb", "main")
    Path("queries.tsv").write_text("query_id\ttext\nq0\tred\nq1\tkettle\n")
    commit()
    Path("engine.yaml").write_text(json.dumps(server.recipe()))
    diffset("init", "--engine", "engine.yaml", "--queries", "queries.tsv")
    gate = ("gate", "--against", "main", "--engine", "engine.yaml", "--json")
    assert "has no engine.yaml yet" in diffset(*gate, status=2).json["error"]
    commit()
    diffset(*gate)
    shorter = '{"size": 1, "query": {"match": {"title": "{{query}}"}}}'
    Path("engine.yaml").write_text(json.dumps(server.recipe(request=shorter)))
    grade(diffset, diffset(*gate, status=3).json["comparison"], grade_of=lambda doc_id: 3)
    worst = diffset(*gate, status=1).json["worst_queries"]
    assert {loss["query_id"]: [one["doc_id"] for one in loss["lost"]] for loss in worst} == {
        "q0": ["c"],
        "q1": ["b"],
    }


@pytest.mark.parametrize(
    ("more", "status"),
    [("headers: {X-Tenant: shop}", 0), ("headers: {X-Api-Key: hush}", 2), ("settings: {token: hush}", 2)],
)
def test_init_does_not_have_a_key_committed(diffset, more, status):
    git("init", "-q")
    Path("queries.tsv").write_text("query_id\ttext\nq1\tmug\n")
    Path("engine.yaml").write_text(f"engine: http\nurl: http://localhost/?q={{{{query}}}}\n{more}\n")
    said = diffset("init", "--engine", "engine.yaml", "--queries", "queries.tsv", status=status)
    assert ("spells out a key" in said.stderr) == bool(status) and "hush" not in said.output
