"""How a team's grades are gathered and combined."""

import streamlit as st

from judging import ERRORS
from judging.evaluation.grades import DISAGREEMENT_RULES
from judging.evaluation.settings import Changes
from judging.judgments.review import Overview
from judging.ui import flash, literal, messages, session
from judging.ui.compare.settings import differing

_OUTCOME = "review.rules.outcome"


def show(overview: Overview) -> None:
    settings, rules = overview.settings, list(DISAGREEMENT_RULES)
    # Keyed by comparison, so that one's unsaved choices never show for another.
    key = f"review.rules.{overview.name}.{settings.overlap}.{settings.disagreements}.{settings.count_model_grades}"
    with st.form(key, border=False, width=560):
        st.number_input(
            "Overlap: the share of pairs that a second person grades too, in percent",
            value=settings.overlap * 100.0,
            step=5.0,
            format="%g",
            help="Neither sees the other's grade. Agreement is measured on these pairs.",
            key=f"{key}.overlap",
        )
        st.radio(
            "When people disagree",
            rules,
            rules.index(settings.disagreements),
            format_func=lambda name: DISAGREEMENT_RULES[name].description.capitalize(),
            help="An adjudication overrides any of these.",
            key=f"{key}.rule",
        )
        st.checkbox(
            "Count model grades where no person has graded", settings.count_model_grades, key=f"{key}.models"
        )
        st.form_submit_button("Save rules", type="primary", on_click=_save, args=(overview, key))
    if _OUTCOME in st.session_state:
        if failure := st.session_state.pop(_OUTCOME):
            literal.error(failure)
        else:
            flash.rerun_with("The rules are saved. Every grade stays.")


def _save(as_drawn: Overview, key: str) -> None:
    """Only what this person changed, so that what another saved meanwhile stays."""
    fields = st.session_state
    changes: Changes = {
        "overlap": round(fields[f"{key}.overlap"] / 100, 9),
        "disagreements": fields[f"{key}.rule"],
        "count_model_grades": fields[f"{key}.models"],
    }
    fields[_OUTCOME] = ""
    if not 0 <= fields[f"{key}.overlap"] <= 100:
        fields[_OUTCOME] = "The overlap must be from 0 to 100 percent. Nothing was saved."
        return
    try:
        session.workbench().comparisons.configure(as_drawn.name, **differing(as_drawn.settings, changes))
    except ERRORS as error:
        fields[_OUTCOME] = messages.for_page(error.message)
