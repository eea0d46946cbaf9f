"""The fields for a comparison's settings, when it is made and later.

No number field has limits of its own: the browser would hold a wrong value back, and Save would store the old one.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import streamlit as st

from judging.core.grades import DISAGREEMENT_RULES
from judging.core.measures import GAINS
from judging.core.scale import NAMED_SCALES, Scale
from judging.core.settings import IDS, IRRELEVANT, KNOWN, NO_WORSE, OFF, TEXTS, UNKNOWN, Changes, Settings
from judging.errors import counted
from judging.ui import literal

_SCOPES = {
    "auto": "As diff, then more only if the answer needs it",
    "diff": "Documents in one list only",
    "moved": "Also those that changed rank",
    "union": "Both lists in full",
}
_POOL = {
    OFF: "None",
    TEXTS: "Those for the same query and text",
    IDS: "Also by id, where a text is missing",
}
_OWN_SCALE = "your own"


def scope(current: Settings, key: str, queued: Mapping[str, int] | None = None) -> Changes:
    chosen = st.radio(
        "Scope: what is queued",
        list(_SCOPES),
        list(_SCOPES).index(current.scope),
        key=f"{key}.scope",
        horizontal=True,
        captions=[
            f"{what}: {counted(queued[name], 'pair')}" if queued and name in queued else what
            for name, what in _SCOPES.items()
        ],
        help="With auto, the queue never runs out before there is an answer.",
    )
    return {"scope": chosen}


def pool(current: Settings, key: str) -> Changes:
    label, index = "Other comparisons' grades that count here", list(_POOL).index(current.pool)
    return {
        "pool": st.radio(label, list(_POOL), index, _POOL.__getitem__, f"{key}.pool.{index}", horizontal=True)
    }


def others(current: Settings, key: str) -> Changes:
    with st.expander("Grade scale and guidelines"):
        changes = _for_the_labeller(current, key)
    with st.expander("Margin and scoring"):
        # A scale may bring a gain of its own, which the field then starts from.
        scale = changes["scale"]
        gain = current.gain_for(scale) if isinstance(scale, Scale) else current.gain
        changes |= _for_the_verdict(replace(current, gain=gain), key)
    with st.expander("Several labellers"):
        changes |= _for_a_team(current, key)
    return changes


def offer_binary(key: str) -> None:
    st.button("Use the binary scale", on_click=st.session_state.update, args=({f"{key}.scale": "binary"},))


def differing(current: Settings, changes: Changes) -> Changes:
    """A field that was left alone must not undo what is set elsewhere."""
    changed = {name: new for name, new in changes.items() if new != getattr(current, name)}
    return cast("Changes", changed | ({"gain": changes.get("gain")} if "scale" in changed else {}))


def _for_the_labeller(current: Settings, key: str) -> Changes:
    names = [*NAMED_SCALES, _OWN_SCALE]
    named = next((name for name, scale in NAMED_SCALES.items() if scale == current.scale), _OWN_SCALE)
    left, right = st.columns(2, gap="medium")
    with left:
        name = st.radio("Grade scale", names, names.index(named), key=f"{key}.scale", horizontal=True)
        scale: Scale | str
        if name == _OWN_SCALE:
            scale = st.text_area(
                "One level a line, as grade=label: meaning", str(current.scale), key=f"{key}.levels"
            )
        else:
            scale = NAMED_SCALES[name]
            literal.caption(str(scale).replace("=", "  "))
    guidelines = right.text_area(
        "Guidelines",
        current.guidelines,
        height=150,
        key=f"{key}.guidelines",
        placeholder="Who is searching, and what counts as an answer? The labeller sees this.",
    )
    hosts = right.text_input(
        "Picture hosts",
        " ".join(current.image_hosts),
        key=f"{key}.image_hosts",
        placeholder="img.example.com",
        help="The labeller's browser loads pictures by URL from these hosts only. Separate them with spaces.",
    )
    return {"scale": scale, "guidelines": guidelines, "image_hosts": tuple(hosts.replace(",", " ").split())}


def _for_the_verdict(current: Settings, key: str) -> Changes:
    first, second, third = st.columns(3)
    measure = first.text_input(
        "Measure",
        key=f"{key}.measure",
        placeholder=current.measure,
        help="What the answer rests on, such as ndcg@10, mrr@10 or recall@5.",
    )
    margin = second.number_input(
        "Margin",
        value=float(current.margin),
        step=0.005,
        format="%g",
        key=f"{key}.margin",
        help="How far the measure may fall before the candidate counts as worse.",
    )
    confidence = third.number_input(
        "Confidence",
        value=float(current.confidence),
        step=0.01,
        format="%g",
        key=f"{key}.confidence",
        help="How sure the forecast must be before grading may stop. 1 accepts only proof.",
    )
    gain = first.selectbox(
        "nDCG's gain",
        list(GAINS),
        list(GAINS).index(current.gain),
        key=f"{key}.gain.{current.gain}",
        help="Linear is the grade, as in trec_eval. Exponential is 2^grade - 1. ESCI's are 0, 0.01, 0.1 and 1.",
    )
    relevant_from = second.number_input(
        "Relevant from grade",
        value=float(current.relevant_from),
        step=1.0,
        format="%g",
        key=f"{key}.relevant_from",
        help="For the measures that know only relevant or not, such as recall.",
    )
    tolerance = third.number_input(
        "Tolerance",
        value=float(current.tolerance),
        step=0.005,
        format="%g",
        key=f"{key}.tolerance",
        help="Ends a close call sooner. The answer may then be wrong if the change is this near the margin.",
    )
    weighted = st.checkbox(
        "Weight queries by traffic",
        current.weighted,
        key=f"{key}.weighted",
        help="Each query counts by the weight column of the queries file, if it has one.",
    )
    answer_for = st.radio(
        "Answer for",
        ["new-queries", "these-queries"],
        int(current.answer_for == "these-queries"),
        lambda name: name.replace("-", " "),
        f"{key}.answer_for",
        horizontal=True,
        help="Whether the answer is about new queries like these, or about these queries alone.",
    )
    until_known = st.checkbox(
        "Grade on until it is known whether the candidate is better",
        current.grade_until == KNOWN,
        key=f"{key}.grade_until",
        help="Otherwise grading may stop once the candidate is shown to be worse, or no worse.",
    )
    blanks = st.checkbox(
        "Count blank rows as irrelevant",
        current.blanks == IRRELEVANT,
        key=f"{key}.blanks",
        help="For a labeller who filled in only the relevant rows of a workbook.",
    )
    return {
        "tolerance": tolerance,
        "weighted": weighted,
        "answer_for": answer_for,
        "grade_until": KNOWN if until_known else NO_WORSE,
        "blanks": IRRELEVANT if blanks else UNKNOWN,
        "measure": measure.strip() or current.measure,
        "margin": margin,
        "confidence": confidence,
        "gain": gain,
        "relevant_from": relevant_from,
    }


def _for_a_team(current: Settings, key: str) -> Changes:
    left, right = st.columns([1, 2])
    overlap = left.number_input(
        "Overlap",
        value=float(current.overlap),
        step=0.05,
        format="%g",
        key=f"{key}.overlap",
        help="The share of pairs that a second person grades too, from 0 to 1. It shows how well people agree.",
    )
    rule = right.selectbox(
        "Where people disagree",
        list(DISAGREEMENT_RULES),
        list(DISAGREEMENT_RULES).index(current.disagreements),
        lambda name: DISAGREEMENT_RULES[name].description,
        key=f"{key}.disagreements",
    )
    models = st.checkbox(
        "Count model grades",
        current.count_model_grades,
        key=f"{key}.models",
        help="Grades that were uploaded as a model's then count where no person has graded.",
    )
    return {"overlap": overlap, "disagreements": rule, "count_model_grades": models}
