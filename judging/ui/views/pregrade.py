"""The Pregrade page: a model reads the pairs, after the engineer has seen what would be sent, and where."""

from functools import partial
from typing import Any

import streamlit as st

from judging.errors import counted
from judging.judgments.pregrading import (
    DEFAULT_CONCURRENCY,
    DEFAULT_MAX_CHARS,
    DEFAULT_PROMPT,
    MAX_CONCURRENCY,
    Pregraded,
)
from judging.ui import forms, jobs, literal, main, memo, messages, parts, session

_SERVER, _CROSS_ENCODER = _KINDS = ("A language model's server", "A cross-encoder on this machine")
_PLAN, _JOB = "pregrade.plan", "pregrade.job"


def show() -> None:
    parts.add_styles()
    st.title("Pregrade", anchor=False)
    with st.container(width=720):
        st.caption(
            "A model reads every pair, so that people need to grade fewer. Its grades guide the forecast and "
            "the queue. No labeller sees them, and they settle nothing by themselves."
        )
        name = session.pick_comparison()
        if name is None:
            return
        given = {"name": name, **_choices()}
        if jobs.is_running(_JOB):
            return
        job = jobs.latest(_JOB)
        with messages.showing_errors():
            if st.button("Count the pairs and tokens", help="This sends nothing."):
                memo.forget(_PLAN)
                forms.keep(_JOB, job := None)
                st.session_state[_PLAN] = given
            # Only what was counted can be started, so nothing is sent to an address that was not shown.
            if st.session_state.get(_PLAN) == given and not (job and job.result):
                _offer(given, job)
            if job and job.asked == name:
                job.tell_failure("Stopped. What had arrived is kept, and is not asked for again.")
                if job.result:
                    _show_result(job.result)


def _choices() -> dict[str, Any]:
    given: dict[str, Any] = {}
    is_server = forms.kept(st.radio)("Who reads", _KINDS, horizontal=True, key="pregrade.kind") == _SERVER
    if is_server:
        address, model = st.columns([3, 2])
        given["url"] = forms.kept(address.text_input)(
            "Server URL",
            key="pregrade.url",
            placeholder="http://localhost:11434/v1",
            help="Any OpenAI-compatible server.",
        ).strip()
        given["model"] = forms.kept(model.text_input)("Model", key="pregrade.model").strip()
        st.caption(
            "The key in `DIFFSET_MODEL_KEY` is sent to this server."
            if session.workbench().pregrading.has_key()
            else "If the server needs a key, start the app with it in `DIFFSET_MODEL_KEY`."
        )
    else:
        given["cross_encoder"] = forms.kept(st.text_input)(
            "Cross-encoder",
            "cross-encoder/ms-marco-MiniLM-L6-v2",
            key="pregrade.cross_encoder",
            help="Its folder, or its name on Hugging Face.",
        ).strip()
    with st.expander("More options"):
        left, right = st.columns(2)
        given["limit"] = forms.kept(left.number_input)(
            "Pairs at most", 1, key="pregrade.limit", value=None, placeholder="All"
        )
        given["labeller"] = (
            forms.kept(right.text_input)(
                "Keep its grades as", key="pregrade.labeller", placeholder="The model's name"
            )
            or None
        )
        given["max_chars"] = forms.kept(left.number_input)(
            "Characters of a document", 100, key="pregrade.max_chars", value=DEFAULT_MAX_CHARS, step=1000
        )
        given["refresh"] = st.checkbox(
            "Ask again about pairs that it has read", help="For when another model has taken the same name."
        )
        if is_server:
            given["concurrency"] = forms.kept(right.number_input)(
                "Requests at a time", 1, MAX_CONCURRENCY, DEFAULT_CONCURRENCY, key="pregrade.concurrency"
            )
            given["timeout"] = forms.kept(left.number_input)(
                "Seconds for a reply", 1, key="pregrade.timeout", value=120, step=30
            )
            given["prompt"] = forms.kept(st.text_area)(
                "Prompt", DEFAULT_PROMPT, key="pregrade.prompt", height=340
            )
    return given


def _offer(given: dict[str, Any], last: jobs.Job | None) -> None:
    workbench = session.workbench()
    key = given, last, workbench.reports.revision(given["name"])
    plan = memo.remembered(_PLAN, key, lambda: workbench.pregrading.pregrade(**given, dry_run=True))
    literal.notice(f"{plan.summary} {plan.destination if plan.pairs else ''}")
    messages.warn(plan.warnings)
    if plan.example:
        with st.expander("The first prompt"):
            st.code(plan.example, language=None, wrap_lines=True)
    label = f"Have it read {counted(plan.pairs, 'pair')}" if plan.pairs else "Take its earlier answers"
    if (plan.pairs or plan.cached) and st.button(label, type="primary"):
        read = partial(workbench.pregrading.pregrade, **given)
        jobs.start(_JOB, given["name"], lambda progress: read(progress=progress))


def _show_result(done: Pregraded) -> None:
    (literal.warning if done.failed else literal.success)(done.summary)
    messages.warn(done.warnings)
    with st.container(horizontal=True):
        if st.button("Check it by grading", type="primary"):
            main.go_to("judge")
        if st.button("See its view"):
            main.go_to("results")
        if st.button("See how it agrees with people"):
            main.go_to("review")
