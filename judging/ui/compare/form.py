"""A new comparison: its files, how they were read, its settings and its workload. Only the last button stores."""

import time
from contextlib import suppress
from pathlib import Path

import streamlit as st

from judging import ERRORS, InputError, WorkspaceError
from judging.comparisons import Workload
from judging.comparisons.drafts import Draft
from judging.errors import JudgingError, counted
from judging.evaluation.names import MAX_NAME_LENGTH
from judging.evaluation.scale import Scale
from judging.evaluation.settings import IDS, OFF, TEXTS, Changes, Settings
from judging.files import MAX_UPLOAD_MB
from judging.ui import columns, flash, forms, literal, memo, messages, parts, session, spelling, uploads
from judging.ui.compare import inputs, preview, settings
from judging.ui.compare.inputs import Inputs, field_of

_FORM = "compare.new"
# None for the list of comparisons, which is where saving leads.
OPEN_TAB = "compare.open_tab"
_PROGRESS_SECONDS = 0.2


def show() -> None:
    spelling.speak_for("new")
    key = forms.current(_FORM)
    st.subheader("Runs and texts", anchor=False)
    st.caption(
        f"TREC, CSV, TSV, JSON, JSON Lines, Parquet or xlsx, up to {MAX_UPLOAD_MB:,} MB each. "
        "Only the runs are required, or an engine and its queries."
    )
    # A refusal stands right under the uploads, where it is seen without scrolling.
    fields = st.container()
    given = inputs.gather(key, fields)
    readings = st.container()

    st.subheader("Settings", anchor=False)
    first, second, third = st.columns([2, 2, 1])
    name = forms.kept(first.text_input)(
        "Name", key=f"{key}.name", max_chars=MAX_NAME_LENGTH, placeholder="baseline-vs-candidate"
    )
    version = forms.kept(second.text_input)(
        "Version name",
        key=f"{key}.version",
        max_chars=MAX_NAME_LENGTH,
        placeholder="The next free number",
        help="The new grades are kept apart from the base qrels, as a version such as qrels-v5-diffonly.",
    )
    depth = forms.kept(third.number_input)(
        "Depth", value=Settings().depth, key=f"{key}.depth", help="How many top results to compare."
    )
    # Left alone, the tick asks for nothing, so weights count if there are any.
    usual = Settings.at_depth(depth).changed({"weighted": True})
    repeated, carried = st.session_state.get(f"{key}.repeats", (None, {}))
    if repeated and session.has_comparison(repeated):
        usual = st.session_state[f"{key}.stored"]
    start = usual
    with suppress(JudgingError):
        start = usual.changed(carried)
    shown = f"{key}.{repeated or ''}"
    chosen = settings.scope(start, shown) | settings.others(start, shown, is_new=not repeated)
    changes = settings.differing(usual, chosen)

    st.subheader("Workload", anchor=False)
    ending = st.empty()
    if given is None:
        ending.caption("Give two runs to see how they differ, and how much there is to grade.")
        return
    # A repeat shows as one only once its files are read, and their grades may be the labels of its scale.
    name = name.strip()
    own = session.workbench().comparisons.settings(name) if name and session.has_comparison(name) else usual
    with suppress(JudgingError):
        scale = changes.get("scale", own.scale)
        given = given.graded_in((Scale.parse(scale) if isinstance(scale, str) else scale).words)
    with readings:
        # Another choice of files starts from its first run again.
        baseline_key = f"{key}.baseline_run.{hash(tuple(given.given.values()))}"
        draft = _read(given, depth, forms.recall(baseline_key))
    if isinstance(draft, Exception):
        with fields:
            _explain(draft, given)
        ending.caption("One of the files needs your attention, above. Nothing has been stored.")
        return
    with readings:
        st.subheader("How they were read", anchor=False)
        if len(draft.runs.runs) > 2 or "candidate" not in given.given:
            names = sorted(run.name for run in draft.runs.runs)
            forms.kept(st.selectbox)(
                "Baseline", names, None, key=baseline_key, placeholder="The first run", width=400
            )
        told = preview.show(draft, given)
    with ending.container(), messages.showing_errors():
        _offer(draft, name or None, version.strip() or None, changes, key, told)


def _read(given: Inputs, depth: int, baseline_run: str | None) -> Draft | Exception:
    status = st.empty()
    shown_at = 0.0

    def progress(step: str, share: float | None) -> None:
        nonlocal shown_at
        if share is None or time.monotonic() - shown_at > _PROGRESS_SECONDS:
            shown_at = time.monotonic()
            status.html(parts.markup("progress", step, share))

    def read() -> Draft | Exception:
        progress("Reading the files", None)
        try:
            draft = session.workbench().comparisons.read(
                given.sources(baseline_run),
                depth=depth,
                keep_depth=given.keep_depth,
                allow_other_run=given.allow_other_run,
                progress=progress,
            )
        except WorkspaceError:
            raise
        except ERRORS as error:
            return error.with_traceback(None)
        # Caveats are stored, and would name a temporary folder for ever.
        return draft.of_uploads(uploads.without_folders)

    outcome = memo.remembered("draft", (given, depth, baseline_run), read)
    status.empty()
    return outcome


def _explain(error: Exception, given: Inputs) -> None:
    uploaded = {
        role: source for role, source in given.given.items() if isinstance(source, Path) and source.is_file()
    }
    faulty = error.source if isinstance(error, InputError) else None
    at_fault = next((role for role, path in uploaded.items() if str(path) == faulty), None)
    with st.container(border=True, key="attention"):
        if at_fault:
            literal.heading(field_of(at_fault).label, level=4)
            columns.explain(error, uploaded[at_fault], field_of(at_fault).schema, given.options[at_fault])
        else:
            literal.error(messages.for_page(getattr(error, "message", str(error))))
            # Files that do not fit together may have had the wrong column taken for an id.
            for role, path in uploaded.items():
                field = field_of(role)
                columns.offer_change(
                    path, field.schema, given.options[role], f"Change columns: {field.label}"
                )


def _offer(
    draft: Draft, name: str | None, version: str | None, changes: Changes, key: str, told: set[str]
) -> None:
    comparisons = session.workbench().comparisons

    def foresee() -> Workload:
        found = comparisons.preview(draft, name=name, version=version, **changes)
        if not found.reused or session.has_comparison(found.name):
            return found
        # Without the pool at first, so as to show what it spares.
        return comparisons.preview(draft, name=name, version=version, **changes | Changes(pool=OFF))

    workload = memo.remembered("workload", (draft, name, version, changes, memo.revisions()), foresee)
    parts.draw("workload", workload)
    messages.warn(dict.fromkeys(one for one in workload.warnings if one not in told))
    repeats = workload.name if session.has_comparison(workload.name) else None
    if repeats != st.session_state.get(f"{key}.repeats", (None,))[0]:
        # The fields start again from that comparison's own settings, with the changes made so far.
        st.session_state[f"{key}.repeats"] = repeats, changes
        st.session_state[f"{key}.stored"] = repeats and comparisons.settings(repeats)
        st.rerun()
    if repeats:
        literal.notice(
            f"This repeats {workload.name}. It keeps its grades, takes up new texts, and shows its settings above."
        )
    changes = changes | _use_of_pool(workload, key)
    if st.button("Update comparison" if repeats else "Create comparison", type="primary"):
        with st.spinner("Storing the comparison"):
            saved = comparisons.save(draft, name=name, version=version, **changes)
        forms.empty(_FORM)
        forms.keep(OPEN_TAB, None)
        memo.forget("draft")
        memo.forget("workload")
        session.choose_comparison(saved.name)
        news = [one for one in saved.warnings if one not in (*workload.warnings, *told)]
        flash.rerun_with(f"{saved.name} is ready, with {counted(saved.queued, 'pair')} to grade.", news)


def _use_of_pool(workload: Workload, key: str) -> Changes:
    by_text = workload.reusable - workload.reusable_by_id
    changes: Changes = {}
    if by_text:
        wanted = forms.kept(st.checkbox)(
            f"Reuse {counted(by_text, 'grade')} that earlier comparisons gave for the same query and "
            f"text, leaving {workload.queued - by_text:,} to grade",
            value=True,
            key=f"{key}.reuse",
        )
        changes["pool"] = TEXTS if wanted else OFF
    if (
        workload.reusable_by_id
        and changes.get("pool") != OFF
        and forms.kept(st.checkbox)(
            f"Reuse {counted(workload.reusable_by_id, 'grade')} whose text is missing, going by the ids alone",
            key=f"{key}.reuse_ids",
            help="Right only if the ids still stand for the same queries and documents.",
        )
    ):
        changes["pool"] = IDS
    return changes
