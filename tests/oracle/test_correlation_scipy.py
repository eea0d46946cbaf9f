import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from judging.embeddings.checks.calibration import bootstrap_interval, holm, permutation_p, spearman


def related(count, seed):
    """Rounded, so that both sides have ties."""
    one, jitter = np.random.default_rng(seed).standard_normal((2, count))
    return (2 * one).round(), (2 * (one + jitter)).round()


def scipy_spearman(one, other, axis=-1):
    return stats.pearsonr(stats.rankdata(one, axis=axis), stats.rankdata(other, axis=axis), axis=axis)[0]


@given(st.integers(3, 40), st.integers(0, 999))
def test_spearman(count, seed):
    one, other = related(count, seed)
    assume(np.ptp(one) and np.ptp(other))
    assert spearman(one, other) == pytest.approx(stats.spearmanr(one, other).statistic, abs=1e-11)


@pytest.mark.parametrize(("count", "error"), [(4, 1e-12), (6, 1e-12), (8, 1e-12), (9, 0.006), (14, 0.006)])
def test_the_permutation_p_value_is_exact_up_to_eight_states(count, error):
    one, other = related(count, 3)
    expected = stats.permutation_test(
        (one,),
        lambda shuffled, axis: scipy_spearman(shuffled, other, axis).round(9),
        permutation_type="pairings",
        alternative="greater",
        n_resamples=50_000,
        rng=1,
    )
    assert permutation_p(one, other) == pytest.approx(expected.pvalue, abs=error)


def test_a_sampled_p_value_is_never_zero():
    assert 0 < permutation_p(np.arange(30.0), np.arange(30.0)) < 1e-4


@pytest.mark.parametrize("count", [15, 40])
def test_the_bootstrap_interval(count):
    sides = related(count, 1)
    expected = stats.bootstrap(sides, scipy_spearman, paired=True, method="percentile", rng=1)
    assert bootstrap_interval(*sides) == pytest.approx(tuple(expected.confidence_interval), abs=0.04)


def test_holm_by_hand():
    """scipy has no Holm adjustment."""
    adjusted = holm(np.array([0.04, 0.005, 0.6, 0.03, 0.7]))
    assert adjusted == pytest.approx([0.12, 0.025, 1, 0.12, 1])
