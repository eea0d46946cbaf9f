import re

import pytest
from playwright.sync_api import expect

from tests import small
from tests.browser.engineer import AWKWARD, Engineer

QUERIES = [f"q{number}" for number in range(20)]


@pytest.fixture
def engineer(serve, page, workbench):
    return Engineer(page, serve(workbench.workspace.path))


def test_the_answer_comes_first_and_every_figure_is_the_reports(engineer, page, workbench, example):
    folder = example.folder
    given = {
        "qrels": folder / "qrels-v4.txt",
        "queries": folder / "queries.tsv",
        "docs": folder / "docs.jsonl",
    }
    workbench.comparisons.create(folder / "old.trec", folder / "new.trec", name="c", scope="diff", **given)
    engineer.open("results")
    expect(page.locator(".ds-headline")).to_contain_text("Not known yet:")
    expect(page.locator(".ds-narrowing")).to_contain_text("No grades yet.")

    workbench.labelling.record("c", example.grades_for(sorted(example.to_grade)[:300]), labeller="one")
    engineer.click("Show the latest grades")
    report = workbench.reports.report("c")
    expect(engineer.figure("Pairs graded")).to_have_text("300 of 611")
    expect(page.locator(".ds-headline")).to_have_text(report.headline)
    expect(page.locator(".ds-card p")).to_have_text([one.answer for one in report.uncertainties])
    forecasts = [point for point in workbench.reports.trend("c") if point.forecast]
    assert forecasts
    expect(page.locator(".ds-narrowing .ds-point")).to_have_count(len(forecasts))
    expect(page.locator(".ds-ranges").first).to_contain_text(
        "{:+.3f} to {:+.3f}".format(*report.answer.interval)
    )
    worst = report.main.extremes(5)[0]
    expect(page.locator(".ds-losses td.ds-number")).to_have_text([one.in_words for one in worst])
    cells = [cell for cell in report.main.cells().values() if cell != "-"]
    expect(page.locator(".ds-measures tbody tr").first.locator("td")).to_contain_text(["ndcg@10", *cells])
    errors = page.locator(".ds-strata tr", has_text="error")
    expect(errors).to_contain_text(report.strata["error"].metrics["ndcg@10"].change)

    page.set_viewport_size({"width": 900, "height": 700})
    for table in page.locator(".ds-scroll").all():
        assert table.evaluate("one => one.scrollWidth <= one.clientWidth")


def test_a_bar_opens_its_querys_two_lists(engineer, page, workbench):
    small.create(workbench, candidate=small.NEW | {"q2": ["kept", "top", "was"]})
    grades = {"q1": {"was": 3, "top": 0}, "q2": {"top": 2}}
    workbench.labelling.record("c", grades, labeller="one")
    engineer.open("results")
    expect(page.locator(".ds-query")).to_contain_text("first question")
    engineer.settle().page.locator(".ds-per-query [data-choice=q2]").click()
    expect(page.locator(".ds-query")).to_contain_text("second question")
    baseline, candidate = page.locator(".ds-lists section").all()
    expect(baseline.locator(".ds-change")).to_have_text(["↓ to 3", "↑ to 1", "left"])
    expect(candidate.locator(".ds-change")).to_have_text(["↑ from 2", "entered", "↓ from 1"])
    expect(candidate.locator(".ds-grade")).to_have_text(["grade 3", "grade 2", "unjudged"])
    expect(candidate.locator(".ds-title")).to_have_text(["Text of kept", "Text of top", "Text of was"])
    engineer.click("Previous")
    expect(page.locator(".ds-query")).to_contain_text("third question")

    engineer.pick("Measure", "mrr@10")
    expect(page.get_by_role("heading", name="Change in mrr@10 for each query")).to_be_visible()


def test_one_click_adds_the_moved_documents(engineer, page, workbench):
    old, new = (dict.fromkeys(QUERIES, order) for order in (["a", "b"], ["b", "a"]))
    workbench.comparisons.create(old, new, name="c", scope="diff")
    engineer.open("results")
    expect(page.get_by_text("moved documents (40 pairs) could still change the answer.")).to_be_visible()
    engineer.click("Add the moved documents")
    expect(engineer.success).to_contain_text("Added 40 pairs to the queue.")
    assert workbench.comparisons.settings("c").scope == "moved"
    engineer.click("Grade$")
    expect(page).to_have_url(re.compile(r"/judge\?.*comparison=c"))


def test_failures_open_their_lists_and_offer_the_grades_that_tell(engineer, page, workbench):
    small.create(workbench, qrels={"q1": dict.fromkeys(small.DOCS, 0), "same": {"kept": 1}})
    engineer.open("results")
    expect(page.locator(".ds-failures tbody tr")).to_contain_text(["first question"])
    engineer.settle().page.locator(".ds-ungraded-queries [data-choice=q2]").click()
    expect(page.locator(".ds-query")).to_contain_text("second question")
    engineer.click("Grade to tell which")
    expect(page).to_have_url(re.compile("/judge"))
    assert workbench.comparisons.settings("c").find_failures


def test_a_missing_comparison_or_measure_is_explained(engineer, page, workbench):
    engineer.open("results")
    expect(page.get_by_text("There is no comparison yet.")).to_be_visible()
    small.create(workbench)
    engineer.open("results", comparison=AWKWARD)
    expect(engineer.warning(f"Unknown comparison '{AWKWARD}'")).to_be_visible()

    engineer.pick("Comparison", "c")
    expect(page.locator(".ds-narrowing")).to_be_visible()
    box = engineer.settle().page.get_by_role("combobox", name="More measures")
    box.click()
    box.press_sequentially("ndgc@5")
    page.get_by_role("option", name="ndgc@5").click()
    expect(engineer.error).to_contain_text("ndgc")
    expect(page.locator(".ds-measures")).to_be_visible()
    assert not engineer.strays()


def test_users_text_stays_literal_on_the_page_and_in_the_download(engineer, page, workbench, tmp_path):
    workbench.comparisons.create(
        {AWKWARD: ["d"]},
        {AWKWARD: [AWKWARD]},
        name=AWKWARD,
        qrels={AWKWARD: {"d": 0}},
        queries={AWKWARD: dict.fromkeys(("text", "stratum", "description"), AWKWARD)},
        docs={AWKWARD: {"title": AWKWARD, "text": f"{AWKWARD}\n{AWKWARD}"}, "d": "plain"},
    )
    small.answer(workbench, AWKWARD, (AWKWARD, AWKWARD), 3, name=AWKWARD, note=AWKWARD)

    def check():
        for part in ("query b", "title", "snippet", "text", "strata tbody td:first-child", "per-query title"):
            expect(page.locator(f".ds-{part}").last).to_contain_text(AWKWARD)
        expect(page.locator(".ds-result .ds-caution")).to_have_text(f"{AWKWARD}: {AWKWARD}")
        expect(page.locator(".ds-narrowing svg")).to_be_visible()
        expect(page.locator("img[src$=fetched], .katex")).to_have_count(0)

    engineer.open("results")
    check()
    saved = engineer.download("Download report", tmp_path)
    assert not engineer.strays()

    engineer.requests.clear()
    page.goto(saved.as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(AWKWARD)
    check()
    assert len(engineer.requests) == 1


def test_a_stale_page_downloads_the_figures_that_it_shows(engineer, page, workbench, tmp_path):
    small.create(workbench)
    engineer.open("results")
    expect(page.locator(".ds-headline")).to_contain_text("Not known yet")
    for pair in small.PAIRS:
        small.answer(workbench, "ada", pair, 1)
    assert "Not known yet" in engineer.download("Download report", tmp_path).read_text(encoding="utf-8")


def test_adding_a_measure_keeps_the_chosen_one(engineer, page, workbench):
    small.create(workbench)
    engineer.open("results").pick("Measure", "mrr@10")
    engineer.pick("More measures", "precision@1")
    page.keyboard.press("Escape")
    expect(page.locator(".ds-measures tbody td:first-child").last).to_have_text("precision@1")
    expect(engineer.settle().page.get_by_role("heading", name="Change in mrr@10")).to_be_visible()


def test_the_engineer_can_grade_on_weight_by_traffic_and_grade_one_query(engineer, page, workbench):
    old, new = (dict.fromkeys(QUERIES[:3], order) for order in (["a", "b"], ["a", "c"]))
    queries = {query: {"text": query, "weight": 1 + 99 * (query == "q0")} for query in QUERIES[:3]}
    qrels = {"q0": {"a": 1, "b": 1, "c": 0}, "q1": {"a": 0, "b": 0, "c": 1}, "q2": {"a": 1, "b": 0}}
    workbench.comparisons.create(
        old,
        new,
        name="c",
        qrels=qrels,
        queries=queries,
        margin=0.1,
        weighted=False,
        answer_for="these-queries",
    )
    engineer.open("results")
    expect(page.locator(".ds-headline strong")).to_have_text("No worse and perhaps better:")
    engineer.click("Grade on until it is known")
    expect(page).to_have_url(re.compile("/judge"))
    assert workbench.comparisons.settings("c").grade_until == "known"

    engineer.open("results").click("Weight by traffic")
    expect(page.locator(".ds-headline strong")).to_have_text("Worse:")
    engineer.settle().page.locator(".ds-changes [data-choice=q2]").last.click()
    expect(page.locator(".ds-query")).to_contain_text("incomplete")
    engineer.click("Grade this query")
    expect(page).to_have_url(re.compile("/judge"))
    assert workbench.comparisons.settings("c").whole_queries == ("q2",)
