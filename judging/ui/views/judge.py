"""The grading page. It is blind: nothing here or in its component knows a run, a rank or a score."""

import time

import streamlit as st

from judging import WorkspaceError
from judging.errors import counted
from judging.evaluation.names import MAX_NAME_LENGTH, checked_name
from judging.evaluation.settings import TEXTS
from judging.ui import access, literal, session
from judging.ui.grader.component import grade
from judging.ui.grader.exchange import NOT_HERE

_LABELLER = "judge.labeller"
_RETRY_SECONDS = 2


def show() -> None:
    try:
        visitor = session.visitor()
        if not isinstance(visitor, access.Labeller):
            _show_to_engineer()
        elif session.has_comparison(visitor.comparison):
            _offer_pool(visitor.comparison, may_accept=False)
            grade(visitor.comparison, visitor.name, may_leave=False)
        else:
            literal.error(NOT_HERE)
    except WorkspaceError as error:
        literal.error(str(error))
        literal.caption("This page tries again by itself. Unsaved grades stay in this browser until then.")
        _retry_after(time.monotonic() + _RETRY_SECONDS / 2)


@st.fragment(run_every=_RETRY_SECONDS)
def _retry_after(due: float) -> None:
    if time.monotonic() > due:
        st.rerun()


def _show_to_engineer() -> None:
    comparison = session.chosen_comparison()
    labeller = st.query_params.get("labeller", st.session_state.get(_LABELLER, "")).strip()
    if comparison and labeller and session.has_comparison(comparison):
        st.session_state[_LABELLER] = checked_name("labeller", labeller)
        session.choose_comparison(comparison)
        session.keep_in_url(labeller=labeller)
        _offer_pool(comparison, may_accept=True)
        grade(comparison, labeller, may_leave=True)
    else:
        _ask(labeller)


def _offer_pool(comparison: str, *, may_accept: bool) -> None:
    """It tells how many pairs have grades elsewhere, and never which grades."""
    workbench = session.workbench()
    offer = workbench.labelling.offer(comparison)
    if not offer.pairs:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="pool-offer"):
        ask = "" if may_accept else " Ask whoever invited you whether to reuse those grades."
        literal.text(offer.in_words + ask)
        if may_accept:
            if offer.by_id < offer.pairs and st.button(
                f"Reuse {counted(offer.pairs - offer.by_id, 'grade')}", type="primary"
            ):
                workbench.comparisons.configure(comparison, pool=TEXTS)
                st.rerun()
            if offer.by_id and st.button(f"Reuse {counted(offer.pairs, 'grade')}, matching by id"):
                workbench.comparisons.reuse(comparison)
                st.rerun()


def _ask(labeller: str) -> None:
    with st.container(width=480):
        st.title("Judge", anchor=False)
        st.caption(
            "Read a query and one document, and press a digit to grade it. Every grade is saved at once."
        )
        if session.pick_comparison() is None:
            return
        with st.form("judge.start", border=False):
            name = st.text_input(
                "Your name", labeller, max_chars=MAX_NAME_LENGTH, help="Your grades are kept under this name."
            )
            if st.form_submit_button("Start grading", type="primary"):
                session.keep_in_url(labeller=checked_name("labeller", name))
                st.rerun()
