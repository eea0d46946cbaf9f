"""A table whose cells wrap, and are shown as the text that they are."""

from collections.abc import Collection, Iterable, Sequence
from html import escape

import streamlit as st

# By an outcome's first word. Translucent, so that they suit both themes.
_TINTS = {"ok": "#3a9a62", "warn": "#d19a1f", "needs": "#3d8fb8", "block": "#d9534a", "fired": "#d9534a"}
# On a phone the table scrolls sideways, rather than squeeze a sentence into a column one letter wide.
_NARROWEST = "18rem"
_CELL = "padding: 0.4rem 0.6rem; border-bottom: 1px solid #8884; vertical-align: top"


def show(headers: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[int]) -> None:
    def cell(tag: str, index: int, text: str) -> str:
        style = f"{_CELL}; text-align: {'right' if index in numeric else 'left'}"
        # Only sentences wrap.
        style += (
            "; white-space: nowrap"
            if len(text) <= 30
            else f"; overflow-wrap: anywhere; min-width: {_NARROWEST}"
        )
        if headers[index] == "Outcome" and (tint := _TINTS.get(text.replace(",", " ").partition(" ")[0])):
            style += f"; background: {tint}38; font-weight: 600"
        return f'<{tag} style="{style}">{escape(text)}</{tag}>'

    lines = [("th", headers), *(("td", row) for row in rows)]
    body = "".join(f"<tr>{''.join(cell(tag, *one) for one in enumerate(row))}</tr>" for tag, row in lines)
    style = "width: 100%; border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums"
    st.html(f'<div style="overflow-x: auto"><table style="{style}">{body}</table></div>')
