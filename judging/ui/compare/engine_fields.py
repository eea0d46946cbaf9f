"""The fields that describe an engine, and trying one query with them. They add up to an engine file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from judging.capture.grids import MAX_CONFIGURATIONS, parse_grid
from judging.capture.trying import TriedQuery
from judging.errors import JudgingError
from judging.ui import forms, literal, messages, parts, session
from judging.ui.spelling import for_engine_form

_PARTS = Path(__file__).with_name("engine.html")
_ONE_FIELD = {"id": "Id", "title": "Title", "image": "Picture"}
_ESCAPING = {
    "Pass them on where the syntax is made for people to type": None,
    "Always escape them": True,
    "Never escape them": False,
}
_SEVERAL_FIELDS = {"text": "Text", "show": "Also show"}


@dataclass(frozen=True)
class Setup:
    # The engine file's keys.
    keys: Mapping[str, Any]
    # The settings with several values.
    grid: Mapping[str, Sequence[Any]]
    k: int | None
    concurrency: int
    rate: float | None


def gather(key: str) -> Setup | None:
    """None until there is a URL, and while a field holds what cannot be read."""
    engines = session.workbench().baselines.engines()
    left, right = st.columns([1, 3])
    kind = forms.kept(left.selectbox)(
        "Engine", list(engines), format_func=lambda name: engines[name].title, key=f"{key}.kind"
    )
    url = forms.kept(right.text_input)("URL", key=f"{key}.url", placeholder=engines[kind].example_url).strip()
    request = forms.kept(st.text_area)(
        "Request",
        engines[kind].example_request,
        key=f"{key}.{kind}.request",
        height="content",
        help='Write `{{query}}` for the query, and `"{{boost}}"` for a setting. Quepid\'s `#$query##` works too.',
    )
    left, right = st.columns(2)
    settings = forms.kept(left.text_area)(
        "Settings to try",
        key=f"{key}.settings",
        placeholder="boost=1,2,4\ntype=best_fields,most_fields",
        help="A line for each placeholder of the request. Every combination of the values is captured.",
    )
    headers = forms.kept(right.text_area)(
        "Headers",
        key=f"{key}.headers",
        placeholder="Authorization: ApiKey ${DIFFSET_ENGINE_KEY}",
        help="Keep a key in a variable that starts with `DIFFSET_ENGINE_`, set before the app is started.",
        disabled=kind == "postgres",
    )
    keys: dict[str, Any] = {"engine": kind, "url": url, "request": request.strip() or None}
    in_sight = st.container()
    keys |= _variants(key, request)
    with st.expander("Pace, limits and certificate"):
        if kind != "postgres":
            # Only an engine with no usual place for its results is sure to need it.
            hits = forms.kept((in_sight if kind == "http" else st).text_input)(
                "Path to the results",
                key=f"{key}.{kind}.hits",
                placeholder=engines[kind].hits or "data.items",
            )
            keys["hits"] = hits.strip() or None
        first, second, third, fourth = st.columns(4)
        k = forms.kept(first.number_input)(
            "Results a query", 1, 1000, None, key=f"{key}.k", placeholder="As requested"
        )
        concurrency = forms.kept(second.number_input)("Requests at once", 1, 64, 1, key=f"{key}.concurrency")
        rate = forms.kept(third.number_input)(
            "Requests a second", 0.01, value=None, key=f"{key}.rate", placeholder="No limit"
        )
        keys["timeout"] = forms.kept(fourth.number_input)(
            "Timeout in seconds", 1, 3600, 30, key=f"{key}.timeout"
        )
        keys["ca_file"] = (
            forms.kept(st.text_input)(
                "Private authority's certificate", key=f"{key}.ca", placeholder="The path of a PEM file"
            ).strip()
            or None
        )
        keys["escape"] = _ESCAPING[
            forms.kept(st.selectbox)("Quotes and operators in queries", _ESCAPING, key=f"{key}.escape")
        ]
    for role in (*_ONE_FIELD, *_SEVERAL_FIELDS):
        keys[role] = forms.recall(f"{key}.field.{role}") or None
    setup = None
    with messages.showing_errors():
        values = parse_grid(filter(str.strip, settings.splitlines()))
        keys["settings"] = {name: one[0] for name, one in values.items() if one}
        keys["headers"] = {} if kind == "postgres" else _headers(headers)
        grid = {name: one for name, one in values.items() if len(one) != 1}
        setup = Setup(keys, grid, k, concurrency, rate) if url else None
    _try(key, setup)
    return setup


def _headers(text: str) -> dict[str, str]:
    lines = [line.partition(":") for line in text.splitlines() if line.strip()]
    if not all(colon for _, colon, _ in lines):
        raise JudgingError("Write each header on a line of its own, as Name: value.")
    return {name.strip(): value.strip() for name, _, value in lines}


def _variants(key: str, request: str) -> dict[str, Any]:
    variants: dict[str, Any] = {"baseline": {}}
    with st.expander("Variants: another request, or another index"):
        count = forms.kept(st.number_input)(
            "Variants beside the request above", 0, MAX_CONFIGURATIONS - 1, key=f"{key}.variants", width=260
        )
        for number in range(1, count + 1):
            own = f"{key}.variant{number}"
            left, right = st.columns([1, 3])
            name = forms.kept(left.text_input)(
                f"Name of variant {number}", key=f"{own}.name", placeholder=f"variant-{number}"
            )
            url = forms.kept(right.text_input)(
                f"URL of variant {number}", key=f"{own}.url", placeholder="The same as above"
            )
            body = forms.kept(st.text_area)(
                f"Request of variant {number}", key=f"{own}.request", placeholder=request
            )
            name = name.strip() or f"variant-{number}"
            changed = {"url": url.strip(), "request": body.strip()}
            variants[f"{name}-{number}" if name in variants else name] = {
                field: value for field, value in changed.items() if value
            }
    return {"variants": variants} if count else {}


def _try(key: str, setup: Setup | None) -> None:
    """The engine is asked at a click, and again when the fields to show change. Typing asks nothing."""
    variants = list(setup.keys.get("variants", ())) if setup else []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = forms.kept(st.text_input)("A query to try", key=f"{key}.query")
        variant = (
            forms.kept(st.selectbox)("Variant", variants, key=f"{key}.tried", width=200) if variants else None
        )
        wanted = st.button("Try it", key=f"{key}.try")
    wanted |= st.session_state.pop(f"{key}.picked", False)
    with st.container(), messages.showing_errors(for_engine_form):
        if wanted:
            st.session_state.pop(f"{key}.trial", None)
            if setup is None or not query.strip():
                raise JudgingError("Give the engine's URL and a query first.")
            with st.spinner("Asking the engine"):
                asked = session.workbench().baselines.try_query(setup.keys, query, variant=variant, k=setup.k)
            st.session_state[f"{key}.trial"] = asked
            # The choices outlast a try that fails or finds nothing.
            if asked.fields:
                forms.keep(f"{key}.fields", asked)
    if known := forms.recall(f"{key}.fields"):
        _pick_fields(key, known)
    if (trial := st.session_state.get(f"{key}.trial")) is None:
        return
    if trial.problem:
        literal.warning(for_engine_form(trial.problem))
    else:
        messages.warn(map(for_engine_form, trial.warnings))
        parts.draw("results", trial, file=_PARTS)


def _pick_fields(key: str, trial: TriedQuery) -> None:
    usual = {"id": "The engine's own", "title": trial.title, "text": trial.text}
    roles = ("id", "title", "text", "show", "image")
    for role, column in zip(roles, st.columns(len(roles)), strict=True):
        common: dict[str, Any] = {
            "options": list(trial.fields),
            "key": f"{key}.field.{role}",
            "placeholder": usual.get(role) or "None",
            "accept_new_options": True,
            "on_change": lambda: st.session_state.update({f"{key}.picked": True}),
        }
        if role in _ONE_FIELD:
            forms.kept(column.selectbox)(_ONE_FIELD[role], index=None, **common)
        else:
            forms.kept(column.multiselect)(_SEVERAL_FIELDS[role], **common)
