"""Fills in the HTML report."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from judging.display import as_html
from judging.render.html import _environment as environment
from judging.workflows.reports.details import SideBySide, TrendPoint
from judging.workflows.reports.html_report import charts
from judging.workflows.reports.results import Report

FOLDER = Path(__file__).parent
PARTS = FOLDER / "parts.html"

_QUERIES_EACH_WAY = 5


def for_notebook(report: Report) -> str:
    return as_html(environment(FOLDER).get_template("notebook.html").render(report=report))


def document(report: Report, trend: Sequence[TrendPoint], lists_of: Callable[[str], SideBySide]) -> str:
    measure = report.settings.measure
    measure = measure if measure in report.metrics else next(iter(report.metrics))
    losses, gains = charts.extremes(report.metrics[measure], _QUERIES_EACH_WAY)
    extremes = {"Largest losses": losses, "Largest gains": gains}
    return (
        environment(FOLDER)
        .get_template("document.html")
        .render(
            report=report,
            measure=measure,
            today=date.today(),
            trend_chart=charts.narrowing(report, trend),
            query_chart=charts.per_query(report, measure),
            strata_axis=charts.across_strata(report, measure),
            extremes={
                title: [(one, lists_of(one.query_id)) for one in changes]
                for title, changes in extremes.items()
            },
        )
    )
