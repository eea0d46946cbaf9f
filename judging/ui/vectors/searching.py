"""The Search tab: exact search, or an index's results, written as a run."""

import streamlit as st

from judging.errors import JudgingError
from judging.ui import forms, literal, messages, session
from judging.ui.vectors import fields


def show() -> None:
    with st.form("search"):
        st.caption(
            "Query vectors give an exact cosine search over every row. Index results, given instead, are "
            "converted. Either way you get a run for the Compare page."
        )
        given = fields.paths("search", "corpus", "queries", "ranked")
        given |= fields.paths("search", "doc_ids", "query_ids")
        target, depth = st.columns(2)
        hint = "A file or, with no suffix, a run folder that the gate can read."
        out = fields.as_path(
            forms.kept(target.text_input)(
                "Run to write", key="search.out", placeholder="path/to/dense.trec", help=hint
            )
        )
        k = forms.kept(depth.number_input)(
            "k", 1, value=10, key="search.k", help="The length of exact search's lists."
        )
        submitted = st.form_submit_button("Write the run", type="primary")
    if not fields.go_ahead("search", submitted, out):
        return
    ranked, queries = given.pop("ranked"), given.pop("queries")
    if out is None or bool(ranked) == bool(queries):
        raise JudgingError("Fill in Run to write, and either Query vectors or Index results.")
    embeddings = session.workbench().embeddings
    if ranked:
        run = embeddings.convert(ranked, out, **given)
    else:
        fields.require(given, "corpus")
        with fields.progress() as report:
            run = embeddings.search(**given, queries=queries, out=out, k=k, progress=report)
    literal.success(run.summary)
    for warning in run.warnings:
        literal.notice(messages.for_page(warning))
