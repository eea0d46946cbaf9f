"""The path fields and the buttons that the page's forms share."""

from collections.abc import Callable
from os.path import expanduser
from typing import Any, Literal

import streamlit as st

from judging.errors import JudgingError
from judging.ui import forms, jobs, literal

# By the name of the workflow's argument: label, example and help.
_PATHS = {
    "corpus": ("Corpus vectors", "corpus.npy", "A row for each document."),
    "queries": ("Query vectors", "queries.npy", "A row for each query, as wide as the corpus."),
    "qrels": ("Qrels", "qrels.tsv", "Grades, by row number unless id files are given."),
    "doc_ids": ("Document ids", "doc-ids.txt", "An id on each line. Without them, rows count from 0."),
    "query_ids": ("Query ids", "query-ids.txt", "An id on each line. Without them, rows count from 0."),
    "ranked": ("Index results", "ranked.npy", "What production returned: a line of rows for each query."),
    "baseline": ("Baseline audit", "audit.json", "An earlier audit, to list what has changed."),
    "thresholds": ("Thresholds", "thresholds.json", 'Warn, then fail, as in `{"hubness": [2, 4]}`.'),
    "tolerances": ("Tolerances", "tolerances.json", 'Allowed worsening, as in `{"hubness": 0.5}`.'),
    "docs": ("Document texts", "corpus.jsonl", "For grading the results that the fix changes."),
    "query_texts": ("Query texts", "queries.tsv", "For grading the results that the fix changes."),
}


def as_path(text: str) -> str | None:
    """Quotes come with a path that was copied from a file manager."""
    return expanduser(text.strip().strip('"')) or None  # noqa: PTH111 (a final slash has to stay)


def paths(form: str, *names: str) -> dict[str, Any]:
    """A line of path fields. An empty one gives None."""
    given = {}
    for column, name in zip(st.columns(len(names)), names, strict=True):
        label, example, explanation = _PATHS[name]
        text = forms.kept(column.text_input)(
            label,
            key=f"{form}.{name}",
            placeholder=f"path/to/{example}",
            help=explanation,
        )
        given[name] = as_path(text)
    return given


def require(given: dict[str, Any], *names: str) -> None:
    if missing := [_PATHS[name][0] for name in names if not given[name]]:
        raise JudgingError(f"Fill in {' and '.join(missing)}.")


def go_ahead(
    form: str, submitted: bool, out: str | None, would_replace: Callable[[str | None], bool]
) -> bool:
    """Whether to do a form's work now. `would_replace` raises for what may not be, and the rest is asked about."""
    asking = f"{form}.asking"
    if submitted:
        st.session_state.pop(asking, None)
        forms.keep(f"{form}.job", None)
        if not would_replace(out):
            return True
        st.session_state[asking] = out
    if out is None or st.session_state.get(asking) != out:
        return False
    question = st.empty()
    with question.container():
        literal.warning(f"{out} exists already. Replace it?")
        with st.container(horizontal=True):
            replace = st.button("Replace it", key=f"{form}.replace")
            keep = st.button("Keep it", key=f"{form}.keep", type="primary")
    if replace:
        # The fields may have changed since the question.
        would_replace(out)
    if replace or keep:
        del st.session_state[asking]
        question.empty()
    return replace


def pressed(form: str, label: str, *, primary: bool = True) -> bool:
    """The form's button, which gives way to the progress of its work."""
    kind: Literal["primary", "secondary"] = "primary" if primary else "secondary"
    return not jobs.is_running(f"{form}.job") and st.button(label, f"{form}.start", type=kind)


def outcome(form: str) -> Any:
    """What the form's last work gave, or None. It raises what that raised."""
    if (job := jobs.latest(f"{form}.job")) is None:
        return None
    job.tell_failure()
    return job.result
