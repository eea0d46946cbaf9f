import json

from playwright.sync_api import expect

from judging import Workbench
from tests.browser.engineer import Engineer
from tests.gate_folders import LATENCY, NDCG, ranked, write_baseline, write_folder, write_gate

REASON = "**agreed** <b>with</b> ![all](/x.png)"


def fill(page, label, text):
    box = page.get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    box.press("Enter")


def test_a_blocked_change_is_overridden_watched_and_found_in_the_history(serve, page, tmp_path):
    write_baseline(tmp_path / "base", ranked([2, 2]), latency=141)
    write_folder(tmp_path / "new", ranked([1, 1]), latency=308)
    trigger = "{metric: ndcg@10, rule: drop > 0.03}"
    write_gate(NDCG, LATENCY, path=tmp_path / "ship-gate.yaml", rollback_trigger=trigger)
    page.goto(serve(tmp_path / "workspace").url + "/gate")
    fill(page, "Run folder", "new")
    expect(page.get_by_text("Blocked: 1 blocking failure, 1 rule holds.")).to_be_visible()
    expect(page.get_by_role("row", name="p95_latency_ms 141 308 x2.184")).to_contain_text("block")

    page.get_by_role("tab", name="Ship and monitor").click()
    page.get_by_text("As an override").click()
    fill(page, "Reason", REASON)
    page.reload()
    page.get_by_role("tab", name="Ship and monitor").click()
    page.get_by_role("button", name="Record the ship").click()
    expect(page.get_by_text("Recorded as shipped by override")).to_be_visible()
    expect(page.get_by_role("radio", name="If the gate passes")).to_be_checked()
    fill(page, "Later run folder", "base")
    page.get_by_role("button", name="Check the trigger").click()
    expect(page.get_by_text("Roll back: ndcg@10 was 1.0000")).to_be_visible()
    page.get_by_role("tab", name="History").click()
    expect(page.get_by_role("cell", name=REASON, exact=True)).to_be_visible()
    lines = (tmp_path / "ship-gate.history.jsonl").read_text().splitlines()
    assert [json.loads(line)["event"] for line in lines] == ["override", "monitor"]


def test_a_comparison_that_needs_labels_leads_to_its_queue_and_back(serve, page, tmp_path):
    folders = (
        write_baseline(tmp_path / "base", ranked([2, 2]), labels=None),
        write_folder(tmp_path / "new", ranked([1, 1])),
    )
    write_gate(NDCG, path=tmp_path / "other.yaml")
    with Workbench(tmp_path / "workspace") as workbench:
        workbench.comparisons.create(*folders, name="mine", scope="diff")
    page.goto(serve(tmp_path / "workspace").url + "/gate")
    fill(page, "Gate file", "other.yaml")
    page.get_by_text("A comparison", exact=True).click()
    expect(page.get_by_text("diffset configure mine --scope union")).to_be_visible()
    page.get_by_role("button", name="Grade now").click()
    page.wait_for_url("**/judge?**")
    expect(page.get_by_text("Needs labels: 1 unsettled rule.")).to_be_hidden()
    page.get_by_role("link", name="Gate").click()
    expect(page.get_by_text("Needs labels: 1 unsettled rule.")).to_be_visible()
    expect(page.get_by_text("diffset configure")).to_be_hidden()


def test_a_run_folder_that_needs_labels_gets_its_comparison_with_one_click(serve, page, tmp_path):
    write_baseline(tmp_path / "base", ranked([2, 2]), labels=None)
    write_folder(tmp_path / "new", ranked([1, 1]))
    write_gate(NDCG, path=tmp_path / "ship-gate.yaml")
    page.goto(serve(tmp_path / "workspace").url + "/gate")
    fill(page, "Run folder", "new")
    page.get_by_role("button", name="Grade now").click()
    page.wait_for_url("**/judge?*comparison=base-vs-new*")
    with Workbench(tmp_path / "workspace") as workbench:
        settings = workbench.comparisons.settings("base-vs-new")
    assert (settings.scope, settings.margin) == ("union", 0.012)


def test_grading_from_the_gate_leads_back_to_a_verdict_and_the_files_for_ci(serve, page, tmp_path):
    write_baseline(tmp_path / "base", ranked([2, 2]), labels=None)
    write_folder(tmp_path / "new", ranked([1, 1]))
    write_gate(NDCG, path=tmp_path / "other.yaml")
    engineer = Engineer(page, serve(tmp_path / "workspace")).open("gate")
    fill(page, "Gate file", "other.yaml")
    fill(page, "Run folder", "new")
    engineer.click("Grade now")
    page.wait_for_url("**/judge?*comparison=base-vs-new*")
    with Workbench(tmp_path / "workspace") as workbench:
        grades = {query: {doc: 3 * (doc == "hit") for doc in docs} for query, docs in ranked([1, 1]).items()}
        workbench.labelling.record("base-vs-new", grades, labeller="ada")
    page.get_by_role("link", name="Gate").click()
    expect(engineer.page.locator(".ds-headline")).to_contain_text("Passed: 1 rule holds.")
    expect(engineer.page.locator(".ds-headline")).to_contain_text("not exported yet")

    engineer.click("Save beside the gate file")
    expect(page.locator(".ds-headline")).to_contain_text('qrels: ["qrels-v1-diffonly.txt"]')
    assert (tmp_path / "qrels-v1-diffonly.txt.manifest.json").exists()
    engineer.settle().page.reload()
    expect(page.get_by_role("textbox", name="Gate file")).to_have_value("other.yaml")
    expect(page.locator(".ds-headline")).to_contain_text("not yet in CI")
    write_gate(NDCG, path=tmp_path / "other.yaml", qrels="qrels-v1-diffonly.txt")
    engineer.settle().page.reload()
    expect(page.locator(".ds-headline")).to_contain_text("Passed: 1 rule holds.")
    expect(page.locator(".ds-headline")).not_to_contain_text("not yet in CI")

    engineer.click_text("A comparison")
    engineer.tab("Ship and monitor")
    fill(page, "Run folder", "new")
    engineer.click("Record the ship")
    expect(page.get_by_text("Recorded as shipped: new.")).to_be_visible()
    engineer.fill("Run folder", "new")
    engineer.click("Record the ship")
    expect(engineer.warning("recorded already")).to_be_visible()
    assert len((tmp_path / "other.history.jsonl").read_text().splitlines()) == 1


def test_the_table_keeps_short_rows_on_a_phone(serve, new_context, tmp_path):
    page = new_context(viewport={"width": 390, "height": 720}).new_page()
    Engineer(page, serve(tmp_path / "workspace")).open("gate").click("Try the sample")
    assert page.get_by_role("row", name="not settled").first.bounding_box()["height"] < 120


def test_a_first_gate_file_is_made_on_the_page_and_the_candidate_outlasts_a_reload(serve, page, tmp_path):
    ranks = {"base": [2, 2], "best": [1, 1], "worst": [9, 9]}
    grades = {query: {doc: int(doc == "hit") for doc in docs} for query, docs in ranked([1, 1]).items()}
    with Workbench(tmp_path / "workspace") as workbench:
        folders = (write_folder(tmp_path / name, ranked(one)) for name, one in ranks.items())
        workbench.comparisons.create(*folders, name="three", qrels=grades, margin=0.02)
    engineer = Engineer(page, serve(tmp_path / "workspace")).open("gate", comparison="three")
    engineer.click("Make a gate file")
    expect(page.locator(".ds-headline")).to_contain_text("Passed")
    assert "delta >= -0.02" in (tmp_path / "ship-gate.yaml").read_text()
    engineer.pick("Candidate", "worst")
    expect(page.locator(".ds-headline")).to_contain_text("Blocked")
    engineer.settle().page.reload()
    expect(page.locator(".ds-headline")).to_contain_text("Blocked")
