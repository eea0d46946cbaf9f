"""The Verdict tab."""

import json
from typing import Any

import streamlit as st

from judging.core.settings import IRRELEVANT
from judging.ui import literal, main, messages, parts, session
from judging.ui.gate import committing
from judging.workflows.gates import GateResult, documents, wording


def show(config: str, candidate: dict[str, Any]) -> None:
    gates = session.workbench().gates
    in_ci = gates.check(config, **candidate)
    result = in_ci.in_workspace or in_ci
    parts.show(documents.verdict_blocks(result))
    if result is not in_ci:
        literal.warning(
            f"This uses the grades of the comparison {result.comparison}, which are not exported yet. "
            "Until they are, CI and “Record the ship” still find that labels are missing."
        )
    messages.warn(result.warnings)
    if result.comparison and result.passed_over.blank and st.button("Count blanks as irrelevant"):
        session.workbench().comparisons.configure(result.comparison, blanks=IRRELEVANT)
        st.rerun()
    _show_next_step(result)
    if result.comparison and result.diff_only and result.status != "needs_labels":
        committing.show(config, result.comparison)
    parts.show(documents.loss_blocks(result))
    downloads = {
        "Markdown": ("gate.md", gates.markdown(result)),
        "JUnit XML": ("gate.xml", gates.junit(result)),
        "JSON": ("gate.json", json.dumps(result.to_json(), indent=2)),
    }
    with st.container(horizontal=True):
        for label, (name, text) in downloads.items():
            st.download_button(label, text, name, on_click="ignore", icon=":material/download:")
        recording = st.button("Record in the history", disabled=result is not in_ci)
    if recording:
        gates.check(config, **candidate, record=True)
        literal.success("Recorded.")


def _show_next_step(result: GateResult) -> None:
    if (labelling := result.labelling) is None:
        return
    literal.text(wording.how_to_label(result))
    st.code(labelling.command, language="bash", wrap_lines=True)
    st.caption("Grade until the page says that you may stop, and then come back here for the verdict.")
    if not st.button("Grade now", type="primary", help="Opens a queue that serves these rules."):
        return
    comparisons, name = session.workbench().comparisons, result.comparison
    if labelling.to_create:
        name = comparisons.create(**labelling.to_create).name
    elif name and labelling.changes:
        comparisons.configure(name, **labelling.changes)
    main.go_to("judge", name)
