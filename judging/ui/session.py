"""What the pages share: the workbench, the visitor, and the chosen comparison."""

import os
import threading
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import streamlit as st

from judging.errors import JudgingError, unknown_name
from judging.ui import access, literal

if TYPE_CHECKING:
    from judging.workbench import Workbench

_VISITOR = "session.visitor"
_COMPARISON = "session.comparison"
_PICKER = "session.picker"

_workbenches: dict[str | None, "Workbench"] = {}
_opening = threading.Lock()


def workbench() -> "Workbench":
    """The one Workbench that all tabs share, on $DIFFSET_WORKSPACE."""
    path = os.environ.get("DIFFSET_WORKSPACE")
    with _opening:
        if path not in _workbenches:
            from judging.workbench import Workbench

            _workbenches[path] = Workbench(path)
        return _workbenches[path]


def admit() -> access.Visitor | None:
    """Checks the link. Its key is put back when a change of page drops it, so that a reload still works."""
    admitted = access.identify(st.query_params.to_dict()) or visitor()
    st.session_state[_VISITOR] = admitted
    if admitted is not None:
        keep_in_url(**access.credentials(admitted))
    return admitted


def visitor() -> access.Visitor | None:
    admitted: access.Visitor | None = st.session_state.get(_VISITOR)
    return admitted


def keep_in_url(**parameters: str) -> None:
    if changed := {name: value for name, value in parameters.items() if st.query_params.get(name) != value}:
        st.query_params.update(changed)


def labeller_link(comparison: str, labeller: str) -> str:
    """The link to send to a labeller, signed if the app has a secret."""
    here = urlsplit(st.context.url or f"http://127.0.0.1:{st.get_option('server.port')}")
    base_url = f"{here.scheme}://{here.netloc}/{st.get_option('server.baseUrlPath').strip('/')}"
    return access.labeller_link(access.base_url(base_url), comparison, labeller)


def chosen_comparison() -> str | None:
    """The name in the URL, else the one chosen on an earlier page. It may not exist."""
    return st.query_params.get("comparison") or st.session_state.get(_COMPARISON)


def choose_comparison(name: str) -> None:
    """Makes this the comparison that every page opens on."""
    st.session_state[_COMPARISON] = name
    keep_in_url(comparison=name)


def forget_comparison(name: str) -> None:
    """For one that has been deleted."""
    if chosen_comparison() == name:
        st.session_state.pop(_COMPARISON, None)
        st.query_params.pop("comparison", None)


def has_comparison(name: str) -> bool:
    if not workbench().workspace.exists():
        return False
    try:
        workbench().labelling.brief(name)
    except JudgingError:
        return False
    return True


def pick_comparison(label: str = "Comparison") -> str | None:
    """A select box that follows `?comparison=`. With nothing to return, it has told the user why."""
    names = [comparison.name for comparison in workbench().comparisons.list()]
    chosen = chosen_comparison()
    if chosen is not None and chosen not in names:
        # An archived comparison is not listed, but its links still open.
        if has_comparison(chosen):
            names.append(chosen)
        else:
            literal.warning(str(unknown_name("comparison", chosen, names)))
    if not names:
        literal.notice("There is no comparison yet. Start one on the Compare page.")
        return None
    picked = names[0] if chosen is None else chosen if chosen in names else None
    st.session_state[_PICKER] = picked
    st.selectbox(label, names, key=_PICKER, on_change=lambda: choose_comparison(st.session_state[_PICKER]))
    if picked is not None:
        choose_comparison(picked)
    return picked
