import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests import small
from tests.browser.engineer import Engineer
from tests.comparisons.test_adding import LARGE, LARGE_TEXTS, SMALL, SMALL_TEXTS, texts_queued
from tests.comparisons.test_many_runs import DOCS, RUNS, write_run


@pytest.fixture
def engineer(serve, page, workbench):
    return Engineer(page, serve(workbench.workspace.path))


@pytest.fixture
def files(tmp_path):
    return {name: write_run(tmp_path / f"{name}.trec", lists) for name, lists in RUNS.items()}


def test_three_runs_of_products_are_compared(engineer, page, files, workbench, tmp_path):
    rows = [f"{one},Chair {one},{n + 5},{one}.png" for n, one in enumerate(DOCS)]
    (tmp_path / "shop.csv").write_text("\n".join(["id,title,price,photo", *rows]))
    Image.new("RGB", (9, 9)).save(tmp_path / "d.png")
    with zipfile.ZipFile(tmp_path / "pictures.zip", "w") as archive:
        archive.write(tmp_path / "d.png", "pictures/d.png")
    engineer.open("compare").upload(
        baseline=files["base"], candidate=files["one"], docs=tmp_path / "shop.csv"
    )
    expect(engineer.warning("the labeller will not see the columns price, photo")).to_be_visible()
    engineer.click_text("More candidates: pick the best of up to 20 runs")
    engineer.upload(more=files["two"])
    expect(page.locator(".st-key-reading-runs")).to_contain_text("base (baseline)")
    engineer.pick("Baseline", "two")
    expect(page.locator(".st-key-reading-runs")).to_contain_text("two (baseline)")
    engineer.click_text("Products: fields and pictures")
    engineer.pick("Picture column", "photo")
    engineer.upload(**{"new-pictures": tmp_path / "pictures.zip"})
    engineer.pick("Displayed fields", "price")
    page.keyboard.press("Escape")
    expect(page.locator(".st-key-reading-docs")).to_contain_text("price: 8")
    expect(engineer.warning("6 pictures not found")).to_be_visible()
    engineer.click("Create comparison")
    expect(engineer.success).to_contain_text("two-vs-2-candidates is ready")
    cards = workbench.labelling.hand_out("two-vs-2-candidates", "ann").cards
    assert [card.picture.state for card in cards if card.title == "Chair d"] == ["stored"]


def test_a_run_and_a_text_are_added_and_a_run_is_dropped(engineer, page, files, workbench, tmp_path):
    workbench.comparisons.create(files["base"], files["one"], name="c", docs=DOCS, scope="diff")
    workbench.labelling.record("c", {"q1": {"b": 1, "c": 2}}, labeller="ann")
    (tmp_path / "fix.csv").write_text("id,text\nb,text of B\nd,text of d\n")
    engineer.open("compare").click("Add or drop")
    dialog = page.get_by_role("dialog")
    engineer.upload(**{"add-runs": files["two"], "add-docs": tmp_path / "fix.csv"})
    engineer.click_text("Keep the grades of changed texts")
    engineer.settle()
    dialog.get_by_role("button", name="Add", exact=True).click()
    expect(engineer.success).to_have_text("Added to c. It has 3 runs, 3 queries, and 1 pair to grade.")
    engineer.click("Add or drop")
    engineer.upload(**{"add-runs": files["two"]})
    engineer.settle()
    dialog.get_by_role("button", name="Add", exact=True).click()
    expect(engineer.error).to_contain_text("has a run with the name 'two' already")
    engineer.pick("Run to drop", "two")
    engineer.click("Drop the run")
    expect(engineer.success).to_have_text("Dropped two. It has 2 runs, 3 queries, and 0 pairs to grade.")


def test_a_correction_or_a_drop_that_voids_grades_asks_first(serve, page, workbench, tmp_path):
    small.create(workbench)
    workbench.comparisons.add("c", {"q1": ["extra"]}, run_names=["third"], docs={"extra": "More"})
    workbench.labelling.record("c", {"q1": {"top": 3, "extra": 1}}, labeller="ann")
    (tmp_path / "fix.csv").write_text("id,text\ntop,Another text\n")
    engineer = Engineer(page, serve(workbench.workspace.path)).open("compare")
    engineer.click("Add or drop")
    dialog = page.get_by_role("dialog")
    engineer.upload(**{"add-docs": tmp_path / "fix.csv"})
    engineer.settle()
    dialog.get_by_role("button", name="Add", exact=True).click()
    expect(dialog).to_contain_text("1 grade will stop counting")
    assert small.state(workbench).graded == {"q1": {"top": 3, "extra": 1}}
    engineer.click("Go ahead")
    expect(engineer.success).to_contain_text("Added to c.")
    engineer.click("Add or drop")
    engineer.pick("Run to drop", "third")
    engineer.click("Drop the run")
    expect(dialog).to_contain_text("1 grade will leave the scores")
    assert small.state(workbench).graded == {"q1": {"extra": 1}}


def test_a_rolled_up_comparison_takes_a_run_with_its_own_chunks(engineer, page, workbench, tmp_path):
    texts = {"baseline_docs": SMALL_TEXTS, "candidate_docs": LARGE_TEXTS}
    workbench.comparisons.create(SMALL, LARGE, name="c", parent_separator="#", scope="union", **texts)
    (tmp_path / "chunks.csv").write_text("id,text\nfaq#0,third faq\nnews#0,third news\n")
    engineer.open("compare").click("Add or drop")
    engineer.click_text("Chunks")
    run = write_run(tmp_path / "third.trec", {"q": ["faq#0", "news#0"]})
    engineer.upload(**{"add-runs": run, "add-chunks": tmp_path / "chunks.csv"})
    page.get_by_role("button", name="Add", exact=True).click()
    expect(engineer.success).to_contain_text("It has 3 runs")
    queued = texts_queued(workbench)
    assert queued["news"] == "third news"
    assert SMALL_TEXTS["faq#0"] in queued["faq"] and "third faq" in queued["faq"]
