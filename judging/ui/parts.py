"""Draws blocks and templates' macros on a page, in the style of the HTML report."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from judging.render import html
from judging.render.blocks import Block, Command
from judging.ui.spelling import for_page

if TYPE_CHECKING:
    from streamlit.components.v2.types import ComponentRenderer

_PAGE_PARTS = Path(__file__).with_suffix(".html")


def add_styles() -> None:
    st.html(html.STYLES)
    st.html(_PAGE_PARTS.with_suffix(".css"))


def show(blocks: Iterable[Block]) -> None:
    """The page needs `add_styles` first."""
    for is_command, group in groupby(blocks, lambda block: isinstance(block, Command)):
        if is_command:
            lines = (block.line for block in group if isinstance(block, Command))
            st.code("\n".join(lines), language="bash", wrap_lines=True)
        else:
            st.html(html.render(group, for_page))


def markup(macro: str, *arguments: object, file: Path = _PAGE_PARTS) -> str:
    return f'<div class="ds">{html.drawing(file, macro, *arguments).markup}</div>'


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
    show_live(macro, [html.drawing(file, macro, *arguments)], on_click, reveal)


def show_live(
    name: str, blocks: Iterable[Block], on_click: Callable[[str], None], reveal: str | None = None
) -> None:
    """The same for blocks, such as a table with `choices`."""
    key = f"live-{name}"
    _holder()(
        key=key,
        data={"markup": html.render(blocks, for_page), "reveal": reveal},
        on_choice_change=lambda: on_click(st.session_state[key]["choice"]),
    )


@cache
def _holder() -> "ComponentRenderer":
    script = _PAGE_PARTS.with_suffix(".js").read_text(encoding="utf-8")
    return st.components.v2.component(
        "parts", html='<div class="holder"></div>', js=script, isolate_styles=False
    )
