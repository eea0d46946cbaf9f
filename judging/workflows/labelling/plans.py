"""The order of the queue, worked out again in the background as grades arrive."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from judging.core import priority
from judging.core.answer import margin_holds
from judging.core.backlog import by_query
from judging.core.diffset import Pair
from judging.core.settling import Outlook
from judging.errors import JudgingError
from judging.state.comparison import State, load_state
from judging.state.log import Log
from storage.errors import StorageError
from storage.repositories.comparisons import ComparisonRecord
from storage.workspace import Workspace

_GRADES_BETWEEN_PLANS = 10
_SECONDS_BETWEEN_PLANS = 5
# Planning rests this many times as long as it ran, so that saving keeps the processor.
_REST = 19


@dataclass(frozen=True)
class Plan:
    record: ComparisonRecord
    position: int
    # Each holds pairs of one query.
    groups: Sequence[Sequence[Pair]]
    may_stop: bool
    made_at: float
    took: float

    def is_due(self, position: int) -> bool:
        age = time.monotonic() - self.made_at
        behind = abs(position - self.position)
        stale = behind >= _GRADES_BETWEEN_PLANS or (behind > 0 and age > _SECONDS_BETWEEN_PLANS)
        return stale and age > _REST * self.took


def in_order(state: State) -> list[Pair]:
    # Seeded by content, so that the same inputs and grades give the same queue in any workspace.
    seed = state.record.provenance["identity"]
    return priority.order(state.evidence(), state.queued(), state.settings.main_measure, seed=seed)


class Planner:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._plans: dict[str, Plan] = {}
        self._planning = threading.Lock()
        # Always the same thread: the allocator keeps each thread's peak memory for that thread.
        self._background = ThreadPoolExecutor(1)

    def ready(self, log: Log) -> Plan | None:
        """The latest plan, while a newer one is made if it is due. None at first, and after settings change."""
        plan = self._plans.get(log.record.uid)
        if plan is None or plan.record != log.record:
            return None
        if plan.is_due(log.position) and self._planning.acquire(blocking=False):
            # Asking for the result logs an unexpected failure, which the executor would keep to itself.
            self._background.submit(self._plan_in_background, log.record.name).add_done_callback(
                Future.result
            )
        return plan

    def prepare(self, record: ComparisonRecord) -> None:
        """Makes the first plan, unless another labeller's request has just made it."""
        with self._planning:
            plan = self._plans.get(record.uid)
            if plan is None or plan.record != record:
                self._plan(record.name)

    def wait(self) -> None:
        """Returns once no plan is being made."""
        with self._planning:
            pass

    def _plan_in_background(self, name: str) -> None:
        try:
            # The old plan still serves, and the next save shows what is wrong with the workspace.
            with suppress(JudgingError, StorageError):
                self._plan(name)
        finally:
            self._planning.release()

    def _plan(self, name: str) -> None:
        started = time.thread_time()
        state = load_state(self._workspace, name)
        # Built here, so that the first hand-out does not build it while holding the database.
        _ = state.contents.pair_by_token
        groups = list(by_query(in_order(state)))
        may_stop = margin_holds(Outlook(state.evidence()), state.settings).holds is not None
        took = time.thread_time() - started
        plan = Plan(state.record, len(state.events), groups, may_stop, time.monotonic(), took)
        self._plans[state.record.uid] = plan
