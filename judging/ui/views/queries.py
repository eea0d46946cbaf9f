"""The Queries page: a weighted sample of a search log, or queries that a model writes."""

from pathlib import Path

import streamlit as st

from judging import ERRORS
from judging.queries import QuerySample
from judging.queries.api import MAX_SAMPLE
from judging.ui import columns, forms, generating, literal, memo, messages, parts, session, uploads

_FILE_NAME = "queries.csv"


def show() -> None:
    parts.add_styles()
    st.title("Queries", anchor=False)
    from_log, from_documents = st.tabs(["From a search log", "From documents"])
    with from_log:
        _show_sampling()
    with from_documents:
        generating.show()


def _show_sampling() -> None:
    st.caption(
        "Draw a query set from your search log. It covers frequent and rare searches, and each query's weight "
        "is the traffic that it stands for."
    )
    with st.container(key="field-log"):
        log = uploads.one(
            "Search log",
            "queries.log",
            help="A row or a line for each search, or a query and its count. It is not stored.",
        )
    first, second, third = st.columns(3)
    size = forms.kept(first.number_input)("Queries to draw", 3, MAX_SAMPLE, 200, key="queries.size")
    min_count = forms.kept(second.number_input)(
        "Fewest searches",
        1,
        value=1,
        key="queries.min_count",
        help="Leaves rarer queries out. A rare one can identify a person.",
    )
    seed = forms.kept(third.number_input)(
        "Seed", value=0, key="queries.seed", help="The same seed gives the same sample."
    )
    if log:
        _sample(log, size, seed, min_count)


def _sample(log: Path, size: int, seed: int, min_count: int) -> None:
    queries, options = session.workbench().queries, columns.options_for(log)

    def draw() -> QuerySample | Exception:
        try:
            with st.spinner("Counting the searches"):
                return queries.sample(log, size, seed=seed, min_count=min_count, options=options)
        except ERRORS as error:
            return error.with_traceback(None)

    sample = memo.remembered("query_sample", (log, options, size, seed, min_count), draw)
    if isinstance(sample, Exception):
        columns.explain(sample, log, queries.log_schema, options)
    else:
        columns.offer_change(log, queries.log_schema, options)
        _show(sample)


def _show(sample: QuerySample) -> None:
    literal.success(sample.headline)
    st.text(sample.how_read)
    messages.warn(sample.warnings)
    st.dataframe(sample.table(), hide_index=True)
    st.download_button(
        f"Download {_FILE_NAME}", sample.as_file(_FILE_NAME), _FILE_NAME, type="primary", on_click="ignore"
    )
    st.caption(
        "Give this file as the queries of a new comparison. Read it first: people search for private things."
    )
    rows = [
        {"Query": one.text, "Stratum": one.stratum, "Weight": one.weight} for one in sample.queries.values()
    ]
    st.dataframe(
        rows, hide_index=True, column_config={"Weight": st.column_config.NumberColumn(format="%.1f")}
    )
