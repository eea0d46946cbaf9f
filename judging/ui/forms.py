"""Keeps what was put into a form, across a visit to another page and a reload.

A reload starts a new session, so the values are also held for the browser, which a cookie names. They stay in
the server's memory: a path, an address or a header does not belong in a link, or on disk.
"""

import json
import re
import threading
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import streamlit as st
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

COOKIE = "diffset_browser"
TYPED_PATH = "api/typed"
# As much as a browser sends for a page that is closing.
_MOST_TYPED_BYTES = 2**16
_MOST_BROWSERS = 100
_MOST_IDLE_SECONDS = 24 * 3600
_SEEN, _TEXT_KEYS = "forms.seen", "forms.text_keys"

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")

# When each browser was last heard from, and its values. The longest silent comes first.
_browsers: dict[str, tuple[float, dict[str, Any]]] = {}
_lock = threading.Lock()


def kept(widget: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """The same widget, which has to be given a `key`, but it comes back with the value that it was left with."""

    def draw(*args: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        key, held = str(options["key"]), _held()
        if key not in st.session_state and key in held:
            st.session_state[key] = held[key]
        if widget.__name__ in ("text_input", "text_area"):
            held.setdefault(_TEXT_KEYS, {})["st-key-" + re.sub(r"[^\w-]", "-", key, flags=re.ASCII)] = key
        options["persist_state"] = "session"
        value = widget(*args, **options)
        _note(key, value, held)
        return value

    return draw


async def take_typed(request: Request) -> Response:
    """A field sends its text only when it is left, so shell.js posts the one under the cursor as the page closes."""
    size = request.headers.get("content-length", "")
    # Another site's page cannot send this type without asking first, and is not answered.
    if request.headers.get("content-type") != "application/json" or not size.isdecimal():
        return Response(status_code=415)
    if int(size) > _MOST_TYPED_BYTES:
        return Response(status_code=413)
    try:
        _, held = _browsers[request.cookies[COOKIE]]
        css_class, text = json.loads(await request.body())
        held[held[_TEXT_KEYS][css_class]] = str.encode(text, errors="replace").decode()
    except (LookupError, TypeError, ValueError, RecursionError, ClientDisconnect):
        return Response(status_code=400)
    return Response(status_code=204)


def note_changes() -> None:
    """Before any page is drawn, since the click that ends the typing may lead away from the field."""
    held = _held()
    for key in st.session_state.get(_SEEN, ()):
        if key in st.session_state:
            _note(key, st.session_state[key], held)


def _note(key: str, value: object, held: dict[str, Any]) -> None:
    """Only a change counts, or an idle tab would undo what is typed in another."""
    seen = st.session_state.setdefault(_SEEN, {})
    if seen.setdefault(key, value) != value:
        held[key] = seen[key] = value


def keep(key: str, value: object) -> None:
    """For a part of a form's state that no widget holds."""
    st.session_state[key] = _held()[key] = value


def recall(key: str, default: Any = None) -> Any:
    """What was kept, even of a widget that is yet to be drawn."""
    return st.session_state[key] if key in st.session_state else _held().get(key, default)


def own(key: str, default: _Value) -> _Value:
    """What was kept when this tab first asked. Another tab's `keep` does not change it under the user's hands."""
    if key not in st.session_state:
        st.session_state[key] = _held().setdefault(key, default)
    return cast("_Value", st.session_state[key])


def current(form: str) -> str:
    """The start of every key of a form that can be emptied. Only a new key empties a field in the browser."""
    return f"{form}.{own(f'forms.emptied.{form}', 0)}"


def empty(form: str) -> None:
    start, count = f"{current(form)}.", f"forms.emptied.{form}"
    for values in (_held(), st.session_state.get(_SEEN, {}), st.session_state):
        for key in list(map(str, values)):
            if key.startswith(start):
                values.pop(key, None)
    keep(count, max(recall(count), _held().get(count, 0)) + 1)


def _held() -> dict[str, Any]:
    if not (browser := st.context.cookies.get(COOKIE)):
        return {}
    with _lock:
        now = time.time()
        _, held = _browsers.pop(browser, (now, {}))
        for other, (heard_at, _) in list(_browsers.items()):
            if len(_browsers) >= _MOST_BROWSERS or now - heard_at > _MOST_IDLE_SECONDS:
                del _browsers[other]
        _browsers[browser] = now, held
    return held
