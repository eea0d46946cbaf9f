"""The Results page's parts for answers."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judging.answers import layout
from judging.evaluation.answer import NOT_KNOWN, ON_MODEL
from judging.render import html
from judging.ui import main, messages, parts, session, uploads
from judging.ui.memo import remembered
from judging.ui.review import adjudicating

_MOST_CASES = 50


def show(name: str, revision: str, header: DeltaGenerator) -> None:
    answers = session.workbench().answers
    report = remembered("report", revision, lambda: answers.report(name))
    stem = uploads.file_name(name.replace("/", "-"))
    for label, content, ending in (
        (
            "Download report",
            lambda: html.document(name, report.blocks(len(report.cases), warnings=True)),
            "html",
        ),
        ("Export votes", lambda: answers.as_json_lines(name), "jsonl"),
    ):
        header.download_button(
            label, content, f"{stem}.{ending}", icon=":material/download:", on_click="ignore"
        )
    parts.show(layout.answer(report))
    wanted = report.answer.outcome == NOT_KNOWN or report.answer.basis == ON_MODEL
    workload = report.workload
    wants_review = adjudicating.comes_first(report.answer, workload)
    if (workload.queued and not wants_review) or report.answer.basis == ON_MODEL:
        if st.button("Vote", type="primary" if wanted else "secondary", icon=":material/rate_review:"):
            main.go_to("judge")
    elif report.preference.open > report.erased_unvoted and st.button(
        "Review", type="primary", icon=":material/group:"
    ):
        adjudicating.open_on(workload)
        main.go_to("review")
    messages.warn(report.warnings)
    parts.show(layout.details(report, _MOST_CASES, excerpt=4_000))


def offer(name: str) -> None:
    """Beside a comparison of rankings whose runs hold answers."""
    answers = session.workbench().answers
    if (folders := answers.folders_of(name)) and st.button("Judge the answers", icon=":material/forum:"):
        with messages.showing_errors():
            session.choose_comparison(answers.compare(*folders).name)
            st.rerun()
