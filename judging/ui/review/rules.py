"""How a team's grades are gathered and combined."""

import streamlit as st

from judging.core.grades import DISAGREEMENT_RULES
from judging.ui import flash, session
from judging.workflows.review import Overview


def show(overview: Overview) -> None:
    settings, rules = overview.settings, list(DISAGREEMENT_RULES)
    # Keyed by comparison, so that one's unsaved choices never show for another.
    key = f"review.rules.{overview.name}.{settings.overlap}.{settings.disagreements}.{settings.count_model_grades}"
    with st.form(key, border=False, width=560):
        percent = st.number_input(
            "Overlap: the share of pairs that a second person grades too, in percent",
            0.0,
            100.0,
            settings.overlap * 100.0,
            step=5.0,
            format="%g",
            help="Neither sees the other's grade. Agreement is measured on these pairs.",
            key=f"{key}.overlap",
        )
        rule = st.radio(
            "When people disagree",
            rules,
            rules.index(settings.disagreements),
            format_func=lambda name: DISAGREEMENT_RULES[name].description.capitalize(),
            help="An adjudication overrides any of these.",
            key=f"{key}.rule",
        )
        count_models = st.checkbox(
            "Count model grades where no person has graded", settings.count_model_grades, key=f"{key}.models"
        )
        if st.form_submit_button("Save rules", type="primary"):
            session.workbench().comparisons.configure(
                overview.name,
                overlap=round(percent / 100, 9),
                disagreements=rule,
                count_model_grades=count_models,
            )
            flash.rerun_with("The rules are saved. Every grade stays.")
