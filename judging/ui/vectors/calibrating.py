"""The Calibrate tab: thresholds fitted to saved audits."""

import glob

import streamlit as st

from judging.embeddings.checks.retrieval import QUALITY_KEYS
from judging.ui import forms, literal, messages, session
from judging.ui.vectors import fields, tables

_LISTING = "A path on each line. A star matches any name."


def show() -> None:
    with st.form("calibrate"):
        st.caption("Fit the thresholds to your corpus, from ten or more audits of it that share their qrels.")
        left, right = st.columns(2)
        audits = forms.kept(left.text_area)(
            "Audits", key="calibrate.audits", placeholder="path/to/audits/*.json", help=_LISTING
        )
        holdout = forms.kept(right.text_area)(
            "Audits to test the thresholds on", key="calibrate.holdout", help=_LISTING
        )
        left, middle, right = st.columns(3)
        metric = forms.kept(left.selectbox)(
            "Quality measure", list(QUALITY_KEYS.values()), key="calibrate.metric"
        )
        min_quality = forms.kept(middle.number_input)(
            "Lowest acceptable quality", 0.0, 1.0, 0.5, key="calibrate.min_quality", format="%.3f"
        )
        out = fields.as_path(
            forms.kept(right.text_input)(
                "Thresholds to write", key="calibrate.out", placeholder="path/to/thresholds.json"
            )
        )
        exploratory = forms.kept(st.checkbox)(
            "Keep pairs that chance could explain", key="calibrate.exploratory"
        )
        mixed = forms.kept(st.checkbox)("Accept audits whose qrels or k differ", key="calibrate.mixed")
        submitted = st.form_submit_button("Calibrate", type="primary")
    if not fields.go_ahead("calibrate", submitted, out):
        return
    result = session.workbench().embeddings.calibrate(
        _listed(audits),
        min_quality,
        holdout=_listed(holdout),
        metric=metric,
        include_low_confidence=exploratory,
        allow_mixed_qrels=mixed,
        out=out,
    )
    for warning in result.warnings:
        literal.notice(messages.for_page(warning))
    literal.text(result.summary)
    tables.fits(result.findings)
    literal.text(result.outcome)


def _listed(text: str) -> list[str]:
    """A line that matches nothing stays, so that the reader names it."""
    lines = filter(None, map(fields.as_path, text.splitlines()))
    return [path for line in lines for path in sorted(glob.glob(line)) or [line]]  # noqa: PTH207
