import json

import numpy as np
import pytest

from judging import ERRORS
from judging.embeddings import Embeddings
from tests.embeddings import made_up as embeddings
from tests.embeddings.made_up import QRELS, ROWS, healthy, unit


def audit_copy(folder):
    ids = {"doc_ids": folder / "doc-ids.txt", "query_ids": folder / "query-ids.txt"}
    return Embeddings.audit(folder / "corpus.npy", folder / "queries.npy", qrels=QRELS, **ids)


@pytest.mark.parametrize(
    ("defect", "finding"),
    [
        (embeddings.shared_offset, "anisotropy"),
        (embeddings.rogue_dimension, "rogue_dimensions"),
        (embeddings.duplicates, "collapse"),
        (embeddings.near_duplicates, "collapse"),
        (embeddings.zero_rows, "norms"),
        (embeddings.varied_lengths, "metric_mismatch"),
    ],
)
def test_the_plans_first_fix_mends_its_finding(tmp_path, defect, finding):
    fix = Embeddings.fix(*defect(*healthy()), tmp_path / "copy", qrels=QRELS)
    after = audit_copy(fix.folder)
    assert fix.rows_after == ROWS
    assert [one.verdict for one in after.findings if one.name == finding] == ["ok"]
    assert {one.name: one.value for one in fix.retrieval_changes} == after.retrieval.exact
    assert after.retrieval.exact["ndcg_at_k"] > 0.9


def test_rows_keep_their_numbers_when_earlier_ones_go(tmp_path):
    corpus, queries = healthy()
    corpus[:5] = 0
    fix = Embeddings.fix(corpus, queries, tmp_path / "copy", "drop-zero-rows", qrels=QRELS)
    assert (fix.folder / "doc-ids.txt").read_text().split() == [str(row) for row in range(5, ROWS)]
    assert (fix.before / "run.trec").read_text().split()[2::6] == (
        fix.after / "run.trec"
    ).read_text().split()[2::6]
    assert "drops 5 relevant documents" in fix.warnings[0]


def test_the_recipe_transforms_a_new_query(tmp_path):
    corpus, queries = embeddings.rogue_dimension(*healthy())
    fix = Embeddings.fix(corpus, queries, tmp_path / "copy", [1, "centre"])
    for step in json.loads((fix.folder / "fix.json").read_text())["transforms"]:
        queries = unit((queries - step["subtract"]) / step["divide"])
    assert fix.fixes == ("z-score", "centre")
    assert np.allclose(queries, np.load(fix.folder / "queries.npy"), atol=1e-6)


@pytest.mark.parametrize(
    ("steps", "message"),
    [((), "no step that a fix can"), (1, "Step 1 has no fix"), (2, "no step 2"), ("whiten", "Unknown fix")],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, steps, message):
    with pytest.raises(ERRORS, match=message):
        Embeddings.fix(*embeddings.cut_rank(*healthy()), tmp_path / "copy", steps)
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_is_not_written_over(tmp_path):
    embeddings.save(tmp_path, *healthy())
    with pytest.raises(ERRORS, match="not an empty folder"):
        Embeddings.fix(tmp_path / "corpus.npy", tmp_path / "queries.npy", tmp_path, "centre")
