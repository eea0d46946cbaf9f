"""Grading away from the app: the queue goes out as a workbook, and a file of grades comes back."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import streamlit as st

from judging import ERRORS, InputError
from judging.errors import counted
from judging.evaluation.names import MAX_NAME_LENGTH
from judging.files import QRELS
from judging.judgments.labelling.files import Conflict, Recorded
from judging.ui import columns, flash, forms, literal, memo, messages, session, uploads

_FORM = "offline.file"
_REFUSAL = "offline.refusal"
_CONFLICTS = "offline.conflicts"


def show(comparison: str) -> None:
    out, back = st.columns(2, border=True)
    with out, messages.showing_errors():
        _send_out(comparison)
    with back, messages.showing_errors():
        _take_back(comparison)


def _send_out(comparison: str) -> None:
    workbench = session.workbench()
    st.subheader("Send the queue out", anchor=False)
    st.caption(
        "A workbook with each query and document, the most telling first, and a grade column to fill in."
    )
    revision = workbench.reports.revision(comparison)
    workload = memo.remembered(
        "queued", revision, lambda: workbench.comparisons.workload(comparison, offer_reuse=False)
    )
    if not workload.queued:
        literal.text("Nothing is left to grade.")
        return
    limit = forms.kept(st.number_input)(
        "How many pairs",
        1,
        value=None,
        step=50,
        key="offline.limit",
        placeholder=f"All {workload.queued:,}",
        width=200,
    )

    def workbook() -> bytes:
        with TemporaryDirectory(prefix="diffset-queue-") as folder:
            path = Path(folder, "queue.xlsx")
            workbench.labelling.queue(comparison, limit).write(path)
            return path.read_bytes()

    name = f"{workload.version}.queue.xlsx"
    st.download_button("Download the queue", workbook, name, icon=":material/download:", on_click="ignore")


def _take_back(comparison: str) -> None:
    st.subheader("Bring grades back", anchor=False)
    st.caption("That workbook, or qrels in any format. All of its grades are saved, or none.")
    key = forms.current(_FORM)
    paths = uploads.several(
        "File of grades", f"{key}.grades", accept_multiple_files=False, label_visibility="collapsed"
    )
    labeller = forms.kept(st.text_input)("Who graded it", max_chars=MAX_NAME_LENGTH, key=f"{key}.labeller")
    model = forms.kept(st.checkbox)(
        "A model gave these grades",
        key=f"{key}.model",
        help="They are kept apart, and count only if you say so.",
    )
    ignore_extra = forms.kept(st.checkbox)(
        "Leave out other pairs",
        key=f"{key}.ignore_extra",
        help="Without this, a row that is not this comparison's refuses the file.",
    )

    def record(*, dry_run: bool = False) -> Recorded:
        return session.workbench().labelling.record(
            comparison,
            paths[0],
            labeller=labeller,
            model=model,
            ignore_extra=ignore_extra,
            dry_run=dry_run,
            options=columns.options_for(paths[0]),
        )

    label = "Save grades"
    if paths and labeller:
        given = paths, labeller, model, ignore_extra, columns.options_for(paths[0])
        revision = session.workbench().reports.revision(comparison)
        # A file that is refused is explained once the button is pressed.
        with suppress(*ERRORS):
            ahead = memo.remembered("offline.ahead", (given, revision), lambda: record(dry_run=True))
            if ahead.changed:
                literal.warning(
                    f"This file would change {counted(ahead.changed, 'grade')} that {labeller} gave before: "
                    f"{ahead.changes}. If someone else graded it, give their name."
                )
                # Another label is another button, so a click that came before this warning does nothing.
                label = f"Save, and change {counted(ahead.changed, 'grade')}"
            else:
                literal.caption(f"This file would add {counted(ahead.saved, 'grade')}, and change none.")
    pressed = st.button(label, type="primary", disabled=not paths)
    _decide_conflicts(comparison)
    if not paths:
        return
    options = columns.options_for(paths[0])
    if pressed:
        try:
            recorded = record()
        except InputError as error:
            st.session_state[_REFUSAL] = comparison, paths, error.with_traceback(None)
        else:
            forms.empty(_FORM)
            forms.keep(_CONFLICTS, (comparison, labeller, recorded.conflicts))
            flash.rerun_with(recorded.summary, recorded.warnings)
    # The refusal stays up while columns are being chosen.
    refusal = st.session_state.get(_REFUSAL)
    if refusal and refusal[:2] == (comparison, paths):
        columns.explain(refusal[2], paths[0], QRELS, options)


def _decide_conflicts(comparison: str) -> None:
    of, labeller, conflicts = forms.recall(_CONFLICTS) or ("", "", ())
    if of != comparison or not conflicts:
        return
    literal.text("These rows differ from answers that may be newer. Tick those that the file has right.")
    rows = [
        {
            "Take": False,
            "Query": one.query or one.query_id,
            "Document": one.doc_id,
            "Kept": one.kept,
            "In the file": one.in_file,
        }
        for one in conflicts
    ]
    ticked = st.data_editor(rows, disabled=list(rows[0])[1:], hide_index=True)
    with st.container(horizontal=True):
        chosen = [one for one, row in zip(conflicts, ticked, strict=True) if row["Take"]]
        if st.button("Take the ticked grades" if chosen else "Keep the newer grades"):
            _take(comparison, labeller, chosen)
        if st.button("Take all of the file's grades"):
            _take(comparison, labeller, conflicts)


def _take(comparison: str, labeller: str, conflicts: Sequence[Conflict]) -> None:
    taken, warnings = 0, tuple[str, ...]()
    if conflicts:
        names = "query_id", "doc_id", "note", "text_hash", "query_hash"
        rows = [{name: getattr(one, name) for name in names} | {"grade": one.in_file} for one in conflicts]
        recorded = session.workbench().labelling.record(
            comparison, pd.DataFrame(rows), labeller=labeller, overwrite=True
        )
        taken, warnings = recorded.changed, recorded.warnings
    forms.keep(_CONFLICTS, None)
    flash.rerun_with(f"Took {counted(taken, 'grade')} from the file.", warnings)
