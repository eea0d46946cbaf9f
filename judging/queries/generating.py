"""Having a model write queries: asking, keeping each reply as it arrives, and drawing again for those dropped."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import islice

from judging.errors import counted
from judging.evaluation.written_queries import KINDS, REPEAT, fault_of, words_of
from judging.queries.drawing import SCHEMAS, Draw, draws_of
from storage import fingerprints
from storage.clients.models.chat import Address, ChatServer, ServerError, UnansweredError
from storage.clients.models.completions import (
    UNANSWERED,
    UNREADABLE,
    Completion,
    Failure,
    failure_in,
    objects_with,
    tokens_in,
)
from storage.clients.models.workers import in_threads
from storage.formats.records import Document, Progress
from storage.workspace.folder import Workspace
from storage.workspace.repositories import model_replies
from storage.workspace.repositories.model_replies import Reply

# So many draws in a row that give no query mean that the rest would only cost money.
MOST_DROPPED_IN_A_ROW = 30
_TRIES_A_QUERY, _SPARE_TRIES = 3, 10
_ROUND_A_WORKER = 10
_TOKENS_A_REPLY = 25
_FAILED_BEFORE = "failed before"


def most_draws(n: int) -> int:
    return _TRIES_A_QUERY * n + _SPARE_TRIES * min(n, len(KINDS))


class Generation:
    """Replies are weighed in the order of the draws, so the set does not depend on which arrived first."""

    def __init__(
        self,
        workspace: Workspace,
        address: Address,
        model: str,
        documents: Sequence[tuple[str, Document]],
        n: int,
        examples: Sequence[str],
        seed: int,
    ) -> None:
        self._workspace, self._address, self._model = workspace, address, model
        self._n, self._examples = n, examples
        self._lacking = Counter(list(KINDS)[place % len(KINDS)] for place in range(n))
        self._draws = {
            kind: islice(draws_of(kind, documents, seed), _TRIES_A_QUERY * wanted + _SPARE_TRIES)
            for kind, wanted in self._lacking.items()
        }
        self._drawn: dict[str, deque[Draw]] = {kind: deque() for kind in self._draws}
        self._seen = set(map(words_of, examples))
        self.kept: list[tuple[Draw, str]] = []
        self.dropped: Counter[str] = Counter()
        self.first_dropped: dict[str, Failure] = {}
        self.requests = self.cached = self.prompt_tokens = self.completion_tokens = self.in_a_row = 0
        # The first request's messages, in a dry run.
        self.example = ""

    def estimate(self) -> None:
        """Counts what is still to ask, as if every new reply were kept."""
        while draws := self._next(self._n):
            known = self._known(draws)
            for draw in draws:
                if draw in known:
                    self._weigh(draw, known[draw])
                    continue
                messages = draw.messages(self._examples)
                self.example = self.example or "\n\n".join(one["content"] for one in messages)
                self._lacking[draw.kind] -= 1
                self.requests += 1
                self.prompt_tokens += tokens_in(messages)
                self.completion_tokens += _TOKENS_A_REPLY

    def run(self, concurrency: int, timeout: float, progress: Progress) -> None:
        size = max(MOST_DROPPED_IN_A_ROW, _ROUND_A_WORKER * concurrency)
        with closing(ChatServer(self._address, self._model, SCHEMAS, timeout)) as server:
            while self.in_a_row < MOST_DROPPED_IN_A_ROW and (draws := self._next(size)):
                replies: dict[Draw, str | Failure] = {**self._known(draws)}
                try:
                    self._ask(
                        server, [one for one in draws if one not in replies], replies, concurrency, progress
                    )
                except ServerError as error:
                    saved = len(self.kept) + sum(isinstance(one, str) for one in replies.values())
                    kept = (
                        f" {counted(saved, 'question')} had arrived. Run it again, and it goes on from there."
                    )
                    raise ServerError(error.message + kept * bool(saved), code=error.code) from None
                for draw in draws:
                    self._weigh(draw, replies[draw])
        self.kept.sort()

    def _next(self, size: int) -> list[Draw]:
        """No more of a kind than it lacks, so that nothing is paid for and then left over."""
        for kind, drawn in self._drawn.items():
            drawn.extend(islice(self._draws[kind], self._lacking[kind] - len(drawn)))
        draws = sorted(draw for drawn in self._drawn.values() for draw in islice(drawn, size))[:size]
        for draw in draws:
            self._drawn[draw.kind].popleft()
        return draws

    def _key(self, draw: Draw) -> str:
        return fingerprints.of_value([self._address.identity, self._model, draw.messages(self._examples)])

    def _known(self, draws: Sequence[Draw]) -> Mapping[Draw, str | Failure]:
        """A passage that failed is not paid for twice, unless the model failed on them all."""
        if not self._workspace.exists():
            return {}
        by_key = {self._key(draw): draw for draw in draws}
        with self._workspace.database.transaction() as connection:
            found = model_replies.find(connection, by_key)
            failed = model_replies.failed_keys(connection) & by_key.keys() if found or self.kept else ()
        known: dict[Draw, str | Failure] = {by_key[key]: Failure(_FAILED_BEFORE, "") for key in failed}
        known |= {by_key[key]: reply.reason for key, reply in found.items()}
        self.cached += len(known)
        return known

    def _ask(
        self,
        server: ChatServer,
        draws: Sequence[Draw],
        replies: dict[Draw, str | Failure],
        concurrency: int,
        progress: Progress,
    ) -> None:
        waiting = deque(draws)

        def take() -> Draw | None:
            with suppress(IndexError):
                return waiting.popleft()
            return None

        def work() -> Iterator[tuple[Draw, Completion | Failure]]:
            for draw in iter(take, None):
                try:
                    yield draw, server.complete(draw.messages(self._examples))
                except UnansweredError as error:
                    yield draw, Failure(UNANSWERED, str(error))

        for arrived in in_threads(work, min(concurrency, len(draws)), server.pacer):
            rows = []
            for draw, reply in arrived:
                self.requests += 1
                if isinstance(reply, Failure):
                    replies[draw] = reply
                    continue
                self.prompt_tokens += reply.prompt_tokens
                self.completion_tokens += reply.completion_tokens
                replies[draw] = question = _question_in(reply)
                text = question if isinstance(question, str) else ""
                about = "", draw.doc_id, fingerprints.of_text(text), draw.text_hash
                rows.append(Reply(self._key(draw), *about, None, None, text, reply.model))
            if rows:
                with self._workspace.database.transaction() as connection:
                    model_replies.add(connection, rows)
            done = len(self.kept) + sum(isinstance(one, str) for one in replies.values())
            progress(server.pacer.status or f"Written {done:,} of {self._n:,} queries", done / self._n)

    def _weigh(self, draw: Draw, reply: str | Failure) -> None:
        if isinstance(reply, str):
            fault = fault_of(reply, draw.passage, draw.task) or (
                REPEAT if words_of(reply) in self._seen else None
            )
            if fault is None:
                self._seen.add(words_of(reply))
                self.kept.append((draw, reply))
                self._lacking[draw.kind] -= 1
                self.in_a_row = 0
                return
            reply = Failure(fault, reply)
        self.dropped[reply.cause] += 1
        self.first_dropped.setdefault(reply.cause, reply)
        self.in_a_row += 1


def _question_in(reply: Completion) -> str | Failure:
    if failure := failure_in(reply):
        return failure
    found = [one["question"] for one in objects_with("question", reply.text.rpartition("</think>")[2])[0]]
    if not found or not isinstance(found[0], str) or any(other != found[0] for other in found):
        return Failure(UNREADABLE, reply.text or "an empty reply")
    question = " ".join(found[0].split())
    is_text = not any(
        ord(one) < 0x20 or 0x7F <= ord(one) < 0xA0 or 0xD800 <= ord(one) < 0xE000 for one in question
    )
    return question if is_text and words_of(question) else Failure(UNREADABLE, reply.text)
