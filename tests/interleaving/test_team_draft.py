import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from judging.interleaving.team_draft import Preference, team_draft

rankings = st.lists(st.sampled_from("abcdefghijkl"), max_size=10)


@given(rankings, rankings, st.integers(), st.integers(1, 12))
def test_a_draft_takes_each_teams_best_results_in_even_numbers(baseline, candidate, seed, k):
    draft = team_draft(baseline, candidate, seed, k)
    assert len(draft.doc_ids) == len(set(draft.doc_ids)) == min(k, len({*baseline, *candidate}))
    for place, (doc_id, team) in enumerate(zip(draft.doc_ids, draft.teams, strict=True)):
        above = draft.teams[: place + 1]
        assert abs(above.count("baseline") - above.count("candidate")) <= 1
        if team:
            ranking = baseline if team == "baseline" else candidate
            assert doc_id == next(one for one in ranking if one not in draft.doc_ids[:place])


def test_the_seed_decides_the_draft():
    drafts = [team_draft("abcde", "vwxyz", seed, 10) for seed in ("r1", "r1", *range(200))]
    assert drafts[0] == drafts[1]
    assert len(set(drafts)) == 2**5


def test_results_that_both_would_pick_belong_to_neither():
    assert team_draft("abc", "abc", 0, 10).teams == (None, None, None)
    assert team_draft("ab", "", 0, 10).teams == (None, None)
    assert team_draft("abc", "acb", 0, 10).lead("a") == 0


def _test(baseline, candidate, clicks, seed):
    drafts = (team_draft(baseline, candidate, f"{seed}-{number}", 5) for number in range(150))
    return Preference.of(draft.lead(clicks(draft.doc_ids)) for draft in drafts)


@pytest.mark.parametrize("candidate", ["bcdefa", "vwxyz", "z"])
def test_clicks_that_follow_position_alone_give_no_preference(candidate):
    chance = random.Random(0)

    def clicks(shown):
        return [doc_id for rank, doc_id in enumerate(shown, 1) if chance.random() < 0.6 / rank]

    tests = [_test("abcdef", candidate, clicks, seed) for seed in range(60)]
    assert sum(test.preferred is not None for test in tests) <= 7
    assert sum(test.wins for test in tests) / sum(test.decided for test in tests) == pytest.approx(
        0.5, abs=0.025
    )


def test_the_ranking_with_the_wanted_result_on_top_is_preferred():
    assert _test("abcz", "zabc", lambda shown: ["z"], 0).preferred == "candidate"
    assert _test("zabc", "abcz", lambda shown: ["z"], 0).preferred == "baseline"


@pytest.mark.parametrize(("wins", "losses"), [(0, 7), (5, 0), (12, 3), (60, 40), (61, 39), (520, 480)])
def test_the_interval_and_the_p_value_match_scipy(wins, losses):
    ours, theirs = Preference(wins, losses, 9), stats.binomtest(wins, wins + losses)
    assert ours.interval == pytest.approx(tuple(theirs.proportion_ci(method="wilsoncc")))
    assert ours.p_value == pytest.approx(theirs.pvalue, abs=0.012)
    assert (ours.preferred is not None) == (theirs.pvalue < 0.05)
