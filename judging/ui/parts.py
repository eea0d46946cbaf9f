"""Draws templates' macros on a page, in the style of the HTML report."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from judging.workflows.reports import html_report
from judging.workflows.reports.html_report.templates import part

if TYPE_CHECKING:
    from streamlit.components.v2.types import ComponentRenderer

_PAGE_PARTS = Path(__file__).with_suffix(".html")


def add_styles() -> None:
    st.html(html_report.STYLES)
    st.html(_PAGE_PARTS.with_suffix(".css"))


def markup(macro: str, *arguments: object, file: Path = _PAGE_PARTS) -> str:
    return f'<div class="ds">{part(file, macro, *arguments)}</div>'


def draw(macro: str, *arguments: object, file: Path = _PAGE_PARTS) -> None:
    st.html(markup(macro, *arguments, file=file))


def draw_live(
    macro: str,
    *arguments: object,
    file: Path = _PAGE_PARTS,
    on_click: Callable[[str], None] = lambda choice: None,
    reveal: str | None = None,
) -> None:
    """For SVG, and for elements with a `data-choice`. A click on one scrolls to the selector `reveal`."""
    key = f"live-{macro}"
    _holder()(
        key=key,
        data={"markup": markup(macro, *arguments, file=file), "reveal": reveal},
        on_choice_change=lambda: on_click(st.session_state[key]["choice"]),
    )


@cache
def _holder() -> "ComponentRenderer":
    script = _PAGE_PARTS.with_suffix(".js").read_text(encoding="utf-8")
    return st.components.v2.component(
        "parts", html='<div class="holder"></div>', js=script, isolate_styles=False
    )
