"""The Verdict tab."""

import json
from pathlib import Path
from typing import Any

import streamlit as st

from judging.errors import counted
from judging.evaluation.settings import IRRELEVANT
from judging.gate import GateResult, documents, wording
from judging.render.blocks import Headline
from judging.ui import flash, literal, main, messages, parts, session
from judging.ui.gate import committing


def show(config: str, candidate: dict[str, Any]) -> None:
    gates = session.workbench().gates
    in_ci = gates.check(config, **candidate, write_labels=False)
    result = in_ci.in_workspace or in_ci
    unlike_ci = in_ci.unlike_ci
    if result is not in_ci:
        unlike_ci = (
            f"This uses the grades of the comparison {result.comparison}, which are not exported yet. "
            f"Until they are, CI and “Record the ship” say: {wording.summary(in_ci)}"
        )
    file = result.labels_file
    if file and file.added:
        unlike_ci += f" {file.path} lacks {counted(file.added, 'line')} from this workspace."
    elif file and gates.is_uncommitted(Path(file.path)):
        unlike_ci += f" Commit {file.path}, and push."
    blocks = documents.verdict_blocks(result)
    if unlike_ci:
        headline = Headline(
            f"Here, but not yet in CI. {wording.summary(result)}", "caution", unlike_ci.lstrip()
        )
        blocks = [headline, *(block for block in blocks if not isinstance(block, Headline))]
    parts.show(blocks)
    if file and file.added and st.button("Update the labels file", type="primary"):
        gates.check(config, **candidate)
        flash.rerun_with(f"Wrote {file.path}. CI goes by it once it is committed.")
    messages.warn([warning for warning in result.warnings if warning != in_ci.unlike_ci])
    if result.comparison and result.passed_over.blank and st.button("Count blanks as irrelevant"):
        session.workbench().comparisons.configure(result.comparison, blanks=IRRELEVANT)
        st.rerun()
    _show_next_step(result)
    if result.comparison and result.diff_only and result.status != "needs_labels" and not file:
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
        recording = st.button(
            "Record in the history", disabled=result is not in_ci or bool(file and file.added)
        )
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
