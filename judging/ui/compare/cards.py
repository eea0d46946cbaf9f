"""The workspace's comparisons, each with its progress and what can be done with it."""

from collections.abc import Callable, Sequence

import streamlit as st

from judging.comparisons import ListedComparison, Offer, Results, Summary, Workload
from judging.errors import counted
from judging.evaluation.names import MAX_NAME_LENGTH, checked_name
from judging.evaluation.settings import IDS, TEXTS, Settings
from judging.ui import access, flash, forms, literal, main, messages, parts, removing, session, spelling
from judging.ui.compare import changing, settings

_SHOWN = "compare.shown"
_SETTINGS = "compare.settings"
# What the Settings dialog was opened on, until it is closed. A reload opens it again.
_CONFIGURING = "compare.configuring"
_AT_A_TIME = 8
_MORE: dict[str, Callable[[str], None]] = {"Rename": removing.rename, "Delete": removing.delete}


def show(summaries: Sequence[Summary]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        search = st.text_input(
            "Search",
            key="compare.search",
            placeholder="Search names, answers, dates and settings",
            label_visibility="collapsed",
            icon=":material/search:",
            width=420,
        )
        archived = sum(summary.archived for summary in summaries)
        with_archived = bool(archived) and st.toggle(f"Show {archived:,} archived", key="compare.archived")
        st.space("stretch")
        if st.button("Erase texts", icon=":material/ink_eraser:"):
            removing.erase()
    shown = st.session_state.get(_SHOWN, _AT_A_TIME)
    entries = session.workbench().comparisons.history(
        search, include_archived=with_archived, limit=shown + 1, with_offers=True
    )
    for entry in entries[:shown]:
        with (
            st.container(border=True, key=f"card-{entry.summary.name.encode().hex()}"),
            messages.showing_errors(),
        ):
            if entry.results:
                _card(entry.summary, entry.results, entry.offer)
            else:
                _unreadable(entry)
    if search.strip() and not entries:
        literal.notice(f"No comparison matches “{search}”.")
    if len(entries) > shown:
        st.button("Show more", on_click=st.session_state.update, args=({_SHOWN: shown + _AT_A_TIME},))
    if opened := forms.own(_CONFIGURING, None):
        _configure(*opened, forms.current(_SETTINGS))


def _unreadable(entry: ListedComparison) -> None:
    name = entry.summary.name
    literal.heading(name, 3)
    literal.error(messages.for_page(entry.problem))
    if st.button("Delete", f"compare.delete.{name}", icon=":material/delete:"):
        removing.delete(name)


def _card(summary: Summary, results: Results, offer: Offer) -> None:
    name, workload, comparisons = summary.name, results.workload, session.workbench().comparisons
    parts.draw("comparison", summary, results)

    def button(label: str, icon: str, *, primary: bool = False) -> bool:
        key = f"compare.{icon}.{name}"
        return st.button(label, key, icon=f":material/{icon}:", type="primary" if primary else "secondary")

    with st.container(horizontal=True):
        if button("Vote" if workload.of_answers else "Grade", "rate_review", primary=workload.queued > 0):
            main.go_to("judge", name)
        if button("Results", "insights", primary=not workload.queued):
            main.go_to("results", name)
        by_text = offer.pairs - offer.by_id
        reuse = offer.pairs and button(
            f"Reuse {counted(by_text or offer.by_id, 'earlier grade')}{'' if by_text else ' by id'}",
            "recycling",
        )
        st.space("stretch")
        if button("Invite a labeller", "link"):
            _invite(name)
        if not workload.of_answers and button("Add or drop", "playlist_add"):
            changing.show(summary)
        if button("Settings", "tune"):
            # Values that were never saved must not pass for the settings.
            forms.empty(_SETTINGS)
            forms.keep(_CONFIGURING, (workload, comparisons.settings(name)))
        archive = button("Unarchive", "unarchive") if summary.archived else button("Archive", "archive")
        more = st.menu_button("More", list(_MORE), key=f"compare.more.{name}")
    if more:
        _MORE[more](name)
    if reuse:
        changed = comparisons.configure(name, pool=TEXTS if by_text else IDS)
        flash.rerun_with(f"Reused earlier grades in {name}. {_left(changed)}")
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


@st.dialog("Settings", width="large", on_dismiss=lambda: forms.keep(_CONFIGURING, None))
def _configure(workload: Workload, current: Settings, key: str) -> None:
    """Saves only what differs from `current`, as it was on opening, so that other people's changes stay."""
    spelling.speak_for("settings")
    comparisons = session.workbench().comparisons
    with messages.showing_errors():
        st.caption("Every grade stays, whatever you change here.")
        changes = (
            settings.for_answers(current, key)
            if workload.of_answers
            else settings.scope(current, key, workload.queued_by_scope)
            | settings.pool(current, key)
            | settings.others(current, key)
        )
        if st.button("Save settings", type="primary"):
            changed = comparisons.configure(workload.name, **settings.differing(current, changes))
            forms.keep(_CONFIGURING, None)
            flash.rerun_with(f"Saved the settings of {workload.name}. {_left(changed)}")
