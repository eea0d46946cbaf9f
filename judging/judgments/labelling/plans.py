"""The order of the queue, worked out again in the background as grades arrive."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import filterfalse, islice

from judging.answers import rules
from judging.answers.tally import Tally
from judging.errors import JudgingError
from judging.evaluation.backlog import blind_order, by_query
from judging.evaluation.coverage import top_ranks_first
from judging.evaluation.diffset import AUTO, Pair
from judging.evaluation.grades import GRADE, SKIP, UNDO, Event
from judging.state.comparison import State, load_state
from judging.state.log import Log
from judging.state.pool import NOTHING, Drawn
from storage.errors import StorageError
from storage.workspace.folder import Workspace
from storage.workspace.repositories.comparisons import ComparisonRecord

_GRADES_BETWEEN_PLANS = 10
_SECONDS_BETWEEN_PLANS = 5
# Planning rests this many times as long as it ran, so that saving keeps the processor.
_REST = 19
# A labeller is kept waiting for a plan that takes this long, rather than be told on an old one that they may stop.
_QUICK_SECONDS = 0.4
# With more labellers than this at work, an answer after every grade would take longer than the grades do to arrive.
_FEW_LABELLERS = 2


@dataclass(frozen=True)
class Plan:
    record: ComparisonRecord
    position: int
    # Each holds pairs of one query.
    groups: Sequence[Sequence[Pair]]
    may_stop: bool | None
    made_at: float
    took: float
    beyond_scope: Set[Pair] = frozenset()
    # Where the log stood when `may_stop` and `beyond_scope` were last worked out, and its last event then.
    answered_at: tuple[int, str] = (0, "")
    drawn: Drawn = NOTHING

    def is_due(self, position: int) -> bool:
        age = time.monotonic() - self.made_at
        behind = abs(position - self.position)
        stale = behind >= _GRADES_BETWEEN_PLANS or (behind > 0 and age > _SECONDS_BETWEEN_PLANS)
        return stale and age > _REST * self.took

    def news(self, log: Log) -> list[Event] | None:
        """The labellers' answers since. None if anything else has happened, such as a withdrawal."""
        position, last_request = self.answered_at
        if log.position < position:
            return None
        found = list(islice(reversed(log.logged.values()), log.position - position + 1))
        if position and found.pop().request_id != last_request:
            return None
        if log.drawn is not self.drawn:
            if not self.drawn.pooled.keys() <= log.drawn.pooled.keys():
                return None
            found += [one.original for key, one in log.drawn.pooled.items() if key not in self.drawn.pooled]
        return found if all(event.kind in (GRADE, SKIP, UNDO) for event in found) else None

    def answering(self, state: State) -> "Plan":
        """The same order, with the answer as it stands now."""
        return replace(
            self,
            may_stop=rules.may_stop(state) if state.record.of_answers else state.answer.may_stop,
            beyond_scope=frozenset(state.beyond_scope),
            answered_at=(len(state.logged), state.logged[-1].request_id if state.logged else ""),
            drawn=state.drawn,
        )


def in_order(state: State) -> Iterator[Pair]:
    """The queue, planned only as far as it is read."""
    if state.record.of_answers:
        yield from Tally(state).queue
        return
    # Seeded by content, so that the same inputs and grades give the same queue in any workspace.
    seed = state.record.provenance.identity
    settings, queued = state.settings, state.queued()
    whole = {query_id: place for place, query_id in enumerate(dict.fromkeys(settings.whole_queries))}
    asked_for = blind_order(seed, (pair for pair in queued if pair[0] in whole))
    yield from sorted(asked_for, key=lambda pair: whole[pair[0]])
    rest = dict.fromkeys(pair for pair in queued if pair[0] not in whole)
    failing = top_ranks_first(state.evidence(), state.failures.ungraded) if settings.find_failures else []
    telling = [pair for pair in failing if pair in rest]
    yield from telling
    yield from state.question.in_turn(filterfalse(set(telling).__contains__, rest), seed=seed)


def _is_busy(log: Log) -> bool:
    since = time.time() - _SECONDS_BETWEEN_PLANS
    # A server that has fallen behind gets several grades at once from each.
    latest = islice(reversed(log.logged.values()), 10 * _GRADES_BETWEEN_PLANS)
    return len({event.labeller for event in latest if event.recorded_at > since}) > _FEW_LABELLERS


class Planner:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._plans: dict[str, Plan] = {}
        self._to_answer_again: set[str] = set()
        self._planning = threading.Lock()
        # Always the same thread: the allocator keeps each thread's peak memory for that thread.
        self._background = ThreadPoolExecutor(1)

    def ready(self, log: Log, hurried: bool = False) -> Plan | None:
        """The latest plan, while a newer one is made if it is due. None if one has to be prepared first.

        Where only the advice to stop has to be checked again, a hurried caller gets the plan without it meanwhile.
        """
        plan = self._plans.get(log.record.uid)
        if plan is None or plan.record != log.record:
            return None
        held = (pair for claim in log.claims.values() for pair in claim.pairs)
        log.backlog.extend_to(plan.beyond_scope, log.ledger.standings, held)
        news = plan.news(log)
        if news is None or (news and log.settings.scope == AUTO and not log.backlog.has_fresh):
            del self._plans[log.record.uid]
            return None
        # Only the grading page times its grades. A file may hold enough to settle everything at once.
        from_file = any(event.seconds is None for event in news)
        in_doubt = (
            news and (from_file or (plan.may_stop and not _is_busy(log))) and plan.took < _QUICK_SECONDS
        )
        if in_doubt and (from_file or not hurried):
            self._to_answer_again.add(log.record.uid)
            return None
        if plan.is_due(len(log.ledger.events)):
            self._in_background(self._plan, log.record)
        elif in_doubt:
            self._in_background(self._answer_again, log.record)
        return replace(plan, may_stop=None) if in_doubt else plan

    def prepare(self, record: ComparisonRecord) -> None:
        """Does what `ready` is waiting for, unless another labeller's request has just done it."""
        with self._planning:
            plan = self._plans.get(record.uid)
            if plan is None or plan.record != record:
                self._plan(record)
            elif record.uid in self._to_answer_again:
                self._to_answer_again.remove(record.uid)
                self._answer_again(record)

    def wait(self) -> None:
        """Returns once no plan is being made."""
        with self._planning:
            pass

    def _in_background(self, work: Callable[[ComparisonRecord], None], record: ComparisonRecord) -> None:
        """Unless other planning is under way."""

        def run() -> None:
            try:
                # The old plan still serves, and the next save shows what is wrong with the workspace.
                with suppress(JudgingError, StorageError):
                    work(record)
            finally:
                self._planning.release()

        if self._planning.acquire(blocking=False):
            # Asking for the result logs an unexpected failure, which the executor would keep to itself.
            self._background.submit(run).add_done_callback(Future.result)

    def _answer_again(self, record: ComparisonRecord) -> None:
        if plan := self._plans.get(record.uid):
            self._plans[record.uid] = plan.answering(load_state(self._workspace, record.name).by_people)

    def _plan(self, record: ComparisonRecord) -> None:
        started = time.thread_time()
        state = load_state(self._workspace, record.name).by_people
        # Built here, so that the first hand-out does not build it while holding the database.
        _ = state.contents.pair_by_token
        groups = list(by_query(in_order(state)))
        plan = Plan(state.record, len(state.events), groups, False, 0, 0).answering(state)
        took = time.thread_time() - started
        self._plans[state.record.uid] = replace(plan, made_at=time.monotonic(), took=took)
