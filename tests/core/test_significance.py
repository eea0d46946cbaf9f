import numpy as np
import pytest
from scipy import stats

from judging.core.significance import paired_test


@pytest.mark.parametrize("count", [8, 60])
def test_it_agrees_with_scipy(count):
    deltas = np.random.default_rng(count).normal(0.03, 0.1, count)
    test = paired_test(deltas)
    rng = np.random.default_rng(1)
    flips = stats.permutation_test(
        (deltas,), np.mean, permutation_type="samples", n_resamples=20_000, rng=rng
    )
    interval = stats.bootstrap((deltas,), np.mean, method="percentile", rng=rng).confidence_interval
    assert test.p_value == pytest.approx(flips.pvalue, abs=1e-9 if count == 8 else 0.02)
    assert test.ci == pytest.approx(tuple(interval), abs=0.005)


def test_a_p_value_is_never_zero_and_rounding_is_no_win():
    test = paired_test(np.array([0.5] * 40 + [1e-16, -0.1]))
    assert 0 < test.p_value < 0.001
    assert (test.wins, test.ties, test.losses) == (40, 1, 1)
