"""One model's pass over one comparison: what is left to ask, and saving each answer as it arrives."""

import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from judging.core.backlog import blind_order
from judging.core.diffset import Pair
from judging.core.grades import GRADE, MODEL, SCORE, Event, Standing
from judging.errors import JudgingError, Message, Option
from judging.state.comparison import State
from judging.state.log import open_log
from judging.workflows.pregrading.judges import Judge, Outcome, Question
from judging.workflows.pregrading.prompts import readable
from judging.workflows.pregrading.replies import Failure
from storage import fingerprints
from storage.formats.records import Progress
from storage.repositories import model_replies
from storage.repositories.model_replies import Reply
from storage.workspace import Workspace

_TEXTS_AT_ONCE = 5_000


@dataclass
class Request:
    """Pairs that read the same are asked about once."""

    key: str
    question: Question
    cut: bool
    pairs: list[Pair] = field(default_factory=list)


class Job:
    def __init__(
        self,
        workspace: Workspace,
        state: State,
        judge: Judge,
        labeller: str,
        max_chars: int,
        limit: int | None,
    ) -> None:
        self._workspace, self._state, self._judge, self._labeller = workspace, state, judge, labeller
        self.graded = self.cached = self.prompt_tokens = self.completion_tokens = 0
        self.failures: Counter[str] = Counter()
        self.first_failures: dict[str, str] = {}

        pairs, requests, with_text = _most_needed_first(state), dict[str, Request](), 0
        lacking = []
        for pair, question, cut in _questions(state, pairs, max_chars):
            with_text += 1
            key = fingerprints.of_value(judge.shown(question))
            if self._has_answer(state.standing(pair), key):
                self.cached += 1
            else:
                lacking.append(pair)
                if limit is None or len(lacking) <= limit:
                    requests.setdefault(key, Request(key, question, cut)).pairs.append(pair)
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
        self.remaining = len(lacking) - sum(len(one.pairs) for one in requests.values())
        with workspace.database.transaction() as connection:
            found = model_replies.find(connection, requests)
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
        with closing(self._judge.ask(list(by_question))) as arrivals:
            for outcomes in arrivals:
                answered = [
                    found for one in outcomes if (found := self._take(by_question[one.question], one))
                ]
                self._save(answered, new=True)
                self.graded += len(answered)
                self.cached += sum(len(request.pairs) - 1 for request, _ in answered)
                done, failed = self.graded + self.failures.total(), self.failures.total()
                step = f"Read {done:,} of {len(self.to_ask):,} pairs" + (
                    f", {failed:,} failed" if failed else ""
                )
                progress(self._judge.status or step, done / len(self.to_ask))

    def _take(self, request: Request, outcome: Outcome) -> tuple[Request, Reply] | None:
        self.prompt_tokens += outcome.prompt_tokens
        self.completion_tokens += outcome.completion_tokens
        request.cut |= outcome.cut
        if isinstance(outcome.result, Failure):
            self.failures[outcome.result.cause] += 1
            self.first_failures.setdefault(*outcome.result)
            return None
        pair = request.pairs[0]
        about = fingerprints.of_text(request.question.query.text), self._state.contents.text_hashes[pair]
        grade, score, reason = outcome.result
        return request, Reply(request.key, *pair, *about, grade, score, reason, outcome.model)

    def _save(self, answered: Sequence[tuple[Request, Reply]], *, new: bool) -> None:
        if not answered:
            return
        text_hashes = self._state.contents.text_hashes
        with open_log(self._workspace, self._state.record.name) as log:
            if log.record.uid != self._state.record.uid or log.settings.scale != self._state.settings.scale:
                raise JudgingError("The comparison was changed while the model read it. Start again.")
            # A text that was erased or replaced meanwhile must not come back in a reason.
            answered = [
                one for one in answered if _still_there(one[0], text_hashes, log.contents.text_hashes)
            ]
            if new:
                model_replies.add(log.connection, [reply for _, reply in answered])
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
                )
                for request, reply in answered
                for pair in request.pairs
            ]
            log.append(log.stamped(events))


def _still_there(request: Request, before: Mapping[Pair, str], now: Mapping[Pair, str]) -> bool:
    return all(now.get(pair) == before[pair] for pair in request.pairs)


def _most_needed_first(state: State) -> list[Pair]:
    """Those in scope, then the rest of the differing lists, which the forecast has to guess too."""
    in_scope, everything = (state.contents.pairs_to_grade(scope) for scope in (state.settings.scope, "union"))
    rest = set(everything).difference(in_scope)
    return [pair for pairs in (in_scope, rest) for pair in blind_order("", pairs)]


def _questions(state: State, pairs: Sequence[Pair], max_chars: int) -> Iterator[tuple[Pair, Question, bool]]:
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
            if query.text and text.strip():
                yield pair, Question(query, texts.setdefault(text, text)), cut
