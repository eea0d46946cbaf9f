"""The Results page: the answer first, then how sure it is, then where it comes from."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

import streamlit as st

from judging import ERRORS
from judging.errors import counted
from judging.evaluation.answer import ON_MODEL
from judging.evaluation.measures import FAMILIES, parse_measures
from judging.evaluation.settings import Changes
from judging.render import html
from judging.reports import Leaderboard, Report, Snapshot, layout
from judging.reports.html_report import PARTS, charts
from judging.reports.results import NextStep
from judging.ui import flash, literal, main, messages, parts, session, uploads
from judging.ui.memo import remembered
from judging.ui.results import answers, queries, race
from judging.ui.review import adjudicating

_EXTRA = "results.extra"
_MEASURE = "results.measure"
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
    if session.workbench().answers.are_compared_in(name):
        _offer_refresh(name, revision)
        answers.show(name, revision, header)
        return
    extra = tuple(st.session_state.get(_EXTRA, ()))
    with st.spinner("Scoring the runs"):
        whole = remembered("snapshot", revision, lambda: reports.snapshot(name))
        candidate = race.pick_candidate(header, name, whole.candidates)
        snapshot = remembered("pair", (revision, candidate), lambda: whole.between(candidate))
        report, refusal = remembered(
            "report", (revision, candidate, extra), lambda: _score(snapshot, name, extra)
        )
    header.download_button(
        "Download report",
        lambda: snapshot.html(report),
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
        parts.show([layout.subject(report)])
        _offer_refresh(name, revision)
    parts.show(layout.answer(report))
    _next_step(report)
    answers.offer(name)
    if isinstance(report, Leaderboard):
        race.show_standings(report)
        choose = partial(race.choose_query, report)
    else:
        choose = partial(queries.choose, report)
    parts.show_live("losses", layout.losses(report), choose, queries.LISTS)
    _offer(report, report.own_scores, "Grade for the scores")
    st.header("How sure that is", anchor=False)
    parts.show([layout.questions(report), layout.figures(report)])
    if isinstance(report, Leaderboard):
        race.show(report, snapshot, revision)
        _show_failures(report, choose)
    else:
        _show_two_runs(report, refusal, snapshot, f"{revision} {candidate}")


def _show_two_runs(report: Report, refusal: str | None, snapshot: Snapshot, revision: str) -> None:
    narrowing, per_query = st.columns(2, gap="medium")
    parts.show(layout.notes(report))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("Query by query", anchor=False)
        measure = _pick_measure(report)
    with per_query:
        queries.show_chart(report, measure)
    queries.show_lists(report, measure, revision, snapshot)
    parts.show(layout.strata(report, measure))
    queries.show_first_look(report)
    _show_failures(report, partial(queries.choose, report))
    _all_measures(report, refusal)

    # Last, since each point is a forecast of its own, and the rest need not wait for them.
    with narrowing:
        parts.draw_live("narrowing", report, charts.narrowing(report, snapshot.trend()), file=PARTS)


def _show_failures(report: Report | Leaderboard, choose: Callable[[str], None]) -> None:
    st.header("Queries that find nothing", anchor=False)
    parts.show_live("failures", layout.failures(report), choose, queries.LISTS)
    if report.failing.offer:
        _offer(report, report.failing.offer, "Grade to tell which")


def _offer(report: Report | Leaderboard, step: NextStep, label: str) -> None:
    """Grades that the answer does not need."""
    with st.container(horizontal=True, vertical_alignment="center"):
        if step.pairs and st.button(label, icon=":material/rate_review:"):
            if step.to_set:
                _configure(report, step.to_set)
            main.go_to("judge")
        if step.text:
            literal.caption(step.text)


@st.fragment(run_every=_WATCH_SECONDS)
def _offer_refresh(name: str, shown: str) -> None:
    """Figures that changed by themselves would move under the reader's eyes."""
    with suppress(*ERRORS):
        stale = session.workbench().reports.revision(name) != shown
        if stale and st.button("Show the latest grades", icon=":material/refresh:", type="tertiary"):
            st.rerun()


def _score(snapshot: Snapshot, name: str, extra: tuple[str, ...]) -> tuple[Report | Leaderboard, str | None]:
    """The report, and why it lacks the extra measures if it does."""
    settings = session.workbench().comparisons.settings(name)
    usual = [settings.measure, *map(str, parse_measures((), settings.depth))]
    try:
        return snapshot.report([*usual, *extra]), None
    except ERRORS as error:
        return snapshot.report(usual), error.message


def _pick_measure(report: Report) -> str:
    key = f"{_MEASURE}.{report.name}"
    if st.session_state.get(key) not in report.metrics:
        st.session_state[key] = report.settings.measure
    return str(st.selectbox("Measure", list(report.metrics), key=key, width=200))


def _next_step(report: Report | Leaderboard) -> None:
    step, workload = report.next_step, report.workload
    wants_review = adjudicating.comes_first(report.answer, workload)
    with st.container(horizontal=True, vertical_alignment="center"):
        for alert in report.alerts:
            if alert.offer and st.button(alert.offer, icon=":material/tune:"):
                _configure(report, alert.changes)
                flash.rerun_with("Done. Every grade stays, and the comparison's settings can change it back.")
        if step is None:
            return
        kind: Literal["primary", "secondary"] = "secondary" if report.answer.may_stop else "primary"
        if step.changes:
            if st.button("Grade on until it is known", icon=":material/rate_review:"):
                _configure(report, step.changes)
                main.go_to("judge")
        elif step.scope:
            if st.button(_WIDEN[step.scope], type=kind, icon=":material/add:"):
                queued = _configure(report, {"scope": step.scope})
                flash.rerun_with(f"Added {counted(queued, 'pair')} to the queue. Every grade stays.")
        elif (workload.queued and not wants_review) or report.answer.basis == ON_MODEL:
            if st.button("Grade", type=kind, icon=":material/rate_review:"):
                main.go_to("judge")
        elif not report.answer.may_stop and st.button("Review", type="primary", icon=":material/group:"):
            adjudicating.open_on(workload)
            main.go_to("review")
        literal.text(step.text)


def _configure(report: Report | Leaderboard, changes: Changes) -> int:
    return session.workbench().comparisons.configure(report.name, **changes).queued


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
    parts.show([*layout.measures(report), html.drawing(PARTS, "glossary")])
