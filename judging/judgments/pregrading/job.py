"""One model's pass over one comparison: what is left to ask, and saving each answer as it arrives."""

import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout

from judging.errors import JudgingError, Message, Option
from judging.evaluation.backlog import blind_order
from judging.evaluation.diffset import Pair
from judging.evaluation.grades import GRADE, MODEL, SCORE, Event, Standing
from judging.judgments.pregrading import votes
from judging.judgments.pregrading.agenda import Agenda, PairToAsk
from judging.judgments.pregrading.judges import Judge, Outcome
from judging.judgments.pregrading.prompts import readable
from judging.judgments.pregrading.replies import Opinion
from judging.state.comparison import State
from judging.state.contents import Contents
from judging.state.log import Log, open_log
from storage import fingerprints
from storage.clients.models.completions import Failure
from storage.clients.pacing import TICK_SECONDS
from storage.formats.records import Progress
from storage.workspace.folder import Workspace
from storage.workspace.repositories import model_replies
from storage.workspace.repositories.model_replies import Reply

_TEXTS_AT_ONCE = 5_000
_SECONDS_A_LOOK_HOLDS = 2


@dataclass
class Request:
    """Pairs that read the same are asked about once."""

    key: str
    question: PairToAsk
    cut: bool
    pairs: list[Pair] = field(default_factory=list)


@contextmanager
def alone_with(judge: Judge, workspace: Workspace, progress: Progress) -> Iterator[None]:
    """Waits for any other job of this model in the workspace, whose replies then need not be paid for again."""
    lock = FileLock(workspace.path / f"model-{fingerprints.of_value(judge.identity)[:12]}.lock")
    while True:
        try:
            held = lock.acquire(timeout=TICK_SECONDS)
            break
        except Timeout:
            progress("Waiting for another job that asks this model", None)
    with held:
        yield


class Job:
    def __init__(
        self,
        workspace: Workspace,
        state: State,
        judge: Judge,
        labeller: str,
        max_chars: int,
        limit: int | None,
        refresh: bool,
    ) -> None:
        self._workspace, self._state, self._judge, self._labeller = workspace, state, judge, labeller
        self.graded = self.cached = self.prompt_tokens = self.completion_tokens = 0
        self.failures: Counter[str] = Counter()
        self.first_failures: dict[str, Failure] = {}
        # Pairs whose text was erased or replaced while the job ran.
        self.withheld: set[Pair] = set()
        self._refresh = refresh
        self._now, self._looked_at = state.contents, 0.0
        with workspace.database.transaction() as connection:
            self._failed_before = model_replies.failed_keys(connection)

        pairs, requests, with_text = _most_needed_first(state), dict[str, Request](), 0
        fresh: list[tuple[Pair, Request]] = []
        failed: list[tuple[Pair, Request]] = []
        questions = (
            votes.questions(state, max_chars)
            if state.record.of_answers
            else _questions(state, pairs, max_chars)
        )
        for pair, question, cut in questions:
            with_text += 1
            key = fingerprints.of_value(judge.shown(question))
            if not refresh and self._has_answer(state.standing(pair), key):
                self.cached += 1
            elif len(lacking := failed if key in self._failed_before else fresh) != limit:
                lacking.append((pair, Request(key, question, cut)))
        for pair, request in (fresh + failed)[:limit]:
            requests.setdefault(request.key, request).pairs.append(pair)
        if pairs and not with_text:
            raise JudgingError(
                Message(
                    f"A model needs each query's and document's text, and no pair of {state.record.name!r} has "
                    "both. Create the comparison with ",
                    Option("queries"),
                    " and ",
                    Option("docs"),
                    ".",
                )
            )
        self.without_text = len(pairs) - with_text
        self.remaining = with_text - self.cached - sum(len(one.pairs) for one in requests.values())
        with workspace.database.transaction() as connection:
            found = {} if refresh else model_replies.find(connection, requests)
        self._known = [(requests.pop(key), reply) for key, reply in found.items()]
        self.cached += sum(len(request.pairs) for request, _ in self._known)
        self.to_ask = list(requests.values())

    def _has_answer(self, standing: Standing, key: str) -> bool:
        """An answer's id begins with its key, so one that came in a bundle is not paid for again."""
        return any(
            answer.labeller == self._labeller and answer.request_id.startswith(key)
            for answer in (*standing.model_answers, *standing.withdrawn_answers)
        )

    def run(self, progress: Progress) -> None:
        self._save(self._known, new=False)
        if not self.to_ask:
            return
        by_question = {request.question: request for request in self.to_ask}
        agenda = Agenda(
            [one.question for one in self.to_ask if one.key not in self._failed_before],
            [one.question for one in self.to_ask if one.key in self._failed_before],
            lambda question: self._is_current(by_question[question], self._look()),
            has_graded=self.cached > 0,
        )
        with closing(self._judge.ask(agenda)) as arrivals:
            for outcomes in arrivals:
                answered = self._save(
                    [self._take(by_question[one.question], one) for one in outcomes], new=True
                )
                self.graded += len(answered)
                self.cached += sum(len(request.pairs) - 1 for request, _ in answered)
                done, failed = self.graded + self.failures.total(), self.failures.total()
                step = f"Read {done:,} of {len(self.to_ask):,} pairs" + (
                    f", {failed:,} failed" if failed else ""
                )
                progress(self._judge.status or step, done / len(self.to_ask))

    def _take(self, request: Request, outcome: Outcome) -> tuple[Request, Reply]:
        self.prompt_tokens += outcome.prompt_tokens
        self.completion_tokens += outcome.completion_tokens
        request.cut |= outcome.cut
        if isinstance(outcome.result, Failure):
            self.failures[outcome.result.cause] += 1
            self.first_failures.setdefault(outcome.result.cause, outcome.result)
        pair = request.pairs[0]
        about = fingerprints.of_text(request.question.query.text), self._state.contents.text_hashes[pair]
        grade, score, reason, marks = (
            outcome.result if isinstance(outcome.result, Opinion) else Opinion(None, None)
        )
        return request, Reply(request.key, *pair, *about, grade, score, reason, outcome.model, marks)

    def _look(self) -> Contents:
        """The comparison as it is now.

        A transaction would make each request wait for the last reply's saving. So a recent look holds for as
        long as its files are there, which erasing removes before it ends.
        """
        now, bulk = self._now, self._workspace.bulk
        files = bulk.path("texts", now.texts_hash), bulk.path("queries", now.record.queries_hash)
        if time.monotonic() - self._looked_at > _SECONDS_A_LOOK_HOLDS or not all(map(Path.exists, files)):
            with open_log(self._workspace, self._state.record.name) as log:
                self._follow(log)
        return self._now

    def _follow(self, log: Log) -> None:
        if log.record.uid != self._state.record.uid or log.settings.scale != self._state.settings.scale:
            raise JudgingError("The comparison was changed while the model read it. Start again.")
        self._now, self._looked_at = log.contents, time.monotonic()

    def _is_current(self, request: Request, now: Contents) -> bool:
        """An erased text keeps its hash, so that its grades still fit."""
        before = self._state.contents
        if now is before or all(
            pair not in now.erased
            and now.text_hashes.get(pair) == before.text_hashes[pair]
            and now.queries.get(pair[0]) == before.queries[pair[0]]
            for pair in request.pairs
        ):
            return True
        self.withheld.update(request.pairs)
        return False

    def _save(self, taken: Sequence[tuple[Request, Reply]], *, new: bool) -> list[tuple[Request, Reply]]:
        """Returns the answers that were kept. A failure is only marked, so that its pair comes last next time."""
        if not taken:
            return []
        text_hashes = self._state.contents.text_hashes
        with open_log(self._workspace, self._state.record.name) as log:
            self._follow(log)
            # A text that was erased or replaced meanwhile must not come back in a reason.
            taken = [one for one in taken if self._is_current(one[0], log.contents)]
            answered = [one for one in taken if one[1].grade is not None or one[1].score is not None]
            if new:
                if stale := [one.key for one, _ in taken if self._refresh or one.key in self._failed_before]:
                    model_replies.remove(log.connection, stale)
                model_replies.add(log.connection, [reply for _, reply in taken])
            events = [
                Event(
                    f"{request.key}-{uuid.uuid4().hex[:16]}",
                    SCORE if reply.grade is None else GRADE,
                    self._labeller,
                    0,
                    *pair,
                    text_hashes[pair],
                    reply.grade,
                    reply.reason,
                    MODEL,
                    score=reply.score,
                    marks=reply.marks,
                )
                for request, reply in answered
                for pair in request.pairs
            ]
            log.append(log.stamped(events))
        return answered


def _most_needed_first(state: State) -> list[Pair]:
    """Those in scope, then the rest of the differing lists, which the forecast has to guess too."""
    in_scope, everything = (state.contents.pairs_to_grade(scope) for scope in (state.settings.scope, "union"))
    rest = set(everything).difference(in_scope)
    return [pair for pairs in (in_scope, rest) for pair in blind_order("", pairs)]


def _questions(state: State, pairs: Sequence[Pair], max_chars: int) -> Iterator[tuple[Pair, PairToAsk, bool]]:
    queries = state.contents.queries
    # Some files have a query's text where others have its id.
    keyed_by_text = any(" " in key for key in queries)
    # One copy of each text, however many queries found it.
    texts: dict[str, str] = {}
    for start in range(0, len(pairs), _TEXTS_AT_ONCE):
        for pair, document in state.contents.texts(pairs[start : start + _TEXTS_AT_ONCE]).items():
            query = queries[pair[0]]
            if keyed_by_text and not query.text:
                query = replace(query, text=pair[0])
            text, cut = readable(document, max_chars)
            if query.text and text.strip() and pair not in state.contents.erased:
                yield pair, PairToAsk(query, texts.setdefault(text, text)), cut
