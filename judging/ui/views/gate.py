"""The Gate page: the verdict that CI gives, recording a ship, and the history."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st

from judging import ERRORS
from judging.gate.config import DEFAULT_FILE, GateConfig
from judging.ui import flash, forms, literal, parts, session
from judging.ui.gate import committing, history, shipping, starting, verdict
from judging.ui.vectors.fields import as_path
from sample_data import FOLDER

_RUN, _COMPARISON = "A run folder", "A comparison"


def show() -> None:
    parts.add_styles()
    st.title("Gate", anchor=False)
    st.caption(
        "May this change ship? Each rule of the gate file is judged alone, just as `diffset gate` does in CI."
    )
    _fill_fields()
    flash.show()
    file_column, source_column = st.columns([3, 2], gap="large")
    config = as_path(
        forms.kept(file_column.text_input)(
            "Gate file", key="gate.config", placeholder=f"path/to/{DEFAULT_FILE}"
        )
    )
    source = forms.kept(source_column.radio)("Check", [_RUN, _COMPARISON], key="gate.source", horizontal=True)
    if config is None or not Path(config).exists():
        starting.show(config or DEFAULT_FILE)
        st.button("Try the sample's", on_click=_use_sample)
        return
    starting.show_what_is_left()
    candidate = _candidate(source)
    verdict_tab, ship_tab, history_tab = st.tabs(["Verdict", "Ship and monitor", "History"])
    with verdict_tab, literal.showing_errors():
        if candidate.get("run") or candidate.get("comparison"):
            verdict.show(config, candidate)
        elif source == _RUN:
            literal.notice("Name the candidate's run folder.")
    with ship_tab, literal.showing_errors():
        shipping.show(config, candidate.get("run"), candidate.get("qrels", []), ask=source == _COMPARISON)
    with history_tab, literal.showing_errors():
        history.show(config)


def _fill_fields() -> None:
    usual = {
        "gate.config": DEFAULT_FILE if Path(DEFAULT_FILE).is_file() else "",
        "gate.source": _usual_source(),
    }
    for key, value in usual.items():
        if key not in st.session_state:
            forms.keep(key, forms.recall(key) or value)
    if committing.SAVED in st.session_state:
        forms.keep("gate.qrels", st.session_state.pop(committing.SAVED))
    if starting.MADE in st.session_state:
        forms.keep("gate.config", st.session_state.pop(starting.MADE))
        forms.keep("gate.source", _COMPARISON)


def _usual_source() -> str:
    """A run folder needs a baseline to be checked against."""
    with suppress(*ERRORS):
        return _RUN if GateConfig(DEFAULT_FILE).names_baseline else _COMPARISON
    return _RUN


def _use_sample() -> None:
    forms.keep("gate.config", str(FOLDER / DEFAULT_FILE))
    forms.keep("gate.run", str(FOLDER / "gate" / "runs" / "chunk-1500-200"))
    forms.keep("gate.source", _RUN)


def _candidate(source: str) -> dict[str, Any]:
    """The arguments that tell the gate what to check."""
    if source == _COMPARISON:
        name = session.pick_comparison()
        return {"comparison": name, "candidate": name and _pick_candidate(name)}
    run_column, labels_column = st.columns([3, 2], gap="large")
    run = forms.kept(run_column.text_input)(
        "Run folder", key="gate.run", placeholder="path/to/runs/candidate"
    )
    labels = forms.kept(labels_column.text_input)(
        "Exported labels",
        key="gate.qrels",
        placeholder="optional",
        help="A diff-only qrels file for these two runs, if the gate file does not list it yet.",
    )
    return {"run": as_path(run), "qrels": list(filter(None, [as_path(labels)]))}


def _pick_candidate(name: str) -> str | None:
    """None stands for the best."""
    _, *candidates = session.workbench().comparisons.workload(name).runs
    if len(candidates) == 1:
        return None
    key = f"gate.candidate.{name}"
    if forms.recall(key) not in candidates:
        forms.keep(key, None)
    chosen: str | None = forms.kept(st.selectbox)(
        "Candidate", candidates, index=None, key=key, placeholder="Whichever leads"
    )
    return chosen


def choose(comparison: str, candidate: str) -> None:
    """Has the page open on this run of a comparison."""
    forms.keep("gate.source", _COMPARISON)
    forms.keep(f"gate.candidate.{comparison}", candidate)
