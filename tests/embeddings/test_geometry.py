"""The findings that vecscope cannot vouch for, each against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import skew

from judging.embeddings.checks.findings import RULES, Finding
from judging.embeddings.checks.geometry import components, measure, noise_distance
from judging.embeddings.checks.space import survey
from tests.embeddings.made_up import ROWS, WIDTH, healthy, noise, shared_offset, unit, zero_rows


def nearest(corpus):
    products = unit(corpus) @ unit(corpus).T
    np.fill_diagonal(products, -np.inf)
    return 1 - products.max(axis=1)


@pytest.mark.parametrize("defect", [shared_offset, zero_rows])
def test_anisotropy_is_the_mean_cosine_over_all_pairs(defect):
    corpus, _ = defect(*healthy())
    pairs = (unit(corpus) @ unit(corpus).T)[np.triu_indices(len(corpus), 1)]
    assert measure(survey(corpus))["anisotropy"].value == pytest.approx(pairs.mean(), abs=1e-6)


def test_query_findings():
    corpus, queries = healthy()
    products = queries @ corpus.T
    found = measure(survey(corpus, queries))
    gap = np.median(1 - products.max(axis=1)) / np.median(nearest(corpus))
    counts = np.bincount(np.argsort(-products)[:, :10].ravel(), minlength=ROWS)
    assert found["query_gap"].value == pytest.approx(gap, rel=1e-4)
    assert found["query_hubness"].value == pytest.approx(skew(counts))


@pytest.mark.parametrize("shape", [(2000, 8), (1500, 384), (600, 1024)])
def test_the_distance_of_noise_is_that_of_drawn_noise(shape):
    assert noise_distance(*shape, 1e-4) == pytest.approx(np.median(nearest(noise(shape))), rel=0.02)
    assert measure(survey(noise(shape)))["distance_concentration"].value == pytest.approx(1, abs=0.02)


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), min_size=1, max_size=40))
def test_components_match_scipy(edges):
    ends = tuple(np.array(edges).T)
    labels = connected_components(coo_array((np.ones(len(edges)), ends), (30, 30)), directed=False)[1]
    assert components(30, *ends).tolist() == [labels.tolist().index(label) for label in labels]


def test_a_small_separate_topic_is_an_island():
    corpus = np.vstack([healthy(seed)[0] for seed in range(3)])
    island = noise((1, WIDTH), 5) + 0.3 * noise((12, WIDTH))
    found = measure(survey(np.vstack([corpus, island])))["connectivity"]
    assert found.value == 12 / 3012
    assert found.details["rows"] == list(range(3000, 3010))


def test_query_hubness_is_judged_against_chance():
    def judged(corpus, queries):
        measured = measure(survey(corpus, queries))["query_hubness"]
        return Finding.of("query_hubness", measured, RULES["query_hubness"])

    corpus, queries = noise((8000, 16)), noise((25, 16), 2)
    by_chance = judged(corpus, queries)
    assert by_chance.value > RULES["query_hubness"].warn
    assert by_chance.verdict == "ok"
    assert judged(corpus, queries[:1] + 0.2 * queries).verdict != "ok"


def test_a_sample_counts_copies_over_every_row_and_names_original_rows():
    corpus = noise((5000, 16))
    corpus[-375:] = corpus[:375]
    space = survey(corpus, sample=500)
    found = measure(space)
    assert found["collapse"].value == 0.15
    assert found["collapse"].details["exact_copies"] == 375
    assert found["hubness"].details["rows"][0] == space.rows[space.occurrences.argmax()]
    assert np.array_equal(space.rows, survey(corpus, sample=500).rows)
    assert not np.array_equal(space.rows, survey(corpus, sample=500, seed=1).rows)


@pytest.mark.parametrize("corpus", [np.zeros((20, 4)), np.ones((20, 4)), noise((11, 2)), noise((12, 500))])
def test_degenerate_corpora_have_finite_findings(corpus):
    assert np.isfinite([one.value for one in measure(survey(corpus, corpus[:1])).values()]).all()
