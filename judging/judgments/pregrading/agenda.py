"""The order in which a model is asked, and when asking it more would only cost money."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from judging.judgments.pregrading.replies import Opinion
from storage.clients.models.chat import REPLY_TOKENS, ServerError
from storage.clients.models.completions import CUT_SHORT, Failure
from storage.formats.records import Query

_MOST_FAILURES_IN_A_ROW = 20
# A filter that objects to a query refuses all of its pairs, which says nothing about the others.
_FAILURES_OF_ONE_QUERY = 3


class PairToAsk(NamedTuple):
    query: Query
    document: str


class WithheldError(Exception):
    """A text of the question was erased or replaced, so it is not sent."""


class Agenda:
    """Shared by the threads that ask. Doubtful questions come last, so that they never stand in the others' way."""

    def __init__(
        self,
        fresh: Sequence[PairToAsk],
        failed_before: Sequence[PairToAsk],
        is_current: Callable[[PairToAsk], bool],
        has_graded: bool,
    ) -> None:
        self.size = len(fresh) + len(failed_before)
        self._fresh, self._last, self._doubtful = deque(fresh), deque(failed_before), set(failed_before)
        self._is_current, self._has_graded = is_current, has_graded
        self._in_a_row = 0
        self._by_query: Counter[Query] = Counter()
        self._lock = threading.Lock()

    def take(self) -> PairToAsk | None:
        with self._lock:
            while self._fresh:
                question = self._fresh.popleft()
                if self._by_query[question.query] < _FAILURES_OF_ONE_QUERY:
                    return question
                self._last.append(question)
                self._doubtful.add(question)
            return self._last.popleft() if self._last else None

    def require_current(self, question: PairToAsk) -> None:
        if not self._is_current(question):
            raise WithheldError

    def note(self, question: PairToAsk, result: Opinion | Failure) -> None:
        """Raises once the model has failed on so many in a row that it will fail on the rest."""
        with self._lock:
            if isinstance(result, Opinion):
                self._has_graded, self._in_a_row, self._by_query[question.query] = True, 0, 0
                return
            self._by_query[question.query] += 1
            # That doubtful questions fail is no news about a model that grades others.
            self._in_a_row += not (self._has_graded and question in self._doubtful)
            if self._in_a_row < _MOST_FAILURES_IN_A_ROW or not (self._fresh or self._last):
                return
        advice = (
            f"It needs over {REPLY_TOKENS:,} tokens for a reply, or more than its context has left. "
            "Choose a model that thinks less, or turn its thinking down."
            if result.cause == CUT_SHORT
            else "Check the model and the prompt."
        )
        raise ServerError(
            f"The model failed on {_MOST_FAILURES_IN_A_ROW} pairs in a row ({result.cause}), as with: "
            f"{result.excerpt!r}. It was asked no more. {advice}",
            code="model_server",
        )
