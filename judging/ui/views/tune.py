"""Tuning an engine's settings, and showing any tuning of the workspace."""

from typing import Any
from urllib.parse import urlencode

import altair as alt
import streamlit as st

from judging import ReadOptions
from judging.capture.grids import parse_settings
from judging.tuning import Tuned
from judging.tuning.api import BUDGET, HOLDOUT, MAX_TRIALS, TRIALS
from judging.tuning.space import parse_ranges
from judging.tuning.study import TODAY
from judging.ui import access, encodings, forms, jobs, literal, messages, parts, session, uploads
from judging.ui.compare import engine_fields
from judging.ui.spelling import for_engine_form

_SHOWN, _JOB = "tune.shown", "tune.job"
_COLOURS = {"The winner": "#1a7f4b", "Today": "#c2410c", "Trial": "#94a3b8"}


def show() -> None:
    parts.add_styles()
    st.title("Tune", anchor=False)
    st.caption(
        "Search for the best settings with few grades, and test the winner on queries that took no part in the "
        "choice. A Python retriever is tuned with `diffset tune`, and its result is shown here too."
    )
    tuning = session.workbench().tuning
    running = jobs.unfinished(_JOB) is not None
    # Streamlit would start the form afresh if this changed while it is filled in.
    with st.expander(
        "Tune a search engine",
        expanded=st.session_state.setdefault("tune.new", running or not tuning.names()),
    ):
        _form()
    if not running and (names := tuning.names()):
        _show(tuning.status(forms.kept(st.selectbox)("Tuning", names, key=_SHOWN)))


def _form() -> None:
    setup = engine_fields.gather("tune")
    st.caption(
        "The first value of each setting above is today's. Several values are choices to search among."
    )
    left, right = st.columns(2)
    ranges = forms.kept(left.text_area)(
        "Ranges",
        key="tune.ranges",
        placeholder="boost=0.1:10:log\nslop=0:5",
        help="A line for each setting: whole numbers (`0:5`), decimals (`0.0:1.0`) or logarithmic (`0.1:10:log`).",
    )
    limits = forms.kept(right.text_area)(
        "Limits", key="tune.limits", placeholder="p95_latency_ms=200", help="The most that a winner may cost."
    )
    files, places = {}, {}
    for column, field, about in (
        (left, "queries", "The queries to tune and test on."),
        (right, "qrels", "Optional. What they judge is not queued."),
    ):
        with column.container(key=f"field-{field}"):
            files[field] = uploads.one(field.capitalize(), f"tune.{field}", help=about)
        if path := files[field]:
            places[path] = column
    first, second, third, fourth = st.columns(4)
    name = forms.kept(first.text_input)("Name", key="tune.name").strip()
    trials = forms.kept(second.number_input)("Trials", 1, MAX_TRIALS, TRIALS, key="tune.trials")
    budget = forms.kept(third.number_input)(
        "Budget", 0, key="tune.budget", value=BUDGET, help="About the most grades before the held-out test."
    )
    holdout = forms.kept(fourth.number_input)(
        "Holdout", 0.05, 0.95, HOLDOUT, 0.05, key="tune.holdout", help="The share of queries set aside."
    )
    if jobs.is_running(_JOB):
        return
    if setup is None or files["queries"] is None or not name:
        literal.notice("Give the engine's URL, the queries and a name.")
        return
    tuning = session.workbench().tuning
    with literal.showing_errors(for_engine_form), encodings.offering(places) as chosen:
        arguments: dict[str, Any] = {
            "engine": setup.keys,
            "ranges": parse_ranges(filter(str.strip, ranges.splitlines())),
            "grid": setup.grid,
            "limits": parse_settings(filter(str.strip, limits.splitlines())),
            "trials": trials,
            "budget": budget,
            "holdout": holdout,
            "k": setup.k,
            "concurrency": setup.concurrency,
            "rate": setup.rate,
            "options": ReadOptions(encodings=chosen),
            **files,
        }
        if (study := tuning.tune(name, dry_run=True, **arguments).study).searches_left:
            literal.caption(study.requests)
        if st.button("Start, or go on", type="primary"):
            st.session_state[_SHOWN] = name
            jobs.start(_JOB, name, lambda progress: tuning.tune(name, progress=progress, **arguments))
        if (job := jobs.latest(_JOB)) and job.asked == name:
            job.tell_failure("Stopped. It goes on from there when you start it again.")


def _show(tuned: Tuned) -> None:
    parts.show(tuned.blocks())
    if tuned.comparison:
        visitor = session.visitor()
        link = {"comparison": tuned.comparison, **(access.credentials(visitor) if visitor else {})}
        st.link_button("Grade in a new tab", f"judge?{urlencode(link)}", type="primary")
        st.caption("Then choose “Start, or go on” above, or repeat the command that started this tuning.")
    elif tuned.answer:
        st.altair_chart(_quality_against_cost(tuned), height=320)
    messages.warn(tuned.warnings)


def _quality_against_cost(tuned: Tuned) -> alt.Chart:
    kinds = {tuned.study.winner: "The winner", TODAY: "Today"}
    rows = [
        {
            "trial": one.name,
            "cost": tuned.cost_of(one),
            "gain": one.gain,
            "kind": kinds.get(one.name, "Trial"),
        }
        for one in reversed(tuned.scored)
    ]
    chart: alt.Chart = (
        alt.Chart({"values": rows})
        .mark_point(filled=True, size=90, opacity=0.9)
        .encode(
            alt.X("cost:Q", title=tuned.cost),
            alt.Y("gain:Q", title=f"Forecast gain in {tuned.measure}"),
            alt.Color(
                "kind:N", title=None, scale=alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values()))
            ),
            alt.Shape("kind:N", title=None, scale=alt.Scale(domain=list(_COLOURS))),
            tooltip=["trial:N", "gain:Q", "cost:Q"],
        )
    )
    return chart
