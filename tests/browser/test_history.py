"""Past comparisons on the pages: their answers, the pool's offer, and renaming, deleting and erasing."""

import pytest
from playwright.sync_api import expect

from tests.browser.engineer import AWKWARD, Engineer
from tests.example import write_run
from tests.residue import files_with
from tests.small import DOCS, NEW, OLD, PAIRS, answer, create, state

THIRD = NEW | {"q2": ["low", "kept", "end"]}


@pytest.fixture
def engineer(page, serve, workbench):
    create(workbench, "first")
    grades = {query_id: {"top": 3, "low": 3, "was": 0, "end": 0} for query_id, _ in PAIRS}
    workbench.labelling.record("first", grades, labeller="labeller-a")
    engineer = Engineer(page, serve(workbench.workspace.path))
    yield engineer
    assert not engineer.strays()


def from_the_menu(engineer, name, choice):
    engineer.click("More", engineer.card(name))
    engineer.page.get_by_role("menuitem", name=choice).click()


def test_cards_show_todays_answer_and_can_be_searched(engineer, page, workbench):
    create(workbench, "second", candidate=THIRD, pool="off")
    engineer.open("compare")
    expect(engineer.card("first").locator(".ds-outcome")).to_contain_text("better ndcg@10 +0.")
    expect(engineer.card("second")).to_contain_text("not known yet")
    engineer.fill("Search", "better")
    expect(engineer.card("second")).to_have_count(0)
    workbench.review.withdraw("first", "labeller-a")
    engineer.fill("Search", "first")
    expect(engineer.card("first")).to_contain_text("not known yet")


def test_renaming_erasing_and_deleting_say_what_will_go(engineer, page, workbench):
    create(workbench, "second", candidate=THIRD, pool="texts")
    dialog = page.get_by_role("dialog")
    from_the_menu(engineer.open("compare"), "first", "Rename")
    engineer.fill("New name", AWKWARD)
    engineer.click("Save the name")
    expect(engineer.success).to_have_text(f"first is now {AWKWARD}.")

    engineer.click("Erase texts")
    engineer.fill("Document ids, one a line", "top\nlow")
    engineer.click("Show what will go")
    expect(dialog).to_contain_text("The texts of 2 documents")
    dialog.get_by_label("Document ids, one a line").fill("top")
    dialog.get_by_role("button", name="Erase for good").click()
    expect(dialog).not_to_contain_text("This will go for good")
    engineer.click("Show what will go")
    expect(dialog).to_contain_text(f"The texts of 1 document (top), in second, {AWKWARD}.")
    assert files_with(DOCS["top"], workbench.workspace.bulk.folder)
    engineer.click("Erase for good")
    expect(engineer.success).to_have_text("Erased 1 text.")
    assert not files_with(DOCS["top"], workbench.workspace.path)

    from_the_menu(engineer, AWKWARD, "Delete")
    expect(dialog).to_contain_text("second uses its grades for 7 pairs")
    engineer.click("Delete for good")
    expect(engineer.success).to_have_text(f"Deleted {AWKWARD}.")
    expect(engineer.card("second")).to_contain_text("not known yet")
    assert [one.name for one in workbench.comparisons.list()] == ["second"]


def test_the_judge_page_offers_the_pool_before_anyone_repeats_a_grade(engineer, page, workbench):
    create(workbench, "second", candidate=OLD | {"q1": NEW["q1"], "same": ["low"]}, scope="diff", pool="off")
    page.goto(f"{engineer.server.url}/judge?comparison=second&labeller=labeller-b")
    expect(page.locator(".st-key-pool-offer")).to_contain_text("already graded 4 queued pairs")
    expect(page.locator(".desk")).to_be_in_viewport(ratio=1)
    engineer.click("Reuse 4 grades")
    expect(page.locator(".st-key-pool-offer")).to_have_count(0)
    expect(page.locator(".desk")).to_contain_text("third question")
    assert state(workbench, "second").queued() == [("same", "low")]


def test_a_new_comparison_follows_the_pool_but_not_by_ids(engineer, page, workbench, tmp_path):
    create(workbench, "bare", docs=None, queries=None)
    answer(workbench, "labeller-a", ("q1", "top"), 3, "bare")
    engineer.open("compare").tab("New comparison")
    engineer.upload(
        baseline=write_run(tmp_path / "old.trec", OLD), candidate=write_run(tmp_path / "new.trec", THIRD)
    )
    expect(page.get_by_role("checkbox", name="going by the ids alone")).not_to_be_checked()
    engineer.click("Create comparison")
    expect(engineer.card("old-vs-new")).to_contain_text("Reuse 1 earlier grade by id")
    assert (workbench.comparisons.settings("old-vs-new").pool, state(workbench, "old-vs-new").graded) == (
        "texts",
        {},
    )


def test_the_whole_pool_is_promoted_and_the_version_deleted(engineer, page, workbench):
    create(workbench, "second", candidate=OLD | {"same": ["low"]})
    answer(workbench, "labeller-a", ("same", "low"), 2, "second")
    engineer.open("versions").tab("Promote")
    engineer.click_text("The whole pool: every comparison with grades")
    engineer.click("Promote to a main version")
    expect(engineer.success).to_contain_text("qrels-v2 holds 12 grades")
    page.locator("[data-choice='qrels-v2']").click()
    engineer.click("Delete this version")
    engineer.click("Delete for good")
    expect(engineer.success).to_have_text("Deleted qrels-v2.")
