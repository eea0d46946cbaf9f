"""Shows users' text as it is. Streamlit's own headings and alerts read Markdown, and fetch its images."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape

import streamlit as st

from judging import ERRORS
from judging.render.html import direction
from judging.ui.spelling import for_page


def _element(tag: str, kind: str, content: str, role: str = "") -> None:
    role = f' role="{role}"' if role else ""
    # An alert is a sentence of ours, however much of a user's text it quotes.
    way = "auto" if role else direction(content)
    st.html(f'<{tag} class="literal {kind}" dir="{way}"{role}>{escape(for_page(content))}</{tag}>')


def text(content: str) -> None:
    _element("p", "literal-text", content)


def caption(content: str) -> None:
    _element("p", "literal-caption", content)


def heading(content: str, level: int = 2) -> None:
    """Level 1 is the size of `st.title`, 2 of `st.header`, 3 of `st.subheader`."""
    _element(f"h{level}", "literal-heading", content)


def notice(content: str) -> None:
    _element("div", "literal-alert literal-notice", content, "status")


def success(content: str) -> None:
    _element("div", "literal-alert literal-success", content, "status")


def warning(content: str) -> None:
    _element("div", "literal-alert literal-warning", content, "status")


def error(content: str) -> None:
    _element("div", "literal-alert literal-error", content, "alert")


@contextmanager
def showing_errors(worded: Callable[[str], str] = for_page) -> Iterator[None]:
    """Shows what bad input raises, and goes on after the block."""
    try:
        yield
    except ERRORS as problem:
        error(worded(problem.message))
