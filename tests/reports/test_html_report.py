import re
from html.parser import HTMLParser
from itertools import pairwise

import pytest

from judging.evaluation.analysis import Forecast
from judging.reports import TrendPoint
from judging.reports.html_report import charts
from tests import small

MARKUP = "\"'></title><script>alert(1)</script><img src=x> {{ 7 * 7 }} &amp;"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(html)
        self.text = " ".join("".join(self.texts).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    def having(self, attribute):
        return [attrs[attribute] for _, attrs in self.elements if attribute in attrs]

    @property
    def bars(self):
        return [attrs["data-choice"] for tag, attrs in self.elements if tag == "g" and "data-choice" in attrs]


def test_the_file_says_what_the_report_says_and_needs_nothing_else(diffset, workbench, example, tmp_path):
    diffset("compare", *example.arguments, "--name", "c")
    workbench.labelling.record("c", example.grades_for(example.to_grade), labeller="ada")
    diffset("report", "c", "--html", "out.html")
    html = (tmp_path / "out.html").read_text(encoding="utf-8")
    page, report = Parsed(html), workbench.reports.report("c")
    for sentence in (report.headline, *(one.answer for one in report.uncertainties), report.footnote):
        assert sentence in page.text
    for metric in (report.main, report.metrics["mrr@10"], report.strata["error"].metrics["ndcg@10"]):
        assert all(f">{cell}</td>" in html for cell in metric.cells().values() if cell != "-")
    assert page.bars == [
        one.query_id for one in report.main.worst_first.values() if one.delta or not one.complete
    ]
    assert html.index('ds-headline">') < html.index('class="ds-track"') < html.index('ds-card">')
    assert page.having("class").count("extreme") == 10
    assert not page.having("src") + page.having("href")
    assert not re.search(r"<script|url\(|@import", html)


def test_users_text_adds_no_markup(workbench):
    def page_with(text):
        workbench.comparisons.create(
            {text: ["d", "both"]},
            {text: [text, "both"]},
            name=text,
            qrels={text: {"d": 0, "both": 0}},
            queries={text: dict.fromkeys(("text", "stratum", "description"), text)},
            docs={text: {"title": text, "text": f"{text}\n{text}"}, "d": "Other"},
        )
        small.answer(workbench, text, (text, text), 3, name=text, note=text)
        return Parsed(workbench.reports.html(text))

    plain, awkward = page_with("harmless"), page_with(MARKUP)
    assert [tag for tag, _ in awkward.elements] == [tag for tag, _ in plain.elements]
    assert awkward.text.count(MARKUP) == plain.text.count("harmless") > 10
    assert awkward.bars == [MARKUP]


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({}, "No grades yet."),
        ({"candidate": small.OLD}, "No query's score changes."),
        ({"candidate": small.OLD, "margin": 0}, "No grade is needed."),
        ({"candidate": {"q1": ["top"]}, "docs": None}, "This run returns nothing for the query."),
    ],
)
def test_little_to_show_still_makes_a_report(workbench, changes, says):
    small.create(workbench, **changes)
    html = workbench.reports.html("c")
    assert says in Parsed(html).text
    assert not re.search(r"\b(nan|inf|None)\b", html)


def test_bounds_and_forecast_are_left_out_once_they_only_repeat_the_delta(workbench):
    small.create(workbench)
    assert ">Bounds</th>" in workbench.reports.html("c")
    for pair in small.PAIRS:
        small.answer(workbench, "ada", pair, 1)
    assert ">Bounds</th>" not in workbench.reports.html("c")


def test_wide_bounds_leave_the_forecast_and_the_margin_apart(workbench):
    small.create(workbench)
    points = [
        TrendPoint(0, 0, (-0.5, 0.5), None),
        TrendPoint(50, 0, (-0.4, 0.4), Forecast(0, (-0.005, 0.005))),
    ]
    y = charts.narrowing(workbench.reports.report("c"), points).y
    assert y.end < y(0.5) < y(0.4) < y(-0.4) < y(-0.5) < y.start
    assert y(-0.01) - y(0) > 15
    assert len(y.ticks()) >= 5
    assert all(y(lower) - y(higher) > 15 for lower, higher in pairwise(y.ticks()))


def test_many_queries_are_drawn_as_a_sample_with_both_extremes(workbench):
    queries = [f"q{number}" for number in range(400)]
    base = {query: {"a": 1, "b": 2} for query in queries} | {"q7": {"a": 3, "b": 0}, "q9": {"a": 0, "b": 3}}
    old, new = (dict.fromkeys(queries, order) for order in (["a", "b"], ["b", "a"]))
    workbench.comparisons.create(old, new, name="c", qrels=base)
    page = Parsed(workbench.reports.html("c"))
    first, *between, last = page.bars
    assert (first, last) == ("q7", "q9")
    assert f"{len(between) + 2} evenly spaced queries stand for all 400." in page.text


def test_arabic_that_starts_with_a_brand_runs_right_to_left(workbench):
    arabic, english = "iPhone هاتف ذكي جديد", "A case for هاتف in blue"
    qrels = {"q": {"a": 0, "b": 1}}
    docs = {"a": arabic, "b": english}
    workbench.comparisons.create(
        {"q": ["a"]}, {"q": ["b"]}, name="c", qrels=qrels, queries={"q": arabic}, docs=docs
    )
    snapshot = workbench.reports.snapshot("c")
    shown = re.findall(r'dir="(\w+)"[^>]*>([^<]+)<', snapshot.html(snapshot.report()))
    assert {way for way, text in shown if text == arabic} == {"rtl"}
    assert {way for way, text in shown if text == english} == {"auto"}
