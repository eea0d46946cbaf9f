"""Mounts the desk. From then on it runs in the browser, and talks to route.py."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from judging.ui import access, session
from judging.ui.grader import exchange, route

if TYPE_CHECKING:
    from streamlit.components.v2.types import ComponentRenderer

_ASSETS = Path(__file__).with_name("assets")
# An inline component is one module and cannot import its neighbours, so these are joined.
_SCRIPTS = "storage outbox queue connection progress highlight pictures ballot view panel desk controls mount"
_STYLES = ["frame", "desk", "product", "buttons", "panel", "ballot"]


def _read(names: list[str], suffix: str) -> str:
    return "\n".join((_ASSETS / f"{name}.{suffix}").read_text(encoding="utf-8") for name in names)


@cache
def _desk() -> "ComponentRenderer":
    html, css, js = _read(["desk"], "html"), _read(_STYLES, "css"), _read(_SCRIPTS.split(), "js")
    # Not isolated, since its styles also fit Streamlit's frame to the window.
    return st.components.v2.component("desk", html=html, css=css, js=js, isolate_styles=False)


def grade(comparison: str, labeller: str, *, may_leave: bool) -> None:
    """Fills the page with the queue. `may_leave` offers a way to another comparison or name."""
    brief = session.workbench().labelling.brief(comparison)
    seat = f"{brief.uid}/{labeller}"
    data = {
        "seat": seat,
        "uid": brief.uid,
        "comparison": brief.name,
        "labeller": labeller,
        **exchange.instructions(brief),
        "voting": brief.of_answers,
        "route": route.PATH,
        "credentials": access.credentials(access.Labeller(brief.name, labeller)),
        "may_leave": may_leave,
    }
    _desk()(key=f"desk-{seat.encode().hex()}", data=data)
