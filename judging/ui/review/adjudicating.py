"""Giving pairs their final grade.

Other people's grades can reorder the list between two reruns. So each form is keyed by its pair and text, and
saves in a callback that was bound when the form was drawn.
"""

import uuid
from functools import partial

import streamlit as st

from judging import ERRORS
from judging.comparisons import Workload
from judging.evaluation.answer import Answer
from judging.evaluation.grades import DISAGREEMENT_RULES, MAX_NOTE_LENGTH
from judging.evaluation.names import MAX_NAME_LENGTH
from judging.judgments.review import ADJUDICATOR, Miss, Overview, PairToReview
from judging.reports.html_report import PARTS
from judging.ui import forms, literal, messages, parts, session
from judging.ui.review.drawing import draw

_PAGE_SIZE = 5
_BY, _KIND = "review.by", "review.kind"
_FAILURE, WANTED = "review.failure", "review.adjudicating"
_KINDS = ("Disagreements", "Skipped", "Adjudicated")


def limit(name: str) -> int:
    shown: int = st.session_state.get(f"review.limit.{name}", _PAGE_SIZE)
    return shown


def show_more(name: str) -> None:
    st.session_state[f"review.limit.{name}"] = limit(name) + _PAGE_SIZE


def comes_first(answer: Answer, workload: Workload) -> bool:
    """Whether pairs that are listed here need a grade before the queue's do."""
    return bool(answer.held_up_by and (workload.skipped or workload.disputed))


def open_on(workload: Workload) -> None:
    """Has the Review page open on the skipped pairs or the disagreements, whichever are more."""
    st.session_state[WANTED] = True
    forms.keep(_KIND, "Skipped" if workload.skipped > workload.disputed else "Disagreements")


def show(overview: Overview) -> None:
    settings = overview.settings
    lists = dict(zip(_KINDS, (overview.disagreements, overview.skipped, overview.adjudicated), strict=True))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        kind = forms.kept(st.radio)("Pairs", _KINDS, horizontal=True, key=_KIND, label_visibility="collapsed")
        forms.kept(st.text_input)(
            "Your name", key=_BY, placeholder=ADJUDICATOR, max_chars=MAX_NAME_LENGTH, width=240
        )
    cases = lists[kind]
    about = {
        "Disagreements": "Those that move the verdict most come first. Until you decide, "
        f"{DISAGREEMENT_RULES[settings.disagreements].description}.",
        "Skipped": "Someone could not judge these, and nobody has graded them yet. They count as unjudged until then.",
        "Adjudicated": "The latest come first.",
    }
    literal.text(f"{kind}: {cases.total:,}. {about[kind] if cases.total else ''}")
    failed_key, failure = st.session_state.pop(_FAILURE, ("", ""))
    keys = [
        uuid.uuid5(uuid.NAMESPACE_OID, repr([overview.name, *_identity(case)])).hex for case in cases.listed
    ]
    with st.container():
        if failure and failed_key not in keys:
            literal.error(failure)
        if cases.total:
            draw("scale", settings.scale.levels)
        if cases.total and settings.guidelines:
            literal.caption(settings.guidelines)
    for case, key in zip(cases.listed, keys, strict=True):
        _card(overview, case, key, failure if key == failed_key else "")
    if len(cases.listed) < cases.total:
        st.button("Show more", on_click=show_more, args=(overview.name,))


def _identity(case: PairToReview) -> tuple[str, str, str]:
    return case.query_id, case.doc_id, case.text_hash


def show_pair(name: str, case: PairToReview | Miss) -> None:
    thumbnails = session.workbench().comparisons.thumbnails(name, [case.picture])
    parts.draw("card", case, thumbnails, file=PARTS.with_name("product.html"))


def _card(overview: Overview, case: PairToReview, key: str, failure: str) -> None:
    scale = overview.settings.scale
    with st.container(border=True, key=f"review-case-{key}"):
        reading, deciding = st.columns([3, 2], gap="large")
        with reading:
            show_pair(overview.name, case)
        with deciding:
            labels = {level.grade: level.label for level in scale.levels}
            draw("opinions", case, labels, overview.settings.measure)
            forms.kept(st.segmented_control)("Final grade", scale.grades, key=f"review.grade.{key}")
            forms.kept(st.text_input)(
                "Note",
                key=f"review.note.{key}",
                placeholder="Why? (optional)",
                max_chars=MAX_NOTE_LENGTH,
                label_visibility="collapsed",
            )
            save = partial(_save, overview.name, case, key)
            with st.container(horizontal=True):
                st.button(
                    "Save", f"review.save.{key}", type="primary", on_click=partial(save, take_back=False)
                )
                if case.ruling:
                    st.button("Take back", f"review.back.{key}", on_click=partial(save, take_back=True))
            if failure:
                literal.error(failure)


def _save(name: str, case: PairToReview, key: str, *, take_back: bool) -> None:
    review, state = session.workbench().review, st.session_state
    by, grade = state[_BY].strip() or ADJUDICATOR, state[f"review.grade.{key}"]
    try:
        if take_back:
            review.reopen(name, case.query_id, case.doc_id, by=by)
            st.toast("Taken back.")
        elif grade is None:
            state[_FAILURE] = key, "Choose a grade first."
        else:
            note = state[f"review.note.{key}"]
            review.adjudicate(
                name, case.query_id, case.doc_id, grade, by=by, note=note, text_hash=case.text_hash
            )
            st.toast(f"Saved grade {grade:d}.")
    except ERRORS as error:
        state[_FAILURE] = key, messages.for_page(error.message)
