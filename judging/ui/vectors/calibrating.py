"""The Calibrate tab: thresholds fitted to saved audits."""

import glob
from functools import partial

import streamlit as st

from judging.embeddings.calibrating import would_replace
from judging.embeddings.checks.retrieval import QUALITY_KEYS
from judging.ui import forms, jobs, literal, messages, session
from judging.ui.vectors import fields, tables

_LISTING = "A path on each line. A star matches any name."


def show() -> None:
    with st.container(border=True):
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
        submitted = fields.pressed("calibrate", "Calibrate")
    fitted, held_out = _listed(audits), _listed(holdout)
    if fields.go_ahead("calibrate", submitted, out, lambda path: would_replace(path, *fitted, *held_out)):
        calibrate = partial(
            session.workbench().embeddings.calibrate,
            fitted,
            min_quality,
            holdout=held_out,
            metric=metric,
            include_low_confidence=exploratory,
            allow_mixed_qrels=mixed,
            out=out,
        )
        jobs.start("calibrate.job", out, lambda _: calibrate())
    if (result := fields.outcome("calibrate")) is None:
        return
    for warning in result.warnings:
        literal.notice(messages.for_page(warning))
    literal.text(result.summary)
    tables.fits(result.findings)
    literal.text(result.outcome)


def _listed(text: str) -> list[str]:
    """A line that matches nothing stays, so that the reader names it."""
    lines = filter(None, map(fields.as_path, text.splitlines()))
    return [path for line in lines for path in sorted(glob.glob(line)) or [line]]  # noqa: PTH207
