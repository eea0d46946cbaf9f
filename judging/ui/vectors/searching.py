"""The Search tab: exact search, or an index's results, written as a run."""

from functools import partial

import streamlit as st

from judging.embeddings.searching import would_replace
from judging.errors import JudgingError
from judging.ui import forms, jobs, literal, messages, session
from judging.ui.vectors import fields


def show() -> None:
    with st.container(border=True):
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
        submitted = fields.pressed("search", "Write the run")
    ranked, queries = given.pop("ranked"), given.pop("queries")

    def check(target: str | None) -> bool:
        if target is None or bool(ranked) == bool(queries):
            raise JudgingError("Fill in Run to write, and either Query vectors or Index results.")
        if not ranked:
            fields.require(given, "corpus")
        return would_replace(target, ranked, queries, *given.values())

    if fields.go_ahead("search", submitted, out, check):
        embeddings = session.workbench().embeddings
        search = partial(embeddings.search, **given, queries=queries, out=out, k=k)
        convert = partial(embeddings.convert, ranked, out, **given)
        jobs.start("search.job", out, lambda progress: convert() if ranked else search(progress=progress))
    if run := fields.outcome("search"):
        literal.success(run.summary)
        for warning in run.warnings:
            literal.notice(messages.for_page(warning))
