"""The form for a comparison of answers."""

from pathlib import Path

import streamlit as st

from judging import ReadOptions
from judging.errors import counted
from judging.evaluation.names import MAX_NAME_LENGTH
from judging.evaluation.settings import MAX_GUIDELINES_LENGTH
from judging.ui import encodings, forms, literal, main, memo, messages, session, spelling, uploads
from judging.ui.compare.form import OPEN_TAB

_FORM = "compare.answers"
_FILES = {
    "baseline": "The baseline's answers",
    "candidate": "The candidate's answers",
    "queries": "Questions (optional)",
    "docs": "Texts for passages that have only ids (optional)",
}
_COLUMNS = {"query_id": "Id", "text": "Question", "answer": "Answer", "passages": "Passages"}


def show() -> None:
    spelling.speak_for("answers")
    st.caption(
        "Give each system's answers as a table with query_id and answer, a Ragas set, a trace export, or a run "
        "folder's answers.jsonl. People then vote blind on the questions where the two differ."
    )
    key = forms.current(_FORM)
    files: dict[str, Path] = {}
    places = {}
    for (role, label), place in zip(_FILES.items(), [*st.columns(2), *st.columns(2)], strict=True):
        with place:
            if path := uploads.one(label, f"{key}.{role}-answers"):
                files[role], places[path] = path, place
    with st.expander("Columns with other names"):
        named = {
            role: forms.kept(place.text_input)(
                f"{label} column", key=f"{key}.column.{role}", placeholder="Found by its name"
            )
            for (role, label), place in zip(_COLUMNS.items(), st.columns(len(_COLUMNS)), strict=True)
        }
        st.caption("A nested field goes by its path, such as outputs.answer.")
    name = forms.kept(st.text_input)(
        "Name of the comparison", key=f"{key}.name", max_chars=MAX_NAME_LENGTH, width=480
    )
    guidelines = forms.kept(st.text_area)(
        "What makes an answer better (optional)", key=f"{key}.guidelines", max_chars=MAX_GUIDELINES_LENGTH
    )
    if not {"baseline", "candidate"} <= files.keys():
        return
    answers = session.workbench().answers
    columns = {role: column.strip() for role, column in named.items() if column.strip()}
    with messages.showing_errors(), encodings.offering(places) as chosen:
        options = ReadOptions(columns=columns, encodings=chosen)
        draft = memo.remembered(
            "answers",
            (files, options),
            lambda: answers.read(
                files["baseline"],
                files["candidate"],
                queries=files.get("queries"),
                docs=files.get("docs"),
                options=options,
            ),
        )
        messages.warn([*draft.remarks, *draft.caveats])
        differing = sum(draft.ballot(one) is not None for one in draft.queries)
        literal.text(f"The answers to {differing:,} of {counted(len(draft.queries), 'question')} differ.")
        if st.button("Compare the answers", type="primary"):
            workload = answers.save(draft, name=name.strip() or None, guidelines=guidelines or None)
            forms.empty(_FORM)
            forms.keep(OPEN_TAB, None)
            main.go_to("results", workload.name)
