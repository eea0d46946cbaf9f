"""The Embeddings page: audit vectors and try a fix, turn them into a run, or calibrate the thresholds."""

import streamlit as st

from judging.ui import messages, parts
from judging.ui.vectors import auditing, calibrating, searching

_TABS = {"Audit": auditing.show, "Search": searching.show, "Calibrate": calibrating.show}


def show() -> None:
    parts.add_styles()
    st.title("Embeddings", anchor=False)
    st.caption(
        "Why did a model or an index lose? Vectors are .npy files with a row for each document or query. "
        "They are read in place, so give their paths on the machine that runs this app."
    )
    for tab, draw in zip(st.tabs(list(_TABS)), _TABS.values(), strict=True):
        with tab, messages.showing_errors():
            draw()
