"""Having a model write queries from an uploaded corpus, and striking out or rewording them."""

from typing import Any

import streamlit as st

from judging import ERRORS
from judging.errors import counted
from judging.files import DOCUMENTS
from judging.queries import GeneratedQueries
from judging.queries.api import MAX_GENERATED
from judging.ui import columns, literal, memo, messages, session, uploads

_FILE_NAME = "written-queries.csv"
_PLAN, _DONE, _RUNNING, _ROUND = "generate.plan", "generate.done", "generate.running", "generate.round"


def show() -> None:
    st.caption(
        "With no search log yet, a model can write keyword searches, questions and paraphrases from passages "
        "across your documents. Every answer that rests on them says that they are model-written."
    )
    if st.session_state.pop(_RUNNING, False):
        memo.forget(_PLAN)
        literal.notice("A click or an edit stopped the model's writing. What had arrived is kept.")
    with messages.showing_errors():
        if given := _choices():
            _offer(given)
    if done := st.session_state.get(_DONE):
        _review(done)


def _choices() -> dict[str, Any] | None:
    left, right = st.columns(2)
    with left.container(key="field-corpus"):
        upload = st.file_uploader("Corpus", help="An id and a text for each document. It is not stored.")
    examples = right.text_area(
        "Real queries, if you have any", help="One on each line. The model takes their tone."
    )
    address, model, size, seed = st.columns([3, 2, 1, 1])
    given: dict[str, Any] = {
        "url": address.text_input(
            "Server URL", placeholder="http://localhost:11434/v1", help="Any OpenAI-compatible server."
        ).strip(),
        "model": model.text_input("Model").strip(),
        "n": size.number_input("Queries to write", 1, MAX_GENERATED, 150),
        "seed": seed.number_input("Seed", value=0, help="The same seed draws the same passages."),
        "examples": examples.splitlines(),
    }
    st.caption(
        "The key in `DIFFSET_MODEL_KEY` is sent to this server."
        if session.workbench().pregrading.has_key()
        else "If the server needs a key, start the app with it in `DIFFSET_MODEL_KEY`."
    )
    for corpus in uploads.keep("corpus", [upload] if upload else []):
        if given["url"] and given["model"]:
            return {"corpus": corpus, "options": columns.options_for(corpus), **given}
    return None


def _offer(given: dict[str, Any]) -> None:
    """Shows what would be sent, and where, before the button that sends it."""
    queries = session.workbench().queries

    def count() -> GeneratedQueries | Exception:
        try:
            with st.spinner("Drawing the passages"):
                return queries.generate(**given, dry_run=True)
        except ERRORS as error:
            return error.with_traceback(None)

    plan = memo.remembered(_PLAN, given, count)
    if isinstance(plan, Exception):
        columns.explain(plan, given["corpus"], DOCUMENTS, given["options"])
        return
    columns.offer_change(given["corpus"], DOCUMENTS, given["options"])
    if _DONE in st.session_state and st.session_state[_ROUND][1] == given:
        return
    literal.notice(f"{plan.summary} {plan.destination * bool(plan.requests)}")
    messages.warn(plan.warnings)
    if plan.example:
        with st.expander("The first prompt"):
            st.code(plan.example, language=None, wrap_lines=True)
    if _DONE in st.session_state:
        st.caption("This replaces the list below. Download that first if you have worked on it.")
    place = st.empty()
    if not place.button(f"Write {counted(given['n'], 'query', 'queries')}", type="primary"):
        return
    # Any click runs the page again, and that ends the work at its next report.
    place.button("Stop", help="What has arrived is kept, and is not asked for again.")
    bar = st.progress(0.0, "Starting")

    def report(step: str, share: float | None) -> None:
        bar.progress(share or 0.0, step)

    st.session_state[_RUNNING] = True
    try:
        st.session_state[_DONE] = queries.generate(**given, progress=report)
    except ERRORS:
        del st.session_state[_RUNNING]
        raise
    finally:
        memo.forget(_PLAN)
        place.empty()
        bar.empty()
    del st.session_state[_RUNNING]
    # The number gives a new list an editor of its own, without the last one's edits.
    st.session_state[_ROUND] = st.session_state.get(_ROUND, [0])[0] + 1, given
    st.rerun()


def _review(done: GeneratedQueries) -> None:
    literal.success(done.summary)
    messages.warn(done.warnings)
    st.dataframe(done.table(), hide_index=True)
    st.caption(
        "Untick what nobody would ask, and double-click a query to reword it. Download the list before you leave "
        "this page. A query's passage is no grade."
    )
    rows = [
        {
            "Keep": True,
            "Query": one.text,
            "Stratum": one.stratum,
            "Source": one.source,
            "Passage": one.passage,
        }
        for one in done.queries
    ]
    edited = st.data_editor(
        rows,
        key=f"generate.list.{st.session_state[_ROUND][0]}",
        hide_index=True,
        disabled=["Stratum", "Source", "Passage"],
        column_config={name: st.column_config.TextColumn(width="large") for name in ("Query", "Passage")},
    )
    pairs = zip(done.queries, edited, strict=True)
    kept = done.reviewed({one.query_id: str(row["Query"] or "") for one, row in pairs if row["Keep"]})
    st.download_button(
        f"Download {counted(len(kept.queries), 'query', 'queries')}",
        kept.as_file(_FILE_NAME),
        _FILE_NAME,
        type="primary",
        on_click="ignore",
        disabled=not kept.queries,
    )
