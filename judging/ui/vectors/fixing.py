"""The plan's steps, each with a form that tries its fix and opens a comparison."""

from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from judging import ERRORS, Progress
from judging.comparisons import Workload
from judging.embeddings.checks.plan import Step
from judging.embeddings.fixing import Fix
from judging.embeddings.results import Audit
from judging.errors import JudgingError
from judging.ui import forms, jobs, literal, main, messages, session
from judging.ui.vectors import fields, tables

FORM = "fix"


def show_plan(audit: Audit, given: dict[str, Any]) -> None:
    st.header("Plan", anchor=False)
    st.caption(
        "Each step is a hypothesis. Adopt a fix because retrieval improved, not because a finding did."
    )
    for step in audit.plan:
        with st.container(border=True):
            st.subheader(f"Step {step.step}: {step.title}", anchor=False)
            advice, evidence = st.columns([2, 3], gap="large")
            with evidence.container(gap="xsmall"):
                for one in step.findings:
                    literal.text(str(one))
                    if examples := audit.examples(one.name):
                        literal.caption(f"See {examples}.")
            advice.markdown("\n\n".join(f"**{label}:** {text}" for label, text in step.advice.items()))
            if step.fixes and given["queries"]:
                _offer(step, given)
            elif step.fixes:
                st.caption("To try this fix here, audit again with the query vectors.")


def _offer(step: Step, given: dict[str, Any]) -> None:
    form, corpus = f"{forms.current(FORM)}.{step.name}", Path(given["corpus"])
    tried: list[tuple[Fix, Workload]] = forms.own(f"{form}.tried", [])
    with st.container():
        folder, texts = st.columns([1, 2])
        beside_corpus = corpus.with_name("-".join([corpus.stem, *step.fixes]))
        out = fields.as_path(
            forms.kept(folder.text_input)("New folder for the copy", str(beside_corpus), key=f"{form}.out")
        )
        with texts:
            for_grading = fields.paths(f"{FORM}.{step.name}", "query_texts", "docs")
        submitted = fields.pressed(form, f"Try {' and '.join(step.fixes)} on a copy", primary=False)
    with messages.showing_errors():
        if submitted:
            if out is None:
                raise JudgingError("Name a new folder for the copy.")
            trying = partial(_try, step, out, given | for_grading)
            jobs.start(f"{form}.job", out, lambda progress: tried.append(trying(progress)))
        fields.outcome(form)
    for number, outcome in reversed(list(enumerate(tried))):
        _show_outcome(f"{step.name}.{number}", *outcome)


def _try(step: Step, out: str, given: dict[str, Any], report: Progress) -> tuple[Fix, Workload]:
    workbench = session.workbench()
    inputs = {name: given[name] for name in ("corpus", "queries", "qrels", "doc_ids", "query_ids", "k")}
    texts = {"queries": given["query_texts"], "docs": given["docs"]}
    fix = workbench.embeddings.fix(**inputs, out=out, steps=step.fixes, progress=report)
    try:
        return fix, workbench.comparisons.create(
            fix.before, fix.after, qrels=given["qrels"], **texts, depth=given["k"], progress=report
        )
    except ERRORS as error:
        raise JudgingError(
            error.message + f" The copy is whole: compare {fix.before} with {fix.after} on the Compare page."
        ) from error


def _show_outcome(key: str, fix: Fix, workload: Workload) -> None:
    literal.success(
        f"{fix.summary} In the comparison {workload.name}, {workload.differing:,} of {workload.queries:,} "
        f"queries differ, with {workload.queued:,} pairs to grade."
    )
    for warning in fix.warnings:
        literal.notice(messages.for_page(warning))
    if workload.without_text:
        literal.notice(
            f"Grading needs texts: compare {fix.before} with {fix.after} on the Compare page, and add them there."
        )
    tables.retrieval_changes(fix.retrieval_changes)
    with st.container(horizontal=True):
        if st.button("See the results", key=f"results.{key}", type="primary"):
            main.go_to("results", workload.name)
        if workload.queued and st.button("Grade the differences", key=f"judge.{key}"):
            main.go_to("judge", workload.name)
