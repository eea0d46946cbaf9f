import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.embeddings.checks.leaders import Leaders
from judging.embeddings.checks.rows import BLOCK_ROWS, lengths_of, spans
from judging.embeddings.checks.search import neighbours, search
from tests.embeddings.made_up import noise, unit


def best(scores, k):
    return np.argsort(-scores, axis=1, kind="stable")[:, :k]


def cosines(corpus, queries):
    return np.einsum("qd,nd->qn", unit(queries.astype(float)), unit(corpus.astype(float))).astype(np.float32)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", ">f4"])
@pytest.mark.parametrize("k", [1, 10, 300])
def test_matches_brute_force_across_blocks(dtype, k):
    corpus, queries = noise((2 * BLOCK_ROWS + 7, 24)).astype(dtype), noise((30, 24), 2).astype(dtype)
    expected = cosines(corpus, queries)
    hits = search(corpus, queries, k)
    assert np.array_equal(hits.rows, best(expected, k))
    assert hits.cosines == pytest.approx(np.take_along_axis(expected, hits.rows, axis=1), abs=1e-6)


def test_copies_come_in_row_order_however_many_there_are():
    corpus = noise((3 * BLOCK_ROWS, 100)).astype(np.float32)
    copies = np.arange(5, len(corpus), 97)
    corpus[copies] = corpus[5]
    queries = corpus[5] + 0.1 * noise((9, 100), 2)
    assert (search(corpus, queries, 10).rows == copies[:10]).all()


def test_neighbours_that_float32_cannot_tell_apart_are_ranked_as_doubles():
    corpus, queries = 300 + noise((3000, 16)), 300 + 20 * noise((20, 16), 2)
    assert np.array_equal(search(corpus, queries, 10).rows, best(cosines(corpus, queries), 10))


@pytest.mark.parametrize(
    ("scale", "dtype"), [(2.0**15, "f2"), (1e-30, "f4"), (1e30, "f4"), (3e38, "f4"), (1e-60, "f8")]
)
def test_length_does_not_matter(scale, dtype):
    corpus, queries = noise((200, 8)).clip(-1, 1).astype(dtype), noise((5, 8), 2)
    scaled = corpus.copy()
    scaled[::2] *= scale
    assert np.array_equal(search(scaled, queries, 10).rows, search(corpus, queries, 10).rows)


def test_a_zero_row_has_cosine_zero_and_a_short_corpus_gives_every_row():
    hits = search(np.array([[-1.0, 0], [0, 0], [3, 0]]), np.array([[2.0, 0]]), 10)
    assert (hits.rows.tolist(), hits.cosines.tolist()) == ([[2, 1, 0]], [[1, 0, -1]])


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 400), st.sampled_from([2, 5, 1000]))
def test_leaders_equal_a_stable_sort_for_any_tiling(seed, k, tile_width, levels):
    scores = np.random.default_rng(seed).integers(-levels, levels, (6, 400)).astype(np.float32)
    leaders = Leaders(6, k)
    for columns in spans(400, tile_width):
        leaders.offer(scores[:, columns], slice(0, 6), columns)
    assert np.array_equal(leaders.columns, best(scores, k))


@pytest.mark.parametrize("stray_length", [1, 1e30])
def test_neighbours_match_brute_force_by_cosine_and_by_dot_product(stray_length):
    corpus = noise((BLOCK_ROWS + 300, 12))
    corpus[7] *= stray_length
    found = neighbours(unit(corpus).astype(np.float32), 5, lengths_of(corpus))
    for rows, vectors in (found.rows, unit(corpus)), (found.by_dot_product, corpus):
        products = vectors @ vectors.T
        np.fill_diagonal(products, -np.inf)
        expected = -np.sort(-products, axis=1)[:, :5]
        assert np.allclose(np.take_along_axis(products, rows, axis=1), expected, atol=1e-6)


@pytest.mark.parametrize(("rows", "k"), [(40, 40), (400, 200), (400, 10)])
def test_equal_cosines_of_unlike_rows_come_in_row_order(rows, k):
    corpus, queries = np.sign(noise((rows, 24))), np.sign(noise((20, 24), 2))
    assert np.array_equal(search(corpus, queries, k).rows, best(queries @ corpus.T, k))
