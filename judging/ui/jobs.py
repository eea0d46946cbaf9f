"""Long work that a button starts. It has a thread of its own, since any edit or click starts the page's again."""

import threading
from collections.abc import Callable
from typing import Any, NoReturn

import streamlit as st

from judging import Progress
from judging.ui import forms, literal, parts
from judging.ui.spelling import for_page
from judging.ui.uploads import Temporary

_PROGRESS_SECONDS = 0.5
_SEEN_RUNNING = "jobs.seen_running"


class _Stopped(BaseException):
    """Like Ctrl-C, it passes whatever handles the work's own failures."""


class Job:
    def __init__(self, asked: object, work: Callable[[Progress], Any], folder: Temporary | None) -> None:
        self.asked, self.folder = asked, folder
        self.result: Any = None
        self.error: BaseException | None = None
        self.step: tuple[str, float | None] = "Starting", None
        self.ended, self.stopping = threading.Event(), threading.Event()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self.result = work(self._note)
        except (Exception, _Stopped) as error:  # Raised again in the page's thread.
            self.error = error
        finally:
            self.ended.set()

    def _note(self, step: str, share: float | None) -> None:
        if self.stopping.is_set():
            raise _Stopped
        self.step = step, share

    def tell_failure(self, if_stopped: str = "Stopped.") -> None:
        if isinstance(self.error, _Stopped):
            literal.notice(if_stopped)
        elif self.error:
            raise self.error


def start(
    slot: str, asked: object, work: Callable[[Progress], Any], folder: Temporary | None = None
) -> NoReturn:
    """A slot holds one job, which outlasts a reload, with any `folder` that it writes into.

    `asked` is for telling whether the form still describes it.
    """
    forms.keep(slot, job := Job(asked, work, folder))
    job.ended.wait(_PROGRESS_SECONDS)
    st.rerun()


def look_again() -> None:
    """Before any page is drawn."""
    st.session_state[_SEEN_RUNNING] = set()


def latest(slot: str) -> Job | None:
    job: Job | None = forms.recall(slot)
    if job and not job.ended.is_set():
        st.session_state[_SEEN_RUNNING].add(job)
    return job


def unfinished(slot: str) -> Job | None:
    """One that ends while the page is drawn still counts, or the page would show neither progress nor result."""
    job = latest(slot)
    return job if job in st.session_state[_SEEN_RUNNING] else None


def is_running(slot: str, stop: str = "Stop") -> bool:
    """If so, it shows the progress and a button to stop, and the page runs again at the end."""
    if (job := unfinished(slot)) is None:
        return False
    with st.container():
        _follow(job)
        st.button(stop, key=f"{slot}.stop", on_click=job.stopping.set, disabled=job.stopping.is_set())
    return True


@st.fragment(run_every=_PROGRESS_SECONDS)
def _follow(job: Job) -> None:
    if job.ended.is_set():
        st.rerun()
    step, share = ("Stopping", None) if job.stopping.is_set() else job.step
    parts.draw("progress", for_page(step), share)
