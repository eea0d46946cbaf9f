"""The Gate page: the verdict that CI gives, recording a ship, and the history."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st

from judging import ERRORS
from judging.gate.config import DEFAULT_FILE, GateConfig
from judging.ui import flash, literal, parts, session
from judging.ui.gate import committing, history, shipping, starting, verdict
from judging.ui.vectors.fields import as_path
from sample_data import FOLDER

_RUN, _COMPARISON = "A run folder", "A comparison"
_FIELDS = ("config", "source", "run", "qrels")


def show() -> None:
    parts.add_styles()
    st.title("Gate", anchor=False)
    st.caption(
        "May this change ship? Each rule of the gate file is judged alone, just as `diffset gate` does in CI."
    )
    _restore_fields()
    flash.show()
    file_column, source_column = st.columns([3, 2], gap="large")
    config = as_path(
        file_column.text_input(
            "Gate file", key="gate.config", persist_state="session", placeholder=f"path/to/{DEFAULT_FILE}"
        )
    )
    source = source_column.radio(
        "Check", [_RUN, _COMPARISON], key="gate.source", persist_state="session", horizontal=True
    )
    if config is None or not Path(config).exists():
        _keep_fields_in_url()
        starting.show(config or DEFAULT_FILE)
        st.button("Try the sample's", on_click=_use_sample)
        return
    starting.show_what_is_left()
    candidate = _candidate(source)
    _keep_fields_in_url()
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


def _restore_fields() -> None:
    """A reload starts a new session, which has only the address to go by."""
    usual = {"config": DEFAULT_FILE if Path(DEFAULT_FILE).is_file() else "", "source": _usual_source()}
    for name in _FIELDS:
        value = st.query_params.get(f"gate_{name}", usual.get(name, ""))
        st.session_state.setdefault(
            f"gate.{name}", _RUN if name == "source" and value != _COMPARISON else value
        )
    if committing.SAVED in st.session_state:
        st.session_state["gate.qrels"] = st.session_state.pop(committing.SAVED)
    if starting.MADE in st.session_state:
        st.session_state["gate.config"] = st.session_state.pop(starting.MADE)
        st.session_state["gate.source"] = _COMPARISON


def _usual_source() -> str:
    """A run folder needs a baseline to be checked against."""
    with suppress(*ERRORS):
        return _RUN if GateConfig(DEFAULT_FILE).names_baseline else _COMPARISON
    return _RUN


def _keep_fields_in_url() -> None:
    values = {f"gate_{name}": st.session_state.get(f"gate.{name}", "") for name in _FIELDS}
    session.keep_in_url(**{key: value for key, value in values.items() if value or key in st.query_params})


def _use_sample() -> None:
    st.session_state["gate.config"] = str(FOLDER / DEFAULT_FILE)
    st.session_state["gate.run"] = str(FOLDER / "gate" / "runs" / "chunk-1500-200")
    st.session_state["gate.source"] = _RUN


def _candidate(source: str) -> dict[str, Any]:
    """The arguments that tell the gate what to check."""
    if source == _COMPARISON:
        name = session.pick_comparison()
        return {"comparison": name, "candidate": name and _pick_candidate(name)}
    run_column, labels_column = st.columns([3, 2], gap="large")
    run = run_column.text_input(
        "Run folder", key="gate.run", persist_state="session", placeholder="path/to/runs/candidate"
    )
    labels = labels_column.text_input(
        "Exported labels",
        key="gate.qrels",
        persist_state="session",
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
    st.session_state.setdefault(key, st.query_params.get("gate_candidate"))
    if st.session_state[key] not in candidates:
        st.session_state[key] = None
    chosen: str | None = st.selectbox(
        "Candidate", candidates, index=None, key=key, persist_state="session", placeholder="Whichever leads"
    )
    session.keep_in_url(gate_candidate=chosen or "")
    return chosen


def choose(comparison: str, candidate: str) -> None:
    """Has the page open on this run of a comparison."""
    st.session_state["gate.source"] = _COMPARISON
    st.session_state[f"gate.candidate.{comparison}"] = candidate
