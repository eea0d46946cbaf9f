"""The home page: the workspace's comparisons, and the form for a new one."""

import streamlit as st

from judging.sample import load_sample
from judging.ui import flash, forms, parts, session
from judging.ui.compare import answers, cards, form

_TAB = "compare.tab"
_TABS = ("Comparisons", "New comparison", "Compare answers")


def show() -> None:
    parts.add_styles()
    summaries = session.workbench().comparisons.list(include_archived=True)
    st.title("Compare" if summaries else "Did your search get better?", anchor=False)
    flash.show()
    if not summaries:
        _welcome()
        with st.expander("Or compare two systems' generated answers"):
            answers.show()
        form.show()
        return
    st.session_state[_TAB] = forms.own(form.OPEN_TAB, None) or _TABS[0]
    existing, new, of_answers = st.tabs(
        _TABS, key=_TAB, on_change=lambda: forms.keep(form.OPEN_TAB, st.session_state[_TAB])
    )
    if existing.open:
        with existing:
            cards.show(summaries)
    elif new.open:
        with new:
            form.show()
    else:
        with of_answers:
            answers.show()


def _welcome() -> None:
    parts.draw("steps")
    with st.container(horizontal=True, vertical_alignment="center"):
        wanted = st.button("Load the sample", type="primary", icon=":material/science:")
        st.caption("A help centre's search, with 140 queries. Or start from your own files, below.")
    if wanted:
        with st.spinner("Loading the sample"):
            waiting, finished = load_sample(session.workbench())
        session.choose_comparison(waiting)
        flash.rerun_with(f"The sample is loaded. Try grading {waiting}, or see the results of {finished}.")
