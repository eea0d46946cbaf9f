"""Keeps what was typed into a form, across a visit to another page and a reload.

A reload starts a new session, so the values are also held for the browser, which a cookie names. They stay in
the server's memory: a path, an address or a header does not belong in a link, or on disk.
"""

import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import streamlit as st

COOKIE = "diffset_browser"
_MOST_BROWSERS = 100
_SEEN = "forms.seen"

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")

# The browser that was heard from longest ago comes first.
_browsers: dict[str, dict[str, Any]] = {}
_lock = threading.Lock()


def kept(widget: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """The same widget, which has to be given a `key`, but it comes back with the value that it was left with."""

    def draw(*args: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        key, held = str(options["key"]), _held()
        seen = st.session_state.setdefault(_SEEN, {})
        if key not in st.session_state and key in held:
            st.session_state[key] = held[key]
        options["persist_state"] = "session"
        value = widget(*args, **options)
        # Only a change counts, or an idle tab would undo what is typed in another.
        if seen.setdefault(key, value) != value:
            held[key] = seen[key] = value
        return value

    return draw


def keep(key: str, value: object) -> None:
    """For a part of a form's state that no widget holds."""
    st.session_state[key] = _held()[key] = value


def recall(key: str, default: Any = None) -> Any:
    """What was kept, even of a widget that is yet to be drawn."""
    return st.session_state[key] if key in st.session_state else _held().get(key, default)


def forget(form: str) -> None:
    held = _held()
    for key in list(held):
        if key.startswith(f"{form}."):
            held.pop(key, None)


def _held() -> dict[str, Any]:
    if not (browser := st.context.cookies.get(COOKIE)):
        return {}
    with _lock:
        held = _browsers[browser] = _browsers.pop(browser, {})
        if len(_browsers) > _MOST_BROWSERS:
            del _browsers[next(iter(_browsers))]
    return held
