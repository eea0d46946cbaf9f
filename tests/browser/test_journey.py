"""The whole job in a browser: upload, compare, grade by keys, read the results, download."""

import json

import pytrec_eval
from playwright.sync_api import expect

from tests.browser.engineer import Engineer
from tests.browser.labeller import Tab
from tests.example import read_qrels, write_qrels, write_run

QUERIES = [f"q{number}" for number in range(8)]
# Six queries differ in their last three documents, and two are identical.
OLD = {query: [f"{query}-{name}" for name in ("kept", "a", "b", "c")] for query in QUERIES}
NEW = OLD | {query: [f"{query}-{name}" for name in ("kept", "x", "y", "z")] for query in QUERIES[:6]}
BASE = {query: {f"{query}-kept": 3} for query in QUERIES} | {"q0": {"q0-kept": 3, "q0-a": 2}}
QUEUED = {doc for query in QUERIES for doc in set(OLD[query]) ^ set(NEW[query])} - {"q0-a"}

# Notes the document that was on screen at each key, before the page hears of the key.
WITNESS = """
window.pressed = [];
addEventListener("keydown", (event) => {
  const title = document.querySelector(".desk[data-state=grading] [data-part=title]");
  if (title) pressed.push([title.textContent, Number(event.key)]);
}, true);
"""


def write_files(folder):
    documents = sorted({doc for run in (OLD, NEW) for docs in run.values() for doc in docs})
    (folder / "queries.tsv").write_text("".join(f"{query}\tprint a label {query}\n" for query in QUERIES))
    (folder / "docs.jsonl").write_text(
        "".join(json.dumps({"id": doc, "title": doc, "text": f"Labels, {doc}"}) + "\n" for doc in documents)
    )
    return {
        "baseline": write_run(folder / "old.trec", OLD),
        "candidate": write_run(folder / "new.trec", NEW),
        "queries": folder / "queries.tsv",
        "docs": folder / "docs.jsonl",
        "qrels": write_qrels(folder / "qrels-v4.txt", BASE),
    }


def grade_everything(page):
    """Returns the key that was meant for each document."""
    tab, keyed = Tab(page), {}
    tab.reaches("grading")
    page.evaluate(WITNESS)
    for number in range(16):
        page.keyboard.press(str(number % 4))
        page.wait_for_timeout(30)
    tab.saved()
    for doc, grade in page.evaluate("pressed"):
        keyed.setdefault(doc, grade)

    keyed[tab.showing()] = 2
    for _ in range(15):
        page.keyboard.down("2")
        page.wait_for_timeout(20)
    page.keyboard.up("2")
    tab.saved()

    mistaken = tab.press("0")
    tab.press("u")
    assert tab.press("3") == mistaken
    keyed[mistaken] = 3

    keyed[tab.press("1")] = 1
    page.reload()
    while len(keyed) < len(QUEUED):
        grade = 3 if tab.showing()[-1] in "xyz" else 0
        doc = tab.press(str(grade))
        assert doc not in keyed
        keyed[doc] = grade
    tab.reaches("finished")
    tab.saved()
    return keyed


def ndcg(run, qrels):
    scored = {query: {doc: -float(rank) for rank, doc in enumerate(docs)} for query, docs in run.items()}
    results = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10"}).evaluate(scored)
    return sum(one["ndcg_cut_10"] for one in results.values()) / len(results)


def test_from_uploads_to_downloaded_qrels(tmp_path, serve, page):
    engineer = Engineer(page, serve(tmp_path / "workspace", script=True)).open("")
    engineer.upload(**write_files(tmp_path))
    expect(page.locator(".ds-reading:not(.ds-first-rows)")).to_have_count(5)
    expect(page.locator(".ds-workload")).to_contain_text("35 pairs to grade")
    expect(engineer.figure("Identical")).to_have_text("2")
    engineer.click("Create comparison")

    engineer.click("Grade", engineer.card("old-vs-new"))
    engineer.fill("Your name", "one")
    engineer.click("Start grading")
    keyed = grade_everything(page)
    assert set(keyed) == QUEUED
    expected = {query: {doc: keyed[doc] for doc in keyed if doc[:2] == query} for query in QUERIES[:6]}

    page.get_by_role("link", name="Results").first.click()
    qrels = {query: BASE[query] | expected.get(query, {}) for query in QUERIES}
    change = round(ndcg(NEW, qrels) - ndcg(OLD, qrels), 4) + 0
    expect(page.locator(".ds-measures tbody tr").first).to_contain_text(f"{change:+.4f}")
    expect(engineer.figure("Pairs graded")).to_have_text("35 of 35")
    expect(page.locator(".ds-notes", has_text="for this comparison only")).to_be_visible()

    engineer.click("Export grades")
    downloaded = engineer.download("Qrels", tmp_path / "downloads")
    assert downloaded.name == "qrels-v5-diffonly.txt"
    assert read_qrels(downloaded) == expected
    assert len(downloaded.read_text().splitlines()) == 35
    assert not engineer.strays()
