"""Having a model write queries from an uploaded corpus, and striking out or rewording them."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from judging import ERRORS
from judging.errors import counted
from judging.files import DOCUMENTS
from judging.queries import GeneratedQueries
from judging.queries.api import MAX_GENERATED
from judging.ui import columns, forms, jobs, literal, memo, messages, session, uploads

_FILE_NAME = "written-queries.csv"
_PLAN, _JOB, _LIST = "generate.plan", "generate.job", "generate.list"


@dataclass
class _List:
    done: GeneratedQueries
    # As the user has left them.
    rows: list[dict[str, Any]] | None = None


def show() -> None:
    st.caption(
        "With no search log yet, a model can write keyword searches, questions and paraphrases from passages "
        "across your documents. Every answer that rests on them says that they are model-written."
    )
    job, listed = jobs.latest(_JOB), forms.recall(_LIST)
    if job and job.result and (listed is None or listed.done is not job.result):
        forms.keep(_LIST, listed := _List(job.result))
    with messages.showing_errors():
        given = _choices()
        if not jobs.is_running(_JOB) and given and not (job and job.result and job.asked == given):
            _offer(given, job, replaces=listed is not None)
    if listed:
        _review(listed)


def _choices() -> dict[str, Any] | None:
    left, right = st.columns(2)
    with left.container(key="field-corpus"):
        corpus = uploads.one(
            "Corpus", "generate.corpus", help="An id and a text for each document. It is not stored."
        )
    examples = forms.kept(right.text_area)(
        "Real queries, if you have any",
        key="generate.examples",
        help="One on each line. The model takes their tone.",
    )
    address, model, size, seed = st.columns([3, 2, 1, 1])
    given: dict[str, Any] = {
        "url": forms.kept(address.text_input)(
            "Server URL",
            key="generate.url",
            placeholder="http://localhost:11434/v1",
            help="Any OpenAI-compatible server.",
        ).strip(),
        "model": forms.kept(model.text_input)("Model", key="generate.model").strip(),
        "n": forms.kept(size.number_input)("Queries to write", 1, MAX_GENERATED, 150, key="generate.n"),
        "seed": forms.kept(seed.number_input)(
            "Seed", value=0, key="generate.seed", help="The same seed draws the same passages."
        ),
        "examples": examples.splitlines(),
    }
    st.caption(
        "The key in `DIFFSET_MODEL_KEY` is sent to this server."
        if session.workbench().pregrading.has_key()
        else "If the server needs a key, start the app with it in `DIFFSET_MODEL_KEY`."
    )
    if corpus and given["url"] and given["model"]:
        return {"corpus": corpus, "options": columns.options_for(corpus), **given}
    return None


def _offer(given: dict[str, Any], last: jobs.Job | None, *, replaces: bool) -> None:
    """Shows what would be sent, and where, before the button that sends it."""
    queries = session.workbench().queries

    def count() -> GeneratedQueries | Exception:
        try:
            with st.spinner("Drawing the passages"):
                return queries.generate(**given, dry_run=True)
        except ERRORS as error:
            return error.with_traceback(None)

    plan = memo.remembered(_PLAN, (given, last), count)
    if isinstance(plan, Exception):
        columns.explain(plan, given["corpus"], DOCUMENTS, given["options"])
        return
    columns.offer_change(given["corpus"], DOCUMENTS, given["options"])
    literal.notice(f"{plan.summary} {plan.destination * bool(plan.requests)}")
    messages.warn(plan.warnings)
    if plan.example:
        with st.expander("The first prompt"):
            st.code(plan.example, language=None, wrap_lines=True)
    if replaces:
        st.caption("This replaces the list below. Download that first if you have worked on it.")
    if st.button(f"Write {counted(given['n'], 'query', 'queries')}", type="primary"):
        jobs.start(_JOB, given, lambda progress: queries.generate(**given, progress=progress))
    if last and last.asked == given:
        last.tell_failure("Stopped. What had arrived is kept, and is not asked for again.")


def _review(listed: _List) -> None:
    done = listed.done
    literal.success(done.summary)
    messages.warn(done.warnings)
    st.dataframe(done.table(), hide_index=True)
    st.caption(
        "Untick what nobody would ask, and double-click a query to reword it. A query's passage is no grade."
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
    # The editor's edits are laid over the rows that it started from, so those stay for as long as it is drawn.
    key = f"{_LIST}.{id(done)}"
    if key not in st.session_state:
        st.session_state[f"{_LIST}.start"] = listed.rows or rows
    edited = st.data_editor(
        st.session_state[f"{_LIST}.start"],
        key=key,
        on_change=lambda: st.session_state.update({f"{_LIST}.edited": True}),
        hide_index=True,
        disabled=["Stratum", "Source", "Passage"],
        column_config={name: st.column_config.TextColumn(width="large") for name in ("Query", "Passage")},
    )
    if st.session_state.pop(f"{_LIST}.edited", False):
        listed.rows = edited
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
