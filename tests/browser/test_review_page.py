import pytest
from playwright.sync_api import expect

from judging import Workbench
from tests.browser.engineer import Engineer
from tests.small import DOCS, QUERIES, answer, create, state

TOP, LOW = ("q1", "top"), ("q1", "low")
MARKUP = "**bold** <b>tag</b> ![image](/x.png)"


@pytest.fixture
def team(workbench):
    create(workbench, docs=DOCS | {"low": f"Low {MARKUP}"}, queries=QUERIES | {"q1": f"Query {MARKUP}"})
    for pair, first, second in ((LOW, 0, 1), (TOP, 1, 3), (("q2", "top"), 2, 2)):
        answer(workbench, "labeller-a", pair, first, seconds=4)
        answer(workbench, "labeller-b", pair, second, seconds=9, note=MARKUP)
    answer(workbench, "labeller-a", ("q2", "low"), None, seconds=4)
    workbench.labelling.record("c", {"q1": {"top": 1, "was": 2}}, labeller="model-a", model=True)
    return workbench


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def row(page, name):
    return page.get_by_role("row", name=name, exact=True)


def card(page, text):
    return page.locator("[class*=st-key-review-case-]").filter(has_text=text)


def test_results_lead_to_the_skipped_pairs_when_those_hold_the_answer_up(workbench, serve, page):
    runs = [{f"q{n}": [f"{side}{rank}" for rank in range(5)] for n in range(12)} for side in "ab"]
    workbench.comparisons.create(*runs, name="c")
    for place, pair in enumerate(workbench.labelling.queue("c", 70).pairs):
        answer(workbench, "labeller-a", tuple(pair), None if place % 2 else place % 3)
    engineer = Engineer(page, serve(workbench.workspace.path)).open("results")
    expect(page.get_by_text("First have the 35 passed-over pairs graded")).to_be_visible()
    engineer.click("Review")
    expect(page.get_by_text("Skipped: 35.")).to_be_visible()


def test_a_team_is_looked_over_withdrawn_and_given_new_rules(team, serve, page):
    engineer = Engineer(page, serve(team.workspace.path)).open("review")
    expect(row(page, "labeller-a 3 1 4.0 33% 33% 33% 0% -1.00")).to_be_visible()
    expect(row(page, "labeller-b 3 0 9.0 0% 33% 33% 33% +1.00")).to_be_visible()
    # Kappa: the squared gaps average 5/3, against 7/3 by chance.
    expect(page.get_by_role("row", name="labeller-a and labeller-b 3 33% 67% 0.29")).to_be_visible()
    expect(page.get_by_role("row", name="model-a and people 1 100%")).to_be_visible()

    engineer.pick("Labeller", "labeller-a")
    engineer.click("Withdraw their grades")
    expect(page.get_by_role("row", name="labeller-a (withdrawn) 3")).to_be_visible()
    assert state(team).graded == {"q1": {"top": 3, "low": 1}, "q2": {"top": 2}}
    engineer.click("Bring their grades back")
    expect(page.get_by_text("Brought back 3 grades by labeller-a.")).to_be_visible()
    assert state(team).graded == {"q1": {"top": 1, "low": 0}, "q2": {"top": 2}}

    open_tab(page, "Rules")
    page.get_by_role("spinbutton").fill("7")
    page.get_by_text("The pair counts as unjudged until", exact=False).last.click()
    page.get_by_text("Count model grades where no person has graded").click()
    page.get_by_role("button", name="Save rules").click()
    expect(page.get_by_text("The rules are saved.")).to_be_visible()
    assert state(team).settings.overlap == 0.07
    assert state(team).graded == {"q1": {"was": 2}, "q2": {"top": 2}}


def test_a_ruling_goes_to_the_pair_that_was_read_and_can_be_taken_back(team, serve, page):
    page.goto(serve(team.workspace.path).url + "/review")
    open_tab(page, "Adjudicate")
    expect(card(page, "Final grade")).to_contain_text(["Text of top", f"Low {MARKUP}"])
    low = card(page, f"Low {MARKUP}")
    expect(low.get_by_role("heading")).to_have_text(f"Query {MARKUP}")
    expect(low.get_by_text(MARKUP, exact=True)).to_be_visible()
    low.get_by_role("button", name="Save").click()
    expect(low).to_contain_text("Choose a grade first.")

    page.get_by_role("textbox", name="Your name").fill("labeller-c")
    low.get_by_text("2", exact=True).click()
    low.get_by_role("textbox").fill("Buried")
    # Meanwhile the card above it is settled, so the list moves up.
    answer(team, "labeller-b", TOP, 1)
    low.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Disagreements: 0.")).to_be_visible()
    ruling = state(team).events[-1]
    assert (ruling.pair, ruling.labeller, ruling.grade, ruling.note) == (LOW, "labeller-c", 2, "Buried")

    page.get_by_text("Adjudicated", exact=True).click()
    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_text("Adjudicated: 0.")).to_be_visible()
    assert state(team).graded["q1"] == {"top": 1, "low": 0}
    page.get_by_text("Skipped", exact=True).last.click()
    expect(card(page, "second question")).to_contain_text("can't judge")


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text(path.name)).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()


def test_a_bundle_goes_out_and_comes_back(team, serve, page, tmp_path):
    page.goto(serve(team.workspace.path).url + "/review")
    open_tab(page, "Bundles")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the bundle").click()
    with Workbench(tmp_path / "away") as away:
        away.bundles.merge(download.value.path())
        answer(away, "labeller-c", ("q2", "was"), 3)
        back = away.bundles.export("c", tmp_path / "back.diffset").path

    upload(page, back)
    expect(page.get_by_text("Merged 1 new event into c, with 1 grade (1 by labeller-c).")).to_be_visible()
    expect(page.get_by_text(back.name)).to_be_hidden()
    upload(page, back)
    expect(page.get_by_text("c has all of the bundle's grades already.")).to_be_visible()
    expect(page.get_by_text(back.name)).to_be_hidden()
    (cut := tmp_path / "cut.diffset").write_bytes(back.read_bytes()[:-40])
    upload(page, cut)
    expect(page.get_by_text("cut.diffset: it is not a Diffset bundle, or it was cut short.")).to_be_visible()
    assert state(team).graded["q2"] == {"top": 2, "was": 3}


def test_an_empty_workspace_takes_a_bundle(team, serve, page, tmp_path):
    page.goto(serve(tmp_path / "empty").url + "/review")
    upload(page, team.bundles.export("c", tmp_path / "c.diffset").path)
    expect(page.get_by_text("Added c, with 8 grades")).to_be_visible()
    expect(page.get_by_role("row", name="labeller-a and labeller-b")).to_be_visible()
