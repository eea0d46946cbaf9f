"""The dialog that adds runs, queries or texts to a comparison, and drops a run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from judging import ERRORS, ReadOptions
from judging.comparisons import Stored, Summary, Workload
from judging.errors import counted
from judging.ui import columns, encodings, flash, forms, literal, messages, session, spelling, uploads
from judging.ui.compare import products
from judging.ui.compare.inputs import FIELDS
from judging.ui.vectors.fields import as_path

_FORM = "compare.changes"


@st.dialog("Add or drop", width="large")
def show(summary: Summary) -> None:
    spelling.speak_for("changes")
    key = f"{forms.current(_FORM)}.{summary.name.encode().hex()}.add"
    names = [run.name for run in summary.runs]
    literal.caption(f"{summary.name} compares {', '.join(names)}. Every grade that still holds is kept.")
    _add(summary.name, names, key)
    if len(names) > 2:
        st.divider()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            run = forms.kept(st.selectbox)(
                "Run to drop", names[1:], None, key=f"{key}.drop", placeholder="Choose a run"
            )
            dropped = st.button(
                "Drop the run", disabled=run is None, help="Its grades stay, and it can come back."
            )
        if run:
            drop = partial(session.workbench().comparisons.drop, summary.name, run)
            _change(drop, dropped, f"{key}.dropping", run, f"Dropped {run}.")


def _add(name: str, present: list[str], key: str) -> None:
    comparisons = session.workbench().comparisons
    left, middle, right = st.columns(3, border=True)
    with left:
        runs = _upload(
            "More runs", "runs", key, "A run with a name that is here brings results for new queries."
        )
        stored = [one for one in comparisons.stored_inputs()["run"] if one not in present]
        picked = forms.kept(st.multiselect)("Or stored runs", stored, key=f"{key}.stored") if stored else []
        folder = as_path(forms.kept(st.text_input)("Or a run folder on this machine", key=f"{key}.folder"))
    with middle:
        queries = _upload("More or corrected queries", "queries", key, "Ids and texts.")
    with right:
        docs = _upload("More or corrected documents", "docs", key, "Every other text stays as it is.")
    with st.expander("Fields and pictures", type="compact"):
        st.caption("The columns that were chosen before are read again.")
        chosen, pictures = products.choose(key, {path: columns.options_for(path) for path in docs})
    with st.expander("Chunks", type="compact"):
        own = _upload(
            "The new runs' own chunks", "chunks", key, "If they were chunked differently from the others."
        )
    keep_grades = forms.kept(st.checkbox)(
        "Keep the grades of changed texts",
        key=f"{key}.keep",
        help="For a typo that changes no meaning. Otherwise a pair whose text changes is graded again.",
    )
    # Several runs share one choice of columns: that made for the first. So do documents and chunks.
    given = {
        kind: paths[0]
        for kind, paths in (("runs", runs), ("queries", queries), ("docs", docs or own))
        if paths
    }
    options = {kind: columns.options_for(path) for kind, path in given.items()}
    for kind, path in given.items():
        field = FIELDS["candidate" if kind == "runs" else kind]
        columns.offer_change(path, field.schema, options[kind], f"Change columns: {kind}")
    options["docs"] = products.naming(options.get("docs", ReadOptions()), chosen)

    def add(confirm: Callable[[str], None]) -> Workload:
        return comparisons.add(
            name,
            *runs,
            *map(Stored, picked),
            *filter(None, [folder]),
            queries=given.get("queries"),
            docs=next(iter(docs), None),
            candidate_docs=next(iter(own), None),
            pictures=pictures,
            keep_grades=keep_grades,
            options_by_kind=options,
            confirm=confirm,
        )

    pressed = st.button("Add", type="primary", disabled=not (given or picked or folder))
    asked = runs, picked, folder, given, own, options, pictures, keep_grades
    if (error := _change(add, pressed, f"{key}.adding", asked, f"Added to {name}.")) or pressed:
        st.session_state[f"{key}.refused"] = error
    refused = st.session_state.get(f"{key}.refused")
    for kind, path in given.items():
        encodings.offer(path, refused if getattr(refused, "role", None) == kind else None)


def _upload(label: str, kind: str, key: str, hint: str) -> tuple[Path, ...]:
    with st.container(key=f"field-add-{kind}"):
        return uploads.several(label, f"{key}.add-{kind}", accept_multiple_files=kind == "runs", help=hint)


class _UnconfirmedError(Exception):
    pass


def _change(
    change: Callable[..., Workload], pressed: bool, key: str, asked: object, done: str
) -> Exception | None:
    """Closes the dialog, unless the change is refused, or would take grades out of the scores and so asks first."""
    warned_of, agreed = st.session_state.get(key, (None, ""))
    if warned_of != asked:
        agreed = ""
    if agreed:
        literal.warning(agreed)
    if not (st.button("Go ahead", key=f"{key}.agreed", type="primary") if agreed else pressed):
        return None

    def confirm(lapsing: str) -> None:
        if lapsing != agreed:
            st.session_state[key] = asked, lapsing
            raise _UnconfirmedError

    try:
        with st.spinner("Storing the comparison"):
            workload = change(confirm=confirm)
    except _UnconfirmedError:
        st.rerun(scope="fragment")
    except ERRORS as error:
        literal.error(messages.for_page(error.message))
        return error.with_traceback(None)
    forms.empty(_FORM)
    left = f"{counted(len(workload.runs), 'run')}, {counted(workload.queries, 'query', 'queries')}"
    flash.rerun_with(
        f"{done} It has {left}, and {counted(workload.queued, 'pair')} to grade.", workload.warnings
    )
    return None
