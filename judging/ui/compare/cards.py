"""The workspace's comparisons, each with its progress and what can be done with it."""

from collections.abc import Sequence
from datetime import date

import streamlit as st

from judging.core.names import MAX_NAME_LENGTH, checked_name
from judging.errors import counted
from judging.ui import access, flash, main, messages, parts, session
from judging.ui.compare import changing, settings
from judging.ui.memo import remembered, revisions
from judging.workflows.comparisons import Summary, Workload

_SHOWN = "compare.shown"
_AT_A_TIME = 8


def show(summaries: Sequence[Summary]) -> None:
    workloads: dict[str, Workload] = remembered("workloads", revisions(), dict)
    cards, footer = st.container(), st.container(horizontal=True, vertical_alignment="center")
    archived = sum(summary.archived for summary in summaries)
    if not (archived and footer.toggle(f"Show {archived:,} archived", key="compare.archived")):
        summaries = [summary for summary in summaries if not summary.archived]
    shown = st.session_state.get(_SHOWN, _AT_A_TIME)
    if len(summaries) > shown:
        footer.button("Show more", on_click=st.session_state.update, args=({_SHOWN: shown + _AT_A_TIME},))
    for summary in summaries[:shown]:
        with (
            cards.container(border=True, key=f"card-{summary.name.encode().hex()}"),
            messages.showing_errors(),
        ):
            if summary.name not in workloads:
                workloads[summary.name] = session.workbench().comparisons.workload(summary.name)
            _card(summary, workloads[summary.name])


def _card(summary: Summary, workload: Workload) -> None:
    name, comparisons = summary.name, session.workbench().comparisons
    parts.draw("comparison", summary, workload, date.fromtimestamp(summary.created_at))

    def button(label: str, icon: str, *, primary: bool = False) -> bool:
        key = f"compare.{icon}.{name}"
        return st.button(label, key, icon=f":material/{icon}:", type="primary" if primary else "secondary")

    with st.container(horizontal=True):
        if button("Grade", "rate_review", primary=workload.queued > 0):
            main.go_to("judge", name)
        if button("Results", "insights", primary=not workload.queued):
            main.go_to("results", name)
        reuse = workload.reusable and button(
            f"Reuse {counted(workload.reusable, 'earlier grade')}", "recycling"
        )
        st.space("stretch")
        if button("Invite a labeller", "link"):
            _invite(name)
        if button("Add or drop", "playlist_add"):
            changing.show(summary)
        if button("Settings", "tune"):
            _configure(workload)
        archive = button("Unarchive", "unarchive") if summary.archived else button("Archive", "archive")
    if reuse:
        flash.rerun_with(f"Reused earlier grades in {name}. {_left(comparisons.reuse(name))}")
    if archive:
        comparisons.archive(name, not summary.archived)
        flash.rerun_with(f"{name} is back." if summary.archived else f"Archived {name}. It keeps its grades.")


def _left(workload: Workload) -> str:
    return f"{counted(workload.queued, 'pair')} to grade."


@st.dialog("Invite a labeller", width="medium")
def _invite(name: str) -> None:
    with st.form("compare.invite", border=False):
        labeller = st.text_input("Labeller's name", max_chars=MAX_NAME_LENGTH)
        asked = st.form_submit_button("Make the link", type="primary")
    if asked:
        with messages.showing_errors():
            link = session.labeller_link(name, checked_name("labeller", labeller))
            st.code(link, language=None, wrap_lines=True)
            st.caption("It opens straight into the queue, which shows no run, rank or result.")
    if not access.secret():
        st.caption(
            "The app has no secret, so its links work on this machine only. "
            "To share it with a team, see `diffset ui --help`."
        )


@st.dialog("Settings", width="large")
def _configure(workload: Workload) -> None:
    comparisons = session.workbench().comparisons
    with messages.showing_errors():
        current = comparisons.settings(workload.name)
        st.caption("Every grade stays, whatever you change here.")
        key = f"compare.settings.{workload.name}"
        changes = settings.scope(current, key, workload.queued_by_scope) | settings.others(current, key)
        if st.button("Save settings", type="primary"):
            changed = comparisons.configure(workload.name, **settings.differing(current, changes))
            flash.rerun_with(f"Saved the settings of {workload.name}. {_left(changed)}")
