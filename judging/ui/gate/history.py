"""The History tab: which change moved which number."""

import altair as alt
import streamlit as st

from judging.gate import timeline
from judging.gate.shipping import SHIPPED
from judging.gate.trend import Trend
from judging.render.blocks import Command, Table
from judging.ui import literal, main, messages, parts, session

_RECORDS_SHOWN = 50


def show(config: str) -> None:
    gates = session.workbench().gates
    _show_releases(gates.last_releases())
    st.subheader("Records", anchor=False)
    history = gates.history(config)
    if not history.records:
        literal.notice("Nothing is recorded yet. Ships, monitor checks and recorded verdicts appear here.")
        return
    _show_moves(history)
    newest = history.records[::-1][:_RECORDS_SHOWN]
    rows = [row for record in newest for row in timeline.rows(record)]
    parts.show([Table(timeline.HEADERS, rows, timeline.NUMERIC)])
    cut = (
        f"The newest {len(newest):,} of {len(history.records):,}"
        if history.records[len(newest) :]
        else "Every record"
    )
    literal.caption(f"{cut} in {history.path}")


def _show_releases(trend: Trend | None) -> None:
    if trend is None:
        literal.text("To chart your releases on today's labels, score them from the repository:")
        parts.show([Command("diffset history --revisions v1,v2,v3 --retriever MODULE:FUNCTION")])
        return
    parts.show(trend.blocks(chart=True))
    messages.warn(trend.warnings)
    if trend.unjudged and st.button("Grade to narrow the ranges"):
        main.go_to("judge", trend.comparison)


def _show_moves(history: timeline.History) -> None:
    """Deltas, since each change was scored on labels of its own and the levels cannot be joined up."""
    shipped = [record for record in history.records if record.event in SHIPPED]
    deltas = [
        {"metric": metric, "change": f"{number}. {record.change}", "delta": delta}
        for number, record in enumerate(shipped, 1)
        for metric, delta in {move.metric: record.delta_of(move) for move in record.moves}.items()
        if delta is not None
    ]
    if not deltas:
        return
    metric = st.selectbox("What each shipped change did to", dict.fromkeys(row["metric"] for row in deltas))
    rows = [row for row in deltas if row["metric"] == metric][-_RECORDS_SHOWN:]
    chart = (
        alt.Chart(alt.InlineData(rows))
        .mark_bar(color="#2f8791", size=16)
        .encode(
            x=alt.X("delta:Q", title="Delta against its baseline", axis=alt.Axis(tickCount=6)),
            y=alt.Y("change:N", title=None, sort=None, axis=alt.Axis(labelLimit=260)),
            tooltip=["change:N", "delta:Q"],
        )
    )
    st.altair_chart(chart, height=70 + 30 * len(rows))
