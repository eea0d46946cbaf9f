"""Where the runs differ: each query's change, and any query's two lists."""

from functools import partial

import streamlit as st

from judging.render.blocks import signed
from judging.reports import Report, Snapshot, layout
from judging.reports.html_report import PARTS, charts
from judging.reports.metric import QueryScore
from judging.ui import main, parts, session
from judging.ui.memo import remembered

# What a click on a query scrolls to.
LISTS = ".ds-query"
_QUERY = "results.query"
_LONGEST_TEXT = 20_000
_LONGEST_LABEL = 120


def _chosen(report: Report, measure: str) -> str:
    """The query that the user chose in this comparison, else the worst."""
    name, query_id = st.session_state.get(_QUERY, (None, None))
    known = name == report.name and query_id in report.queries
    return str(query_id) if known else next(iter(report.metrics[measure].worst_first))


def choose(report: Report, query_id: str) -> None:
    st.session_state[_QUERY] = report.name, query_id


def show_chart(report: Report, measure: str) -> None:
    bars = charts.per_query(report, measure)
    chosen = _chosen(report, measure)
    on_click = partial(choose, report)
    parts.draw_live("per_query", report, measure, bars, chosen, file=PARTS, on_click=on_click, reveal=LISTS)


def show_first_look(report: Report) -> None:
    if report.workload.differing:
        st.header("What changed, whatever the grades", anchor=False)
        parts.show_live("first_look", layout.first_look(report.first_look), partial(choose, report), LISTS)


def show_lists(report: Report, measure: str, revision: str, snapshot: Snapshot | None = None) -> None:
    scores = report.metrics[measure].worst_first
    in_order = list(scores)
    query_id = _chosen(report, measure)
    place = in_order.index(query_id)

    def label(one: str) -> str:
        return f"{_figure(scores[one])}  {one}: {report.queries[one].text[:_LONGEST_LABEL]}"

    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"{_QUERY}.box"
        st.session_state[key] = query_id
        st.selectbox(
            "Query, worst first. Type to search, or click a bar above.",
            in_order,
            format_func=label,
            key=key,
            filter_mode="contains",
            on_change=lambda: choose(report, st.session_state[key]),
        )
        for text, step in (("Previous", -1), ("Next", 1)):
            st.button(text, on_click=choose, args=(report, in_order[(place + step) % len(in_order)]))
        source = snapshot or session.workbench().reports.snapshot(report.name)
        lists = remembered("lists", (revision, query_id), lambda: source.side_by_side(query_id))
        ungraded = any(one.status == "unjudged" for one in (*lists.baseline, *lists.candidate))
        if ungraded and not scores[query_id].complete and st.button("Grade this query"):
            _grade(report, query_id)
    parts.draw("query", lists, scores[query_id], measure, file=PARTS)
    parts.draw("lists", report, lists, _LONGEST_TEXT, file=PARTS)


def _figure(score: QueryScore) -> str:
    if score.complete:
        return signed(score.delta)
    return f"about {signed(score.expected, 2)} (incomplete)" if score.forecast else "(incomplete)"


def _grade(report: Report, query_id: str) -> None:
    comparisons = session.workbench().comparisons
    earlier = comparisons.settings(report.name).whole_queries
    comparisons.configure(
        report.name, whole_queries=[query_id, *(one for one in earlier if one in report.queries)]
    )
    main.go_to("judge")
