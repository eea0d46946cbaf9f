"""The Review page: who graded what, how far they agree, and the pairs to adjudicate. It shows no run or rank."""

import streamlit as st

from judging.ui import flash, memo, messages, parts, session
from judging.ui.review import adjudicating, exchanging, labellers, models, rules


def show() -> None:
    parts.add_styles()
    st.title("Review", anchor=False)
    with st.container(width=420):
        name = session.pick_comparison()
    flash.show()
    if name is None:
        with st.container(width=560):
            exchanging.take_in()
        return
    workbench, limit = session.workbench(), adjudicating.limit(name)
    overview = memo.remembered(
        "review", (workbench.reports.revision(name), limit), lambda: workbench.review.overview(name, limit)
    )
    tabs = {
        "Labellers": labellers.show,
        "Adjudicate": adjudicating.show,
        "Models": models.show,
        "Rules": rules.show,
        "Bundles": exchanging.show,
    }
    first = "Adjudicate" if adjudicating.WANTED in st.session_state else None
    for tab, draw in zip(st.tabs(list(tabs), default=first), tabs.values(), strict=True):
        with tab, messages.showing_errors():
            draw(overview)
