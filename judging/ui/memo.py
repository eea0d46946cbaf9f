"""Keeps slow results between a page's reruns."""

from collections.abc import Callable
from typing import TypeVar, cast

import streamlit as st

from judging.ui import session

_Value = TypeVar("_Value")


def remembered(slot: str, key: object, compute: Callable[[], _Value]) -> _Value:
    """Computes anew when `key` changes. A slot holds one value, for this visitor only."""
    name = f"memo.{slot}"
    if name not in st.session_state or st.session_state[name][0] != key:
        forget(slot)
        st.session_state[name] = key, compute()
    return cast("_Value", st.session_state[name][1])


def forget(slot: str) -> None:
    st.session_state.pop(f"memo.{slot}", None)


def revisions() -> list[str]:
    """A key for what depends on every comparison, such as the grades that one can reuse."""
    return [session.workbench().comparisons.revision()]
