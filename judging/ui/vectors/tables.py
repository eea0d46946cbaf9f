"""An audit's and a calibration's tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from judging.embeddings.changes import RetrievalChange
from judging.embeddings.checks.calibration import Fit
from judging.embeddings.checks.findings import Finding, FindingChange
from judging.embeddings.results import Retrieval

# Translucent, so that they suit both themes.
_TINTS = {"warn": "#d19a1f38", "fail": "#d9534a38", "worse": "#d9534a38", "calibrated": "#3a9a6238"}


def _show(headers: Sequence[str], rows: Iterable[Sequence[Any]], tint_by: str | None = None) -> None:
    """A row is tinted by the first word in its `tint_by` column."""

    def tint(row: "pd.Series[Any]") -> list[str]:
        colour = _TINTS.get(row[tint_by].replace(":", " ").partition(" ")[0]) if tint_by else None
        return [f"background-color: {colour}" if colour else ""] * len(row)

    frame = pd.DataFrame(list(rows), columns=list(headers))
    numbers = list(frame.select_dtypes("number"))
    table = frame.style.apply(tint, axis=1).format("{:z.4f}", numbers)
    table = table.format("{:+z.4f}", [name for name in numbers if name in ("Delta", "Spearman")])
    st.dataframe(table, hide_index=True, height="content", placeholder="", row_height=30)


def findings(found: Sequence[Finding]) -> None:
    rows = ([one.name, one.value, one.verdict, one.limits, one.meaning] for one in found)
    _show(["Finding", "Value", "Verdict", "Warn / fail", "Meaning"], rows, "Verdict")


def retrieval(block: Retrieval) -> None:
    names = list(block.ranked or block.exact)
    _show(["Results", *names], ([side, *map(values.get, names)] for side, values in block.sides.items()))


def finding_changes(changes: Sequence[FindingChange]) -> None:
    rows = ([one.name, one.baseline, one.value, one.delta, one.note] for one in changes)
    _show(["Finding", "Before", "After", "Delta", "Change"], rows, "Change")


def retrieval_changes(changes: Sequence[RetrievalChange]) -> None:
    rows = ([f"{one.results} {one.name}", one.baseline, one.value, one.delta] for one in changes)
    _show(["Retrieval", "Before", "After", "Delta"], rows)


def fits(fitted: Sequence[Fit]) -> None:
    rows = (
        [fit.name, fit.spearman, fit.interval_text, fit.p_adjusted, fit.warn, fit.fail, fit.status]
        for fit in fitted
    )
    _show(["Finding", "Spearman", "95% interval", "Adjusted p", "Warn", "Fail", "Status"], rows, "Status")
