import numpy as np
import pytest

from judging.answers.preference import Votes

NAN = np.nan


def test_the_wealth_is_the_mean_over_the_stakes_and_must_grow_forty_times():
    def wealth(wins):
        return np.mean([(1 + stake) ** wins for stake in (0.05, 0.1, 0.2, 0.3, 0.45, 0.6)])

    assert wealth(10) < 40 < wealth(11)
    assert [Votes.plain(np.ones(wins)).exceed(0) for wins in (10, 11)] == [False, True]


@pytest.mark.parametrize("these_only", [False, True])
@pytest.mark.parametrize("skipped_losses", [0, 0.7])
def test_the_range_holds_the_true_weighted_mean_at_every_look(these_only, skipped_losses):
    random, missed = np.random.default_rng(1), 0
    for _ in range(100):
        # The heavy questions lose and the light ones win, so that ignoring the weights would be wrong.
        weights = random.choice([1.0, 3.0], 80)
        values = np.where(random.random(80) < np.where(weights > 1, 0.4, 0.8), 1.0, -1.0)
        truth = np.average(values, weights=weights) if these_only else 0
        values[(values < 0) & (random.random(80) < skipped_losses)] = NAN
        none = np.zeros(80, bool)
        looks = (
            Votes(np.where(np.arange(80) < count, values, NAN), weights, none, none, these_only)
            for count in range(8, 81, 8)
        )
        missed += any(one.exceed(truth) or one.opposite.exceed(-truth) for one in looks)
    assert missed <= 5


def test_votes_on_chosen_questions_show_nothing():
    assert not Votes.plain(np.array([1, NAN] * 100)).exceed(0)
    assert Votes.plain(np.array([1] * 30 + [NAN] * 170)).exceed(0)
    assert Votes.plain(np.array([NAN, 1, 1, 1, 1] * 40)).exceed(0)


def test_with_every_vote_these_questions_are_known_and_new_ones_are_not():
    values = np.array([1.0, 1, 0, -1] * 5)
    assert Votes.plain(values, these_only=True).interval() == pytest.approx((0.25, 0.25))
    low, high = Votes.plain(values).interval()
    assert low < 0 < 0.25 < high


def test_identical_answers_are_ties_in_the_estimate():
    identical = np.array([False, True, False, True, False, False])
    votes = Votes(np.array([1, 0, 1, 0, NAN, NAN]), np.ones(6), identical, np.zeros(6, bool))
    assert votes.estimate == pytest.approx(4 / 6)
    assert Votes.plain(np.array([NAN])).estimate is None


def test_questions_that_a_sample_had_to_take_add_no_sampling_error():
    values, weights = np.array([1.0, 1, NAN, NAN]), np.array([40.0, 40, 10, 10])
    none = np.zeros(4, bool)
    assert not Votes(values, weights, none, none).exceed(0)
    assert Votes(values, weights, none, weights > 10).interval()[0] == pytest.approx(0.6, abs=1e-3)
