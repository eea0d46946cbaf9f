"""What the page offers where there is no gate file yet."""

from pathlib import Path

import streamlit as st

from judging.errors import JudgingError
from judging.ui import flash, forms, literal, messages, parts, session
from judging.ui.vectors.fields import as_path

# The gate file that was made, for the next run of the page to open.
MADE = "gate.made"
# What setting up for pull requests left to do.
_SETUP = "gate.setup"


def show(config: str) -> None:
    literal.notice(
        f"There is no gate file at {Path(config).absolute()}. Make one here, or name another above."
    )
    rules_column, repository_column = st.columns(2, gap="large")
    with rules_column, literal.showing_errors():
        _rules_alone(config)
    with repository_column, literal.showing_errors():
        _for_pull_requests(config)


def show_what_is_left() -> None:
    if setup := st.session_state.get(_SETUP):
        with st.expander("What is left to do", expanded=True):
            parts.show(setup.blocks())
            messages.warn(setup.warnings)


def _rules_alone(config: str) -> None:
    comparison = session.chosen_comparison()
    comparison = comparison if comparison and session.has_comparison(comparison) else None
    st.subheader("Check a comparison", anchor=False)
    literal.text(
        "The file gets one rule, that quality must not fall by more than "
        + (f"the margin of {comparison}." if comparison else "0.01.")
        + " Edit it to add others."
    )
    if st.button("Make a gate file", type="primary"):
        session.workbench().gates.write_rules(config, comparison)
        st.session_state[MADE] = config
        flash.rerun_with(f"Wrote {config}.")


def _for_pull_requests(config: str) -> None:
    st.subheader("Check every pull request", anchor=False)
    literal.text(
        "This also writes a GitHub Actions workflow, in the git repository that the app was started in."
    )
    with st.container():
        search = as_path(
            forms.kept(st.text_input)(
                "Retriever or engine file", key="gate.init.search", placeholder="app:retrieve or engine.yaml"
            )
        )
        queries = as_path(
            forms.kept(st.text_input)("Queries file", key="gate.init.queries", placeholder="eval/queries.tsv")
        )
        corpus = as_path(forms.kept(st.text_input)("Corpus", key="gate.init.corpus", placeholder="optional"))
        if not st.button("Set up pull requests"):
            return
    if search is None or queries is None:
        raise JudgingError("Name the retriever or the engine file, and the queries file.")
    is_retriever = ":" in search and not Path(search).exists()
    st.session_state[_SETUP] = session.workbench().gates.init(
        config,
        queries=queries,
        corpus=corpus,
        retriever=search if is_retriever else None,
        engine=None if is_retriever else search,
    )
    st.session_state[MADE] = config
    st.rerun()
