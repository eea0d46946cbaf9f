import math

import krippendorff
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from judging.judgments.review.agreement import Agreement, agreement, between_each_two, leanings

PEOPLE = ["labeller-a", "labeller-b", "labeller-c", "labeller-d"]
SCALES = [[0, 1], [0, 1, 2, 3], [0, 2, 3, 7, 9]]


@st.composite
def teams(draw):
    scale = draw(st.sampled_from(SCALES))
    one_pair = st.dictionaries(st.sampled_from(PEOPLE), st.sampled_from(scale))
    return scale, draw(st.lists(one_pair, min_size=1, max_size=25))


@given(teams())
def test_kappa_is_scikit_learns(team):
    scale, opinions = team
    for (first, second), found in between_each_two(opinions, scale).items():
        shared = [(one[first], one[second]) for one in opinions if first in one and second in one]
        assert found.pairs == len(shared)
        if len({grade for two in shared for grade in two}) == 1:
            assert found.kappa is None
        else:
            expected = cohen_kappa_score(*zip(*shared, strict=True), labels=scale, weights="quadratic")
            assert found.kappa == pytest.approx(expected, abs=1e-12)


@given(teams())
def test_alpha_is_krippendorffs(team):
    scale, opinions = team
    found = agreement(opinions, scale)
    grades = {grade for one in opinions if len(one) > 1 for grade in one.values()}
    if not grades:
        assert found is None
    elif len(grades) == 1:
        assert (found.exact, found.alpha) == (1, None)
    else:
        table = [[one.get(who, math.nan) for one in opinions] for who in PEOPLE]
        expected = krippendorff.alpha(table, level_of_measurement="ordinal", value_domain=scale)
        assert found.alpha == pytest.approx(expected, abs=1e-12)


def test_a_team_s_kappa_weighs_each_two_by_the_pairs_they_share():
    agreeing = [{"labeller-a": grade, "labeller-b": grade} for grade in (0, 0, 1, 1, 1, 1)]
    opposed = [{"labeller-a": 0, "labeller-c": 1}, {"labeller-a": 1, "labeller-c": 0}]
    found = agreement([*agreeing, *opposed, {"labeller-d": 1}], [0, 1])
    # Alpha: 16 grades, 6 of them 0; 4 of the 16 coincidences differ, against 2 * 6 * 10 / 15 by chance.
    assert found == Agreement(8, 0.75, 1, pytest.approx((6 - 2) / 8), pytest.approx(1 - 4 / 8))


def test_lean_is_the_gap_to_the_others_on_shared_pairs():
    opinions = [
        {"labeller-a": 3, "labeller-b": 1, "labeller-c": 2},
        {"labeller-a": 1, "labeller-b": 1},
        {"labeller-d": 3},
    ]
    assert leanings(opinions) == {"labeller-a": 0.75, "labeller-b": -0.75, "labeller-c": 0}
