"""Each upload's own encoding: naming one for a spreadsheet's CSV must not garble the UTF-8 file beside it."""

from pathlib import Path

import streamlit as st

from judging import ReadOptions
from judging.ui import forms

_CHOSEN = "encodings.chosen"
_USUAL = (ReadOptions().encoding, "cp1252", "utf-16", "latin-1")


def of(path: Path) -> str:
    chosen: dict[Path, str] = forms.own(_CHOSEN, {})
    return chosen.get(path, ReadOptions().encoding)


def offer(path: Path, error: Exception | None = None) -> None:
    """Shows the box only if the error asks for it, or to let a choice be changed."""
    if of(path) == ReadOptions().encoding and getattr(error, "option", None) != "encoding":
        return
    key = f"encodings.{path.parent}"

    def remember() -> None:
        forms.own(_CHOSEN, dict[Path, str]())[path] = st.session_state[key]

    st.session_state[key] = of(path)
    st.selectbox(
        "Text encoding",
        _USUAL,
        key=key,
        on_change=remember,
        accept_new_options=True,
        help="For this file only. Excel on Windows often saves cp1252. Type the name of any other.",
        width=220,
    )
