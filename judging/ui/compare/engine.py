"""Capturing a new comparison's runs from a search engine."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from judging import InputError, ReadOptions
from judging.capture.grids import combinations, grid_assignment
from judging.capture.summary import Captured
from judging.comparisons import Stored
from judging.errors import counted
from judging.files import Schema
from judging.shell import command_line
from judging.ui import columns, forms, jobs, literal, messages, session, uploads
from judging.ui.compare.engine_fields import Setup
from judging.ui.spelling import for_engine_form


def is_chosen(key: str) -> bool:
    ways = ("Files", "A search engine")
    way = forms.kept(st.radio)("The runs come from", ways, key=f"{key}.source", horizontal=True)
    if not (chosen := way == ways[1]):
        _stop(key)
    return chosen


def _stop(key: str) -> None:
    """Ends any capture that still runs, since its setup is no longer on the page. Its answers so far stay."""
    if job := jobs.unfinished(f"{key}.capture"):
        job.stopping.set()
        literal.warning("The capture was stopped, because the engine's setup or the queries changed.")


def capture(key: str, setup: Setup | None, queries: Path | Stored | None, schema: Schema) -> list[Path]:
    """The run folders, once this very setup has been captured."""
    with messages.showing_errors(for_engine_form):
        if setup is not None:
            names = list(combinations(list(setup.keys.get("variants", [""])), setup.grid))
            _offer_file(setup)
            if len(names) < 2:
                literal.notice(
                    "A comparison needs two configurations. Give a setting several values, or add a variant."
                )
            elif queries is None:
                literal.notice(f"Give the queries, to capture them with {len(names)} configurations.")
            else:
                return _captured(key, setup, names, queries, schema)
    _stop(key)
    return []


def _captured(key: str, setup: Setup, names: list[str], queries: Path | Stored, schema: Schema) -> list[Path]:
    options = columns.options_for(queries) if isinstance(queries, Path) else ReadOptions()
    # The same file given again has another path.
    which = hash(queries.read_bytes()) if isinstance(queries, Path) else queries
    # How patiently the engine is asked can change without losing the answers so far.
    asked = ({**setup.keys, "timeout": None}, setup.grid, setup.k, which, options)
    slot = f"{key}.capture"
    if (job := jobs.latest(slot)) is None or job.asked != asked:
        _stop(key)
        job = None
    elif jobs.is_running(slot, "Stop the capture"):
        return []
    elif captured := job.result:
        literal.success(
            f"Captured {counted(captured.runs[0].queries, 'query', 'queries')} with {len(names)} "
            f"configurations. The baseline is {names[0]}."
        )
        messages.warn(map(for_engine_form, captured.warnings))
        return [run.folder for run in captured.runs]
    if st.button(f"Capture {len(names)} configurations", type="primary"):
        # One that failed or was stopped goes on from its folder.
        runs = (job and job.folder) or uploads.temporary("capture", "runs")
        capturing = _capturing(setup, queries, options)
        jobs.start(slot, asked, lambda progress: capturing(runs.path, progress=progress), runs)
    error = job and job.error
    if isinstance(error, InputError) and isinstance(queries, Path) and error.source == str(queries):
        columns.explain(error, queries, schema, options)
    elif job:
        job.tell_failure("The capture was stopped. It goes on from there when you start it again.")
    return []


def _capturing(setup: Setup, queries: Path | Stored, options: ReadOptions) -> Callable[..., Captured]:
    workbench = session.workbench()
    return partial(
        workbench.baselines.capture_runs,
        workbench.comparisons.stored_queries(queries.name) if isinstance(queries, Stored) else queries,
        engine=setup.keys,
        grid=setup.grid,
        k=setup.k,
        concurrency=setup.concurrency,
        rate=setup.rate,
        replace=True,
        options=options,
    )


def _offer_file(setup: Setup) -> None:
    text = session.workbench().baselines.engine_file(setup.keys)
    grid = (("--grid", grid_assignment(name, values)) for name, values in setup.grid.items())
    command = ["diffset", "capture", "--engine", "engine.yaml", *(word for pair in grid for word in pair)]
    command += ["-k", str(setup.k)] if setup.k else []
    command += ["--rate", f"{setup.rate:g}"] if setup.rate else []
    with st.expander("Do the same from a script, or in CI"):
        st.download_button("Download engine.yaml", text, "engine.yaml", on_click="ignore")
        st.code(command_line([*command, "--queries", "queries.csv", "-o", "runs"]), "sh", wrap_lines=True)
