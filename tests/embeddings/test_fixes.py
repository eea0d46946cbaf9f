import numpy as np
import pytest

from judging.embeddings.checks.fixes import apply_fixes
from judging.embeddings.checks.rows import BLOCK_ROWS
from judging.errors import JudgingError
from tests.embeddings.made_up import noise, unit

NONE = np.array([], dtype=np.intp)
CORPUS, QUERIES = 3 + noise((50, 6)) * np.arange(1, 7), 3 + noise((4, 6), 2)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("normalise", unit),
        ("z-score", lambda rows: unit((rows - CORPUS.mean(axis=0)) / CORPUS.std(axis=0))),
        ("centre", lambda rows: unit(unit(rows) - unit(CORPUS).mean(axis=0))),
    ],
)
def test_a_transform_is_fitted_on_the_filled_rows_and_moves_the_queries_alike(name, expected):
    fixed = apply_fixes(np.vstack([CORPUS, np.zeros(6)]), [name], NONE)
    assert fixed[:50] == pytest.approx(expected(CORPUS), abs=1e-5)
    assert not fixed[50:].any()
    assert fixed.applied_to(QUERIES)[:] == pytest.approx(expected(QUERIES), abs=1e-5)


def test_the_first_copy_stays_unless_another_is_preferred():
    corpus = np.array([[1.0, 0], [0, 0], [1, -0.0], [0, 1]])
    names = ["drop-zero-rows", "deduplicate"]
    assert apply_fixes(corpus, names, NONE).kept.tolist() == [0, 3]
    assert apply_fixes(corpus, names, np.array([2])).kept.tolist() == [2, 3]


@pytest.mark.parametrize("gap", [0, BLOCK_ROWS])
def test_a_chain_of_near_copies_keeps_its_far_end(gap):
    chain = np.pad([[np.cos(angle), np.sin(angle)] for angle in (0, 0.1, 0.2)], ((0, 0), (0, 30)))
    corpus = np.vstack([chain[:1], noise((gap, 32)), chain[1:]])
    assert apply_fixes(corpus, ["deduplicate-near"], NONE).kept.tolist() == [*range(gap + 1), gap + 2]


def test_refusals():
    with pytest.raises(JudgingError, match="Did you mean 'z-score'"):
        apply_fixes(CORPUS, ["zscore"], NONE)
    with pytest.raises(JudgingError, match="Every row of the corpus is zero"):
        apply_fixes(np.zeros((3, 2)), ["centre"], NONE)
    for name in "centre", "z-score":
        with pytest.raises(JudgingError, match="all alike"):
            apply_fixes(CORPUS[:1], [name], NONE)
