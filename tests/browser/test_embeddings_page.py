import json

from playwright.sync_api import expect

from judging import Workbench
from judging.embeddings import Embeddings
from tests.embeddings import made_up as embeddings
from tests.embeddings.made_up import QRELS, healthy

MARKUP = "**bold** ![x](x.png)"


def submit(page, button, **fields):
    for label, text in fields.items():
        page.get_by_role("textbox", name=label.replace("_", " "), exact=True).fill(text)
    page.get_by_role("button", name=button, exact=True).click()


def test_an_audit_leads_to_a_fix_and_its_comparison(serve, page, tmp_path):
    Embeddings.audit(*healthy(), qrels=QRELS, out=tmp_path / "before.json")
    embeddings.save(tmp_path, *embeddings.rogue_dimension(*healthy()))
    page.goto(f"{serve(tmp_path / 'workspace').url}/embeddings")
    submit(page, "Audit", Corpus_vectors=MARKUP)
    expect(page.get_by_role("alert")).to_contain_text(f"{MARKUP}: there is no such file")

    page.get_by_text("Ids, index results").click()
    files = {"Query_vectors": "queries.npy", "Qrels": "qrels.txt", "Baseline_audit": "before.json"}
    submit(page, "Audit", Corpus_vectors="corpus.npy", **files)
    expect(page.get_by_role("alert")).to_contain_text("Worse than the baseline")
    expect(page.get_by_role("heading", name="Step 1: Dominant coordinate")).to_be_visible()
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(4)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the audit").click()
    assert json.loads(download.value.path().read_text())["plan"][0]["fixes"] == ["z-score"]

    submit(page, "Try z-score on a copy")
    expect(page.get_by_role("button", name="Grade the differences")).to_be_visible()
    submit(page, "Try z-score on a copy")
    expect(page.get_by_text("is not an empty folder")).to_be_visible()
    page.get_by_role("button", name="Grade the differences").click()
    page.wait_for_url("**/judge?*comparison=corpus-z-score*")
    page.go_back()
    page.reload()
    expect(page.get_by_role("textbox", name="Corpus vectors", exact=True)).to_have_value("corpus.npy")
    with Workbench(tmp_path / "workspace") as workbench:
        assert [one.candidate for one in workbench.comparisons.list()] == ["corpus-z-score-after"]


def test_searching_and_calibrating(serve, page, tmp_path):
    embeddings.save(tmp_path, *healthy())
    for tenths in range(2, 10):
        vectors = embeddings.noisy(*healthy(), tenths / 10)
        Embeddings.audit(*vectors, qrels=QRELS, out=tmp_path / "audits" / f"{tenths}.json")
    page.goto(f"{serve(tmp_path / 'workspace').url}/embeddings")
    page.get_by_role("tab", name="Search").click()
    expect(page.get_by_role("button", name="Write the run")).to_be_visible()
    submit(
        page, "Write the run", Corpus_vectors="corpus.npy", Query_vectors="queries.npy", Run_to_write="a.json"
    )
    expect(page.get_by_text("Wrote a.json: the top 10 of 80 queries.")).to_be_visible()
    assert next(iter(json.loads((tmp_path / "a.json").read_text())["0"])) == "0"
    written = (tmp_path / "a.json").stat().st_ino
    submit(page, "Write the run")
    submit(page, "Keep it")
    expect(page.get_by_text("exists already")).to_be_hidden()
    assert (tmp_path / "a.json").stat().st_ino == written
    submit(page, "Write the run")
    submit(page, "Replace it")
    expect(page.get_by_text("Wrote a.json")).to_be_visible()
    assert (tmp_path / "a.json").stat().st_ino != written

    submit(page, "Write the run", Run_to_write="qrels.txt")
    expect(page.get_by_role("alert")).to_contain_text("qrels.txt exists and is not a run")
    expect(page.get_by_text("Replace it?")).to_have_count(0)

    page.get_by_role("tab", name="Calibrate").click()
    page.get_by_role("spinbutton", name="Lowest acceptable quality").fill("0.8")
    submit(page, "Calibrate", Audits="audits/*.json", Thresholds_to_write="fitted.json")
    expect(page.get_by_text("Wrote fitted.json")).to_be_visible()
    assert "distance_concentration" in json.loads((tmp_path / "fitted.json").read_text())
