"""The advice in a refusal can be followed on the page."""

from playwright.sync_api import expect

from tests.browser.engineer import Engineer


def test_an_order_and_a_scales_labels_can_be_chosen(serve, page, workbench, tmp_path):
    texts = {
        "baseline": "qid,docid,rank,score\nq1,a,1,0.1\nq1,b,2,0.4\n",
        "candidate": "qid,docid,rank\nq1,c,1\nq1,a,2\n",
        "qrels": "qid,docid,grade\nq1,a,Substitute\n",
    }
    for role, text in texts.items():
        (tmp_path / f"{role}.csv").write_text(text)
    engineer = Engineer(page, serve(workbench.workspace.path)).open("compare")
    engineer.upload(**{role: tmp_path / f"{role}.csv" for role in texts})
    expect(engineer.error).to_contain_text("the labels of “Grade scale”")
    engineer.click_text("Grade scale and guidelines")
    engineer.click_text("esci")
    expect(engineer.error).to_contain_text("“Order results by” (rank)")
    engineer.click_text("How to read the files")
    engineer.pick("Order results by", "rank")
    expect(page.locator(".st-key-reading-baseline").get_by_role("row", name="q1 1 a")).to_be_visible()
    expect(page.locator(".st-key-reading-qrels").get_by_role("row", name="q1 a 2")).to_be_visible()


def test_a_repeat_takes_the_labels_of_the_scale_that_it_has(serve, page, workbench, tmp_path):
    texts = {
        "baseline": "qid,docid,rank\nq1,a,1\nq1,b,2\n",
        "candidate": "qid,docid,rank\nq1,c,1\nq1,a,2\n",
        "qrels": "qid,docid,grade\nq1,a,Spot on\n",
    }
    files = {role: tmp_path / f"{role}.csv" for role in texts}
    for role, text in texts.items():
        files[role].write_text(text)
    workbench.comparisons.create(**files, name="own", scale="0=Nope; 1=Meh; 2=Spot on")
    assert workbench.comparisons.create(**files, name="own").name == "own"

    engineer = Engineer(page, serve(workbench.workspace.path)).open("compare")
    engineer.tab("New comparison")
    engineer.fill("Name", "own")
    engineer.upload(**files)
    expect(engineer.button("Update comparison")).to_be_visible()
    expect(page.locator(".st-key-reading-qrels").get_by_role("row", name="q1 a 2")).to_be_visible()
