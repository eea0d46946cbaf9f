"""The Results page: the answer first, then how sure it is, then where it comes from."""

from dataclasses import replace

import streamlit as st

from judging import ERRORS
from judging.core.answer import NOT_KNOWN
from judging.core.measures import FAMILIES, parse_measures
from judging.errors import counted
from judging.ui import flash, literal, main, messages, parts, session, uploads
from judging.ui.memo import remembered
from judging.ui.results import queries
from judging.ui.results.drawing import chart, draw
from judging.workflows.reports import Report
from judging.workflows.reports.html_report import charts

_EXTRA = "results.extra"
_WIDEN = {"moved": "Add the moved documents", "union": "Add the shared documents"}


def show() -> None:
    parts.add_styles()
    title, picker, download = st.columns([5, 3, 2], vertical_alignment="bottom")
    with title:
        st.title("Results", anchor=False)
    with picker:
        name = session.pick_comparison()
    if name is None:
        return
    reports = session.workbench().reports
    revision = reports.revision(name)
    extra = tuple(st.session_state.get(_EXTRA, ()))
    with st.spinner("Scoring both runs"):
        report, refusal = remembered("report", (revision, extra), lambda: _score(name, extra))
    download.download_button(
        "Download report",
        lambda: reports.html(name, report.metrics),
        uploads.file_name(f"{name.replace('/', '-')}.html"),
        "text/html",
        help="One HTML file to send around. It quotes the documents of the queries that changed most.",
        icon=":material/download:",
        on_click="ignore",
        width="stretch",
    )
    flash.show()
    draw("runs", report.workload)
    draw("answer", report)
    _next_step(report)
    draw("uncertainties", report)
    narrowing, per_query = st.columns(2, gap="medium")
    draw("notes", replace(report, warnings=tuple(map(messages.for_page, report.warnings))))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("Query by query", anchor=False)
        measures = list(report.metrics)
        measure = st.selectbox("Measure", measures, measures.index(report.settings.measure), width=200)
    with per_query:
        queries.show_chart(report, measure)
    queries.show_lists(report, measure, revision)
    if report.strata:
        literal.heading(f"{measure} by stratum")
        draw("strata", report, measure)
    _all_measures(report, refusal)

    # Last, since each point is a forecast of its own, and the rest need not wait for them.
    with narrowing:
        trend = remembered("trend", revision, lambda: reports.trend(name))
        chart("narrowing", report, charts.narrowing(report, trend))


def _score(name: str, extra: tuple[str, ...]) -> tuple[Report, str | None]:
    """The report, and why it lacks the extra measures if it does."""
    workbench = session.workbench()
    settings = workbench.comparisons.settings(name)
    usual = [settings.measure, *map(str, parse_measures((), settings.depth))]
    try:
        return workbench.reports.report(name, [*usual, *extra]), None
    except ERRORS as error:
        return workbench.reports.report(name, usual), str(error)


def _next_step(report: Report) -> None:
    step = report.next_step
    with st.container(horizontal=True, vertical_alignment="center"):
        if step is None:
            return
        if step.scope:
            if st.button(_WIDEN[step.scope], type="primary", icon=":material/add:"):
                widened = session.workbench().comparisons.configure(report.name, scope=step.scope)
                flash.rerun_with(f"Added {counted(widened.queued, 'pair')} to the queue. Every grade stays.")
        elif report.workload.queued:
            urgent = report.answer.verdict == NOT_KNOWN
            if st.button("Grade", type="primary" if urgent else "secondary", icon=":material/rate_review:"):
                main.go_to("judge")
        elif st.button("Review", type="primary", icon=":material/group:"):
            main.go_to("review")
        literal.text(step.text)


def _all_measures(report: Report, refusal: str | None) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("All measures", anchor=False)
        st.multiselect(
            "More measures",
            ["ndcg@5", "precision@1", "precision@5", "recall@50", "recall@100"],
            key=_EXTRA,
            accept_new_options=True,
            select_all=False,
            placeholder="Such as recall@50",
            help=f"Type any of {', '.join(f'`{family}@k`' for family in FAMILIES)}.",
            width=360,
        )
    if refusal:
        literal.error(messages.for_page(refusal))
    draw("measures", report)
