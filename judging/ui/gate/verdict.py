"""The Verdict tab."""

import json
from typing import Any

import streamlit as st

from judging.ui import literal, main, session
from judging.ui.gate import table
from judging.workflows.gates import GateResult, wording

_BANNERS = {
    "ok": literal.success,
    "warn": literal.warning,
    "needs_labels": literal.notice,
    "block": literal.error,
}


def show(config: str, candidate: dict[str, Any]) -> None:
    gates = session.workbench().gates
    result = gates.check(config, **candidate)
    _BANNERS[result.status](wording.summary(result))
    literal.caption(wording.title(result))
    table.show(wording.HEADERS, map(wording.cells, result.verdicts), wording.NUMERIC)
    literal.caption("\n".join(wording.notes(result)))
    for warning in result.warnings:
        literal.warning(warning)
    _show_next_step(result)
    if result.worst_queries:
        literal.heading(f"Worst queries by {result.worst_queries[0].metric}", level=3)
        table.show(wording.LOSS_HEADERS, map(wording.loss_cells, result.worst_queries), wording.LOSS_NUMERIC)
    downloads = {
        "Markdown": ("gate.md", gates.markdown(result)),
        "JUnit XML": ("gate.xml", gates.junit(result)),
        "JSON": ("gate.json", json.dumps(result.to_json(), indent=2)),
    }
    with st.container(horizontal=True):
        for label, (name, text) in downloads.items():
            st.download_button(label, text, name, on_click="ignore", icon=":material/download:")
        recording = st.button("Record in the history")
    if recording:
        gates.check(config, **candidate, record=True)
        literal.success("Recorded.")


def _show_next_step(result: GateResult) -> None:
    if (labelling := result.labelling) is None:
        return
    literal.text(wording.how_to_label(result))
    st.code(labelling.command, language="bash", wrap_lines=True)
    st.caption(wording.after_labelling(result))
    if not st.button("Grade now", type="primary", help="Does what the command does."):
        return
    comparisons, name = session.workbench().comparisons, result.comparison
    if labelling.to_create:
        name = comparisons.create(**labelling.to_create).name
    elif name and labelling.scope:
        comparisons.configure(name, scope=labelling.scope)
    main.go_to("judge", name)
