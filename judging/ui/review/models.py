"""How good each model is, and which one guides."""

import streamlit as st

from judging.evaluation.guides import CLOSEST, NO_GUIDE
from judging.judgments.review import Overview, Quality, tables
from judging.ui import flash, literal, session
from judging.ui.review import adjudicating
from judging.ui.review.drawing import draw


def show(overview: Overview) -> None:
    by_name = {one.labeller: one for one in overview.model_quality}
    if not by_name:
        literal.notice("No model has read this comparison. One can on the Pregrade page.")
        return
    if overview.models_side_by_side:
        st.subheader("On the same people's grades", anchor=False)
        draw("table", tables.side_by_side(overview))
        st.caption(
            "**Same order**: of two pairs that people graded differently, how often the model prefers the same "
            "one. Chance is 50%."
        )
    with st.container(horizontal=True, gap="large"):
        chosen = st.selectbox("Look at", list(by_name), key=f"review.model.{overview.name}", width=360)
        _choose_guide(overview, list(by_name))
    _show_one(overview, by_name[chosen])


def _choose_guide(overview: Overview, names: list[str]) -> None:
    current = overview.settings.guide
    choices = list(dict.fromkeys([CLOSEST, *names, current, NO_GUIDE]))
    labels = {CLOSEST: "The one closest to people", NO_GUIDE: "No model"}
    wanted = st.selectbox(
        "Guide the forecast by",
        choices,
        choices.index(current),
        format_func=lambda name: labels.get(name, name),
        key=f"review.guide.{overview.name}.{current}",
        width=360,
    )
    if wanted != current:
        session.workbench().comparisons.configure(overview.name, guide=wanted)
        flash.rerun_with("The guide is changed. Every grade stays.")


def _show_one(overview: Overview, quality: Quality) -> None:
    draw("quality", quality, tables.findings(quality), overview.settings.scale.levels, tables.ABOUT_CONFUSION)
    if not quality.disagreed:
        return
    st.subheader(f"Where it disagrees: {quality.disagreed:,}", anchor=False)
    labels = {level.grade: level.label for level in overview.settings.scale.levels}
    for miss in quality.disagreements:
        reading, grades = st.container(border=True).columns([3, 2], gap="large")
        with reading:
            adjudicating.show_pair(overview.name, miss)
        with grades:
            draw("miss", miss, labels, quality.is_raw)
    if len(quality.disagreements) < quality.disagreed:
        st.button("Show more of these", on_click=adjudicating.show_more, args=(overview.name,))
