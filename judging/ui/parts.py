"""Draws templates' macros on a page, in the style of the HTML report."""

from pathlib import Path

import streamlit as st

from judging.workflows.reports import html_report
from judging.workflows.reports.html_report.templates import part

_PAGE_PARTS = Path(__file__).with_suffix(".html")


def add_styles() -> None:
    st.html(html_report.STYLES)
    st.html(_PAGE_PARTS.with_suffix(".css"))


def markup(macro: str, *arguments: object, file: Path = _PAGE_PARTS) -> str:
    return f'<div class="ds">{part(file, macro, *arguments)}</div>'


def draw(macro: str, *arguments: object, file: Path = _PAGE_PARTS) -> None:
    st.html(markup(macro, *arguments, file=file))
