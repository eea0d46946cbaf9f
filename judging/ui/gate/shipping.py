"""The tab that records a ship, and checks a later run against the rollback trigger."""

from collections.abc import Sequence

import streamlit as st

from judging.errors import JudgingError
from judging.gate.monitoring import CLOSED, FIRED, NEEDS_LABELS, OK
from judging.ui import flash, forms, literal, session
from judging.ui.vectors.fields import as_path

_FORM = "gate.ship"
_KINDS = {"If the gate passes": None, "As an override": "override", "As a revert": "revert"}
_BANNERS = {FIRED: literal.error, OK: literal.success, CLOSED: literal.notice, NEEDS_LABELS: literal.warning}


def show(config: str, run: str | None, qrels: Sequence[str], ask: bool = False) -> None:
    """With `ask`, the page has no fields for the run folder and its labels, so the form has its own."""
    ship_column, monitor_column = st.columns(2, gap="large")
    with ship_column, literal.showing_errors():
        _ship(config, run, qrels, ask)
    with monitor_column, literal.showing_errors():
        _monitor(config)


def _ship(config: str, run: str | None, qrels: Sequence[str], ask: bool) -> None:
    key = forms.current(_FORM)
    with st.container(border=True):
        st.subheader("Ship", anchor=False)
        st.caption("Records the run folder's values in the history. It deploys nothing.")
        if ask:
            run = as_path(
                forms.kept(st.text_input)(
                    "Run folder", key=f"{key}.run", placeholder="path/to/runs/candidate"
                )
            )
            labels = as_path(
                forms.kept(st.text_input)(
                    "Exported labels", forms.recall("gate.qrels", ""), key=f"{key}.labels"
                )
            )
            qrels = [labels] if labels else []
        name = forms.kept(st.text_input)(
            "Name of the change", key=f"{key}.name", placeholder="the run folder's"
        )
        kind = _KINDS[forms.kept(st.radio)("Record it", list(_KINDS), key=f"{key}.kind", horizontal=True)]
        reason = forms.kept(st.text_input)(
            "Reason", key=f"{key}.reason", placeholder="for an override or a revert"
        )
        if not st.button("Record the ship", type="primary"):
            return
    if run is None and kind != "revert":
        raise JudgingError("Name the run folder of what ships. Only a revert can go without one.")
    shipment = session.workbench().gates.ship(
        config,
        run=run,
        qrels=qrels,
        name=name or None,
        override=reason if kind == "override" else None,
        revert=reason if kind == "revert" else None,
    )
    if shipment.shipped:
        # Or the next change would ship under this one's override.
        forms.empty(_FORM)
        flash.rerun_with(str(shipment), shipment.warnings)
    literal.error(str(shipment))
    for warning in shipment.warnings:
        literal.warning(warning)


def _monitor(config: str) -> None:
    with st.container(border=True):
        st.subheader("Monitor", anchor=False)
        st.caption("Checks a later run of what was shipped against the rollback trigger.")
        later = as_path(
            forms.kept(st.text_input)("Later run folder", key="gate.later", placeholder="path/to/runs/today")
        )
        if not st.button("Check the trigger"):
            return
    if later is None:
        raise JudgingError("Name the later run's folder.")
    watch = session.workbench().gates.monitor(config, later)
    _BANNERS[watch.status](str(watch))
    if watch.needs_labels and watch.comparison:
        literal.text(f"Grade {watch.comparison} on the Judge page, and then check the trigger again.")
    for warning in watch.warnings:
        literal.warning(warning)
