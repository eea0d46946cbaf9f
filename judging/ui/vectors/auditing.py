"""The Audit tab: its form, and the findings, retrieval and baseline changes that come of it."""

import json
from collections.abc import Sequence
from typing import Any

import streamlit as st

from judging.embeddings.changes import Changes
from judging.embeddings.checks.space import DEFAULT_SAMPLE
from judging.embeddings.results import Audit
from judging.errors import counted
from judging.ui import forms, jobs, literal, messages, session
from judging.ui.vectors import charts, fields, fixing, tables


def show() -> None:
    submitted, given = _form()
    if submitted:
        forms.keep("audit.job", None)
        forms.empty(fixing.FORM)
        fields.require(given, "corpus")
        audit = session.workbench().embeddings.audit
        jobs.start("audit.job", given, lambda progress: (given, audit(**given, progress=progress)))
    if outcome := fields.outcome("audit"):
        _show_audit(*outcome)


def _form() -> tuple[bool, dict[str, Any]]:
    with st.container(border=True):
        given = fields.paths("audit", "corpus", "queries", "qrels")
        with st.expander("Ids, index results, baseline and thresholds"):
            given |= fields.paths("audit", "doc_ids", "query_ids", "ranked")
            given |= fields.paths("audit", "baseline", "thresholds", "tolerances")
            k, sample, seed = st.columns(3)
            given["k"] = forms.kept(k.number_input)(
                "k", 1, value=10, key="audit.k", help="The length of each list."
            )
            given["sample"] = forms.kept(sample.number_input)(
                "Sample",
                0,
                key="audit.sample",
                value=DEFAULT_SAMPLE,
                help="The most rows that findings use; 0 for all.",
            )
            given["seed"] = forms.kept(seed.number_input)(
                "Seed", 0, key="audit.seed", help="Chooses the sample."
            )
        st.caption("The corpus is enough. Queries add the query findings, and qrels add retrieval quality.")
        return fields.pressed("audit", "Audit"), given


def _show_audit(given: dict[str, Any], audit: Audit) -> None:
    inputs = audit.inputs
    banner = literal.success if audit.verdict == "ok" else literal.warning
    (banner if audit.passed else literal.error)(audit.summary)
    with st.container(horizontal=True, vertical_alignment="center"):
        literal.caption(
            f"{given['corpus']}: {counted(inputs.rows, 'row')} of width {inputs.width}, k = {inputs.k}"
        )
        st.download_button(
            "Download the audit",
            json.dumps(audit.to_json(), indent=2),
            "audit.json",
            "application/json",
            on_click="ignore",
            help="As JSON: a baseline for later audits, or input to a calibration.",
        )
    for warning in audit.warnings:
        literal.notice(messages.for_page(warning))
    if audit.retrieval:
        st.header("Retrieval", anchor=False)
        tables.retrieval(audit.retrieval)
    st.header("Findings", anchor=False)
    tables.findings(audit.findings)
    if audit.baseline:
        _show_changes(audit.baseline)
    if audit.plan:
        fixing.show_plan(audit, given)
    st.header("Behind the findings", anchor=False)
    _show_plots(charts.plots(audit))


def _show_changes(changes: Changes) -> None:
    st.header("Since the baseline", anchor=False)
    literal.caption(changes.source)
    tables.finding_changes(changes.changes)
    if changes.retrieval_changes:
        if not changes.retrieval_comparable:
            literal.warning(f"These are not comparable: {' and '.join(changes.not_comparable_because)}.")
        tables.retrieval_changes(changes.retrieval_changes)


def _show_plots(plots: Sequence[charts.Plot]) -> None:
    for start in range(0, len(plots), 2):
        for column, plot in zip(st.columns(2, gap="large"), plots[start : start + 2], strict=False):
            column.subheader(plot.title, anchor=False)
            column.caption(plot.reading)
            column.altair_chart(plot.chart, height=270)
