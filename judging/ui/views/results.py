"""The Results page: the answer first, then how sure it is, then where it comes from."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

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
_WATCH_SECONDS = 5
_WIDEN = {"moved": "Add the moved documents", "union": "Add the shared documents"}


def show() -> None:
    parts.add_styles()
    header = st.container(horizontal=True, vertical_alignment="bottom")
    header.title("Results", anchor=False)
    with header.container(width=320):
        name = session.pick_comparison()
    if name is None:
        return
    reports = session.workbench().reports
    revision = reports.revision(name)
    extra = tuple(st.session_state.get(_EXTRA, ()))
    with st.spinner("Scoring both runs"):
        report, refusal = remembered("report", (revision, extra), lambda: _score(name, extra))
    header.download_button(
        "Download report",
        lambda: reports.html(name, report.metrics),
        uploads.file_name(f"{name.replace('/', '-')}.html"),
        "text/html",
        help="One HTML file to send around. It quotes the documents of the queries that changed most.",
        icon=":material/download:",
        on_click="ignore",
    )
    if header.button("Export grades", icon=":material/output:"):
        main.go_to("versions")
    flash.show()
    with st.container(horizontal=True, vertical_alignment="center"):
        draw("runs", report.workload)
        _offer_refresh(name, revision)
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


@st.fragment(run_every=_WATCH_SECONDS)
def _offer_refresh(name: str, shown: str) -> None:
    """Figures that changed by themselves would move under the reader's eyes."""
    with suppress(*ERRORS):
        stale = session.workbench().reports.revision(name) != shown
        if stale and st.button("Show the latest grades", icon=":material/refresh:", type="tertiary"):
            st.rerun()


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
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if step is None:
            return
        kind: Literal["primary", "secondary"] = (
            "primary" if report.answer.verdict == NOT_KNOWN else "secondary"
        )
        if step.scope:
            if st.button(_WIDEN[step.scope], type=kind, icon=":material/add:"):
                widened = session.workbench().comparisons.configure(report.name, scope=step.scope)
                flash.rerun_with(f"Added {counted(widened.queued, 'pair')} to the queue. Every grade stays.")
        elif report.workload.queued:
            if st.button("Grade", type=kind, icon=":material/rate_review:"):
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
