"""Mounts the desk once, and the wire in a fragment, so that a save reruns and resends next to nothing."""

from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from judging.ui import session
from judging.ui.grader.exchange import answer

if TYPE_CHECKING:
    from streamlit.components.v2.types import ComponentRenderer

_ASSETS = Path(__file__).with_name("assets")
# An inline component is one module and cannot import its neighbours, so these are joined, in this order.
_SCRIPTS = [
    "storage",
    "outbox",
    "queue",
    "line",
    "progress",
    "highlight",
    "view",
    "panel",
    "desk",
    "controls",
    "mount",
]


def _read(*names: str) -> str:
    return "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)


@cache
def _desk() -> "ComponentRenderer":
    script = _read(*(f"{name}.js" for name in _SCRIPTS))
    styles = _read("frame.css", "desk.css", "buttons.css", "panel.css")
    # Not isolated, since its styles also fit Streamlit's frame to the window.
    return st.components.v2.component(
        "desk", html=_read("desk.html"), css=styles, js=script, isolate_styles=False
    )


@cache
def _wire() -> "ComponentRenderer":
    return st.components.v2.component("wire", js=_read("wire.js"))


def grade(comparison: str, labeller: str, *, may_leave: bool) -> None:
    """Fills the page with the queue. `may_leave` offers a way to another comparison or name."""
    brief = session.workbench().labelling.brief(comparison)
    seat = f"{brief.uid}/{labeller}"
    data = {
        "seat": seat,
        "comparison": brief.name,
        "labeller": labeller,
        "levels": [asdict(level) for level in brief.scale.levels],
        "guidelines": brief.guidelines,
        "may_leave": may_leave,
    }
    tag = seat.encode().hex()
    _desk()(key=f"desk-{tag}", data=data)
    _talk(comparison, labeller, seat, f"wire-{tag}")


# Only a tab with a timed fragment is sure to rerun the whole page when a restarted server comes back.
@st.fragment(run_every="1d")
def _talk(comparison: str, labeller: str, seat: str, key: str) -> None:
    request = st.session_state.get(key, {}).get("request")
    reply = answer(session.workbench(), comparison, labeller, request)
    _wire()(key=key, data={"seat": seat, "reply": reply}, on_request_change=lambda: None)
