"""Each labeller's work and their agreement, and withdrawing one's grades."""

import streamlit as st

from judging.errors import counted
from judging.judgments.review import Overview, tables
from judging.ui import flash, literal, messages, session
from judging.ui.review.drawing import draw


def show(overview: Overview) -> None:
    messages.warn(overview.warnings)
    if not overview.people and not overview.models:
        literal.notice("Nobody has graded this comparison yet. Start on the Judge page.")
        return
    if rows := tables.work(overview.people, overview.settings.scale):
        st.subheader("People", anchor=False)
        draw("table", rows)
        st.caption(
            "**Lean** is how far their grades lie above other people's for the same pairs. Below 0 is stricter."
        )
        _agreement(overview)
    if overview.models:
        st.subheader("Models", anchor=False)
        counting = (
            "count where no person has graded" if overview.settings.count_model_grades else "do not count"
        )
        st.caption(
            f"Their grades {counting}; change that under Rules. No labeller sees them. There is more under Models."
        )
        for rows in filter(
            None, (tables.work(overview.models, overview.settings.scale), tables.models_with_people(overview))
        ):
            draw("table", rows)
    _withdraw(overview)


def _agreement(overview: Overview) -> None:
    st.subheader("Agreement", anchor=False)
    if overview.agreement is None:
        hint = "" if overview.settings.overlap else " To measure agreement, set an overlap under Rules."
        literal.text(f"No pair has two people's grades yet.{hint}")
        return
    draw("table", tables.agreements(overview))
    st.caption(
        "Weighted **kappa** and Krippendorff's **alpha** are 1 for perfect agreement and 0 for chance. "
        f"{counted(overview.disagreements.total, 'disagreement')} to look at under Adjudicate."
    )


def _withdraw(overview: Overview) -> None:
    withdrawn = {one.labeller: one.withdrawn for one in (*overview.people, *overview.models)}
    st.subheader("Withdraw a labeller's grades", anchor=False)
    st.caption(
        "They stop counting, and pairs that nobody else graded are queued again. You can bring them back."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        who = st.selectbox(
            "Labeller", list(withdrawn), index=None, key=f"review.labeller.{overview.name}", width=300
        )
        back = who is not None and withdrawn[who]
        if (
            st.button("Bring their grades back" if back else "Withdraw their grades", disabled=who is None)
            and who
        ):
            flash.rerun_with(session.workbench().review.withdraw(overview.name, who, not back).summary)
