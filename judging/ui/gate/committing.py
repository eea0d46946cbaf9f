"""The files that let CI reach the same verdict without a workspace."""

from pathlib import Path

import streamlit as st

from judging.ui import flash, literal, session
from judging.ui.versions import downloads

# The field that names exported labels, to be filled in on the next run of the page.
SAVED = "gate.saved"


def show(config: str, comparison: str) -> None:
    versions = session.workbench().versions
    name = session.workbench().comparisons.workload(comparison, offer_reuse=False).version
    version = next(one for one in versions.list() if one.name == name and one.diff_only)
    st.subheader("Files to commit for CI", anchor=False)
    literal.text(
        "CI has no workspace, so it needs these grades as files. Commit the qrels and their manifest beside "
        "the gate file, and add this line to it:"
    )
    st.code(f'qrels: ["{name}.txt"]', language="yaml")
    if st.button("Save beside the gate file", type="primary", icon=":material/save:"):
        export = versions.export(comparison, Path(config).parent)
        st.session_state[SAVED] = str(export.path)
        flash.rerun_with(f"Wrote {export.path} and {export.manifest}.")
    with st.expander("Download them instead"):
        downloads.show(version, comparison)
