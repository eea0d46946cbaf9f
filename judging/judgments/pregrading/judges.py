"""The two kinds of model, behind one interface."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol

from judging.evaluation.grades import MAX_SCORE
from judging.evaluation.names import MAX_NAME_LENGTH
from judging.judgments.pregrading.agenda import Agenda, PairToAsk, WithheldError
from judging.judgments.pregrading.prompts import Prompt
from judging.judgments.pregrading.replies import Opinion
from judging.judgments.pregrading.votes import VotePrompt
from storage import fingerprints
from storage.clients.models import cross_encoder
from storage.clients.models.chat import Address, ChatServer, UnansweredError
from storage.clients.models.completions import BYTES_A_TOKEN, UNANSWERED, UNREADABLE, Failure, tokens_in
from storage.clients.models.workers import in_threads

_BATCH = 32


class Outcome(NamedTuple):
    question: PairToAsk
    result: Opinion | Failure
    prompt_tokens: int = 0
    completion_tokens: int = 0
    model: str = ""
    # The model itself read only the beginning.
    cut: bool = False


class Judge(Protocol):
    # The labeller's name for its grades, unless the user gives one.
    name: str
    # Ends the sentence "The texts ...".
    destination: str
    # What it is doing, if that is not grading.
    status: str
    # What tells it from every other model.
    identity: object

    def shown(self, question: PairToAsk) -> object:
        """The model and all that it reads: what a reply is cached by."""

    def tokens(self, question: PairToAsk) -> int:
        """About how many it reads."""

    def ask(self, agenda: Agenda) -> Generator[list[Outcome], None, None]:
        """Outcomes as they arrive. An empty list says that it is still at work."""


class ServerJudge:
    def __init__(
        self, address: Address, model: str, prompt: Prompt | VotePrompt, concurrency: int, timeout: float
    ) -> None:
        self._address, self._model, self._prompt = address, model, prompt
        self.identity: object = address.identity, model
        self._concurrency, self._timeout = concurrency, timeout
        own = f" (prompt {fingerprints.of_text(prompt.template)[:6]})" * prompt.is_own
        self.name = model[-(MAX_NAME_LENGTH - len(own)) :] + own
        self.destination = f"go to {address.described}"
        self.status = ""

    def shown(self, question: PairToAsk) -> object:
        return self.identity, *self._prompt.chats(*question)

    def tokens(self, question: PairToAsk) -> int:
        return sum(map(tokens_in, self._prompt.chats(*question)))

    def ask(self, agenda: Agenda) -> Generator[list[Outcome], None, None]:
        with closing(ChatServer(self._address, self._model, self._prompt.schemas, self._timeout)) as server:
            workers = min(self._concurrency, agenda.size)
            for outcomes in in_threads(lambda: self._work(server, agenda), workers, server.pacer):
                self.status = server.pacer.status
                yield outcomes

    def _work(self, server: ChatServer, agenda: Agenda) -> Iterator[Outcome]:
        while question := agenda.take():
            with suppress(WithheldError):
                yield (outcome := self._answer(server, question, agenda))
                agenda.note(question, outcome.result)

    def _answer(self, server: ChatServer, question: PairToAsk, agenda: Agenda) -> Outcome:
        try:
            replies = [
                server.complete(chat, lambda: agenda.require_current(question))
                for chat in self._prompt.chats(*question)
            ]
        except UnansweredError as error:
            return Outcome(question, Failure(UNANSWERED, str(error)))
        read, written = (
            sum(one.prompt_tokens for one in replies),
            sum(one.completion_tokens for one in replies),
        )
        return Outcome(
            question, self._prompt.opinion(question.document, replies), read, written, replies[0].model
        )


class CrossEncoderJudge:
    def __init__(self, model: str) -> None:
        self._model, self.identity = model, cross_encoder.identity(model)
        self.name = (Path(model).resolve().name if Path(model).is_dir() else model)[-MAX_NAME_LENGTH:]
        self.destination = "stay on this machine" + (
            ""
            if Path(model).is_dir()
            else ", and the model is fetched from Hugging Face if it is not here yet"
        )
        self.status = ""

    def shown(self, question: PairToAsk) -> object:
        return "cross-encoder", self.identity, question.query.text, question.document

    def tokens(self, question: PairToAsk) -> int:
        return len((question.query.text + question.document).encode()) // BYTES_A_TOKEN

    def ask(self, agenda: Agenda) -> Generator[list[Outcome], None, None]:
        self.status = "Loading the model"
        yield []
        model, self.status = cross_encoder.CrossEncoder(self._model), ""
        while batch := list(islice(iter(agenda.take, None), _BATCH)):
            pairs = [(one.query.text, one.document) for one in batch]
            yield [
                Outcome(
                    question,
                    Opinion(None, score)
                    if abs(score) <= MAX_SCORE
                    else Failure(UNREADABLE, f"the score {score}"),
                    prompt_tokens=min(length, model.max_tokens),
                    cut=length > model.max_tokens,
                )
                for question, score, length in zip(
                    batch, model.scores(pairs), model.lengths(pairs), strict=True
                )
            ]
