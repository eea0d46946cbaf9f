"""Dialogs that rename, delete and erase. The last two say what will go, and ask first."""

from collections.abc import Iterable

import streamlit as st

from judging.errors import counted
from judging.evaluation.names import MAX_NAME_LENGTH
from judging.ui import flash, literal, memo, messages, session, spelling

_PREVIEWED = "removing.previewed"


def _list(what_goes: Iterable[str]) -> None:
    st.markdown("**This will go for good:**")
    for line in what_goes:
        literal.text(line)


@st.dialog("Rename")
def rename(name: str) -> None:
    with st.form("removing.rename", border=False):
        wanted = st.text_input("New name", name, max_chars=MAX_NAME_LENGTH)
        st.caption("Its grades and its version's name stay. Labellers will need new links.")
        asked = st.form_submit_button("Save the name", type="primary")
    if asked:
        with messages.showing_errors():
            renamed = session.workbench().comparisons.rename(name, wanted)
            session.choose_comparison(renamed)
            flash.rerun_with(f"{name} is now {renamed}.")


@st.dialog("Delete", width="medium")
def delete(name: str, *, main_version: bool = False) -> None:
    removal = session.workbench().removal
    with messages.showing_errors():
        _list(removal.delete(name, main_version=main_version, dry_run=True).what_goes)
        with st.container(horizontal=True):
            agreed = st.button("Delete for good", type="primary")
            if st.button("Cancel"):
                st.rerun()
        if agreed:
            deletion = removal.delete(name, main_version=main_version)
            session.forget_comparison(name)
            flash.rerun_with(f"Deleted {deletion.name}.", deletion.warnings)


@st.dialog("Erase texts", width="medium")
def erase() -> None:
    spelling.speak_for("erasing")
    st.caption(
        "Removes the texts of documents and queries from every comparison and every file of the workspace."
    )
    # No form, which would hide from the last button what the boxes hold by then.
    left, right = st.columns(2)
    fields = left.text_area("Document ids, one a line"), right.text_area("Query ids, one a line")
    docs, queries = ([line.strip() for line in field.splitlines() if line.strip()] for field in fields)
    if st.button("Show what will go"):
        st.session_state[_PREVIEWED] = docs, queries
    elif not (docs or queries) or st.session_state.get(_PREVIEWED) != (docs, queries):
        st.session_state.pop(_PREVIEWED, None)
        return
    workbench = session.workbench()
    with messages.showing_errors():
        plan = memo.remembered(
            "erasure",
            (docs, queries, workbench.comparisons.revision()),
            lambda: workbench.removal.erase(docs=docs, queries=queries, dry_run=True),
        )
        _list(plan.what_goes)
        messages.warn(plan.warnings)
        if st.button("Erase for good", type="primary"):
            erasure = workbench.removal.erase(docs=docs, queries=queries)
            flash.rerun_with(f"Erased {counted(erasure.texts, 'text')}.", erasure.warnings)
