"""Capturing a new comparison's runs from a search engine."""

import threading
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
from judging.ui import columns, forms, literal, messages, parts, session, uploads
from judging.ui.compare.engine_fields import Setup

_PROGRESS_SECONDS = 0.2
_ATTEMPT = "compare.capture"


class _StoppedError(Exception):
    pass


class _Attempt:
    """The capture of one setup. It has a thread of its own, since any edit starts the page's again.

    One that failed or was stopped goes on from its folder.
    """

    def __init__(self, asked: object) -> None:
        self.asked, self.folder = asked, uploads.new_folder("runs")
        self.captured: Captured | None = None
        self.error: Exception | None = None
        self.step: tuple[str, float | None] = "Starting", None
        self.ended, self.stopping = threading.Event(), threading.Event()
        self.ended.set()

    def start(self, capturing: Callable[..., Captured]) -> None:
        self.error, self.step = None, ("Starting", None)
        self.ended.clear()
        self.stopping.clear()
        threading.Thread(target=self._run, args=(capturing,), daemon=True).start()

    def _run(self, capturing: Callable[..., Captured]) -> None:
        try:
            self.captured = capturing(self.folder, progress=self._note)
        except Exception as error:  # Shown by the page's thread.
            self.error = error
        finally:
            self.ended.set()

    def _note(self, step: str, share: float | None) -> None:
        if self.stopping.is_set():
            raise _StoppedError
        self.step = step, share


def is_chosen(key: str) -> bool:
    ways = ("Files", "A search engine")
    way = forms.kept(st.radio)("The runs come from", ways, key=f"{key}.source", horizontal=True)
    if not (chosen := way == ways[1]):
        _stop()
    return chosen


def _stop() -> None:
    """Ends any capture that still runs, since its setup is no longer on the page."""
    if (attempt := st.session_state.get(_ATTEMPT)) and not attempt.ended.is_set():
        del st.session_state[_ATTEMPT]
        attempt.stopping.set()
        literal.warning("The capture was stopped, because the engine's setup or the queries changed.")


def capture(setup: Setup | None, queries: Path | Stored | None, schema: Schema) -> list[Path]:
    """The run folders, once this very setup has been captured."""
    with messages.showing_errors():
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
                return _captured(setup, names, queries, schema)
    _stop()
    return []


def _captured(setup: Setup, names: list[str], queries: Path | Stored, schema: Schema) -> list[Path]:
    options = columns.options_for(queries) if isinstance(queries, Path) else ReadOptions()
    # A visit to another page empties the uploads, and the same file given again has another path.
    which = hash(queries.read_bytes()) if isinstance(queries, Path) else queries
    # How patiently the engine is asked can change without losing the answers so far.
    asked = ({**setup.keys, "timeout": None}, setup.grid, setup.k, which, options)
    attempt: _Attempt | None = st.session_state.get(_ATTEMPT)
    if attempt is None or attempt.asked != asked:
        _stop()
        attempt = st.session_state[_ATTEMPT] = _Attempt(asked)
    if not attempt.ended.is_set():
        _follow(attempt)
    if captured := attempt.captured:
        literal.success(
            f"Captured {counted(captured.runs[0].queries, 'query', 'queries')} with {len(names)} "
            f"configurations. The baseline is {names[0]}."
        )
        messages.warn(captured.warnings)
        return [run.folder for run in captured.runs]
    if st.button(f"Capture {len(names)} configurations", type="primary"):
        attempt.start(_capturing(setup, queries, options))
        st.rerun()
    error = attempt.error
    if isinstance(error, _StoppedError):
        literal.notice("The capture was stopped. It goes on from there when you start it again.")
    elif isinstance(error, InputError) and isinstance(queries, Path) and error.source == str(queries):
        columns.explain(error, queries, schema, options)
    elif error:
        raise error
    return []


def _follow(attempt: _Attempt) -> None:
    """Shows the progress until the capture ends, or the page starts again."""
    status, button = st.empty(), st.empty()
    button.button("Stop the capture", on_click=attempt.stopping.set)
    while not attempt.ended.wait(_PROGRESS_SECONDS):
        step, share = attempt.step
        status.html(parts.markup("progress", uploads.without_folders(step), share))
    status.empty()
    button.empty()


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
