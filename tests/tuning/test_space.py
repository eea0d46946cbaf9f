import pytest

from judging.errors import JudgingError
from judging.tuning.space import Space, Span
from judging.tuning.study import set_aside
from storage.formats.records import Query, QuerySet, Reading


@pytest.mark.parametrize(
    ("given", "span"),
    [
        ("200:2000", Span(200, 2000, True, False)),
        ("-3:3", Span(-3, 3, True, False)),
        ("0:1.0", Span(0, 1, False, False)),
        ("1e-3:10:log", Span(0.001, 10, False, True)),
        ((1, 64, "log"), Span(1, 64, True, True)),
    ],
)
def test_a_range_is_whole_decimal_or_logarithmic(given, span):
    assert Span.read("x", given) == span


@pytest.mark.parametrize(
    "given", ["1", "2:1", "1:1", "a:b", "0:1:log", "1:2:3", "0:inf", "nan:1", (True, 2), 5]
)
def test_a_bad_range_is_refused_by_name(given):
    with pytest.raises(JudgingError, match="range of boost"):
        Span.read("boost", given)


def test_whole_ends_mean_decimals_where_todays_value_is_one():
    space = Space.read({"b": "0:1", "slop": "0:5"}, {}).around({"b": 0.75, "slop": 2})
    assert [span.whole for span in space.ranges.values()] == [False, True]


def test_few_choices_are_each_proposed_once_and_keep_their_types():
    space = Space.read({}, {"flag": [True, 1, ["a", "b"]], "size": [1, 2]})
    first = space.propose([({"flag": True, "size": 1}, 0.0)], 3, seed=0)
    tried = [({"flag": True, "size": 1}, 0.0), *((one, 0.1) for one in first)]
    rest = space.propose(tried, 10, seed=1)
    assert sorted(str(list(one.values())) for one in first + rest) == sorted(
        ["[True, 2]", "[1, 1]", "[1, 2]", "[['a', 'b'], 1]", "[['a', 'b'], 2]"]
    )


def test_proposals_gather_near_the_best_and_the_idle_setting_matters_least():
    space = Space.read({"x": "0.0:1.0", "idle": "0.0:1.0"}, {})
    tried = [(one, -abs(one["x"] - 0.8)) for one in space.propose([], 30, seed=0)]
    near = sorted(abs(one["x"] - 0.8) for one in space.propose(tried, 9, seed=1))
    assert near[4] < 0.15
    assert space.importance(tried)["x"] > 0.6


def test_each_stratum_gives_its_share_and_a_repeated_query_is_never_on_both_sides():
    queries = {
        f"q{n}": Query(f"text {n % 40}", "head" if n % 40 < 10 else "tail", "", 1, 1) for n in range(80)
    }
    searched, held = (one.queries for one in set_aside(QuerySet(queries, Reading("q", "", "", 80)), 0.3, 0))
    assert not {one.text for one in searched.values()} & {one.text for one in held.values()}
    assert sorted(one.stratum for one in held.values()) == ["head"] * 6 + ["tail"] * 18
    assert {one.chance for one in held.values()} == {0.3}
