"""A message that outlives the rerun after an action."""

from collections.abc import Iterable
from typing import NoReturn

import streamlit as st

from judging.ui import literal, messages

_MESSAGE = "flash.message"


def rerun_with(message: str, warnings: Iterable[str] = ()) -> NoReturn:
    st.session_state[_MESSAGE] = message, [messages.for_page(warning) for warning in warnings]
    st.rerun()


def show() -> None:
    # Always one element, so that what follows keeps its place, and its open or closed state.
    with st.container():
        if _MESSAGE in st.session_state:
            message, warnings = st.session_state.pop(_MESSAGE)
            literal.success(message)
            messages.warn(warnings)
