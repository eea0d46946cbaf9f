"""Draws the parts of the HTML report on the page."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from judging.ui import parts
from judging.workflows.reports.html_report import PARTS

if TYPE_CHECKING:
    from streamlit.components.v2.types import ComponentRenderer


def draw(macro: str, *arguments: object) -> None:
    parts.draw(macro, *arguments, file=PARTS)


@cache
def _holder() -> "ComponentRenderer":
    script = Path(__file__).with_name("chart.js").read_text(encoding="utf-8")
    return st.components.v2.component(
        "chart", html='<div class="chart-holder"></div>', js=script, isolate_styles=False
    )


def chart(macro: str, *arguments: object, on_click: Callable[[str], None] = lambda query_id: None) -> None:
    key = f"chart-{macro}"
    _holder()(
        key=key,
        data={"markup": parts.markup(macro, *arguments, file=PARTS)},
        on_query_change=lambda: on_click(st.session_state[key]["query"]),
    )
