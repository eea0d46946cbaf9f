import threading

import pytest
import yaml
from playwright.sync_api import expect

from tests.browser.engineer import AWKWARD, Engineer
from tests.engines.stand_ins import Elasticsearch, Reply

KEY = "s3cret-key"


@pytest.fixture
def engine():
    server = Elasticsearch()
    server.documents.append(
        {"id": "d", "title": f"Red {AWKWARD}", "text": AWKWARD, "blurb": "In its own words"}
    )
    yield server
    server.close()


@pytest.fixture
def engineer(serve, page, workbench, engine):
    engineer = Engineer(page, serve(workbench.workspace.path, env={"DIFFSET_ENGINE_KEY": KEY}))
    engineer.open("compare").click_text("A search engine")
    engineer.fill("URL", engine.url)
    return engineer


@pytest.fixture
def queries(tmp_path):
    (tmp_path / "queries.csv").write_text("query_id,text\n1,red\n2,blue\n")
    return tmp_path / "queries.csv"


def test_from_a_url_to_the_workload(
    engineer, page, engine, queries, workbench, diffset, tmp_path, monkeypatch
):
    engineer.fill("Request", '{"query": {"match": {"title": "#$query## {{more}}"}}}')
    engineer.fill("Headers", "Authorization: ApiKey ${DIFFSET_ENGINE_KEY}")
    engineer.fill("Settings to try", "more=sofa,mug,kettle")
    engineer.fill("A query to try", "red")
    engine.faults = [Reply({"error": f"{KEY} has expired"}, 401)]
    engineer.click("Try it")
    expect(engineer.error).to_contain_text("${DIFFSET_ENGINE_KEY} has expired")
    engineer.click("Try it")
    trial = page.locator(".ds-trial")
    expect(trial).to_contain_text(f"Red {AWKWARD}")
    engineer.pick("Also show", "price")
    expect(trial).to_contain_text("price: 20")
    page.keyboard.press("Escape")

    engineer.upload(queries=queries)
    engine.faults = [None, None, Reply({"error": "too many clauses"}, 400)]
    engineer.click("Capture 3 configurations")
    expect(engineer.error).to_contain_text("2 of 6 answers are saved")
    engineer.click("Capture 3 configurations")
    expect(engineer.success).to_contain_text("Captured 2 queries with 3 configurations")
    expect(page.locator(".ds-workload")).to_contain_text("to grade")
    assert KEY not in page.content() and "diffset-capture-" not in page.content()

    engineer.click_text("Do the same from a script, or in CI")
    file = engineer.download("Download engine.yaml", tmp_path)
    assert yaml.safe_load(file.read_text())["show"] == ["price"]
    monkeypatch.setenv("DIFFSET_ENGINE_KEY", KEY)
    command = page.locator("code", has_text="diffset capture").inner_text()
    assert "--grid more=sofa,mug,kettle" in command
    diffset(*command.split()[1:])

    engineer.fill("Name", "tuning")
    engineer.click("Create comparison")
    expect(engineer.card("tuning")).to_be_visible()
    runs = workbench.comparisons.list()[0].runs
    assert [run.name for run in runs] == ["more=sofa", "more=mug", "more=kettle"]
    assert not engineer.strays()


def test_a_variant_has_its_own_request_and_an_edit_voids_the_capture(engineer, page, queries):
    engineer.upload(queries=queries)
    expect(page.get_by_text("A comparison needs two configurations")).to_be_visible()
    engineer.click_text("Variants: another request, or another index")
    count = page.get_by_role("spinbutton", name="Variants beside the request above")
    count.fill("1")
    count.press("Enter")
    engineer.fill("Request of variant 1", '{"query": {"match": {"title": "{{query}} mug"}}}')
    engineer.click("Capture 2 configurations")
    expect(page.locator(".ds-workload")).to_contain_text("1 pair to grade")
    engineer.fill("Request of variant 1", '{"query": {"match": {"title": "{{query}} kettle"}}}')
    expect(page.locator(".ds-workload")).to_have_count(0)
    expect(engineer.button("Capture 2 configurations")).to_be_visible()


def test_a_capture_shows_a_pause_outlasts_typing_and_says_when_an_edit_stops_it(
    engineer, page, engine, queries
):
    def type_in(label, text):
        field = page.get_by_role("textbox", name=label, exact=True)
        field.fill(text)
        field.blur()

    engineer.fill("Request", '{"query": {"match": {"title": "{{query}} {{more}}"}}}')
    engineer.fill("Settings to try", "more=sofa,mug")
    engineer.upload(queries=queries)
    engine.faults = [Reply({}, 429, {"Retry-After": "200"})]
    engineer.button("Capture 2 configurations").click()
    expect(page.get_by_text("The server asked for a pause")).to_be_visible()
    type_in("Settings to try", "more=sofa,kettle")
    expect(page.get_by_text("The capture was stopped, because")).to_be_visible()

    typed = threading.Event()
    engine.searches.clear()
    engine.faults = [None, lambda answer: typed.wait(60) and answer]
    engineer.button("Capture 2 configurations").click()
    expect(engineer.button("Stop the capture")).to_be_visible()
    type_in("Name", "tuning")
    page.wait_for_timeout(500)
    typed.set()
    expect(engineer.success).to_contain_text("Captured 2 queries with 2 configurations")
    expect(page.get_by_role("textbox", name="Name", exact=True)).to_have_value("tuning")
    assert len(engine.searches) == 4
