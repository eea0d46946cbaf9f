"""Each upload's own encoding: naming one for a spreadsheet's CSV must not garble the UTF-8 file beside it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judging import ReadOptions, StorageError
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


@contextmanager
def offering(places: Mapping[Path, DeltaGenerator]) -> Iterator[dict[str, str]]:
    """For a block that reads several uploads: gives their encodings, and then offers each one's box in its place."""
    refused = None
    try:
        yield {str(path): of(path) for path in places}
    except StorageError as error:
        refused = error
    for path, place in places.items():
        with place:
            offer(path, refused if getattr(refused, "source", None) == str(path) else None)
    if refused:
        raise refused
