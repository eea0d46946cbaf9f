from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.queries.sampling import plan_draws, stratified, traffic


@given(
    st.dictionaries(st.integers(1, 10**6), st.integers(1, 50), min_size=1), st.integers(3, 200), st.integers()
)
def test_every_sample_has_its_size_and_each_stratums_traffic(histogram, size, seed):
    strata = stratified(histogram)
    draws = plan_draws(strata, size, seed)
    assert sum(draw.queries for draw in draws.values()) == min(size, sum(histogram.values()))
    assert all(
        draw.queries <= histogram[searches] <= histogram[searches] * draw.weight / searches
        for searches, draw in draws.items()
    )
    for name, part in strata.items():
        weight = sum(draw.queries * draw.weight for draw in draws.values() if draw.stratum == name)
        assert weight == pytest.approx(traffic(part))


def test_strata_are_thirds_of_the_traffic():
    assert stratified({100: 1, 10: 10, 1: 100}) == {"head": {100: 1}, "torso": {10: 10}, "tail": {1: 100}}
    assert stratified({5: 1, 1: 1000}) == {"head": {5: 1}, "torso": {1: 1000}}


@pytest.mark.slow
@pytest.mark.parametrize("size", [3, 20, 150])
def test_the_weighted_mean_is_unbiased_where_the_plain_mean_is_not(size):
    generator = np.random.default_rng(0)
    counts = np.maximum(1, (3000 / np.arange(1, 2001) ** 1.1).astype(int))
    # A change that helps rare queries and hurts frequent ones.
    deltas = 0.3 - 0.1 * np.log(counts) + generator.normal(0, 0.1, len(counts))
    by_count = {int(count): deltas[counts == count] for count in set(counts)}
    strata = stratified(Counter(counts.tolist()))
    weighted, plain = [], []
    for seed in range(1000):
        draws = plan_draws(strata, size, seed)
        values = np.concatenate(
            [generator.choice(by_count[n], draw.queries, replace=False) for n, draw in draws.items()]
        )
        weighted.append(
            np.average(values, weights=[draw.weight for draw in draws.values() for _ in range(draw.queries)])
        )
        plain.append(values.mean())
    truth, error = np.average(deltas, weights=counts), np.std(weighted) / np.sqrt(len(weighted))
    assert abs(np.mean(weighted) - truth) < 3.5 * error
    if size == 150:
        assert abs(np.mean(plain) - truth) > 50 * error
