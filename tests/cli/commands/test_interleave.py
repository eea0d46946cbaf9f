from pathlib import Path

import pytest

from judging import Workbench

HEADER = "impression_id,team,clicked"


def credit(diffset, header, rows, status=0):
    Path("clicks.csv").write_text("\n".join([header, *rows]) + "\n")
    return diffset("interleave", "clicks.csv", "--json", status=status).json


def test_a_log_of_merged_lists_shows_the_preference(diffset):
    rows = []
    for request in range(40):
        draft = Workbench().interleaving.merge(["a", "b", "c", "z"], ["a", "z", "b", "c"], seed=request)
        wanted = "b" if request < 8 else "z" if request < 36 else "a"
        rows += [
            f"{request},{team or ''},{doc == wanted}"
            for doc, team in zip(draft.doc_ids, draft.teams, strict=True)
        ]
    result = credit(diffset, HEADER, rows)
    assert [result[key] for key in ("preferred", "wins", "losses", "ties", "warnings")] == [
        "candidate",
        28,
        8,
        4,
        [],
    ]
    assert 0.5 < result["interval"][0] < result["preference"] == 28 / 36 < result["interval"][1]
    assert "Users prefer the candidate" in diffset("interleave", "clicks.csv").stdout


def test_one_busy_user_casts_one_vote(diffset):
    rows = [f"{n},candidate,1,robot" for n in range(100)] + ["x,baseline,1,one", "y,A,yes,", "z,A,1,"]
    result = credit(diffset, HEADER + ",user_id", rows)
    assert [result[key] for key in ("unit", "wins", "losses", "preferred")] == ["user", 1, 3, None]


def test_no_clicks_show_no_preference(diffset):
    result = credit(diffset, HEADER, ["1,baseline,0", "1,candidate,0"])
    assert [result[key] for key in ("preference", "interval", "p_value")] == [None, [0, 1], 1]
    assert "No preference" in diffset("interleave", "clicks.csv").stdout


def test_a_log_of_clicks_alone_counts_each_result_once(diffset):
    result = credit(diffset, "impression_id,team,doc_id", ["1,baseline,a", "1,baseline,a", "1,candidate,b"])
    assert (result["ties"], result["clicks"], len(result["warnings"])) == (1, 2, 2)


def test_a_log_without_teams_says_so(diffset):
    assert "No row names a team" in credit(diffset, HEADER, ["1,,1", "1,,0"])["warnings"][0]


def test_a_log_that_no_team_draft_wrote_is_doubted(diffset):
    rows = [f"{n},{row}" for n in range(50) for row in ("candidate,1", "candidate,0", "baseline,0")]
    assert "far more results" in credit(diffset, HEADER, rows)["warnings"][0]


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (HEADER, ["1,baseline,1", "1,blue,1"], "line 3: the team is 'blue'"),
        (HEADER, ["1,baseline,maybe"], "line 2: the clicked 'maybe' is not a number"),
        (
            HEADER + ",user_id",
            ["1,baseline,1,one", "1,candidate,1,two"],
            "line 3: impression '1' has two users",
        ),
        (HEADER, [], "it is empty"),
    ],
)
def test_a_faulty_log_is_named(diffset, header, rows, message):
    assert message in credit(diffset, header, rows, status=2)["error"]


@pytest.mark.parametrize(
    ("header", "rows", "advice"),
    [
        ("impression_id,team", ["1,a", "1,b", "1,b", "2,a", "2,b", "2,b"], "clicked=COLUMN"),
        ("impression_id,team,opened", ["1,a,1", "2,b,0", "3,b,0"], "clicked=opened"),
    ],
)
def test_results_shown_never_count_as_clicks(diffset, header, rows, advice):
    assert advice in credit(diffset, header, rows, status=2)["error"]
    assert diffset("interleave", "clicks.csv", "--column", "clicked=none", "--json").json["wins"] == 2


def test_a_log_of_events_counts_its_clicks_alone(diffset):
    events = ("a,impression", "b,impression", "a,click", "b,add_to_cart")
    result = credit(diffset, "impression_id,team,event", [f"{n},{row}" for n in range(9) for row in events])
    assert [result[key] for key in ("preferred", "clicks", "warnings")] == ["baseline", 9, []]
