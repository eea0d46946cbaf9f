"""Capturing a new comparison's runs from a search engine."""

import time
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from judging import InputError, ReadOptions
from judging.core.grids import combinations, grid_assignment
from judging.errors import counted
from judging.shell import command_line
from judging.ui import columns, literal, memo, messages, parts, session, uploads
from judging.ui.compare.engine_fields import Setup
from judging.workflows.baselines.summary import Captured
from judging.workflows.comparisons import Stored
from judging.workflows.files import Schema

_PROGRESS_SECONDS = 0.2


@dataclass
class _Attempt:
    """The capture of one setup. An interrupted one goes on from its folder."""

    folder: Path
    captured: Captured | None = None


def is_chosen(key: str) -> bool:
    ways = ("Files", "A search engine")
    return st.radio("The runs come from", ways, key=f"{key}.source", horizontal=True) == ways[1]


def capture(setup: Setup | None, queries: Path | Stored | None, schema: Schema) -> list[Path]:
    """The run folders, once this very setup has been captured."""
    if setup is None:
        return []
    with messages.showing_errors():
        names = list(combinations(list(setup.keys.get("variants", [""])), setup.grid))
        _offer_file(setup)
        if len(names) < 2:
            literal.notice(
                "A comparison needs two configurations. Give a setting several values, or add a variant."
            )
        elif queries is None:
            literal.notice(f"Give the queries, to capture them with {len(names)} configurations.")
        else:
            options = columns.options_for(queries) if isinstance(queries, Path) else ReadOptions()
            # How patiently the engine is asked can change without losing the answers so far.
            asked = ({**setup.keys, "timeout": None}, setup.grid, setup.k, queries, options)
            attempt = memo.remembered("capture", asked, lambda: _Attempt(uploads.new_folder("runs")))
            if attempt.captured is None and st.button(f"Capture {len(names)} configurations", type="primary"):
                try:
                    attempt.captured = _run(setup, queries, options, attempt.folder)
                except InputError as error:
                    if not isinstance(queries, Path) or error.source != str(queries):
                        raise
                    columns.explain(error, queries, schema, options)
                    return []
                st.rerun()
            if captured := attempt.captured:
                literal.success(
                    f"Captured {counted(captured.runs[0].queries, 'query', 'queries')} with {len(names)} "
                    f"configurations. The baseline is {names[0]}."
                )
                messages.warn(captured.warnings)
                return [run.folder for run in captured.runs]
    return []


def _run(setup: Setup, queries: Path | Stored, options: ReadOptions, folder: Path) -> Captured:
    workbench, status, shown_at = session.workbench(), st.empty(), 0.0

    def progress(step: str, share: float | None) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > _PROGRESS_SECONDS:
            shown_at = time.monotonic()
            status.html(parts.markup("progress", uploads.without_folders(step), share))

    try:
        return workbench.baselines.capture_runs(
            workbench.comparisons.stored_queries(queries.name) if isinstance(queries, Stored) else queries,
            folder,
            engine=setup.keys,
            grid=setup.grid,
            k=setup.k,
            concurrency=setup.concurrency,
            rate=setup.rate,
            replace=True,
            options=options,
            progress=progress,
        )
    finally:
        status.empty()


def _offer_file(setup: Setup) -> None:
    text = session.workbench().baselines.engine_file(setup.keys)
    grid = (("--grid", grid_assignment(name, values)) for name, values in setup.grid.items())
    command = ["diffset", "capture", "--engine", "engine.yaml", *(word for pair in grid for word in pair)]
    command += ["-k", str(setup.k)] if setup.k else []
    command += ["--rate", f"{setup.rate:g}"] if setup.rate else []
    with st.expander("Do the same from a script, or in CI"):
        st.download_button("Download engine.yaml", text, "engine.yaml", on_click="ignore")
        st.code(command_line([*command, "--queries", "queries.csv", "-o", "runs"]), "sh", wrap_lines=True)
